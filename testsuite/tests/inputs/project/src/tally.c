#include "tally.h"

#include <string.h>

int is_letter(char), is_digit(char);
int tally_calls;
_Thread_local size_t tally_last_length;
static int (*const tests[])(char) = {is_letter, is_digit};

__attribute__((constructor)) static void start(void) { tally_calls = FIRST_CALL; }

struct summary tally(const char *text) {
  size_t counts[2] = {0}, length = tally_last_length = strlen(text);
  for (size_t i = 0; i < 2 * length; i++) counts[i & 1] += tests[i & 1](text[i / 2]);
  tally_calls++;
  return (struct summary){counts[0], counts[1], (double)counts[0] / length};
}

void *tally_address(void) { return (void *)tally; }
