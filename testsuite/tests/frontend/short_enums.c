// Enumerations are as small as their values on bare metal, as with arm-none-eabi-gcc.
// DIAGNOSE: --target=m3 -DSMALL=1 -DMEDIUM=2
// DIAGNOSE: --target=m3 -fno-short-enums -DSMALL=4 -DMEDIUM=4
// DIAGNOSE: --target=thumb -DSMALL=4 -DMEDIUM=4
enum small { LAST = 255 };
enum medium { FIRST = -1, OTHER = 128 };
_Static_assert(sizeof(enum small) == SMALL && sizeof(enum medium) == MEDIUM && sizeof LAST == 4, "sizes");
