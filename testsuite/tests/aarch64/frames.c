// Prologues, tail calls, and the options that harden or chain frames.
// RUN: -O2
// RUN(POINTER): -O2 -fno-omit-frame-pointer
// RUN(PROTECTED): -O2 -fstack-protector-strong
// RUN(PROBED): -O2 -fstack-clash-protection

int work(int), fill(char *);

// CHECK-LABEL: forward:
// CHECK-NOT: sp
// CHECK: b work
// PROTECTED-LABEL: forward:
// PROTECTED-NOT: __stack_chk_guard
// PROTECTED: b work
int forward(int x) { return work(x + 1); }

// The path that makes no call sets up no frame.
// CHECK-LABEL: early_exit:
// CHECK-NOT: sp
// CHECK: {{cb|tb|b\.}}
// CHECK: [sp, #-16]!
// POINTER-LABEL: early_exit:
// POINTER: stp x29, x30, [sp, #-32]!
// POINTER: mov x29, sp
int early_exit(int x, int y) { return x == 0 ? y : work(x) + y; }

// The callee may use the array, so the frame has to outlive the call.
// CHECK-LABEL: with_array:
// CHECK: bl fill
// PROTECTED-LABEL: with_array:
// PROTECTED: __stack_chk_guard
// PROTECTED: bl __stack_chk_fail
int with_array(void) { char text[32]; return fill(text); }

// PROBED-LABEL: large:
// PROBED: sub sp, sp, #1, lsl #12
// PROBED: ldr xzr, [sp]
int large(void) { char text[100000]; return fill(text); }

// A constant is made once, before the loop, and the loop has no copy or jump.
// CHECK-LABEL: hash:
// CHECK: movk
// CHECK: [[LOOP:.L[0-9_]+]]:
// CHECK-NOT: mov
// CHECK: cbnz {{w[0-9]+}}, .L
unsigned hash(const unsigned char *p) {
    unsigned h = 0;
    do h = (h ^ *p) * 16777619; while (*++p);
    return h;
}

// The count that the loop started from is wanted only on a way out, which is no reason to copy it on every trip.
// CHECK-LABEL: all_small:
// CHECK: ldrb
// CHECK-NOT: mov x
// CHECK: cbnz {{x[0-9]+}}, .L
unsigned long all_small(const unsigned char *p, unsigned long n) {
    for (unsigned long left = n; left; left--)
        if (*p++ > 99) return left;
    return n;
}
