#pragma once
#include <stddef.h>

#define EXPORT __attribute__((visibility("default")))

struct summary {
  size_t letters, digits;
  double share;
};

EXPORT extern int tally_calls;
EXPORT extern _Thread_local size_t tally_last_length;
EXPORT struct summary tally(const char *text);
EXPORT void *tally_address(void);
