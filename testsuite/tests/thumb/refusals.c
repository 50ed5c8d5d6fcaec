// What only the back end can find wrong.
// DIAGNOSE: --target=thumb

#define EIGHT(text) text text text text text text text text
#define STATEMENTS EIGHT(EIGHT(EIGHT(EIGHT(EIGHT(";;;;;;;;;;;;;;;;")))))

// No jump would reach its end.
void vast(void) { __asm__(STATEMENTS STATEMENTS STATEMENTS STATEMENTS); } // error: code is 16 MiB or larger
