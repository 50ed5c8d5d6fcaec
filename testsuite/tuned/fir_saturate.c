// A 16-tap fixed-point filter with saturation, and then mu-law compression.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { TAPS = 16, SAMPLES = 8192 };

static int16_t samples[SAMPLES], taps[TAPS];

void bench_prepare(const uint8_t *in, size_t n) {
    memcpy(samples, in + n - sizeof samples, sizeof samples);
    for (int i = 0; i < TAPS; i++) taps[i] = (int16_t)(3000 - (i - 8) * (i - 8) * 50);
}

static int16_t filter(const int16_t *window) {
    int32_t sum = 0;
    for (int i = 0; i < TAPS; i++) sum += window[i] * taps[i];
    sum >>= 14;
    return (int16_t)(sum > 32767 ? 32767 : sum < -32768 ? -32768 : sum);
}

static uint8_t mu_law(int16_t sample) {
    uint8_t sign = sample < 0 ? 0x80 : 0, exponent = 7;
    int magnitude = sign ? -sample : sample;
    magnitude = (magnitude > 32635 ? 32635 : magnitude) + 132;
    for (uint16_t bit = 0x4000; !(magnitude & bit); bit >>= 1) exponent--;
    return (uint8_t) ~(sign | exponent << 4 | (magnitude >> (exponent + 3) & 15));
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    (void)in;
    (void)n;
    for (int i = 0; i + TAPS <= SAMPLES; i++) out[i] = mu_law(filter(samples + i));
    return SAMPLES - TAPS;
}
