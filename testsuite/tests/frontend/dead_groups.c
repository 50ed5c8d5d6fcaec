// Only a `#` that is first in its logical line starts a directive in a group that is skipped.
// DIAGNOSE:
#if 0
word #endif
"a string \
#endif"
word /* a comment
*/ #endif
word \
#endif
// a comment \
#endif
it's #endif
/* two */ /* comments
*/ \
  %: if 1
#error nested
#  endif
#else
#define TAKEN
#endif
#ifndef TAKEN
#error the other group
#endif

// A macro that is never used is still checked.
#define TWICE(a, a) a // error: duplicate macro parameter
#define EDGE a ## // error: needs a token on each side
#define STRING(a) %: b // error: must be followed by a macro parameter
#define OPTION(...) __VA_OPT__ // error: needs '(' and ')'
