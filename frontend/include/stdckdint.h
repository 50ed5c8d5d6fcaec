/* C23 7.20: checked integer arithmetic. */
#ifndef __MINICC_STDCKDINT_H
#define __MINICC_STDCKDINT_H

#define ckd_add(result, a, b) __builtin_add_overflow(a, b, result)
#define ckd_sub(result, a, b) __builtin_sub_overflow(a, b, result)
#define ckd_mul(result, a, b) __builtin_mul_overflow(a, b, result)

#endif
