#pragma GCC system_header
extern int never_named(int (*)(void), ...) __attribute__((noreturn, deprecated));
extern int named(void);
extern struct handle *declares_a_tag(void);
extern int takes_the_tag(struct handle *);
extern int puts(const char *) __asm__("renamed_puts");
extern int second_name(void) __attribute__((alias("first_name")));
typedef unsigned long never_named_type;
typedef short named_type;
typedef named_type *named_through_another;
extern named_type never_named_variable;
extern named_through_another named_variable;
