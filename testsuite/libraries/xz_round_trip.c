// crate: lzma-sys 0.1.20
// sources: xz-5.2/src/liblzma/common/alone_*.c xz-5.2/src/liblzma/common/common.c xz-5.2/src/liblzma/lz/*.c
// sources: xz-5.2/src/liblzma/lzma/lzma_*.c xz-5.2/src/liblzma/*/fastpos_table.c xz-5.2/src/liblzma/*/price_table.c
// sources: xz-5.2/src/liblzma/check/crc32_table.c
// include: . xz-5.2/src/common xz-5.2/src/liblzma/api xz-5.2/src/liblzma/common xz-5.2/src/liblzma/check
// include: xz-5.2/src/liblzma/lz xz-5.2/src/liblzma/lzma xz-5.2/src/liblzma/rangecoder
// flags: -DHAVE_CONFIG_H
#include <stddef.h>
#include <stdint.h>
#include "lzma.h"

void bench_prepare(const uint8_t *in, size_t n) {}

static size_t code_all(lzma_stream *stream, const uint8_t *in, size_t n, uint8_t *out, size_t room) {
    stream->next_in = in, stream->avail_in = n, stream->next_out = out, stream->avail_out = room;
    size_t size = lzma_code(stream, LZMA_FINISH) == LZMA_STREAM_END ? stream->total_out : 0;
    lzma_end(stream);
    return size;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    lzma_stream encoder = LZMA_STREAM_INIT, decoder = LZMA_STREAM_INIT;
    lzma_options_lzma options;
    lzma_lzma_preset(&options, 2);
    options.dict_size = 1 << 15;
    if (lzma_alone_encoder(&encoder, &options) != LZMA_OK || lzma_alone_decoder(&decoder, UINT64_MAX) != LZMA_OK) return 0;
    size_t packed = code_all(&encoder, in, n, out, 2 * n);
    return packed + code_all(&decoder, out, packed, out + packed, 2 * n);
}
