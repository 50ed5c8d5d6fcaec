/* A failed check prints its line, and the test expects no output. */
#include <stdio.h>
#include <string.h>

#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : (void)printf("line %d: %s\n", __LINE__, #__VA_ARGS__))
#define HAS_TYPE(value, type) _Generic(value, type: 1, default: 0)
/* The value, hidden from constant folding. */
#define HIDE(value) ({ volatile __typeof__(value) hidden = (value); hidden; })
#define NOINLINE __attribute__((noinline))
