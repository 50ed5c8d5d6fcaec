/* Past this, the boards' first RAM repeats, and a program would overwrite itself. */
ASSERT(_end <= 0x400000, "the program does not fit in the 4 MiB of qemu's MPS2 boards");
