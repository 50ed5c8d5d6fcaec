// The built-in headers, alone and with each C library's, give no warning and agree with the types.
// DIAGNOSE: -Wall -Wextra -D_GNU_SOURCE
// DIAGNOSE: -Wall -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 --target=thumb
// DIAGNOSE: -Wall -std=c11 --target=m3
// DIAGNOSE: -Wall -std=c23
// DIAGNOSE: -Wall -ffreestanding --sysroot=inputs
// DIAGNOSE: -Wall -ffreestanding --sysroot=inputs --target=m4f
#include <float.h>
#include <iso646.h>
#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#if __STDC_HOSTED__
#include <assert.h>
#include <complex.h>
#include <ctype.h>
#include <errno.h>
#include <fenv.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>
#endif
#include <stdnoreturn.h>

_Static_assert(SIZE_MAX == (size_t)-1 and UINTPTR_MAX == (uintptr_t)-1 and ULONG_MAX == -1ul, "unsigned limits");
_Static_assert(INT64_MIN < 0 and sizeof INT64_C(1) == 8 and LLONG_MAX == INT64_MAX and CHAR_MIN == 0, "signed limits");
_Static_assert(_Generic(UINT32_C(1), uint32_t: true) and _Generic(L'a', wchar_t: true), "constants");
_Static_assert(alignof(max_align_t) == 2 * sizeof(void *) and 1 + DBL_EPSILON > 1 and 1 + DBL_EPSILON / 2 == 1, "floats");
