// Every form of initializer, for static and automatic objects alike.
// TARGETS: aarch64 thumb m3
#include "inputs/check.h"

struct point { int x, y; };
struct shape { char name[4]; struct point corners[2]; union { int id; char tag[8]; }; unsigned low : 3, : 2, high : 9; };
int cells[4];
static int calls;
static int next(void) { return ++calls; }

#define CASES(STORAGE) {                                                                                   \
    STORAGE struct shape elided = {"abcd", 1, 2, 3, 4, 5, 6, 300};                                         \
    EXPECT(elided.name[3] == 'd' && elided.corners[1].x == 3 && elided.id == 5 && elided.high == 300);     \
    STORAGE struct shape named = {.corners[0].y = 7, 8, .tag = "xy", 5, .name = {"q"}};                    \
    EXPECT(named.corners[0].x == 0 && named.corners[1].x == 8 && named.tag[2] == 0 && named.low == 5);     \
    STORAGE struct shape again = {.corners = {{1, 2}, {3, 4}}, .corners[0] = {9}, .tag = "abcdefg", .id = 1}; \
    EXPECT(again.corners[0].y == 0 && again.corners[1].y == 4 && again.id == 1 && again.tag[5] == 0);      \
    STORAGE int ranged[] = {[2 ... 5] = 4, 9, [3] = 1};                                                    \
    EXPECT(sizeof ranged == 7 * sizeof(int) && ranged[1] == 0 && ranged[3] == 1 && ranged[5] == 4 && ranged[6] == 9); \
    STORAGE struct point rows[3] = {[0].x = 5, [0 ... 2].y = 6};                                           \
    EXPECT(rows[0].x == 5 && rows[1].x == 0 && rows[2].y == 6);                                            \
    STORAGE char words[][4] = {"one", {'t'}, [3] = "four"};                                                \
    EXPECT(sizeof words == 16 && words[1][1] == 0 && words[3][3] == 'r');                                  \
    STORAGE int *many[40] = {cells, cells + 1, &cells[2], 3 + cells, cells, cells, cells, cells, cells, cells + 4}; \
    EXPECT(many[3] == &cells[3] && many[9] - cells == 4 && !many[10] && !many[39]);                        \
    STORAGE int scalar = {3};                                                                              \
    EXPECT(scalar == 3);                                                                                   \
    STORAGE struct point old = {y: 2, x: 1};                                                               \
    EXPECT(old.x == 1 && old.y == 2);                                                                      \
}

struct flexible { short count; char text[]; } flexible = {3, "abc"}, neighbour = {-1};
static struct point *literal = &(struct point){.y = 4}, copied = (struct point){5, 6};
static const int limit = 10, table[] = {1, 2, 3};
static int derived = limit * 2 + table[1], letter = "hey"[1];
static unsigned long as_integer = (unsigned long)&cells[1] + 2, distance = &cells[3] - cells;
static void *fixed = &((struct point *)16)->y;

NOINLINE static void dirty_stack(void) { volatile char junk[2048]; for (int i = 0; i < 2048; i++) junk[i] = 0x55; }
NOINLINE static void automatic(void) CASES()

int main(void) {
    CASES(static)
    dirty_stack();
    automatic();
    EXPECT(!strcmp(flexible.text, "abc") && neighbour.count == -1);
    EXPECT(literal->y == 4 && copied.y == 6 && derived == 22 && letter == 'e');
    EXPECT(as_integer == (unsigned long)cells + 6 && distance == 3 && fixed == (void *)20);
    int once[4] = {[0 ... 3] = next()};
    EXPECT(calls == 1 && once[0] == 1 && once[3] == 1);
    int mixed[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, next()};
    EXPECT(mixed[9] == 10 && mixed[10] == 2 && mixed[15] == 0);
    struct point p = {1, 2};
    p = (struct point){p.y, p.x};
    struct shape holder = {.corners = {p, p}};
    EXPECT(holder.corners[1].x == 2 && holder.corners[1].y == 1);
    for (int i = 0; i < 2; i++) {
        int *fresh = (int[2]){i};
        EXPECT(fresh[0] == i && fresh[1]++ == 0);
    }
}
