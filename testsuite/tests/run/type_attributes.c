// What may alias, the attributes of types, and what later declarations add to a type.
#include "inputs/check.h"

typedef int __attribute__((may_alias)) words[2];
struct holder { int __attribute__((may_alias)) grid[2][2]; };
NOINLINE int through_array(words *p, float *q) { (*p)[0] = 1, *q = 0; return (*p)[0]; }
NOINLINE int through_member(struct holder *p, float *q) { p->grid[0][0] = 1, *q = 0; return p->grid[0][0]; }

// An array with no room of its own lies over what follows it.
struct header { int count, items[]; };
struct with_room { struct header header; int room[2]; };
struct marked { int start[0], first; };
NOINLINE int through_flexible(struct with_room *p, struct header *q) { p->room[0] = 1, q->items[0] = 0; return p->room[0]; }
NOINLINE int through_marker(struct marked *p, struct marked *q) { p->first = 1, q->start[0] = 0; return p->first; }

typedef int *__attribute__((aligned(16), may_alias)) aligned_pointer;
typedef int declared_twice;
typedef int declared_twice __attribute__((aligned(16)));
enum __attribute__((aligned(8))) aligned { ONLY };
_Static_assert(_Alignof(aligned_pointer) == 16 && _Alignof(declared_twice) == 16 && _Alignof(enum aligned) == 8);

int (*row(void))[];
int (*row(void))[3];
int take(int (*)[], int (*)[2]);
int take(int (*)[4], int (*)[]);
_Static_assert(sizeof *row() == 12 && !HAS_TYPE(take, int (*)(int (*)[5], int (*)[2])));

int main(void) {
    union { words words; struct holder holder; float real; } shared;
    EXPECT(through_array(HIDE(&shared.words), HIDE(&shared.real)) == 0);
    EXPECT(through_member(HIDE(&shared.holder), HIDE(&shared.real)) == 0);
    struct with_room with_room;
    struct marked marked;
    EXPECT(through_flexible(HIDE(&with_room), HIDE(&with_room.header)) == 0);
    EXPECT(through_marker(HIDE(&marked), HIDE(&marked)) == 0);
}
