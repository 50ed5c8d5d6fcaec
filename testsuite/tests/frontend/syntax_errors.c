// Each syntax error is reported once, and does not hide the faults after it.
// DIAGNOSE:
int first(void) {
    int a = 1 // error: expected ';'
    int b = 2;
    if (a + ) { return 1; } // error: expected an expression
    for (int i = 0; i < ; i++) { a++; } // error: expected an expression
    return a + b + missing; // error: 'missing' is not declared
}

size_type second(void); // error: unknown type name 'size_type'
int third(unknown *pointer) { return 0; } // error: unknown type name 'unknown'
int global // error: expected ';'
int another;
struct open { int member }; // error: expected ';'
int list[] = {1, 2 3}; // error: expected '}'
} // error: expected a declaration
int stray @; // error: stray '@'
char *text = "open; // error: missing terminating
;
int last(void) {
    call(1, 2; // error: expected ')'
    return 0; // error: at the end of the file
