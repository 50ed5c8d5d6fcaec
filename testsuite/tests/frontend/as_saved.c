
// RUN: -emit-llvm
// A byte-order mark, CRLF, a form feed, Latin-1 and no final newline.
// CHECK: c"caf\E9 au lait\00"
// CHECK: @line = {{.*}}c"\0B
#define TEXT \
	"café au \
lait" /* é */

const char text[] = TEXT;
char line = __LINE__;