// Record layout and bit-field access. The expected output is gcc's.
#include "inputs/check.h"
#include <stddef.h>

#define PACKED __attribute__((packed))
struct plain { char a; int b : 5, c : 28; short d : 9; long long e : 40; char f; };
struct zero { char a; int : 0; char b : 3, c : 6; long long : 0; unsigned d : 1, e : 31; char f; };
struct PACKED tight { char a; int b : 3; long long c : 63; unsigned d : 17, e : 7; char f; };
#pragma pack(push, 2)
struct two { char a; int b : 20, c : 20; long long d; int e __attribute__((aligned(8))); char f; };
#pragma pack(pop)
struct mixed { char a; int b PACKED; _Alignas(16) char c; short d : 4 __attribute__((aligned(4))); _Bool e : 1; char f; };
typedef int loose __attribute__((aligned(1)));
struct reduced { char a; loose b; unsigned char c : 8, d : 2; unsigned : 3; short e : 11; char f; } __attribute__((aligned(32)));
union overlaid { char a; int b : 9; long long c : 33; short d : 3; unsigned e : 12; char f; };

#define SHOW(type) {                                                                               \
    type object;                                                                                   \
    memset(&object, 0, sizeof object);                                                             \
    object.a = 1, object.f = 2, object.b = HIDE(-3), object.c = HIDE(0x123456789abcdefLL);         \
    object.d = HIDE(-1), object.e = 1, object.d ^= 2, object.b++;                                  \
    printf(#type ": %zu %zu %zu %lld %lld %lld ", sizeof object, _Alignof(type), offsetof(type, f), \
           (long long)object.b, (long long)object.c, (long long)object.d);                         \
    for (size_t i = 0; i < sizeof object; i++) printf("%02x", ((unsigned char *)&object)[i]);      \
    puts("");                                                                                      \
}

enum PACKED small { SMALL = 200 };
enum wide { WIDE = 1LL << 40, NEGATIVE = -1 };
typedef unsigned half __attribute__((mode(HI)));

int main(void) {
    SHOW(struct plain) SHOW(struct zero) SHOW(struct tight) SHOW(struct two) SHOW(struct mixed)
    SHOW(struct reduced) SHOW(union overlaid)
    EXPECT(sizeof(enum small) == 1 && sizeof(enum wide) == 8 && sizeof WIDE == 8 && sizeof NEGATIVE == 4 && sizeof(half) == 2);
    EXPECT(offsetof(struct { char a; struct { int b[4]; } c[3]; }, c[HIDE(2)].b[1]) == 40);
}
