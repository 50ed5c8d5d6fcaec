/* guard() passes its arguments on to *guarded_callee, and counts a wrong value for each register that the callee
 * should have kept and did not. It uses no stack, so that the arguments there stay where they are. */
	.section .note.GNU-stack, "", %progbits
	.local saved
	.comm saved, 256, 16
	.text
	.global guard
	.type guard, %function

#ifdef __aarch64__
guard:
	ldr x16, =saved
	mov x17, sp
	stp x17, x30, [x16], #16
	.irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
	str x\n, [x16], #8
	mov x\n, #-\n
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	str d\n, [x16], #8
	fmov d\n, #\n\().0
	.endr
	ldr x16, =guarded_callee
	ldr x16, [x16]
	blr x16

	ldr x16, =saved
	ldp x17, x30, [x16], #16
	cmp sp, x17
	cset w9, ne
	.irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
	cmn x\n, #\n
	cinc w9, w9, ne
	ldr x\n, [x16], #8
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	fmov d16, #\n\().0
	fcmp d\n, d16
	cinc w9, w9, ne
	ldr d\n, [x16], #8
	.endr
	ldr x16, =wrong_values
	ldr w17, [x16]
	add w17, w17, w9
	str w17, [x16]
	ret
#else
	.syntax unified
	.arm
guard:
	ldr ip, =saved
	stm ip!, {r4-r11, lr}
	str sp, [ip], #4
	vstm ip, {d8-d15}
	.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	mvn r\n, #\n
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov d\n, r4, r5
	.endr
	ldr ip, =guarded_callee
	ldr ip, [ip]
	blx ip

	ldr ip, =saved
	ldr r2, [ip, #36]
	cmp sp, r2
	.irp n, 4, 5, 6, 7, 8, 9, 10, 11
	cmneq r\n, #\n + 1
	.endr
	.irp n, 8, 9, 10, 11, 12, 13, 14, 15
	vmov r2, r3, d\n
	cmpeq r2, r4
	cmpeq r3, r5
	.endr
	ldrne r2, =wrong_values
	strne r2, [r2]
	ldm ip!, {r4-r11, lr}
	add ip, #4
	vldm ip, {d8-d15}
	bx lr
#endif
