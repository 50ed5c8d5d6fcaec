// TypePromotion: `i` always comes from a load that has cleared its top bits, so the loop needs no `and`.
// Compare with -fno-type-promotion.
//
// RUN: -O2
// RUN(OFF): -O2 -fno-type-promotion
// RUN(THUMB): -O2 --target=thumb
// CHECK-LABEL: chase:
// CHECK-NOT: {{and|xt[bhw]|bfx}}
// OFF: and {{[wx][0-9]+}}, {{[wx][0-9]+}}, #0xff
// THUMB-LABEL: chase:
// THUMB-NOT: {{and|xt[bh]|bfx}}
#include <stdint.h>

int chase(uint8_t *p) { uint16_t i = *p; do i = p[i]; while (i < 100); return i; }
