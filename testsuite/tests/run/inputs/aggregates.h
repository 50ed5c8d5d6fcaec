/* Functions that take and return each class of aggregate. SIDE names the copy, and OTHER the one it calls. */
#include <stdarg.h>

#define EACH(X) X(bytes3) X(bytes7) X(bytes13) X(longs) X(floats3) X(doubles4) X(quads) X(mixed) X(over) X(big) X(packed)
typedef struct { char v[3]; } bytes3;
typedef struct { char v[7]; } bytes7;
typedef struct { char v[13]; } bytes13;
typedef struct { long long v[2]; } longs;
typedef struct { float v[3]; } floats3;
typedef union { double v[4]; struct { double first; } other; } doubles4;
typedef struct { long double v[2]; } quads;
typedef union { float v[2]; int other; } mixed;
typedef struct { _Alignas(16) int v[4]; } over;
typedef struct { short v[45]; } big;
typedef struct __attribute__((packed)) { char pad; long long v[1]; } packed;
struct empty {};

#define JOIN(a, b) JOIN_NOW(a, b)
#define JOIN_NOW(a, b) a##b
#define COUNT(x) (int)(sizeof (x).v / sizeof *(x).v)
#define DEFINE(T)                                                                               \
    T JOIN(SIDE, T)(char c, T a, struct empty e, float f, T b, ...) {                           \
        va_list list, copy;                                                                     \
        va_start(list, b);                                                                      \
        va_copy(copy, list);                                                                    \
        for (int round = 0; round < 4; round++) {                                               \
            T extra = va_arg(copy, T);                                                          \
            int small = va_arg(copy, int);                                                      \
            double real = va_arg(copy, double);                                                 \
            for (int i = 0; i < COUNT(a); i++) a.v[i] += extra.v[i] + small + real;             \
        }                                                                                       \
        va_end(copy), va_end(list);                                                             \
        a.v[0] += c + f + b.v[COUNT(b) - 1];                                                    \
        return a;                                                                               \
    }                                                                                           \
    T JOIN(SIDE, T##_fixed)(int i, T a, T b, float f, T c, T d, T e) {                          \
        for (int k = 0; k < COUNT(a); k++) a.v[k] += b.v[k] + c.v[k] + d.v[k] + e.v[k] + i + f; \
        return a;                                                                               \
    }                                                                                           \
    T JOIN(OTHER, T)(char, T, struct empty, float, T, ...), JOIN(OTHER, T##_fixed)(int, T, T, float, T, T, T);
EACH(DEFINE)

#define CALL(T) {                                                                               \
    T x;                                                                                        \
    for (int i = 0; i < COUNT(x); i++) x.v[i] = i % 9;                                          \
    T y = JOIN(OTHER, T)(1, x, (struct empty){}, 2, x, x, 1, 2., x, 1, 2., x, 1, 2., x, 1, 2.); \
    T z = JOIN(OTHER, T##_fixed)(1, x, x, 2, x, x, x);                                          \
    for (int i = 0; i < COUNT(x); i++) {                                                        \
        EXPECT(y.v[i] == i % 9 * 5 + 12 + (i ? 0 : 3 + (COUNT(x) - 1) % 9));                    \
        EXPECT(z.v[i] == i % 9 * 5 + 3 && x.v[i] == i % 9);                                     \
    }                                                                                           \
}
void JOIN(SIDE, calls)(void) { EACH(CALL) }
