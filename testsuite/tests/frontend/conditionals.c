// DIAGNOSE: -Wundef -Iinputs
#define TWO 2
#define HAS(x) defined x
#if !(-1 < 0 && -1 > 0u && 'a' == 97 && (1 ? -1 : 0u) > 0 && -7 / 2 == -3 && 1 << 62 > 0 && -8 >> 1 == -4)
#error arithmetic
#elif !(defined TWO && defined(TWO) && !defined THREE && (0 && 1 / 0 || TWO) && 0xffffffffffffffff == -1)
#error logic
#elifndef TWO
#error elifndef
#endif

#if 0
  it's dead: #endif "/*"
  /*
#endif */
# if 1 / 0
# else
# endif
#bogus
#endif

#if !__has_include(<stddef.h>) || !__has_include("once.h") || __has_include(<arm_neon.h>)
#error has_include
#elif !__has_builtin(__builtin_bswap32) || __has_builtin(__builtin_shufflevector) || !__has_c_attribute(fallthrough)
#error has_builtin
#elif !__has_attribute(__packed__) || __has_attribute(vector_size) || defined __ARM_NEON
#error has_attribute
#endif

#include "once.h"
#define ONCE <once.h>
#include ONCE
#include "inputs/../inputs/once.h"

#if MISSING // warning: 'MISSING' is not defined
#elif 1 / 0 // error: division by zero
#elif 1 + // error: expected a value
#elif (1 // error: expected ')'
#elif 1.5 // error: floating constant
#elif CALL(1) // error: 'CALL' is not defined
#else
#else // error: #else after #else
#endif junk // warning: extra tokens
#endif // error: #endif without #if
#warning take care // warning: take care
#error stop here // error: stop here
#frobnicate // error: '#frobnicate'
#define TWO 2
#define TWO 3 // warning: 'TWO' is redefined
#define BAD(x, x) // error: duplicate macro parameter
#define HASH(x) #y // error: '#' must be followed
#define EDGE ## x // error: '##' needs a token
#define PAIR(a, b) a##b
int PAIR(x, +); // error: not one token // error: expected
int PAIR(x); // error: takes 2 arguments, but is given 1
#ifdef TWO // error: no #endif
