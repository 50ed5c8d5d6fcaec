// __int128 and binary128, folded and run.
// TARGETS: aarch64
#include "inputs/check.h"
#include <float.h>

typedef unsigned __int128 u128;
static const u128 big = (u128)0x0123456789abcdef << 64 | 0xfedcba9876543210;
static const long double third = 1.0L / 3;
struct { __int128 low : 100; u128 high : 28; } fields = {-5, 9};

static int select(u128 x) { switch (x) { case 1: return 1; case (u128)1 << 100: return 2; default: return 0; } }

int main(void) {
    EXPECT(HIDE(big) / 1000003 == big / 1000003 && HIDE(big) * big == big * big && -HIDE((__int128)big) >> 70 == -(__int128)big >> 70);
    EXPECT(~big > big && (__int128)~big < 0 && ~big % 7 == ~HIDE(big) % 7 && (double)~big == (double)~HIDE(big));
    EXPECT(HIDE(1.0L) / 3 == third && third != (double)third && 1 + LDBL_EPSILON > 1 && (u128)HIDE(1e30L) == (u128)1e30L);
    fields.low *= HIDE((__int128)1 << 80);
    EXPECT(fields.low == -((__int128)5 << 80) && fields.high == 9 && select(HIDE((u128)1 << 100)) == 2 && !select(big));
    __int128 product;
    EXPECT(!__builtin_mul_overflow(HIDE(-1L), ~0ul, &product) && product == -(__int128)~0ul);
}
