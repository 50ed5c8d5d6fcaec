// Exclusive loops at each width, and thread-local variables in each model, with threads that contend.
// TARGETS: thumb
// EXECUTE: -pthread
// EXECUTE: -pthread -fPIC
// EXECUTE: -pthread -fno-pie -no-pie
#include <pthread.h>
#include <stdatomic.h>

#include "inputs/digest.h"

enum { THREADS = 3, ROUNDS = 2000 };

static _Atomic u8 byte;
static _Atomic s16 half;
static _Atomic u32 word;
static _Atomic u64 pair = 0xffffff00;
_Thread_local u32 exported = 5;
static _Thread_local u32 hidden[4];

static void *work(void *total) {
    for (int round = 0; round < ROUNDS; round++) {
        byte += 3;
        s16 seen = half;
        while (!atomic_compare_exchange_weak(&half, &seen, seen - 7)) {}
        atomic_fetch_xor_explicit(&word, round, memory_order_relaxed);
        pair += 0x10000001;
        hidden[round & 3] += exported++;
    }
    *(u32 *)total = hidden[1] + exported;
    return NULL;
}

#define EACH_OPERATION(type) \
    do { \
        static type cell; \
        type expected = -2; \
        __atomic_store_n(&cell, 0x1234567890abcdef, __ATOMIC_RELEASE); \
        mix(__atomic_fetch_sub(&cell, 0xffffffff, __ATOMIC_SEQ_CST)); \
        mix(__atomic_fetch_and(&cell, -77, __ATOMIC_ACQUIRE)); \
        mix(__atomic_or_fetch(&cell, 0x101, __ATOMIC_ACQ_REL)); \
        mix(__atomic_fetch_nand(&cell, 0x5555555555555555, __ATOMIC_RELAXED)); \
        mix(__atomic_compare_exchange_n(&cell, &expected, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
        mix(expected + __atomic_exchange_n(&cell, -2, __ATOMIC_SEQ_CST)); \
        mix(__sync_bool_compare_and_swap(&cell, -2, 9) + __atomic_load_n(&cell, __ATOMIC_ACQUIRE)); \
        report(#type); \
    } while (0)

int main(void) {
    pthread_t threads[THREADS];
    u32 totals[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, &totals[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    printf("%d %d %x %llx %u %u %u\n", byte, half, word, pair, totals[0], totals[THREADS - 1], exported);
    EACH_OPERATION(s8);
    EACH_OPERATION(u16);
    EACH_OPERATION(u32);
    EACH_OPERATION(u64);
}
