# `make run` boots the program on qemu's Cortex-M4 board.
CC = minicc
CPU = -mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16
CFLAGS = --target=thumbv7em-none-eabihf $(CPU) -Os -ffunction-sections -fdata-sections

firmware.elf: startup.o main.o board.ld
	arm-none-eabi-gcc $(CPU) -nostartfiles -T board.ld -Wl,--gc-sections,--fatal-warnings,-z,noexecstack \
		$(filter %.o,$^) -o $@

startup.o main.o: board.h

run: firmware.elf
	qemu-system-arm -M mps2-an386 -nographic -monitor none -serial none -semihosting -kernel $<

clean:
	rm -f firmware.elf *.o

.PHONY: run clean
