"""Functions with what Csmith rarely makes: loops over narrow variables that wrap, table lookups, compares at the
edges of ranges, irreducible control flow, and more live values than registers."""

from collections.abc import Iterable
from random import Random

from integers import I8, I16, I32, I64, U8, U16, U32, U64, Expr, IntType, binary, cast, choice, edge, literal, whole

FUNCTIONS = 50
TYPES = [U8, U8, U8, I8, I8, U16, U16, I16, I16, I32, I32, U32, U32, I64, U64]
OPERATORS = (
    ["+"] * 6 + ["-"] * 4 + ["&", "&", "&", "|", "|", "^", "^", "<<", "<<", ">>", ">>", ">>", "*", "*", "/", "%"]
)
COMPARES = ["==", "!=", "<", "<", "<=", ">", ">", ">="]
# Each pointer is into the middle of its array, so that signed indices reach it too.
ARRAYS = {"bytes": U8, "chars": I8, "halves": U16, "shorts": I16, "words": I32}
LOWEST_INDEX, HIGHEST_INDEX = -160, 351

PRELUDE = """\
#include <stdint.h>
int printf(const char *, ...);
void *memcpy(void *, const void *, __SIZE_TYPE__);
uint64_t opaque(uint64_t);
static struct {
  uint8_t bytes[512]; int8_t chars[512]; uint16_t halves[512]; int16_t shorts[512]; int32_t words[512];
} data;
static uint64_t state, digest;
__attribute__((noinline)) static uint64_t next(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  uint64_t edge = ((uint64_t)1 << (state >> 40 & 7) * 8 >> (state >> 43 & 1)) - (state >> 44 & 3) + 1;
  return state >> 63 ? state >> 20 ^ state << 24 : state >> 62 ? edge : state >> 32 & 15;
}
__attribute__((noinline)) static void begin(int number) {
  state = digest = number;
  for (int i = 0; i < 512; i++) {
    data.words[i] = next();
    data.halves[i] = data.shorts[511 - i] = next();
    data.bytes[i] = data.chars[511 - i] = next();
  }
}
__attribute__((noinline)) static void end(int number) {
  for (unsigned i = 0; i < sizeof data; i++) digest = digest * 31 + ((uint8_t *)&data)[i];
  printf("%d %llx\\n", number, (unsigned long long)digest);
}
"""


