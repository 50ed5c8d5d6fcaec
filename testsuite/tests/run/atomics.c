// _Atomic objects and the atomic builtins, on one thread and then on several.
// EXECUTE: -pthread -Wl,--no-as-needed -latomic
#include "inputs/check.h"
#include <pthread.h>
#include <stdatomic.h>

struct small { short a, b; };
struct large { long long a, b, c; };
static atomic_int counter;
static _Atomic unsigned long long wide;
static _Atomic double real;
static atomic_flag lock = ATOMIC_FLAG_INIT;
static int guarded;
static _Thread_local int own = 5;

static void *work(void *unused) {
    for (int i = 0; i < 5000; i++) {
        counter++, wide += 1LL << 31, real += 0.5, own++;
        while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire)) {}
        guarded++;
        atomic_flag_clear(&lock);
    }
    EXPECT(own == 5005);
    return unused;
}

int main(void) {
    _Atomic unsigned char byte = 250;
    EXPECT((byte += 10) == 4 && byte++ == 4 && (byte *= 3) == 15 && (byte >>= 1) == 7 && atomic_fetch_or(&byte, 8) == 7);
    int cells[4], expected = 1, plain = 6;
    int *_Atomic pointer = cells, *raw = cells;
    EXPECT(++pointer == cells + 1 && atomic_exchange(&pointer, cells + 3) == cells + 1 && pointer == cells + 3);
    EXPECT(__atomic_add_fetch(&raw, sizeof(int), __ATOMIC_RELAXED) == cells + 1);
    EXPECT(!atomic_compare_exchange_strong(&counter, &expected, 9) && expected == 0 && atomic_is_lock_free(&counter));
    EXPECT(__sync_val_compare_and_swap(&plain, 6, 7) == 6 && !__sync_bool_compare_and_swap(&plain, 6, 8) && plain == 7);
    EXPECT(__sync_nand_and_fetch(&plain, 5) == ~5 && __sync_lock_test_and_set(&plain, 1) == ~5 && __sync_fetch_and_sub(&plain, 3) == 1);
    __sync_lock_release(&plain), __sync_synchronize(), atomic_signal_fence(memory_order_seq_cst);
    EXPECT(__atomic_load_n(&plain, HIDE(__ATOMIC_ACQUIRE)) == 0);

    _Atomic struct small small = (struct small){1, 2};
    struct small old = atomic_exchange(&small, ((struct small){3, 4})), now = small;
    EXPECT(old.b == 2 && now.a == 3 && _Alignof(small) == 4 && atomic_compare_exchange_strong(&small, &now, old));
    _Atomic struct large large;
    large = (struct large){1, 2, 3};
    struct large wrong = {0}, read;
    EXPECT(!atomic_compare_exchange_strong(&large, &wrong, wrong) && wrong.c == 3);
    __atomic_load(&wrong, &read, __ATOMIC_SEQ_CST);
    EXPECT(read.b == 2);

    pthread_t threads[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, work, 0);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    EXPECT(counter == 15000 && wide == 15000LL << 31 && real == 7500 && guarded == 15000 && own == 5);

    // The generic forms move bytes, whatever the types of their pointers.
    unsigned word = 0;
    float one = 1, copy = 0, before = 5;
    __atomic_store(&word, &one, __ATOMIC_SEQ_CST);
    __atomic_load(&word, (void *)&copy, __ATOMIC_SEQ_CST);
    EXPECT(word == 0x3f800000 && copy == 1);
    __atomic_exchange(&word, &(float){2}, &before, __ATOMIC_SEQ_CST);
    EXPECT(word == 0x40000000 && before == 1);
    int weak = 0;
    EXPECT(__atomic_compare_exchange_n(&word, &(unsigned){word}, 3, weak++, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST) && weak == 1);
}
