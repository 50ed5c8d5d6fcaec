// Snappy's raw format: a varint of the original length, then literals and copies, each after a tag byte.
#ifndef SNAPPY_H
#define SNAPPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The low two bits of a tag.
enum { LITERAL, COPY_1_BYTE_OFFSET, COPY_2_BYTE_OFFSET, COPY_4_BYTE_OFFSET };

// The most that compressing `size` bytes can give.
static inline size_t snappy_bound(size_t size) { return 32 + size + size / 6; }

// `out` has room for snappy_bound(size) bytes. Returns how many were written.
size_t snappy_compress(const uint8_t *in, uint32_t size, uint8_t *out);

// Both return false for input that is cut short or corrupt. `out` has room for the original length.
bool snappy_original_length(const uint8_t *in, size_t size, uint32_t *length);
bool snappy_decompress(const uint8_t *in, size_t size, uint8_t *out);

#endif
