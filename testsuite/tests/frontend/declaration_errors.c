// DIAGNOSE:
int conflict; long conflict; // error: conflicting types for 'conflict'
int twice = 1, twice = 2; // error: 'twice' is defined twice
int public; static int public; // error: follows one that is not static
struct tag { int a, a; }; // error: the member 'a' is declared twice
union tag *wrong; // error: another kind of tag
struct unfinished incomplete; // error: has the incomplete type
struct bits { int wide : 33; float real : 2; }; // error: from 1 to 32 // error: cannot have the type 'float'
struct flexible { int rest[]; int after; }; // error: must be the last member
int negative[-1], variable[public]; // error: is negative // error: must be constant
short long both; // error: cannot be combined
int not_constant = twice; // error: must be constant
int outside[2] = {[2] = 1}; // error: outside the array
_Static_assert(sizeof(int) == 2, "too wide"); // error: static assertion failed: too wide
_Alignas(3) int odd; // error: power of two
char huge[1LL << 62]; // error: larger than the limit
static implicit; // error: the type is missing
int returns_array(void)[2]; // error: cannot return 'int[2]'
struct tail { int size, rest[]; } tails[2] = {1, 2}; // error: needs braces
