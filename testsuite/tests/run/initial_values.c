// What an initializer implies beyond the values that it lists, and how long those can be relied on.
#include "inputs/check.h"

struct pair { int a, b; };
struct pairs { int count; struct pair rest[]; };
struct numbers { int count, rest[]; };
struct pairs partial = {2, {{1}, {2}}}, empty = {3, {{}, {}, {}}};
struct numbers zeros = {.rest = {[0 ... 9] = 0}};
_Static_assert(__builtin_object_size(&partial, 0) == 20 && __builtin_object_size(&empty, 0) == 28);
_Static_assert(__builtin_object_size(&zeros, 0) == 44);

union either { long long whole; struct pair halves; };
#define SWITCHED {[0 ... 2].whole = -1, [1].halves.a = 1}
#define SWITCHED_BY_RANGE {[1].whole = -1, [2].halves.b = 5, [0 ... 2].halves.a = 1}
union either switched[3] = SWITCHED, switched_by_range[3] = SWITCHED_BY_RANGE;

// The pointers are constant, but the literals are not.
char **const text = (char *[]){"abc"};
struct pair *const pair = &(struct pair){1, 2};
int *const *const cell = (int *[]){&partial.count};

int main(void) {
    EXPECT(HIDE(&partial)->rest[1].b == 0 && HIDE(&empty)->rest[2].b == 0 && HIDE(&zeros)->rest[9] == 0);

    union either local[3] = SWITCHED, local_by_range[3] = SWITCHED_BY_RANGE;
    EXPECT(switched[1].halves.b == 0 && switched[2].whole == -1 && !memcmp(local, switched, sizeof local));
    EXPECT(switched_by_range[1].halves.b == 0 && switched_by_range[2].halves.b == 5);
    EXPECT(!memcmp(local_by_range, switched_by_range, sizeof local));

    *text = "abcdef", pair->a = 7, *(int **)cell = &empty.count;
    struct { int many[9]; struct pair pair; int *cell; } copy = {{1, 2, 3, 4, 5, 6, 7, 8, 9}, *pair, *cell};
    EXPECT(strlen(*text) == 6 && copy.pair.a == 7 && *copy.cell == 3);
}
