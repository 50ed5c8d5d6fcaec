/* C11 7.23. */
#ifndef __MINICC_STDNORETURN_H
#define __MINICC_STDNORETURN_H

#define noreturn _Noreturn

#endif
