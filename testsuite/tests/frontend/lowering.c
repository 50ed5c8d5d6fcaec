// What the optimiser is told.
// RUN: -O0 -emit-llvm
// RUN(PLAIN): -O0 -emit-llvm -fwrapv -ffp-contract=off -fno-builtin
#include <string.h>

// CHECK-NOT: @unreferenced
static inline int unreferenced(void) { return 1; }

// CHECK-LABEL: @sum(ptr noalias %values, i32 %count)
// CHECK: phi i32
// CHECK-NEXT: phi i32
// CHECK-NOT: phi
// CHECK: getelementptr inbounds
// CHECK: add nsw i32
// PLAIN-LABEL: @sum(
// PLAIN-NOT: nsw
int sum(const int *restrict values, int count) {
    int total = 0;
    for (int i = 0; i < count; i++) total += values[i];
    return total;
}

// CHECK-LABEL: @branches(
// CHECK-NOT: zext
// CHECK: br i1 {{.*}} !prof
// CHECK-NOT: zext
// CHECK: br i1 {{.*}} !prof
int branches(int a, int b) {
    if (__builtin_expect(!!(a < 0 || b > 9), 0)) return 1;
    return 2;
}

// CHECK-LABEL: @fused(
// CHECK: fmul double %c, %d
// CHECK: call double @llvm.fmuladd.f64(double %a, double %b,
// CHECK: fmul double
// CHECK-NEXT: fadd double
// CHECK: fneg double %a
// CHECK-NEXT: call double @llvm.fmuladd.f64
// PLAIN-LABEL: @fused(
// PLAIN-NOT: fmuladd
double fused(double a, double b, double c, double d) {
    double both = a * b + c * d, product = both * a;
    double separate = product + b;
    separate -= a * c;
    return separate;
}

// CHECK-LABEL: @library(
// CHECK: call void @llvm.memcpy{{.*}} i64 5
// PLAIN-LABEL: @library(
// PLAIN: call i64 @strlen
// PLAIN: call ptr @memcpy
void library(char *to) { memcpy(to, "hello", strlen("hello")); }

// CHECK-LABEL: @rounded(
// CHECK: call float @floorf(float %x)
double floor(double);
double rounded(float x) { return floor(x); }

// Neither of these is what it may seem: the result's function does not return, and this is not the library's `exit`.
// CHECK-LABEL: @not_dead(
// CHECK: ret i32 7
void (__attribute__((noreturn)) *handler(void))(void);
long exit(void);
int not_dead(void) {
    handler(), exit();
    return 7;
}

// A variable declared in a loop is not carried from one round to the next.
// CHECK-LABEL: @fresh(
// CHECK-NOT: phi
// CHECK: phi i32 [ undef,
// CHECK-NOT: phi
void fresh(volatile int *port) {
    for (;;) {
        int saved;
        if (*port) saved = *port;
        if (*port) *port = saved;
    }
}

// CHECK-LABEL: @never_set(
// CHECK: srem i32 0, %divisor
int never_set(int divisor) {
    int unset;
    return unset % divisor;
}
