// RUN: -E
// CHECK: # 1 "line_markers.c"
// CHECK: # 1 "inputs/only_directives.h" 1
// CHECK: # [[#@LINE+1]] "line_markers.c" 2
#include "inputs/only_directives.h"
// CHECK: # 1 "<minicc>/stddef.h" 1 3
// CHECK: typedef
// CHECK: # [[#@LINE+1]] "line_markers.c" 2
#include <stddef.h>
// CHECK: {{^    }}int indented = 1;
    int indented = ONE;
