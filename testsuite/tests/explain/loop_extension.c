// DIAGNOSE: -O2 -Wloop-extension
#include <stdint.h>

int warned(const int *table, uint8_t step) {
    for (uint8_t at = 0;; at += step)
        if (*table++ * at > 999) return 0; // warning: is left in a loop of 'warned'
}

// An extension outside any loop is not worth a warning.
int quiet(uint8_t x, int scale) { return x * scale; }

#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wloop-extension"
int guarded(const int *table, uint8_t step) {
    for (uint8_t at = 0;; at += step)
        if (*table++ * at > 999) return 0; // error: is left in a loop of 'guarded'
}
#pragma GCC diagnostic ignored "-Wloop-extension"
int excused(const int *table, uint8_t step) {
    for (uint8_t at = 0;; at += step)
        if (*table++ * at > 999) return 0;
}
#pragma GCC diagnostic pop
