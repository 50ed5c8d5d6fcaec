// Options in the source that make more programs valid are heeded.
// RUN: -O2 -emit-llvm
// CHECK-LABEL: @punned(
// CHECK: load i32
// CHECK-LABEL: @wraps(
// CHECK-NOT: ret i32 1
// CHECK: icmp
__attribute__((optimize("-fno-strict-aliasing"))) int punned(int *integer, float *real) {
    *integer = 1, *real = 0;
    return *integer;
}

#pragma GCC optimize("wrapv")
int wraps(int x) { return x + 1 > x; }
