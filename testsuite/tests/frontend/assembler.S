// RUN: -E -P
#define LABEL(name) .L##name
// CHECK: # a comment's text
# a comment's text
#ifdef __ASSEMBLER__
// CHECK: .Lloop: add x0, x0, #1
LABEL(loop): add x0, x0, #1
#endif
