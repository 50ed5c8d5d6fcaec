// Which loops are vectorised, and how wide.
// RUN: -O2 -emit-llvm -fno-strict-aliasing
#include <stddef.h>
#include <stdint.h>

// Bytes are added as bytes, behind a test of the distance between the pointers.
// CHECK-LABEL: @add(
// CHECK-NOT: select
// CHECK: icmp ult i64 %{{.*}}, -31
// CHECK: add <16 x i8>
void add(uint8_t *to, const uint8_t *from, uint8_t n) {
    for (int i = 0; i < n; i++) to[i] = to[i] + from[i];
}

// With `restrict` and a constant count there is no test and no scalar loop.
// CHECK-LABEL: @block(
// CHECK-NOT: br
// CHECK: xor <16 x i8>
// CHECK-NOT: br
// CHECK: ret
void block(uint8_t *restrict to, const uint8_t *from) {
    for (int i = 0; i < 32; i++) to[i] ^= from[i];
}

// A constant distance limits the lanes.
// CHECK-LABEL: @eight_back(
// CHECK-NOT: load <16 x i8>
// CHECK: load i64
// CHECK: add <16 x i8>
void eight_back(uint8_t *p, uint8_t n) {
    for (int i = 0; i < n; i++) p[i] += p[i - 8];
}

// CHECK-LABEL: @some_way_back(
// CHECK: add <16 x i8>
void some_way_back(uint8_t *p, int8_t distance, int n) {
    for (int i = 0; i < (n & 63); i++) p[i] += p[i - distance];
}

// An unsigned index could wrap, which is tested first.
// CHECK-LABEL: @wrapping_index(
// CHECK: lshr i64 %{{.*}}, 8
// CHECK: vector.reduce.add
unsigned wrapping_index(const uint8_t *p, uint8_t first, int n) {
    unsigned sum = 0;
    for (int i = 0; i < (n & 63); i++) sum += p[first++];
    return sum;
}

// The count of a loop that may step over its bound is only the fewest trips.
// CHECK-LABEL: @pairs(
// CHECK: neon.ld2
void pairs(uint8_t *to, const uint8_t *from, uint8_t n) {
    for (size_t i = 0; i + 1 < n; i += 2) to[i / 2] = (uint8_t)(from[i] << 4 | (from[i + 1] & 15));
}

// The last record's other field may not be there, so the scalar loop always runs.
// CHECK-LABEL: @every_other(
// CHECK: neon.ld2
// CHECK: load i8
void every_other(uint8_t *restrict to, const uint8_t *from) {
    for (int i = 0; i < 64; i++) to[i] = from[2 * i] + 1;
}

// Nothing is stored in a turn where no lane changes.
// CHECK-LABEL: @lower_case(
// CHECK: vector.reduce.umax
// CHECK: br i1
// CHECK: store <16 x i8>
void lower_case(char *text, uint8_t n) {
    for (int i = 0; i < n; i++)
        if (text[i] >= 'A' && text[i] <= 'Z') text[i] += 32;
}

// CHECK-LABEL: @classes(
// CHECK: icmp eq <16 x i8>
int classes(const uint8_t *text, uint8_t n) {
    int spaces = 0, is_ascii = 1;
    for (int i = 0; i < n; i++) {
        if (text[i] == ' ' || text[i] == '\t' || text[i] == '\n') spaces++;
        if (text[i] > 127) is_ascii = 0;
    }
    return is_ascii ? spaces : -1;
}

// The first iterations are peeled.
// CHECK-LABEL: @left_filter(
// CHECK: sub <16 x i8>
void left_filter(uint8_t *restrict to, const uint8_t *row, uint8_t n) {
    for (int i = 0; i < n; i++) to[i] = row[i] - (i >= 3 ? row[i - 3] : 0);
}

// CHECK-LABEL: @fade(
// CHECK: mul <4 x i32>
unsigned fade(int16_t *samples, unsigned gain, unsigned step, uint8_t n) {
    for (int i = 0; i < n; i++, gain += step) samples[i] = (int16_t)(samples[i] * gain >> 15);
    return gain;
}

// CHECK-LABEL: @thirds(
// CHECK-NOT: div <
// CHECK: mul <4 x i32>
void thirds(int16_t *restrict to, const int16_t *from, uint8_t n) {
    for (int i = 0; i < n; i++) to[i] = (int16_t)(from[i] / 3 + from[i] % 4);
}

// None of the rest is vectorised.
// CHECK-LABEL: @one_back(
// CHECK-NOT: {{<[0-9]+ x}}
void one_back(uint8_t *p, uint8_t n) {
    for (int i = 0; i < n; i++) p[i] += p[i - 1];
}

unsigned sum_of_sums(const uint8_t *p, uint8_t n) {
    unsigned low = 1, high = 0;
    for (int i = 0; i < n; i++) high += low += p[i];
    return high;
}

// Another thread may own the bytes that are not written.
void sprite(uint8_t *to, const uint8_t *from, uint8_t n) {
    for (int i = 0; i < n; i++)
        if (from[i]) to[i] = from[i];
}

void one_channel(uint8_t *pixels, uint8_t n) {
    for (int i = 0; i < n; i++) pixels[3 * i] ^= 255;
}

// The load may not be possible.
void guarded(uint8_t *restrict to, const uint8_t *from, const uint8_t *has, uint8_t n) {
    for (int i = 0; i < n; i++) to[i] = has[i] ? from[i] : 0;
}

int search(const uint8_t *p, uint8_t n) {
    int i = 0;
    while (i < n && p[i] != 0) i++;
    return i;
}

void to_device(volatile uint8_t *to, uint8_t n) {
    for (int i = 0; i < n; i++) to[i] = (uint8_t)i;
}

// Another order would round differently.
float float_sum(const float *p, uint8_t n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += p[i];
    return sum;
}

// These run a few times.
uint8_t *long_length(uint8_t *to, uint16_t length) {
    for (unsigned left = length; left >= 255; left -= 255) *to++ = 255;
    return to;
}

void wild_copy(uint8_t *to, const uint8_t *from, uint8_t n) {
    for (uint8_t *end = to + n; to < end; to += 8, from += 8) __builtin_memmove(to, from, 8);
}
