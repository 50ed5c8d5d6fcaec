// When not to promote: `next` is needed as an `int` as well, and its extension is free inside the address. Moving
// the extension up through the addition would only make it a separate `sxtw`.
//
// RUN: -O2
// CHECK-LABEL: append:
// CHECK-NOT: sxtw {{x[0-9]+}},
// CHECK: str s0, [{{x[0-9]+}}, {{w[0-9]+}}, sxtw #2]
// CHECK-NOT: sxtw {{x[0-9]+}},

int append(float *samples, int last, float sample) {
    if (sample > 0) {
        int next = last + 1;
        samples[next] = sample;
        last = next;
    }
    return last;
}
