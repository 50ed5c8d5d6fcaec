// DIAGNOSE:
typedef struct { const int fixed; int bits : 2; } record;
int two(int, char *);

void faults(record r, record *p, double d, const int c, void *v) {
    c = 1; // error: read-only type 'const int'
    *p = r; // error: read-only type 'record'
    c + 1 = 2; // error: not an lvalue
    &r.bits; // error: a bit-field has no address
    p.fixed; // error: was '->' meant?
    p->other; // error: no member 'other' in 'record'
    d % 2; // error: '%' cannot take 'double' and 'int'
    *d; // error: a pointer is needed
    (int)r; // error: 'record' cannot be cast to 'int'
    two(1); // error: takes 2 arguments, but is given 1
    two(r, 0); // error: passing 'record' as 'int'
    v = 5 + c; // error: makes a pointer of an integer
    undeclared(); // error: called without a declaration
    d(); // error: is not a function
    if (r) {} // error: a scalar is needed
    _Generic(d, int: 1); // error: no association for 'double'
    08; // error: invalid digit '8'
    return 1; // error: 'return' has a value
}
void load_narrow(long long *wide, char *narrow) { __atomic_load(wide, narrow, 0); } // error: not of the size of the atomic
