// DIAGNOSE:
void release(int *);

void faults(int n) {
    break; // error: not in a loop or a switch
    case 1:; // error: not in a switch
    switch (n) {
    case 1 ... 5:
    case 3: // error: the case 3 appears twice
    case n: // error: integer constant expression
    default: default: continue; // error: two default labels // error: not in a loop
    }
    switch (1.0) {} // error: needs an integer
    goto nowhere; // error: the label 'nowhere' is not defined
again: again:; // error: defined twice
    goto array; // error: enters the scope of a variable-length array
    goto cleaned; // error: enters the scope of a variable with a cleanup
    goto expression; // error: enters a statement expression
    { int a[n]; array:; }
    { int x __attribute__((cleanup(release))); cleaned:; }
    ({ expression:; });
    int n; // error: 'n' is declared twice
    __asm__("%1" : "=r"(n)); // error: names no operand
}

void computed(int n, void *target) {
    goto *target; // error: enters the scope of a variable-length array
    char array[n];
inside:
    target = &&inside;
}
