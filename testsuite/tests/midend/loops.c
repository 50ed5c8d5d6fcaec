// Each loop pass, where it must fire and where it must not.
// RUN: -O2 -emit-llvm -fno-partial-unroll
#include <stddef.h>
#include <stdint.h>

// CHECK-LABEL: @fill(
// CHECK: llvm.memset
// CHECK-NOT: store
void fill(uint32_t *p, int n) {
    for (int i = 0; i < n; i++) p[i] = 0;
}

// CHECK-LABEL: @copy_apart(
// CHECK: llvm.memcpy
void copy_apart(uint16_t *restrict to, const uint16_t *restrict from, size_t n) {
    while (n--) to[n] = from[n];
}

// An overlapping copy repeats its bytes, as LZ decoders rely on.
// CHECK-LABEL: @copy_overlapping(
// CHECK-NOT: llvm.mem
// CHECK: store i8
void copy_overlapping(uint8_t *to, const uint8_t *from, size_t n) {
    for (size_t i = 0; i < n; i++) to[i] = from[i];
}

// CHECK-LABEL: @only_counts(
// CHECK-NOT: br
// CHECK: }
int only_counts(uint8_t n) {
    int total = 7;
    do total += 3;
    while (--n);
    return total;
}

// CHECK-LABEL: @crc_byte(
// CHECK-NOT: br
// CHECK: @crc.table
uint32_t crc_byte(uint32_t crc, uint8_t byte) {
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0x82f63b78 & -(crc & 1));
    return crc;
}

// An addition carries, so this register is not linear.
// CHECK-LABEL: @not_a_crc(
// CHECK-NOT: @crc.table
// CHECK: ret
uint32_t not_a_crc(uint32_t x) {
    for (int bit = 0; bit < 8; bit++) x = x & 1 ? (x >> 1 ^ 0x55) + 9 : x >> 1;
    return x;
}

// The total is stored once, after the loop: no pointer can reach it.
// CHECK-LABEL: @total_in_register(
// CHECK: store i16
// CHECK-NOT: store
// CHECK: br i1
// CHECK: store i32
void total_in_register(short *p) {
    static int total;
    do {
        total += *p;
        *p = 0;
    } while (*++p);
}

// CHECK-LABEL: @total_in_memory(
// CHECK: store i32
// CHECK-NOT: br
// CHECK: store i8
void total_in_memory(int *total, char *p) {
    do {
        *total += *p;
        *p = 0;
    } while (*++p);
}

// The mask is needed only by the result.
// CHECK-LABEL: @mask_after_loop(
// CHECK-NOT: {{and|zext}} i{{(8|32)}} %hash
// CHECK: br i1
// CHECK: {{and|zext}}
unsigned mask_after_loop(const unsigned *p) {
    unsigned hash = 0;
    do hash = (hash * 31 + *p) & 0xff;
    while (*++p);
    return hash;
}

// A count of 2^32 does not fit Thumb's registers, so the loop cannot be unrolled by it.
// RUN(THUMB): -O2 -emit-llvm --target=thumb
// THUMB-LABEL: @every_word(
// THUMB: xor
// THUMB-NOT: xor
// THUMB: ret
uint32_t every_word(uint32_t hash) {
    uint32_t x = 0;
    do hash = hash * 33 ^ x;
    while (++x != 0);
    return hash;
}

// Nothing writes it, but as read-only data it would take a megabyte of the file.
// RUN(DATA): -O2 -emit-llvm
// DATA: @unwritten = internal global
static uint32_t unwritten[1 << 18];
uint32_t read_unwritten(int i) { return unwritten[i]; }

// A count of bits runs out within a word, so neither loop gets a count of its own, or is unrolled.
// RUN(BITS): -O2 -Rpass=partial-unroll
// BITS-NOT: loops.c:[[@LINE+6]]
// BITS-NOT: loops.c:[[@LINE+6]]
// BITS-LABEL: move_bits:
// BITS: cmp w{{[0-9]+}}, #{{7|8|15}}
// BITS: ret
uint64_t move_bits(uint8_t *p, uint64_t word, int bits) {
    for (; bits >= 8; bits -= 8, word >>= 8) *p++ = word;
    for (; bits <= 56; bits += 8) word |= (uint64_t)*p++ << bits;
    return word;
}

// BITS-LABEL: high_bit_first:
// BITS-NOT: mvn
// BITS: bic
int high_bit_first(const uint8_t *p, size_t at) { return p[at >> 3] >> (7 - (at & 7)) & 1; }
