// RUN(A64): -E -dM -O2
// RUN(M4): -E -dM --target=m4f -std=c99 -fsigned-char
// A64-DAG: #define __GNUC__ 6
// A64-DAG: #define __SIZE_TYPE__ long unsigned int
// A64-DAG: #define __OPTIMIZE__ 1
// A64-DAG: #define __PIE__ 2
// A64-DAG: #define OWN(a,...) a __VA_ARGS__
// M4-DAG: #define __ARM_ARCH_7EM__ 1
// M4-DAG: #define __ARM_FP 4
// M4-DAG: #define __ILP32__ 1
// M4-DAG: #define __INT32_TYPE__ long int
// M4-DAG: #define __STDC_VERSION__ 199901L
// M4-DAG: #define __STRICT_ANSI__ 1
#define OWN(a, ...) a __VA_ARGS__
