// DIAGNOSE:
void declared(int n, int rows[*][*], void (*each)(int row[*]));
void defined(void (*each)(int row[*])) {}
void qualified(const void); // error: no name or qualifier
void stored(int list[extern 3]); // error: expected an expression

void lengths(int n) {
    int unbound[*]; // error: '[*]' is only for
    int listed[n] = {1}; // error: except by '{}'
    (int[n]){}; // error: cannot be a variable-length array
}
void unbound(int (*rows)[*]) {} // error: '[*]' is only for
void linked(int n) { extern int (*rows)[n]; } // error: 'rows' has linkage
