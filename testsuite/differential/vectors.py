"""Loops that a vectoriser should take, or must refuse: streams of every width and stride that may overlap or end at
an unmapped page, branches, clamps, reductions, and every count of trips around the vector widths."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from random import Random

from integers import I8, I16, I32, I64, U8, U16, U32, U64, Expr, IntType, binary, cast, choice, edge, literal, whole

FUNCTIONS = 25
TYPES = [U8] * 7 + [I8, I8, U16, U16, I16, I16, I16, I32, U32, U32, I64, U64]
OPERATORS = ["+"] * 5 + ["-"] * 4 + ["&", "|", "^", "*", "*"]
COMPARES = ["==", "!=", "<", "<=", ">", ">="]
TRIPS = [0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 40, 47, 48, 63, 64, 65, 72, 97]

PRELUDE = """\
#include <stdint.h>
int printf(const char *, ...);
int mprotect(void *, __SIZE_TYPE__, int);
void *memcpy(void *, const void *, __SIZE_TYPE__);
enum { PAGE = 4096, SIZE = 2 * PAGE };
/* One for each width of element, with a page on each side that is made unreachable. */
static uint64_t pages[(4 * (SIZE + PAGE) + 2 * PAGE) / 8], noise[SIZE / 8 + 64], state, digest;
static char *arenas[4];
__attribute__((noinline)) static uint64_t next(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  uint64_t edge = ((uint64_t)1 << (state >> 40 & 7) * 8 >> (state >> 43 & 1)) - (state >> 44 & 3) + 1;
  return state >> 63 ? state >> 20 ^ state << 24 : state >> 62 ? edge : (state >> 9 ^ state >> 30) & 0x8f837f0f03ff8307;
}
__attribute__((noinline)) static void set_up(void) {
  char *first = (char *)pages + (-(uintptr_t)pages & (PAGE - 1));
  for (int i = 0; i < 5; i++) mprotect(first + i * (SIZE + PAGE), PAGE, 0);
  for (int i = 0; i < 4; i++) arenas[i] = first + PAGE + i * (SIZE + PAGE);
  for (int i = 0; i < SIZE / 8 + 64; i++) noise[i] = next();
}
/* Room for `bytes`, at an end of the arena or a few elements from there, with fresh contents. */
__attribute__((noinline)) static char *place(int arena, int mode, int bytes, int size) {
  int gap = mode & 2 ? 0 : (next(), state >> 33) % (mode & 4 ? 6 : 70) * size;
  char *at = arenas[arena] + (mode & 1 ? gap : SIZE - bytes - gap);
  memcpy(at, (char *)noise + (next(), state >> 33) % 64 * 8, bytes);
  return at;
}
__attribute__((noinline)) static void absorb(const char *at, int bytes) {
  for (int i = 0; i < bytes; i++) digest = digest * 31 + (uint8_t)at[i];
}
"""


@dataclass
class Stream:
    name: str
    type: IntType
    stride: int
    arena: int
    offsets: set[int] = field(default_factory=set)


class Function:
    def __init__(self, rng: Random, number: int) -> None:
        self.rng, self.name = rng, f"f{number}"
        usual, self.index = rng.choice(TYPES), rng.choice([I32, I32, U32, U64, U64, I64])
        direction = rng.choice([[1]] * 8 + [[-1], [1, -1]])
        self.streams: list[Stream] = []
        for name in "abcd"[: rng.choice([1, 2, 2, 3, 3, 4])]:
            type = usual if rng.random() < 0.6 else rng.choice(TYPES)
            stride = rng.choice([1] * 12 + [2, 2, 3, 4, 6, 8]) if type.bits < 64 else rng.choice([1, 1, 2])
            # Only bytes may lie over elements of another width.
            width = (usual if type.bits == 8 and rng.random() < 0.5 else type).bits
            self.streams.append(Stream(name, type, stride * rng.choice(direction), width.bit_length() - 4))
        self.form = rng.choice(["index"] * 4 + ["walk", "end", "steps"])
        self.step = abs(self.streams[0].stride) if self.form == "steps" else 1
        self.trips = rng.choice(TRIPS[3:]) if rng.random() < 0.25 else None
        self.params = [whole(name, rng.choice(TYPES)) for name in "pq"]
        self.values: list[Expr] = []
        self.carried: list[Expr] = []
        self.tables: list[str] = []

    def element(self, stream: Stream, offset: int | None = None) -> Expr:
        if offset is None:
            offset = self.rng.randrange(abs(stream.stride))
            offset += self.rng.choice([0] * 12 + [1, 1, 2, 3, 4, 8, 16, 33])
        stream.offsets.add(offset)
        index = f"{abs(stream.stride)} * {'i' if stream.stride > 0 else '(n - 1 - i)'}"
        if self.form in ("walk", "end") and stream.stride > 0:
            index = "0"
        elif self.form == "steps":
            index = "j" if stream.stride == self.step else index.replace("i", f"j / {self.step}")
        return whole(f"{stream.name}[{index} + {offset}]", stream.type)

    def constant(self) -> Expr:
        rng = self.rng
        return literal(edge(rng, rng.choice(TYPES)) if rng.random() < 0.4 else rng.randint(-8, 130))

    def leaf(self) -> Expr:
        rng, roll = self.rng, self.rng.random()
        if roll < 0.3 and self.values:
            return rng.choice(self.values)
        if roll < 0.88:
            return self.element(rng.choice(self.streams))
        return rng.choice([*self.params, *self.params, Expr("(int)i", I32, 0, max(TRIPS))])

    def condition(self, depth: int) -> str:
        rng, a = self.rng, self.expression(depth)
        match rng.randrange(8):
            case 0:
                return f"({self.condition(0)} {rng.choice(['&&', '||', '&', '|', '^'])} {self.condition(0)})"
            case 1:
                return f"({' || '.join(f'{a.text} == {rng.randrange(16)}' for _ in range(rng.randint(2, 5)))})"
            case 2:
                return f"(({a.text} & {1 << rng.randrange(8)}) != 0)"
        return f"({a.text} {rng.choice(COMPARES)} {(self.constant() if rng.random() < 0.5 else self.leaf()).text})"

    def clamp(self, a: Expr) -> Expr:
        rng, type = self.rng, self.rng.choice([U8, U8, I8, I16, I16, U16, I32])
        low, high = (literal(bound + (rng.random() < 0.1)) for bound in (type.low, type.high))
        value = a if rng.random() < 0.2 else choice(f"{a.text} < {low.text}", low, a)
        return value if rng.random() < 0.2 else choice(f"{a.text} > {high.text}", high, value)

    def lookup(self, a: Expr) -> Expr:
        rng = self.rng
        type, size = rng.choice([U8, U8, I8, U16]), rng.choice([4, 16, 16, 32, 64])
        entries = ", ".join(str(rng.randint(type.low, type.high)) for _ in range(size + 1))
        name = f"{self.name}_{len(self.tables)}"
        self.tables.append(f"static const {type} {name}[] = {{{entries}}};")
        return whole(f"{name}[{binary(a, '&', literal(size - 1)).text} + {rng.choice([0, 0, 1])}]", type)

    def through_floats(self, a: Expr, b: Expr) -> Expr:
        """Every step is exact, so fusing any changes nothing."""
        rng, real = self.rng, self.rng.choice(["float", "float", "double"])
        x, y = f"({real}){cast(a, rng.choice([I16, U16])).text}", f"({real}){cast(b, I8).text}"
        forms = [f"{x} * 0.25f + {y}", f"{x} * {y}", f"-{x} / 4 - {y}", f"{x} {rng.choice(COMPARES)} {y} ? {x} : 1.5f"]
        return Expr(f"({rng.choice([I32, I32, I64])})({rng.choice(forms)})", I32, -1 << 24, 1 << 24)

    def expression(self, depth: int) -> Expr:
        if depth == 0:
            return self.leaf()
        rng = self.rng
        a, b = self.expression(depth - 1), self.expression(rng.randrange(depth))
        match rng.randrange(22):
            case 0 | 1:
                return binary(a, rng.choice(OPERATORS), self.constant())
            case 2 | 3:
                return binary(a, rng.choice([">>", ">>", "<<"]), literal(rng.choice([1, 1, 2, 4, 7, 8, 9, 15, 16, 24])))
            case 4:
                return binary(a, rng.choice([">>", "<<"]), binary(b, "&", literal(rng.choice([7, 15, 31]))))
            case 5:
                return cast(a, rng.choice(TYPES))
            case 6:
                return choice(
                    self.condition(depth - 1), a, rng.choice([b, b, literal(0), literal(-1), self.constant()])
                )
            case 7:
                return choice(f"{a.text} {rng.choice(COMPARES)} {b.text}", *rng.sample([a, b], 2))
            case 8:
                other = rng.choice([binary(b, "-", a), literal(0)])
                return choice(f"{a.text} {rng.choice(COMPARES)} {b.text}", *rng.sample([binary(a, "-", b), other], 2))
            case 9:
                return choice(f"{a.text} < 0", binary(literal(0), "-", a), a)
            case 10 | 11:
                return self.clamp(binary(a, rng.choice("+-"), rng.choice([b, b, self.constant()])))
            case 12:
                by = rng.choice([1, 1, 2, 8])
                return binary(
                    binary(binary(a, "+", b), "+", literal(rng.choice([0, 1, 1 << by - 1]))), ">>", literal(by)
                )
            case 13:
                return binary(a, rng.choice("/%"), literal(rng.choice([2, 3, 4, 7, 10, 26, 255, 256, 1000])))
            case 14:
                return Expr(self.condition(depth - 1), I32, 0, 1)
            case 15:
                x, by = cast(a, rng.choice([U8, U16, U32, U64])), rng.randint(1, 7)
                return cast(
                    binary(binary(x, "<<", literal(by)), "|", binary(x, ">>", literal(x.type.bits - by))), x.type
                )
            case 16:
                calls = [("popcount", I32, ""), ("clz", I32, " | 1"), ("bswap16", U16, ""), ("bswap32", U32, "")]
                name, type, more = rng.choice(calls)
                return whole(f"__builtin_{name}({a.text}{more})", type)
            case 17:
                return rng.choice([self.lookup(a), self.through_floats(a, b), self.clamp(binary(a, ">>", literal(4)))])
        return binary(a, rng.choice(OPERATORS), b)

    def some(self) -> Expr:
        return self.expression(self.rng.choice([0, 1, 1, 1, 2, 2, 3]))

    def reduction(self) -> str:
        rng = self.rng
        total, value = whole(f"r{len(self.carried)}", rng.choice([*TYPES, *[U32, I32, U64] * 5])), self.some()
        self.carried.append(total)
        operator = rng.choice("++++-^|&")
        step = f"{total.text} = {binary(total, operator, value).text};"
        match rng.randrange(10):
            case 0 | 1:
                value = cast(value, total.type)
                return f"if ({value.text} {rng.choice('<>')} {total.text}) {total.text} = {value.text};"
            case 2:
                return f"if {self.condition(1)} {total.text} = {binary(total, '+', literal(1)).text};"
            case 3:
                other = f" else {total.text} = {binary(total, operator, self.some()).text};"
                return f"if {self.condition(0)} {step}{rng.choice(['', other])}"
            case 4:
                picked = rng.choice([self.constant(), self.params[0], Expr("i", I32, 0, 0), value])
                return f"if {self.condition(1)} {total.text} = {picked.text};"
            case 5:
                return f"{total.text} = {value.text};"
        return step

    def stores(self, stream: Stream) -> list[str]:
        rng, lines = self.rng, []
        first = rng.choice([0] * 6 + [1, 4, 8, 16, 32])
        for offset in range(first, first + abs(stream.stride)):
            to, roll = self.element(stream, offset).text, rng.random()
            if roll < 0.1:
                lines.append(f"if {self.condition(0)} {to} = {self.some().text}; else {to} = {self.some().text};")
            elif roll < 0.2:
                tested = rng.choice([to, to, self.leaf().text])
                lines.append(f"if ({tested} {rng.choice(COMPARES)} {self.constant().text}) {to} = {self.some().text};")
            elif roll < 0.97:
                lines.append(
                    f"{to} = {self.expression(rng.choice([1, 2] if abs(stream.stride) < 4 else [0, 1])).text};"
                )
        return lines

    def body(self) -> list[str]:
        rng, lines, last = self.rng, [], []
        if rng.random() < 0.15:
            previous = whole("r0", rng.choice(TYPES))
            self.carried.append(previous)
            last.append(f"r0 = {self.expression(rng.choice([0, 0, 1])).text};")
            self.values += [previous] * 2
        elif rng.random() < 0.1:
            ramp = whole("r0", rng.choice(TYPES))
            self.carried.append(ramp)
            last.append(f"r0 = {binary(ramp, '+', self.params[0]).text};")
            self.values += [ramp] * 2
        if rng.random() < 0.1:
            test = f"i {rng.choice(COMPARES)} {rng.randrange(5)}"
            self.values += [choice(test, self.leaf(), self.constant())] * 2
        for number in range(rng.randrange(4)):
            value = self.some()
            local = cast(value, rng.choice([value.type, rng.choice(TYPES)]))
            lines.append(f"{local.type} v{number} = {local.text};")
            self.values.append(Expr(f"v{number}", local.type, local.low, local.high))
        stored = self.streams[: rng.choice([0, 1, 1, 1, 2])]
        lines += [line for stream in stored for line in self.stores(stream)]
        return lines + [self.reduction() for _ in range(rng.choice([0, 0, 1] if stored else [1, 1, 2]))] + last

    def text(self) -> str:
        lines, lead = self.body(), self.streams[0]
        moves = "".join(f", {it.name} += {it.stride}" for it in self.streams if it.stride > 0)
        head = f"for (; i < n; i++{moves if self.form != 'index' else ''})"
        if self.form == "index" and self.rng.random() < 0.2:
            head = f"for (; {self.rng.choice(['i + 1 < n + 1', 'i + 1 <= n', 'i != n'])}; i++)"
        elif self.form == "walk":
            head = f"for ({self.index} left = n; left--; i++{moves})"
        elif self.form == "end" and lead.stride > 0:
            head = f"for ({lead.type} *end = a + n * {lead.stride}; a {self.rng.choice(['<', '!='])} end; i++{moves})"
        elif self.form == "steps":
            test = self.rng.choice(["j <", "j !=", f"j + {self.step} <="])
            head = f"for ({self.index} j = 0; {test} n * {self.step}; j += {self.step}, i++)"
        params = [f"{it.type} *{it.name}" for it in self.streams] + [f"{it.type} {it.text}" for it in self.params]
        results = [it.text for it in self.carried] + self.rng.choice([[], [], ["i"]])
        return "\n".join(
            [
                *self.tables,
                f"__attribute__((noinline, used)) static uint64_t {self.name}({', '.join(params)}, int count) {{",
                f"{self.index} i = 0, n = {'count' if self.trips is None else self.trips};",
                *(f"{it.type} {it.text} = {self.rng.choice([self.constant().text, 'q', '0'])};" for it in self.carried),
                f"{head} {{",
                *lines,
                f"}} return {' + '.join(f'(uint64_t){it} * {2 * at + 1}' for at, it in enumerate(results)) or 0}; }}\n",
            ]
        )

    def call(self, number: int) -> str:
        """After `text`, when the offsets are known."""
        lines = [f"int n = {'trips[turn]' if self.trips is None else self.trips}, mode = (next(), state >> 40);"]
        arguments, checks = [], []
        for it in self.streams:
            size, low, high = it.type.bits // 8, min(it.offsets, default=0), max(it.offsets, default=0)
            lines.append(f"int {it.name}n = n ? ((n - 1) * {abs(it.stride)} + {high - low + 1}) * {size} : 0;")
            lines.append(f"char *{it.name} = place({it.arena}, mode & 8 ? mode : next(), {it.name}n, {size});")
            arguments.append(f"({it.type} *){it.name} - {low}")
            checks.append(f"absorb({it.name}, {it.name}n);")
        lines.append("uint64_t p = next(), q = next();")
        lines.append(f"digest = digest * 31 + {self.name}({', '.join(arguments)}, p, q, n);")
        loop = f"for (int turn = 0; turn < {len(TRIPS)}; turn++) {{ {' '.join(lines + checks)} }}"
        return f'state = digest = {number}; {loop} printf("{number} %llx\\n", (unsigned long long)digest);'


def program(seed: int, numbers: Iterable[int] = range(FUNCTIONS)) -> str:
    """Prints a line for each function, which starts with its number."""
    functions = {number: Function(Random(seed * FUNCTIONS + number), number) for number in numbers}
    texts = [function.text() for function in functions.values()]
    calls = [function.call(number) for number, function in functions.items()]
    trips = f"static const int trips[] = {{{', '.join(map(str, TRIPS))}}};"
    return "\n".join([PRELUDE, trips, *texts, "int main(void) {", "set_up();", *calls, "return 0;", "}\n"])
