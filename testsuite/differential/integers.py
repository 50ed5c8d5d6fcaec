"""C integer expressions that know the range of their values, and so are written without undefined behaviour."""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class IntType:
    bits: int
    signed: bool

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}_t"

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.bits) - 1

    def holds(self, low: int, high: int) -> bool:
        return self.low <= low and high <= self.high

    def wrap(self, value: int) -> int:
        return (value - self.low) % (1 << self.bits) + self.low


I8, U8, I16, U16, I32, U32, I64, U64 = (IntType(bits, signed) for bits in (8, 16, 32, 64) for signed in (True, False))


@dataclass(frozen=True)
class Expr:
    text: str
    type: IntType
    low: int
    high: int


def whole(text: str, type: IntType) -> Expr:
    return Expr(text, type, type.low, type.high)


def ranged(text: str, type: IntType, low: int, high: int) -> Expr:
    return Expr(text, type, low, high) if type.holds(low, high) else whole(text, type)


def literal(value: int) -> Expr:
    type = next(type for type in (I32, U32, I64, U64) if type.holds(value, value))
    suffix = {I32: "", U32: "u", I64: "ll", U64: "ull"}[type]
    text = f"({value + 1}{suffix} - 1)" if value == type.low < 0 else f"{value}{suffix}"
    return Expr(f"({text})" if type.low < value < 0 else text, type, value, value)


def edge(rng: Random, type: IntType) -> int:
    """A value of the type near which something changes."""
    power = rng.choice([0, 0, 7, 8, 15, 16, 31, 32, type.bits - 1, type.bits, rng.randrange(type.bits)])
    return type.wrap(rng.choice([1, 1, 1, -1]) * (1 << power) + rng.choice([-2, -1, -1, 0, 0, 1]))


def cast(operand: Expr, type: IntType) -> Expr:
    return ranged(f"({type}){operand.text}", type, operand.low, operand.high)


def promoted(type: IntType) -> IntType:
    return I32 if type.bits < 32 else type


def common(a: Expr, b: Expr) -> IntType:
    """The usual arithmetic conversions."""
    return max(promoted(a.type), promoted(b.type), key=lambda type: (type.bits, not type.signed))


def binary(a: Expr, operator: str, b: Expr) -> Expr:
    """`a operator b`, changed as little as it takes to be defined."""
    if operator in ("<<", ">>"):
        return shift(a, operator, b)
    type = common(a, b)
    x, y = ranged(a.text, type, a.low, a.high), ranged(b.text, type, b.low, b.high)
    text = f"({a.text} {operator} {b.text})"
    if operator in "+-*":
        ends = [{"+": p + q, "-": p - q, "*": p * q}[operator] for p in (x.low, x.high) for q in (y.low, y.high)]
        if type.signed and not type.holds(min(ends), max(ends)):
            return binary(cast(a, IntType(type.bits, False)), operator, b)
        return ranged(text, type, min(ends), max(ends))
    if operator in "/%":
        if y.low <= 0 <= y.high or y.low <= -1 <= y.high and x.low == type.low:
            return binary(a, operator, binary(binary(b, "&", literal(127)), "+", literal(1)))
        most = max(-x.low, x.high) if operator == "/" else max(-y.low, y.high) - 1
        return ranged(text, type, 0 if min(x.low, y.low) >= 0 else -most, most)
    if operator == "&" and max(x.low, y.low) >= 0:
        return Expr(text, type, 0, min(side.high for side in (x, y) if side.low >= 0))
    bits = max(x.high, y.high, ~x.low, ~y.low).bit_length()
    return ranged(text, type, 0 if min(x.low, y.low) >= 0 else -(1 << bits), (1 << bits) - 1)


def shift(a: Expr, operator: str, amount: Expr) -> Expr:
    type = promoted(a.type)
    if amount.low < 0 or amount.high >= type.bits:
        amount = binary(amount, "&", literal(type.bits - 1))
    text = f"({a.text} {operator} {amount.text})"
    if operator == ">>":
        ends = [value >> by for value in (a.low, a.high) for by in (amount.low, amount.high)]
        return Expr(text, type, min(ends), max(ends))
    if type.signed and (a.low < 0 or a.high << amount.high > type.high):
        return shift(cast(a, IntType(type.bits, False)), operator, amount)
    return ranged(text, type, a.low << amount.low, a.high << amount.high)


def choice(condition: str, a: Expr, b: Expr) -> Expr:
    return ranged(f"({condition} ? {a.text} : {b.text})", common(a, b), min(a.low, b.low), max(a.high, b.high))
