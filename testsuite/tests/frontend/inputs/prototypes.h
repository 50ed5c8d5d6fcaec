#pragma GCC system_header
extern int never_named(int (*)(void), ...) __attribute__((noreturn, deprecated));
extern int named(void);
extern struct handle *declares_a_tag(void);
extern int takes_the_tag(struct handle *);
extern int puts(const char *) __asm__("renamed_puts");
extern int second_name(void) __attribute__((alias("first_name")));
