// Makes a colour image grey, stretches its contrast, sharpens it, and dithers it to one bit a pixel.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t *pixels;
    size_t width, height;
} Image;

static const uint8_t bayer[4][4] = {{8, 136, 40, 168}, {200, 72, 232, 104}, {56, 184, 24, 152}, {248, 120, 216, 88}};

void bench_prepare(const uint8_t *in, size_t n) {
    (void)in;
    (void)n;
}

static uint8_t clamp(int value) { return (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value); }

static void to_grey(Image to, const uint8_t *rgb) {
    for (uint8_t *p = to.pixels, *end = p + to.width * to.height; p != end; rgb += 3)
        *p++ = (uint8_t)((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
}

static void stretch(Image image) {
    size_t count = image.width * image.height;
    int darkest = 255, lightest = 0;
    for (size_t i = 0; i < count; i++) {
        if (image.pixels[i] < darkest) darkest = image.pixels[i];
        if (image.pixels[i] > lightest) lightest = image.pixels[i];
    }
    int gain = (280 << 8) / (lightest - darkest + 1);
    for (size_t i = 0; i < count; i++) image.pixels[i] = clamp((image.pixels[i] - darkest) * gain / 256 - 12);
}

static void sharpen(Image to, Image from) {
    memcpy(to.pixels, from.pixels, from.width * from.height);
    for (size_t y = 1; y + 1 < from.height; y++) {
        const uint8_t *row = from.pixels + y * from.width, *above = row - from.width, *below = row + from.width;
        for (size_t x = 1; x + 1 < from.width; x++)
            to.pixels[y * to.width + x] = clamp(5 * row[x] - row[x - 1] - row[x + 1] - above[x] - below[x]);
    }
}

static size_t dither(Image image, uint8_t *bits) {
    size_t written = 0;
    for (size_t y = 0; y < image.height; y++)
        for (size_t x = 0; x + 8 <= image.width; x += 8) {
            uint8_t byte = 0;
            for (size_t bit = 0; bit < 8; bit++)
                byte = (uint8_t)(byte << 1 | (image.pixels[y * image.width + x + bit] > bayer[y & 3][bit & 3]));
            bits[written++] = byte;
        }
    return written;
}

size_t bench_run(const uint8_t *in, size_t n, uint8_t *out) {
    size_t width = 120 + 8 * (in[0] & 3), height = n / 3 / width;
    Image grey = {out, width, height}, sharp = {out + width * height, width, height};
    to_grey(grey, in);
    stretch(grey);
    sharpen(sharp, grey);
    return 2 * width * height + dither(sharp, out + 2 * width * height);
}
