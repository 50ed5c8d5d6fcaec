// Enumerations that name their integer type.
// DIAGNOSE:
typedef unsigned char byte;
enum small : byte { FIRST = 254, LAST };
enum wide : long long;
_Static_assert(sizeof(enum small) == 1 && sizeof(LAST) == 1 && sizeof(enum wide) == 8, "sizes");
enum wide : long long { ONE = 1, LARGE = ONE << 40 };
enum : short { NEGATIVE = -1 };
_Static_assert(LARGE == 1099511627776 && (enum small)257 == 1 && NEGATIVE < 0 && LAST + 1 == 256, "values");
struct bits { enum small : 3; enum small named : 2; };
_Static_assert(_Generic(LAST, enum small: 1, default: 0), "type");

enum full : byte { TOP = 255, OVER }; // error: the value of 'OVER' does not fit
enum real : float { NONE }; // error: must be based on an integer type
enum wide : int; // error: was declared before
enum plain { PLAIN };
enum plain : int; // error: was declared before
