// DIAGNOSE:
#define TEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9,
char too_wide[] = {TEN TEN 256, 1, 2}; // warning: 256 does not fit
char too_many[21] = {TEN TEN 1, 2, 3,}; // warning: more elements
char misspelt[] = {TEN TEN 09, 1}; // error: invalid digit
#line 0
int on_line_zero = x; // error@*: 'x' is not declared
