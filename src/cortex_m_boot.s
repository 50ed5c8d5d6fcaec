@ Starts a newlib program on qemu's MPS2 boards, which load all of it into RAM.
	.syntax unified
	.thumb

	.section .vectors, "a"
	.word 0x20400000
	.word reset
	.rept 14
	.word fault
	.endr

	.text
	.thumb_func
reset:
	@ Turn on the floating-point unit, if there is one.
	ldr r0, =0xe000ed88
	mov r1, #0xf00000
	str r1, [r0]
	isb
	b _start

	.thumb_func
fault:
	@ Semihosting: exit with a run-time error.
	mov r0, #0x18
	ldr r1, =0x20023
	bkpt 0xab
