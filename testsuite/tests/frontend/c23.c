// What minicc takes from C23.
// RUN: -std=c23 -O2 -emit-llvm -Wall -Werror
#define LIST(first, ...) {first __VA_OPT__(, ) __VA_ARGS__}
[[nodiscard]] static bool is_set([[maybe_unused]] int unused, void *pointer, int) { return pointer != nullptr; }
struct [[gnu::packed]] tight { char a; int b; };
static_assert(sizeof(struct tight) == 5 && _Generic(false, bool: true));
static_assert(_Generic(u8'a', unsigned char: true) && _Generic(u8"a", unsigned char *: true));
static_assert(_Generic((typeof_unqual(const int[2][2]) *)0, int (*)[2][2]: true));

// A digit separator starts no literal in lines that are passed without making tokens.
#define THOUSAND 1'000 /* a comment
                          of two lines */
#if 0
0x1'ff'ff'ff /*
#endif
*/ u8'"' /*
#endif
*/
#endif
static_assert(THOUSAND == 1000);

#define ATTRIBUTE packed
static_assert(__has_attribute(ATTRIBUTE) && __has_c_attribute(gnu::ATTRIBUTE));
#pragma region "C:\users\x"

// CHECK-LABEL: @all(
// CHECK: ret i32 1022
int all() {
    alignas(16) int one[] = LIST(1'000), two[] = LIST(0b1'0, 3);
    typeof_unqual(const int) count = {};
    switch (one[0]) {
    case 1000: count++; [[fallthrough]];
    default: int declared = 1; count += declared;
    }
    return one[0] + 10 * two[0] + count + is_set(0, nullptr, 0);
}
