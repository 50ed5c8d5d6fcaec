// Aggregates as arguments, variadic arguments and results, to and from code that gcc has compiled.
// TARGETS: aarch64 thumb m3 m4f
// WITH-GCC: inputs/aggregates_by_gcc.c
#include "inputs/check.h"
#define SIDE own_
#define OTHER gcc_
#include "inputs/aggregates.h"

void gcc_calls(void);

typedef union { int *integer; const char *text; } either __attribute__((transparent_union));
static int first_byte(either pointer) { return pointer.text ? *pointer.text : -1; }

int main(void) {
    own_calls();
    gcc_calls();
    EXPECT(first_byte(&(int){7}) == 7 && first_byte("a") == 'a' && first_byte(0) == -1);
}
