// A chain of calls is inlined in stretches, so that no code is copied once for each link.
// RUN: -O2 -emit-llvm
// CHECK: define internal {{.*}}@f{{[0-9]+}}(
// CHECK-NOT: define internal
#define LINK(n, inner) static unsigned f##n(unsigned x) { return f##inner(x ^ n) * x; }
#define LINKS(n, inner) LINK(n##0, inner) LINK(n##1, n##0) LINK(n##2, n##1) LINK(n##3, n##2) LINK(n##4, n##3)

unsigned f0(unsigned);
LINKS(1, 0) LINKS(2, 14) LINKS(3, 24) LINKS(4, 34) LINKS(5, 44) LINKS(6, 54) LINKS(7, 64)
unsigned top(unsigned x) { return f74(x); }
