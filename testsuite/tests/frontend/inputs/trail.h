#define INNER (missing + 1)
#define OUTER(x) (x * INNER)
int value = OUTER(2);
