// crate: brotli-sys 0.3.2
// sources: brotli/common/*.c brotli/dec/*.c brotli/enc/*.c
// include: brotli/include
#include <stddef.h>
#include <stdint.h>
#include "brotli/decode.h"
#include "brotli/encode.h"

void bench_prepare(const uint8_t *in, size_t n) {}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    size_t packed = 2 * n, unpacked = n;
    if (!BrotliEncoderCompress(5, 16, BROTLI_MODE_GENERIC, n, in, &packed, out)) return 0;
    return BrotliDecoderDecompress(packed, out, &unpacked, out + packed) == BROTLI_DECODER_RESULT_SUCCESS ? packed + unpacked : 0;
}
