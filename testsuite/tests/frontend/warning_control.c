// FAIL(ERROR): -Werror
// RUN(WARNING): -Werror -Wno-error=overflow
// RUN(NONE): -Werror -Wno-overflow -Wno-such-warning
// RUN(NONE): -w
// FAIL(PRAGMA): -DSTRICT
// ERROR: error: {{.*}} [-Woverflow]
// WARNING: warning: {{.*}} [-Woverflow]
// NONE-NOT: does not fit
// PRAGMA: warning: the constant 1000
// PRAGMA: error: the constant 2000
char small = 1000;
#ifdef STRICT
#pragma GCC diagnostic error "-Woverflow"
char smaller = 2000;
#endif
