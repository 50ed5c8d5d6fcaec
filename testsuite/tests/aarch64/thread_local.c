// Each model of thread-local storage, in text and in objects.
// TARGETS: aarch64
// EXECUTE: -pthread
// EXECUTE: -pthread -fPIC
// WITH-GCC: inputs/other_thread_local.c
// RUN: -O2
// RUN(PIC): -O2 -fPIC
// CHECK-DAG: :tprel_lo12_nc:own
// CHECK-DAG: :gottprel:other
// PIC: .tlsdesccall
#include <pthread.h>

_Thread_local int own = 3;
static _Thread_local long zeroed[1000];
extern _Thread_local int other;

static void *change(void *result) {
    for (int i = 0; i < 1000; i++) zeroed[i] += own++ + other;
    *(long *)result = zeroed[999];
    return 0;
}

int main(void) {
    pthread_t thread;
    long theirs, ours;
    own = 100;
    other = 20;
    if (pthread_create(&thread, 0, change, &theirs) || pthread_join(thread, 0)) return 1;
    change(&ours);
    return !(theirs == 1002 + 7 && ours == 1099 + 20);
}
