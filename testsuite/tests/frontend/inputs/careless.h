/* Nothing here is reported, since it is a system header. */
static int careless(void) { int unused; char small = 1000; }
#define CARELESS(x) (x = 1000)
