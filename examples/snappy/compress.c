// A greedy compressor: it remembers where each hash of four bytes was last seen.
#include "snappy.h"

#include <string.h>

enum { HASH_BITS = 12, SHORTEST_MATCH = 4, LONGEST_COPY = 64, FARTHEST_COPY = 65535 };

static uint32_t load32(const uint8_t *at) {
  uint32_t word;
  memcpy(&word, at, sizeof word);
  return word;
}

static uint8_t *put_literal(uint8_t *out, const uint8_t *from, uint32_t length) {
  if (length == 0) return out;
  uint8_t *tag = out++;
  uint32_t stored = length - 1;
  *tag = (stored < 60 ? stored : 59) << 2 | LITERAL;
  for (uint32_t rest = stored < 60 ? 0 : stored; rest; rest >>= 8) {
    *out++ = (uint8_t)rest;
    *tag += 4;
  }
  return (uint8_t *)memcpy(out, from, length) + length;
}

static uint8_t *put_copy(uint8_t *out, uint32_t offset, uint32_t length) {
  bool is_short = length < 12 && offset < 2048;
  *out++ = is_short ? offset >> 8 << 5 | (length - 4) << 2 | COPY_1_BYTE_OFFSET : (length - 1) << 2 | COPY_2_BYTE_OFFSET;
  *out++ = (uint8_t)offset;
  if (!is_short) *out++ = offset >> 8;
  return out;
}

size_t snappy_compress(const uint8_t *in, uint32_t size, uint8_t *out) {
  uint32_t last_seen[1 << HASH_BITS] = {0}, written = 0, rest = size;
  uint8_t *const start = out;
  for (; rest >= 128; rest >>= 7) *out++ = rest | 128;
  *out++ = rest;

  for (uint32_t at = 1; size >= SHORTEST_MATCH && at <= size - SHORTEST_MATCH;) {
    uint32_t *slot = &last_seen[load32(in + at) * 2654435761u >> (32 - HASH_BITS)], earlier = *slot;
    *slot = at;
    if (at - earlier > FARTHEST_COPY || load32(in + earlier) != load32(in + at)) {
      at++;
      continue;
    }
    uint32_t length = SHORTEST_MATCH;
    while (length < LONGEST_COPY && at + length < size && in[earlier + length] == in[at + length]) length++;
    out = put_copy(put_literal(out, in + written, at - written), at - earlier, length);
    written = at += length;
  }
  return put_literal(out, in + written, size - written) - start;
}
