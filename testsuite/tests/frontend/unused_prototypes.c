// A system header's prototypes that nothing names are passed over, but not what else they declare.
// RUN: -O2 -Werror -emit-llvm
#include "inputs/prototypes.h"

// CHECK-NOT: never_named
// CHECK: @second_name = {{.*}}alias {{.*}}@first_name
// CHECK: define {{.*}}@first_name(
// CHECK: call {{.*}}@named(
// CHECK: call {{.*}}@takes_the_tag(
// CHECK: call {{.*}}@renamed_puts(
extern struct handle *handle;

int first_name(void) {
    named();
    takes_the_tag(handle);
    return __builtin_puts("text");
}
