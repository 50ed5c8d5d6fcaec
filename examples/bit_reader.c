// A loop with an extension left in it, for `minicc explain`.
// RUN: -O2
// CHECK: #0xff
#include <stddef.h>
#include <stdint.h>

// Counts the prefix codes in a word. `length` has the size of each code, and 0 for the one that ends the run.
size_t count_codes(uint64_t bits, const uint8_t length[16], uint32_t *starts) {
    uint8_t used = 0;
    size_t count = 0;
    for (uint8_t size; (size = length[bits & 15]) != 0; bits >>= size) {
        starts[count++] = used;
        used += size;
    }
    return count;
}
