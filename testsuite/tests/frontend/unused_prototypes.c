// A system header's declarations that nothing names are passed over, but not what else they declare.
// RUN: -O2 -Werror -emit-llvm
#include "inputs/prototypes.h"

// CHECK-NOT: never_named
// CHECK: @second_name = {{.*}}alias {{.*}}@first_name
// CHECK: define {{.*}}@first_name(
// CHECK: call {{.*}}@named(
// CHECK: store i16 0
// CHECK: call {{.*}}@takes_the_tag(
// CHECK: call {{.*}}@renamed_puts(
extern struct handle *handle;

int first_name(void) {
    named();
    _Static_assert(sizeof *named_variable == 2, "");
    *named_variable = 0;
    takes_the_tag(handle);
    return __builtin_puts("text");
}
