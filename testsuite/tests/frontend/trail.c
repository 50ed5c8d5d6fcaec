// An error shows the macros and the includes that led to it.
// FAIL:
// CHECK: error: 'missing' is not declared
// CHECK-NEXT: inputs/trail.h:3:
// CHECK-DAG: expanded from macro 'INNER'
// CHECK-DAG: expanded from macro 'OUTER'
// CHECK: included from trail.c:[[#@LINE+1]]
#include "inputs/trail.h"
// CHECK: renamed.y:70:
#line 70 "renamed.y"
int x = y;
