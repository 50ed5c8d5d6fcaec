// What each processor does by an instruction, and what by a call.
// RUN(CHECK,LINUX): -O2 --target=thumb
// RUN(CHECK,M3): -O2 --target=m3
// RUN(CHECK,M4F): -O2 --target=m4f

// CHECK-LABEL: divide:
// LINUX: b.w __aeabi_idiv
// M3: sdiv r0, r0, r1
// M4F: sdiv r0, r0, r1
int divide(int a, int b) { return a / b; }

// CHECK-LABEL: both:
// CHECK: bl __aeabi_uldivmod
// CHECK-NOT: __aeabi_uldivmod
// CHECK-LABEL: single:
unsigned long long both(unsigned long long a, unsigned long long b) { return a / b ^ a % b; }

// LINUX: vadd.f32 s0, s0, s1
// M3: __aeabi_fadd
// M4F: vadd.f32 s0, s0, s1
float single(float a, float b) { return a + b; }

// CHECK-LABEL: twice:
// LINUX: vmul.f64 d0, d0, d1
// M3: __aeabi_dmul
// M4F: vmov r0, r1, d0
// M4F: bl __aeabi_dmul
// M4F-NEXT: vmov d0, r0, r1
double twice(double a, double b) { return a * b; }

// CHECK-LABEL: add_byte:
// LINUX: uxtab r0, r0, r1
// M3: uxtb r1, r1
// M4F: uxtab r0, r0, r1
unsigned add_byte(unsigned a, unsigned b) { return a + (b & 255); }
