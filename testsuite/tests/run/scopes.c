// Typedef names change the grammar, and are hidden and uncovered at exact points.
#include "inputs/check.h"

typedef char T;
static int parameter_hides(int T) { return sizeof(T); }
static T after_parameters;
static int takes_function(int(T), T (*named)(int T), T last);
static int takes_function(int (*f)(T), T (*named)(int), T last) { return f(last) + !named; }
static int twice(T x) { return 2 * x; }
struct members { T T; unsigned : 2; const T other; };

int main(void) {
    { T T = 3; EXPECT(T * T == 9); }
    { unsigned T; EXPECT(sizeof(T) == sizeof(int)); }
    { enum { T = sizeof(T) + 4 }; EXPECT(T == 5); }
    for (int T = 0; T < 1; T++)
        if (T) EXPECT(0);
    T after_loop;
    { typedef long long T, *P; T x; P p = &x; EXPECT(sizeof *p == 8); }
    goto T;
T:  EXPECT(sizeof after_loop == 1 && sizeof after_parameters == 1 && parameter_hides(0) == sizeof(int));
    EXPECT(takes_function(twice, 0, 4) == 9);
    struct tag { int outer; } outer = {1};
    { struct tag; struct holder { struct tag *p; } h; struct tag { char inner; } t = {2}; h.p = &t; EXPECT(h.p->inner == 2); }
    // Selections and loops are blocks, and so are their bodies.
    if (sizeof(enum { T = 2 })) EXPECT(T == 2);
    switch (sizeof(enum { T = 3 })) default: EXPECT(T == 3);
    while (!sizeof(enum { T })) continue;
    do (void)sizeof(struct tag { char inner[9]; }); while (sizeof(struct tag) == 9 || !sizeof(enum { T }));
    if (HIDE(0)) (void)sizeof(enum { T }); else { T same; EXPECT(sizeof same == 1); }
    T after_statements;
    EXPECT(sizeof after_statements == 1 && sizeof(struct tag) == sizeof(int));
    int shadowed = 1;
    { extern int shadowed; EXPECT(shadowed == 7 && outer.outer == 1); }
}

int shadowed = 7;
