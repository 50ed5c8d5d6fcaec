// CodeGenPrepare: the three indices share the head `i`, so it is extended once, inside one addition, and each
// address absorbs its constant. Compare with -fno-codegen-prepare.
//
// RUN: -O2
// CHECK-LABEL: blur:
// CHECK: add [[HEAD:x[0-9]+]], x0, w1, sxtw #1
// CHECK-NOT: sxtw
// CHECK: ret
#include <stdint.h>

int blur(const int16_t *row, int i) { return row[i - 2] + row[i + 1] + row[i + 4]; }