class Function:
    def __init__(self, rng: Random, number: int) -> None:
        self.rng, self.name = rng, f"f{number}"
        self.params = [whole(name, rng.choice(TYPES)) for name in "abcd"[: rng.randint(1, 4)]]
        count = rng.randint(16, 36) if rng.random() < 0.08 else rng.randint(1, 4)
        self.locals = [whole(f"v{index}", rng.choice(TYPES)) for index in range(count)]
        self.arrays = rng.sample(sorted(ARRAYS), rng.randint(1, 3))
        self.table = whole(f"table{number}", rng.choice([U8, U8, I8, U16]))
        self.entries = [self.table.type.wrap(rng.randrange(rng.choice([8, 16, 300]))) for _ in range(16)]
        self.writable = list(self.params)
        # Loop counters, which only their loops change.
        self.counters: list[Expr] = []
        self.labels = 0
        self.lines: list[str] = []

    def constant(self, like: IntType) -> Expr:
        rng = self.rng
        return literal(rng.choice([edge(rng, like), edge(rng, like), rng.randrange(1, 9), rng.randrange(256)]))

    def variable(self) -> Expr:
        return self.rng.choice(self.writable + self.counters * 2)

    def element(self, depth: int) -> Expr:
        index, name = self.expression(depth), self.rng.choice(self.arrays)
        if index.low < LOWEST_INDEX or index.high > HIGHEST_INDEX:
            index = self.rng.choice(
                [cast(index, U8), cast(index, I8), binary(index, "&", literal(self.rng.choice([15, 255])))]
            )
        if self.rng.random() < 0.3:
            moved = binary(index, "+", literal(self.rng.choice([-1, 1, 2, 3])))
            index = moved if moved.low >= LOWEST_INDEX and moved.high <= HIGHEST_INDEX else index
        return whole(f"{name}[{index.text}]", ARRAYS[name])

    def expression(self, depth: int) -> Expr:
        rng, kind = self.rng, self.rng.randrange(24)
        if depth == 0 or kind < 3:
            return self.variable()
        if kind < 7:
            return self.element(depth - 1)
        a = self.expression(depth - 1)
        if kind < 10:
            return cast(a, rng.choice(TYPES))
        if kind == 10:
            return Expr(f"{self.table.text}[{a.text} & 15]", self.table.type, min(self.entries), max(self.entries))
        if kind == 11:
            return Expr(self.condition(depth - 1), I32, 0, 1)
        b = self.constant(a.type) if rng.random() < 0.5 else self.expression(depth - 1)
        if kind == 12:
            return choice(self.condition(depth - 1), a, b)
        if kind == 13:
            return choice(f"{a.text} {rng.choice('<>')} {b.text}", a, b)
        if kind == 14:
            return self.idiom(a, b)
        operator = rng.choice(OPERATORS)
        if operator in ("<<", ">>") and rng.random() < 0.8:
            b = literal(rng.choice([1, 2, 3, 7, 8, 8, 15, 16, 24, 31]))
        return binary(b, operator, a) if rng.random() < 0.1 else binary(a, operator, b)

    def idiom(self, a: Expr, b: Expr) -> Expr:
        rng, unsigned = self.rng, cast(a, IntType(a.type.bits, False))
        by, limits = rng.randrange(1, a.type.bits), rng.choice([U8, I8, I16, U16])
        low, high = literal(limits.low), literal(limits.high)
        return rng.choice([
            binary(binary(unsigned, "<<", literal(by)), "|", binary(unsigned, ">>", literal(a.type.bits - by))),
            choice(f"{a.text} < {low.text}", low, choice(f"{a.text} > {high.text}", high, a)),
            choice(f"{a.text} < 0", binary(literal(0), "-", a), a),
            binary(cast(a, U8), "|", binary(cast(b, U8), "<<", literal(8))),
            binary(cast(a, rng.choice([I64, U64])), "*", b),
            Expr(f"__builtin_{rng.choice(['clz', 'ctz', 'popcount'])}({cast(a, U32).text} | 256)", I32, 0, 32),
            whole(f"__builtin_bswap32({a.text})", U32),
            whole(f"opaque({a.text})", U64),
        ])  # fmt: skip

    def condition(self, depth: int) -> str:
        rng, kind = self.rng, self.rng.randrange(12)
        if kind < 2 and depth > 0:
            return f"({self.condition(depth - 1)} {rng.choice(['&&', '||', '&', '|'])} {self.condition(depth - 1)})"
        a = self.expression(depth)
        if kind < 4:
            return f"(({a.text} & {literal(1 << rng.randrange(a.type.bits)).text}) {rng.choice(['==', '!='])} 0)"
        if kind < 6:
            a = cast(binary(a, rng.choice("+-"), self.constant(U8)), rng.choice([U8, U8, U16, I8, U32]))
        bound = rng.choice([a.low, a.high, (a.low + a.high) // 2, edge(rng, a.type)]) + rng.randint(-1, 1)
        b = self.expression(depth) if kind > 8 else literal(min(max(bound, I64.low), U64.high))
        return f"({a.text} {rng.choice(COMPARES)} {b.text})"

    def assign(self, target: Expr) -> None:
        value = self.expression(self.rng.randint(1, 2))
        if self.rng.random() < 0.6:
            value = binary(target, self.rng.choice(OPERATORS[:-6]), value)
        self.lines.append(f"{target.text} = {value.text};")

    def block(self, depth: int, in_loop: bool) -> None:
        for _ in range(self.rng.randint(1, 3)):
            self.statement(depth, in_loop)

    def statement(self, depth: int, in_loop: bool) -> None:
        rng, lines = self.rng, self.lines
        kind = rng.randrange(0 if depth else 7, 20)
        if kind < 2:
            self.loop(depth - 1)
        elif kind < 6:
            lines.append(f"if {self.condition(1)} {{")
            self.block(depth - 1, in_loop)
            if rng.random() < 0.5:
                lines.append("} else {")
                self.block(depth - 1, in_loop)
            lines.append("}")
        elif kind == 6:
            lines.append(f"switch ({self.expression(1).text} & {rng.choice([3, 7, 15])}) {{")
            target = rng.choice(self.writable) if rng.random() < 0.4 else None
            for label in [f"case {value}" for value in rng.sample(range(8), rng.randint(2, 6))] + ["default"]:
                lines.append(f"{label}: {f'{target.text} = {self.constant(target.type).text}' if target else ''};")
                if not target:
                    self.statement(0, in_loop)
                lines.append("break;" if rng.random() < 0.85 else "")
            lines.append("}")
        elif kind < 10:
            self.assign(self.element(1))
        elif kind == 10 and in_loop:
            lines.append(f"if {self.condition(1)} {rng.choice(['break', 'continue'])};")
        elif kind == 11:
            scalar, name = rng.choice(self.writable).text, rng.choice(self.arrays)
            ends = [f"&{scalar}", f"{name} + {cast(self.variable(), U8).text}"]
            lines.append(f"memcpy({', '.join(rng.sample(ends, 2))}, sizeof {scalar});")
        else:
            self.assign(rng.choice(self.writable))

    def counted_header(self, name: str) -> tuple[Expr, str]:
        """A loop whose counter may wrap, and is known to end."""
        rng, type = self.rng, self.rng.choice(TYPES)
        step, trips = rng.choice([1, 1, 1, 1, -1, -1, 2, 3, 4, -3]), rng.choice([1, 2, 3, 4, 8, 8, 17, 30])
        if rng.random() < 0.5:
            bound = binary(self.expression(1), "&", literal(rng.choice([7, 31, 63])))
            head = f"{type} {name}_end = {bound.text}, {name}"
            if step > 0:
                return Expr(
                    name, type, 0, 63
                ), f"{head} = 0; {name} {rng.choice(['<', '<='])} {name}_end; {name} += {step}"
            return Expr(name, type, 0, 63), f"{head} = {name}_end; {name}-- > 0;"
        if type.bits >= 32 and type.signed:
            start = rng.choice([0, 1, -5, 100, type.high - 130, type.low + 130])
        else:
            start = type.wrap(edge(rng, type) - rng.randrange(trips) * step)
        *seen, end = (type.wrap(start + turn * step) for turn in range(trips + 1))
        is_monotonic = end - start == trips * step and rng.random() < 0.7
        test = f"{name} {('<' if step > 0 else '>') if is_monotonic else '!='} {cast(literal(end), type).text}"
        return Expr(
            name, type, min(seen), max(seen)
        ), f"{type} {name} = {literal(start).text}; {test}; {name} += {step}"

    def loop(self, depth: int) -> None:
        rng, lines, kind = self.rng, self.lines, self.rng.randrange(10)
        self.labels += 1
        name = f"i{self.labels}"
        if kind < 6:
            counter, header = self.counted_header(name)
            lines.append(f"for ({header}) {{")
            self.counters.append(counter)
            self.block(depth, in_loop=True)
            if len(self.locals) > 8:
                for target in rng.sample(self.locals, len(self.locals) // 2):
                    self.assign(target)
            self.counters.pop()
            lines.append("}")
        elif kind < 9:
            lines.append(f"{{ int {name} = {rng.randint(2, 30)}; do {{")
            self.block(depth, in_loop=True)
            lines.append(f"}} while ({self.condition(1)} && --{name}); }}")
        else:
            labels = [f"{name}_{index}" for index in range(rng.randint(2, 4))]
            lines.append(f"{{ int {name} = {rng.randint(2, 30)}; if {self.condition(1)} goto {labels[1]};")
            for label in labels:
                lines.append(f"{label}:;")
                self.block(0, in_loop=False)
                lines.append(f"if ({self.condition(0)} && --{name} > 0) goto {rng.choice(labels)};")
            lines.append("}")

    def text(self) -> str:
        rng = self.rng
        for local in self.locals:
            first = self.constant(local.type) if rng.random() < 0.4 else self.expression(1)
            self.lines.append(f"{local.type} {local.text} = {first.text};")
            self.writable.append(local)
        for _ in range(rng.choice([1, 1, 2])):
            self.loop(rng.choice([0, 1, 1, 2]))
            self.statement(1, in_loop=False)
        result = self.variable()
        for other in self.locals:
            result = binary(result, rng.choice("+^"), other) if rng.random() < 0.8 else result
        restrict = "restrict " if rng.random() < 0.3 else ""
        params = [f"{param.type} {param.text}" for param in self.params]
        params += [f"{ARRAYS[name]} *{restrict}{name}" for name in self.arrays]
        linkage = rng.choice(["__attribute__((noinline)) static", "static", "__attribute__((noinline, used)) static"])
        head = f"static const {self.table.type} {self.table.text}[16] = {{{', '.join(map(str, self.entries))}}};\n"
        head += f"{linkage} {rng.choice(TYPES)} {self.name}({', '.join(params)}) {{"
        return "\n".join([head, *self.lines, f"return {result.text};", "}\n"])

    def call(self, number: int) -> str:
        values = "".join(f"uint64_t {param.text} = next(); " for param in self.params)
        arguments = [param.text for param in self.params] + [f"data.{name} + {-LOWEST_INDEX}" for name in self.arrays]
        body = f"{values}digest = digest * 31 + {self.name}({', '.join(arguments)});"
        return f"begin({number}); for (int turn = 0; turn < 24; turn++) {{ {body} }} end({number});"


def program(seed: int, numbers: Iterable[int] = range(FUNCTIONS)) -> str:
    """Prints a line for each function, which starts with its number."""
    functions = {number: Function(Random(seed * FUNCTIONS + number), number) for number in numbers}
    texts = [function.text() for function in functions.values()]
    calls = [function.call(number) for number, function in functions.items()]
    return "\n".join([PRELUDE, *texts, "int main(void) {", *calls, "return 0;", "}\n"])
