// <tgmath.h> picks by the real types of the arguments.
#include "inputs/check.h"
#include <tgmath.h>

int main(void) {
    int exponent;
    EXPECT(HAS_TYPE(sqrt(4.0f), float) && HAS_TYPE(sqrt(4), double) && HAS_TYPE(pow(2.0f, 2), double));
    EXPECT(HAS_TYPE(fmax(1.0f, 2.0L), long double) && HAS_TYPE(ldexp(1.0f, 2), float) && HAS_TYPE(lround(1.0f), long));
    EXPECT(fabs(HIDE(-2.5f)) == 2.5 && frexp(HIDE(8.0), &exponent) == 0.5 && exponent == 4);
}
