// DIAGNOSE:
#include "inputs/utf16.h" // error: is encoded as UTF-16
