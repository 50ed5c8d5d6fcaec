// A wide variable that only starts out unknown is tested once, before its loop.
// RUN: -O2 -emit-llvm -fno-partial-unroll -Rpass=narrow-start
// RUN(OFF): -Os -emit-llvm -Rpass=narrow-start
// EXECUTE:
// OFF-NOT: a test before the loop
#include <stdint.h>

// CHECK: narrow_start.c:[[@LINE+5]]
// CHECK: narrow_start.c:[[@LINE+14]]
// CHECK-NOT: a test before the loop
__attribute__((noinline)) int count_pairs(int last, const uint8_t *p, int n, int *counts) {
    for (int i = 0; i < n; i++) {
        counts[(uint8_t)last] += last;
        last = p[i];
    }
    return last;
}

__attribute__((noinline)) int sum_changes(int last, const int8_t *p, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (p[i] != last) {
            sum = 3 * sum + (int8_t)last;
            last = p[i];
        }
    }
    return sum + last;
}

// Later values need the extension too.
__attribute__((noinline)) int stays_wide(int last, const uint16_t *p, int n, int *counts) {
    for (int i = 0; i < n; i++) {
        counts[(uint8_t)last] += last;
        last = p[i];
    }
    return last;
}

// CHECK-LABEL: @count_pairs(
// CHECK: icmp ult i32 %{{.*}}, 256
// CHECK-LABEL: @sum_changes(
// CHECK: add i32 %{{.*}}, 128
int main(void) {
    static const uint8_t bytes[] = {7, 7, 255};
    static const int8_t signed_bytes[] = {-128, -128, 5};
    static const uint16_t halves[] = {0x107, 1};
    static int counts[256];
    int wrong = 0;
    wrong |= count_pairs(255, bytes, 3, counts) != 255 || counts[255] != 255 || counts[7] != 14;
    wrong |= count_pairs(256, bytes, 3, counts) != 255 || counts[0] != 256 || counts[7] != 28;
    wrong |= count_pairs(-1, bytes, 1, counts) != 7 || counts[255] != 254;
    wrong |= sum_changes(-128, signed_bytes, 3) != -123;
    wrong |= sum_changes(128, signed_bytes, 3) != -507;
    wrong |= sum_changes(-129, signed_bytes, 3) != 258;
    wrong |= stays_wide(3, halves, 2, counts) != 1 || counts[7] != 28 + 0x107;
    return wrong;
}
