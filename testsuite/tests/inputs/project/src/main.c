#include <pthread.h>
#include <stdio.h>

#include "tally.h"

static void *in_thread(void *text) { return (void *)tally(text).digits; }

int main(void) {
  struct summary found = tally("minicc 0.1");
  pthread_t thread;
  void *digits;
  if (pthread_create(&thread, NULL, in_thread, "123") || pthread_join(thread, &digits)) return 1;
  printf("%zu %zu %.2f %zu %d %zu %d\n", found.letters, found.digits, found.share, (size_t)digits, tally_calls,
         tally_last_length, tally_address() == (void *)tally);
}
