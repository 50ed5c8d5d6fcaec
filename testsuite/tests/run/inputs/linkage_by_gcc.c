int only_inline(void) { return 1; }
int gnu_inline_only(void) { return 2; }
int overridden(void) { return 30; }
int external_inline(void), another_name(void);
extern int tentative[];
int from_outside(void) { return external_inline() + another_name() + tentative[0]; }
const int overridden_constant = 2;
