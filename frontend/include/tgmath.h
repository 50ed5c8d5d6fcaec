/* C11 7.25: type-generic math, for the real types. */
#ifndef __MINICC_TGMATH_H
#define __MINICC_TGMATH_H

#include <math.h>

/* A value of the real type that `x` counts as. */
#define __TG_REAL(x) _Generic((x), float: 0.0f, long double: 0.0L, default: 0.0)
#define __TG(name, real) _Generic(real, float: name##f, long double: name##l, default: name)

#undef acos
#define acos(x) __TG(acos, __TG_REAL(x))(x)
#undef acosh
#define acosh(x) __TG(acosh, __TG_REAL(x))(x)
#undef asin
#define asin(x) __TG(asin, __TG_REAL(x))(x)
#undef asinh
#define asinh(x) __TG(asinh, __TG_REAL(x))(x)
#undef atan
#define atan(x) __TG(atan, __TG_REAL(x))(x)
#undef atanh
#define atanh(x) __TG(atanh, __TG_REAL(x))(x)
#undef cbrt
#define cbrt(x) __TG(cbrt, __TG_REAL(x))(x)
#undef ceil
#define ceil(x) __TG(ceil, __TG_REAL(x))(x)
#undef cos
#define cos(x) __TG(cos, __TG_REAL(x))(x)
#undef cosh
#define cosh(x) __TG(cosh, __TG_REAL(x))(x)
#undef erf
#define erf(x) __TG(erf, __TG_REAL(x))(x)
#undef erfc
#define erfc(x) __TG(erfc, __TG_REAL(x))(x)
#undef exp
#define exp(x) __TG(exp, __TG_REAL(x))(x)
#undef exp2
#define exp2(x) __TG(exp2, __TG_REAL(x))(x)
#undef expm1
#define expm1(x) __TG(expm1, __TG_REAL(x))(x)
#undef fabs
#define fabs(x) __TG(fabs, __TG_REAL(x))(x)
#undef floor
#define floor(x) __TG(floor, __TG_REAL(x))(x)
#undef ilogb
#define ilogb(x) __TG(ilogb, __TG_REAL(x))(x)
#undef lgamma
#define lgamma(x) __TG(lgamma, __TG_REAL(x))(x)
#undef llrint
#define llrint(x) __TG(llrint, __TG_REAL(x))(x)
#undef llround
#define llround(x) __TG(llround, __TG_REAL(x))(x)
#undef log
#define log(x) __TG(log, __TG_REAL(x))(x)
#undef log10
#define log10(x) __TG(log10, __TG_REAL(x))(x)
#undef log1p
#define log1p(x) __TG(log1p, __TG_REAL(x))(x)
#undef log2
#define log2(x) __TG(log2, __TG_REAL(x))(x)
#undef logb
#define logb(x) __TG(logb, __TG_REAL(x))(x)
#undef lrint
#define lrint(x) __TG(lrint, __TG_REAL(x))(x)
#undef lround
#define lround(x) __TG(lround, __TG_REAL(x))(x)
#undef nearbyint
#define nearbyint(x) __TG(nearbyint, __TG_REAL(x))(x)
#undef rint
#define rint(x) __TG(rint, __TG_REAL(x))(x)
#undef round
#define round(x) __TG(round, __TG_REAL(x))(x)
#undef sin
#define sin(x) __TG(sin, __TG_REAL(x))(x)
#undef sinh
#define sinh(x) __TG(sinh, __TG_REAL(x))(x)
#undef sqrt
#define sqrt(x) __TG(sqrt, __TG_REAL(x))(x)
#undef tan
#define tan(x) __TG(tan, __TG_REAL(x))(x)
#undef tanh
#define tanh(x) __TG(tanh, __TG_REAL(x))(x)
#undef tgamma
#define tgamma(x) __TG(tgamma, __TG_REAL(x))(x)
#undef trunc
#define trunc(x) __TG(trunc, __TG_REAL(x))(x)
#undef atan2
#define atan2(x, y) __TG(atan2, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef copysign
#define copysign(x, y) __TG(copysign, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef fdim
#define fdim(x, y) __TG(fdim, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef fmax
#define fmax(x, y) __TG(fmax, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef fmin
#define fmin(x, y) __TG(fmin, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef fmod
#define fmod(x, y) __TG(fmod, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef hypot
#define hypot(x, y) __TG(hypot, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef nextafter
#define nextafter(x, y) __TG(nextafter, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef pow
#define pow(x, y) __TG(pow, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef remainder
#define remainder(x, y) __TG(remainder, __TG_REAL(x) + __TG_REAL(y))(x, y)
#undef frexp
#define frexp(x, y) __TG(frexp, __TG_REAL(x))(x, y)
#undef ldexp
#define ldexp(x, y) __TG(ldexp, __TG_REAL(x))(x, y)
#undef nexttoward
#define nexttoward(x, y) __TG(nexttoward, __TG_REAL(x))(x, y)
#undef scalbln
#define scalbln(x, y) __TG(scalbln, __TG_REAL(x))(x, y)
#undef scalbn
#define scalbn(x, y) __TG(scalbn, __TG_REAL(x))(x, y)
#undef fma
#define fma(x, y, z) __TG(fma, __TG_REAL(x) + __TG_REAL(y) + __TG_REAL(z))(x, y, z)
#undef remquo
#define remquo(x, y, z) __TG(remquo, __TG_REAL(x) + __TG_REAL(y))(x, y, z)

#endif
