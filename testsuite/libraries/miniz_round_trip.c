// crate: miniz-sys 0.1.12
// sources: miniz.c
// include: .
// flags: -DMINIZ_NO_STDIO -DMINIZ_NO_TIME -DMINIZ_NO_ARCHIVE_APIS
#include <stddef.h>
#include <stdint.h>
#include "miniz.h"

void bench_prepare(const uint8_t *in, size_t n) {}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    mz_ulong packed = 2 * n, unpacked = n;
    if (mz_compress2(out, &packed, in, n, 4) != MZ_OK) return 0;
    return mz_uncompress(out + packed, &unpacked, out, packed) == MZ_OK ? packed + unpacked : 0;
}
