"""Random signatures. A program has both the callers and the callees, and calls those of another build of itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from random import Random

from integers import I8, I16, I32, I64, U8, U16, U32, U64, IntType, edge, literal

SIGNATURES = 50
INTEGERS = [I8, U8, I16, U16, I32, U32, I64, U64]
NOT_FLOATS: list[IntType | str] = [*INTEGERS, *INTEGERS, "_Bool", "void *", "wide"]
FLOATS = ["float", "float", "double", "double", "long double"]

PRELUDE = """\
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
int printf(const char *, ...);
extern unsigned wrong_values;
extern void *guarded_callee;
extern char guard[];
uint64_t opaque(uint64_t);
void expect(uint64_t, uint64_t), expect_float(double, double);
struct entry { void *callee; const unsigned *layout; };
static void begin(const struct entry *other, const unsigned *layout) {
  wrong_values = 0;
  guarded_callee = other->callee;
  for (unsigned i = 0; i <= layout[0]; i++) expect(other->layout[i], layout[i]);
}
"""


@dataclass
class Type:
    name: str
    # The scalars that hold a value: the path to each, and its type.
    leaves: list[tuple[str, IntType | str]] = field(default_factory=list)
    is_aggregate: bool = False


def scalar(type: IntType | str) -> Type:
    return Type(str(type), [("", IntType(1, False) if type == "_Bool" else type)])


class Signature:
    def __init__(self, rng: Random, number: int) -> None:
        self.rng, self.number = rng, number
        self.definitions: list[str] = []
        self.layout: list[str] = []
        # Registers of one kind run out sooner when most values are of that kind.
        self.float_share = rng.choice([0.1, 0.4, 0.8])
        self.result = self.type() if rng.random() < 0.9 else Type("void")
        self.params = [self.type() for _ in range(rng.choice([1, 2, 3, 5, 8, 10, 13]))]
        self.named = rng.randint(1, len(self.params)) if rng.random() < 0.25 else None
        if self.named:
            promoted: dict[str, IntType | str] = {str(narrow): I32 for narrow in ["_Bool", *INTEGERS[:4]]}
            promoted["float"] = "double"
            for index, param in list(enumerate(self.params))[self.named - 1 :]:
                self.params[index] = scalar(promoted[param.name]) if param.name in promoted else param

    def scalar(self) -> Type:
        if self.rng.random() < self.float_share:
            return scalar(self.rng.choice(FLOATS))
        return scalar(self.rng.choice(NOT_FLOATS))

    def type(self) -> Type:
        return self.aggregate(2, None) if self.rng.random() < 0.4 else self.scalar()

    def aggregate(self, depth: int, uniform: Type | None) -> Type:
        rng = self.rng
        if uniform is None and rng.random() < self.float_share * 0.7:
            uniform = scalar(rng.choice(FLOATS))
        keyword = "union" if rng.random() < 0.12 else "struct"
        members: list[str] = []
        addressable: list[str] = []
        leaves: list[list[tuple[str, IntType | str]]] = []
        for name in "abcde"[: rng.choice([1, 1, 2, 2, 3, 4, 5])]:
            if uniform is None and rng.random() < 0.2:
                base = rng.choice(INTEGERS)
                bits = rng.randint(1, base.bits)
                members.append(
                    f"{base} {name} : {bits};" + (f" {base} : {rng.choice([0, 3])};" if rng.random() < 0.2 else "")
                )
                leaves.append([(f".{name}", IntType(bits, base.signed))])
                continue
            type = self.aggregate(depth - 1, uniform) if depth > 1 and rng.random() < 0.15 else uniform or self.scalar()
            length = rng.choice([1, 2, 3, 7]) if rng.random() < 0.2 and not type.is_aggregate else 0
            members.append(f"{type.name} {name}{f'[{length}]' if length else ''}{self.attribute(0.03)};")
            places = [f".{name}[{index}]" for index in range(length)] or [f".{name}"]
            leaves.append([(place + path, leaf) for place in places for path, leaf in type.leaves])
            addressable.append(name)
        tag = f"{keyword} t{self.number}_{len(self.definitions)}"
        self.definitions.append(f"{tag} {{ {' '.join(members)} }}{self.attribute(0.15)};")
        self.layout += [f"sizeof({tag})", f"_Alignof({tag})", *(f"offsetof({tag}, {name})" for name in addressable)]
        return Type(tag, rng.choice(leaves) if keyword == "union" else [leaf for each in leaves for leaf in each], True)

    def attribute(self, chance: float) -> str:
        kinds = ["packed", "packed", "packed", "aligned(8)", "aligned(16)", "aligned(32)", "packed, aligned(4)"]
        return f" __attribute__(({self.rng.choice(kinds)}))" if self.rng.random() < chance else ""

    def fill(self, name: str, type: Type) -> Iterator[tuple[str, str]]:
        """For each scalar of a variable, a statement that sets it and one that checks it."""
        rng = self.rng
        for path, leaf in type.leaves:
            place, bits = name + path, rng.getrandbits(64)
            if isinstance(leaf, IntType):
                value = edge(rng, leaf) if rng.random() < 0.3 else leaf.wrap(bits)
                # Narrowing a value that the compiler cannot see leaves junk in the rest of its register.
                junk = U64.wrap(bits << leaf.bits | value % (1 << leaf.bits))
                source = f"opaque({junk}ull)" if not path and leaf.bits > 1 else literal(value).text
                yield f"{place} = {source};", f"expect({place}, {literal(value).text});"
            elif leaf == "void *":
                yield f"{place} = (void *){bits >> 33};", f"expect((uintptr_t){place}, {bits >> 33});"
            elif leaf == "wide":
                yield f"{place} = -(wide){bits >> 2};", f"expect({place} == -(wide){bits >> 2}, 1);"
            else:
                yield f"{place} = {bits % 9999}.25;", f"expect_float({place}, {bits % 9999}.25);"

    def text(self) -> str:
        number, result, named = self.number, self.result, self.named
        declarations = [f"{type.name} p{index}" for index, type in enumerate(self.params)]
        prototype = ", ".join(declarations[:named] + ["..."] * bool(named))
        arguments = [pair for index, type in enumerate(self.params) for pair in self.fill(f"p{index}", type)]
        results = list(self.fill("result", result))
        holder = f"{result.name} result" if results else ""
        callee = [f"va_list rest; va_start(rest, p{named - 1});"] if named else []
        callee += [
            f"{declarations[at]} = va_arg(rest, {self.params[at].name});" for at in range(named or 99, len(self.params))
        ]
        callee += [check for _, check in arguments] + [f"{holder};"] + [store for store, _ in results]
        # The callee owns its copy of an aggregate.
        spoiled = [(at, type) for at, type in enumerate(self.params) if type.is_aggregate]
        callee += [f"*(volatile char *)&p{at} ^= 1;" for at, _ in spoiled]
        callee += ["va_end(rest);"] * bool(named) + ["return result;"] * bool(results)
        call = f"(({result.name} (*)({prototype}))(uintptr_t)opaque((uintptr_t)guard))"
        call += f"({', '.join(f'p{index}' for index in range(len(self.params)))});"
        caller = [f"{declaration};" for declaration in declarations] + [store for store, _ in arguments]
        caller += [f"{holder} = {call}" if results else call] + [check for _, check in results]
        caller += [next(check for _, check in arguments if f"p{at}." in check) for at, _ in spoiled]
        return "\n".join([
            *self.definitions,
            f"static const unsigned layout{number}[] = {{{', '.join([str(len(self.layout)), *self.layout])}}};",
            f"static {result.name} callee{number}({prototype}) {{", *callee, "}",
            f"__attribute__((noinline)) static void caller{number}(void) {{", *caller, "}\n",
        ])  # fmt: skip


def program(seed: int, numbers: Iterable[int] = range(SIGNATURES)) -> str:
    """Prints a line for each signature, which starts with its number."""
    chosen = list(numbers)
    wide = "#ifdef __SIZEOF_INT128__\ntypedef __int128 wide;\n#else\ntypedef long long wide;\n#endif"
    texts = [Signature(Random(seed * SIGNATURES + number), number).text() for number in chosen]
    entries = [f"{{callee{number}, layout{number}}}," for number in chosen]
    calls = [
        f'begin(other++, layout{number}); caller{number}(); printf("{number} %s\\n", wrong_values ? "wrong" : "right");'
        for number in chosen
    ]
    table = ["const struct entry TABLE[] = {", *entries, "};"]
    return "\n".join(
        [PRELUDE, wide, *texts, *table, "int ENTRY(const struct entry *other) {", *calls, "return 0;", "}\n"]
    )
