// Built-in functions give the same whether they are folded or run.
#include "inputs/check.h"
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define BOTH(function, argument, result)                                  \
    { static const long long folded = __builtin_##function(argument);     \
      EXPECT(folded == (long long)(result) && (long long)__builtin_##function(HIDE(argument)) == folded); }

#define EDGES(T) {0, 1, 2, (T)-1, (T)-2, 127, (T)-128, (T)INT32_MAX, (T)INT32_MIN, (T)INT64_MAX, (T)INT64_MIN}
#define OVERFLOWS(A, B, R) {                                                                    \
    static volatile A as[] = EDGES(A); static volatile B bs[] = EDGES(B);                       \
    unsigned hash = 0;                                                                          \
    for (int i = 0; i < 121; i++) {                                                             \
        R r;                                                                                    \
        hash = hash * 31 + __builtin_add_overflow(as[i / 11], bs[i % 11], &r), hash += r;       \
        hash = hash * 31 + __builtin_sub_overflow(as[i / 11], bs[i % 11], &r), hash += r;       \
        hash = hash * 31 + __builtin_mul_overflow(as[i / 11], bs[i % 11], &r), hash += r;       \
    }                                                                                           \
    printf(#A " " #B " " #R " %08x\n", hash);                                                   \
}

static inline __attribute__((always_inline)) int is_known(int x) { return __builtin_constant_p(x); }

int main(void) {
    BOTH(clz, 0x100, 23) BOTH(ctzll, 1LL << 40, 40) BOTH(popcountl, 0xf0f, 8) BOTH(parity, 7, 1)
    BOTH(ffs, 0, 0) BOTH(ffsll, 1LL << 35, 36) BOTH(clrsb, -2, 30) BOTH(clrsbll, 0LL, 63) BOTH(abs, -4, 4)
    BOTH(bswap16, 0x1234, 0x3412) BOTH(bswap32, 0x12345678, 0x78563412) BOTH(bswap64, 0x0102030405060708, 0x0807060504030201)
    BOTH(isnan, NAN, 1) BOTH(isinf_sign, -INFINITY, -1) BOTH(isfinite, DBL_MAX, 1) BOTH(isnormal, FLT_MIN / 2, 0)
    BOTH(isinf, (long double)INFINITY, 1) BOTH(fabs, -3.0, 3) BOTH(strlen, &"abcd"[1], 3)
    EXPECT(signbit(HIDE(-0.0)) && !signbit(HIDE(1.0f)) && signbit(HIDE(-1.0L)) && isunordered(HIDE(NAN), 1) && !islessgreater(HIDE(NAN), 1));
    EXPECT(fpclassify(HIDE(0.0)) == FP_ZERO && fpclassify(HIDE(DBL_MIN / 2)) == FP_SUBNORMAL && fpclassify(HIDE(1.0L)) == FP_NORMAL);
    EXPECT(copysign(HIDE(2.0), -0.0) == -2 && copysignl(HIDE(2.0L), -1) == -2 && fmin(HIDE(NAN), 1) == 1 && fmaxf(HIDE(1.f), 2) == 2);
    EXPECT(sqrt(HIDE(9.0)) == 3 && errno == 0 && isnan(sqrt(HIDE(-1.0))) && errno == EDOM && fma(HIDE(0.1), 10, -1) != 0);

    OVERFLOWS(int, int, int) OVERFLOWS(uint64_t, uint64_t, uint64_t) OVERFLOWS(int64_t, int64_t, int64_t)
    OVERFLOWS(uint8_t, int8_t, uint8_t) OVERFLOWS(int, unsigned, int) OVERFLOWS(uint64_t, int64_t, uint64_t)
    OVERFLOWS(int64_t, uint64_t, int16_t) OVERFLOWS(int, int, uint64_t) OVERFLOWS(uint16_t, uint16_t, int)
    long wrapped;
    EXPECT(__builtin_saddl_overflow(LONG_MAX, HIDE(1), &wrapped) && wrapped == LONG_MIN && __builtin_mul_overflow_p(16, HIDE(16), (uint8_t)0));

    struct { char first[6], second[10]; } record;
    int changed = 0;
    EXPECT(__builtin_object_size(record.first + 1, 0) == 15 && __builtin_object_size(record.first + 1, 1) == 5);
    EXPECT(__builtin_object_size(HIDE(&record), 0) == (size_t)-1 && __builtin_object_size(HIDE(&record), 2) == 0);
    EXPECT(__builtin_constant_p(3 * 4) && !__builtin_constant_p(changed++) && !changed && !is_known(HIDE(1)));
    EXPECT(__builtin_expect(HIDE(5), 0) == 5 && __builtin_mempcpy(record.first, "abc", 3) == record.first + 3);
    __builtin_prefetch(&record + changed++, 1, 0);
    EXPECT(changed == 1 && __builtin_assume_aligned(&changed, 4) == &changed && __builtin_return_address(0));
}
