#include "check.h"
#define SIDE gcc_
#define OTHER own_
#include "aggregates.h"
