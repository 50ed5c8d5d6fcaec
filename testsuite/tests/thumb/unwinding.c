// libgcc's unwinder walks each shape of frame by .ARM.exidx alone.
// TARGETS: thumb
// EXECUTE: -funwind-tables
// EXECUTE: -funwind-tables -fno-omit-frame-pointer -ffunction-sections
#include <execinfo.h>
#include <stdarg.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE int depth(void) {
    void *frames[32];
    return backtrace(frames, 32);
}

NOINLINE int with_floats(double a, double b) {
    int frames = depth();
    sink = a * b;
    return frames;
}

NOINLINE int with_large_frame(int at) {
    volatile char buffer[40000];
    buffer[at] = 0;
    return with_floats(sink, sink) + buffer[at];
}

NOINLINE int with_medium_frame(int at) {
    volatile char buffer[300];
    buffer[at] = 0;
    return with_large_frame(at) + buffer[at];
}

NOINLINE int with_alloca(int size) {
    volatile char buffer[size];
    buffer[0] = 0;
    return with_medium_frame(size) + buffer[0];
}

NOINLINE int with_many_registers(int count, ...) {
    int a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink;
    va_list rest;
    va_start(rest, count);
    int frames = with_alloca(va_arg(rest, int));
    va_end(rest);
    sink = a, sink = b, sink = c, sink = d, sink = e, sink = f, sink = g;
    return frames;
}

int main(void) { printf("%d frames deeper\n", with_many_registers(1, 24) - depth()); }
