// The tag loop is where a byte is loaded in one turn and used as an index in the next, which is how a stray
// extension gets onto a decompressor's critical path. See it with: minicc -O2 examples/snappy/decompress.c -S -o -
#include "snappy.h"

#include <string.h>

// Returns the first byte after the varint, or null.
static const uint8_t *read_length(const uint8_t *in, const uint8_t *end, uint32_t *length) {
  *length = 0;
  for (unsigned shift = 0; shift < 32 && in < end; shift += 7) {
    uint8_t byte = *in++;
    if (shift == 28 && byte > 15) break;
    *length |= (uint32_t)(byte & 127) << shift;
    if (byte < 128) return in;
  }
  return NULL;
}

bool snappy_original_length(const uint8_t *in, size_t size, uint32_t *length) {
  return read_length(in, in + size, length) != NULL;
}

static uint32_t little_endian(const uint8_t *in, size_t count) {
  uint32_t value = 0;
  while (count--) value = value << 8 | in[count];
  return value;
}

bool snappy_decompress(const uint8_t *in, size_t size, uint8_t *out) {
  static const uint8_t offset_bytes[4] = {0, 1, 2, 4};
  const uint8_t *const in_end = in + size, *const out_start = out;
  uint32_t total;
  if (!(in = read_length(in, in_end, &total))) return false;
  uint8_t *const out_end = out + total;

  while (in < in_end) {
    uint8_t tag = *in++, kind = tag & 3;
    size_t length = tag >> 2;
    size_t extra = kind == LITERAL && length >= 60 ? length - 59 : offset_bytes[kind];
    if (extra > (size_t)(in_end - in)) return false;
    size_t number = little_endian(in, extra);
    in += extra;

    // Until it is checked, a length is one less than the count of bytes, as it is stored.
    if (kind == LITERAL) {
      if (extra) length = number;
      if (length >= (size_t)(in_end - in) || length >= (size_t)(out_end - out)) return false;
      memcpy(out, in, ++length);
      in += length;
      out += length;
      continue;
    }
    if (kind == COPY_1_BYTE_OFFSET) {
      number |= (size_t)(tag >> 5) << 8;
      length = (length & 7) + 3;
    }
    if (number - 1 >= (size_t)(out - out_start) || length >= (size_t)(out_end - out)) return false;
    // A copy may overlap what it writes, which repeats the bytes.
    const uint8_t *from = out - number;
    do *out++ = *from++;
    while (length--);
  }
  return out == out_end;
}
