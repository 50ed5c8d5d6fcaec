#pragma once

/* Writes to the debugger's console, or to qemu's standard error. */
void print(const char *text);

/* The SysTick interrupt counts this up. */
extern volatile unsigned ticks;
