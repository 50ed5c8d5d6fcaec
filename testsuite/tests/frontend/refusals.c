// What is not supported is refused by name.
// DIAGNOSE: --target=thumb
typedef int four __attribute__((vector_size(16))); // error: vector types are not supported
double _Complex declared_only(double _Complex);
__int128 wide; // error: '__int128' is not supported on this target
_Float16 half; // error: '_Float16' is not supported
register int pinned __asm__("r9"); // error: global register variables

int refused(int n) {
    int nested(void) { return n; } // error: nested functions are not supported
    struct { char text[n]; } record; // error: variable-length arrays as members
    double _Complex z = 1; // error: _Complex arithmetic is not supported
    __asm__ goto("" : : : : out); // error: 'asm goto' is not supported
out:
    return __builtin_shuffle(n) + 2i; // error: '__builtin_shuffle' is not supported // error: imaginary constants
}
