// InstCombine: a choice between two addresses, read as bytes, becomes a choice between the floats that were just
// compared. It is `fmaxnm` only with -ffast-math, since the two differ on NaNs and signed zeros.
//
// RUN: -O2
// RUN(FAST): -O2 -ffast-math
// CHECK-LABEL: raise_peak:
// CHECK: fcmp
// CHECK-NEXT: fcsel
// CHECK-NEXT: str s
// FAST-LABEL: raise_peak:
// FAST: fmaxnm
#include <string.h>

static const float *larger(const float *a, const float *b) { return *a < *b ? b : a; }

void raise_peak(float *peak, const float *sample) { memmove(peak, larger(peak, sample), sizeof *peak); }
