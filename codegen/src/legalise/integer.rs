//! Integer operations that a target lacks, at some width or at all.

use minicc_ir::{BinOp, Builder, Cast, Function, IntPred, Op, Type, UnOp, Value};
use smallvec::SmallVec;

use super::{Machine, divide, replace_tuple};

/// The value in at least 32 bits.
pub fn widen(b: &mut Builder, value: Value, signed: bool) -> Value {
    b.resize(value, b.func.ty(value).max(Type::I32), signed)
}

/// Replaces an instruction with its result at a width that may be greater, in which it is already extended.
pub fn replace_widened(func: &mut Function, inst: Value, wide: Value, signed: bool) {
    let ty = func.ty(inst);
    if func.ty(wide) != ty {
        let extensions: SmallVec<[Value; 4]> =
            func.users(inst).filter(|&user| func.op(user) == Op::Cast(Cast::extension(signed))).collect();
        for extension in extensions {
            let to = func.ty(extension);
            let resized = func.build_before(extension).resize(wide, to, signed);
            func.replace(extension, resized);
        }
    }
    let narrow = func.build_before(inst).cast(Cast::Trunc, wide, ty);
    func.replace(inst, narrow);
}

/// The two words of a double word. Splitting makes these instructions free.
pub fn words(b: &mut Builder, machine: Machine, value: Value) -> [Value; 2] {
    let high = b.bin_const(BinOp::LShr, value, machine.word.bits().into());
    [value, high].map(|half| b.cast(Cast::Trunc, half, machine.word))
}

pub fn from_words(b: &mut Builder, machine: Machine, words: [Value; 2]) -> Value {
    let [low, high] = words.map(|word| b.cast(Cast::ZExt, word, machine.double_word()));
    let high = b.bin_const(BinOp::Shl, high, machine.word.bits().into());
    b.bin(BinOp::Or, low, high)
}

/// All ones for a negative number, else zero.
fn sign_of(b: &mut Builder, value: Value) -> Value {
    b.bin_const(BinOp::AShr, value, (b.func.ty(value).bits() - 1).into())
}

fn twice_as_wide(ty: Type) -> Type {
    Type::int((2 * ty.bits()).max(32)).expect("at most 64 bits")
}

pub fn expand_binary(func: &mut Function, machine: Machine, inst: Value, op: BinOp) -> bool {
    use BinOp::*;
    let ty = func.ty(inst);
    if ty != Type::I1 && matches!(op, Add | Sub | Mul | Shl | LShr | AShr) || op.is_bitwise() {
        return false;
    }
    let (is_narrow, is_wide) = (ty < Type::I32, ty == machine.double_word());
    let signed = matches!(op, SMin | SMax | SMulHigh);
    let [x, y] = func.args_array(inst);
    let b = &mut func.build_before(inst);
    let result = match (op, op.picks_first_when()) {
        (Add | Sub, _) => b.bin(Xor, x, y),
        (Mul, _) => b.bin(And, x, y),
        (Shl | LShr | AShr, _) => x,
        (UDiv | SDiv | URem | SRem, _) => match divide::expand(b, machine, inst, op) {
            Some(result) => result,
            None => return false,
        },
        (RotR, _) if is_narrow || is_wide => rotate(b, x, y),
        (UMulHigh | SMulHigh, _) if is_wide => wide_multiply_high(b, machine, x, y, signed),
        (UMulHigh | SMulHigh, _) if ty != machine.word => {
            let [x, y] = [x, y].map(|operand| b.resize(operand, twice_as_wide(ty), signed));
            let product = b.bin(Mul, x, y);
            b.bin_const(if signed { AShr } else { LShr }, product, ty.bits().into())
        }
        (_, Some(_)) if is_narrow => {
            let [x, y] = [x, y].map(|operand| widen(b, operand, signed));
            b.bin(op, x, y)
        }
        (_, Some(pred)) if is_wide => {
            let picks_first = b.icmp(pred, x, y);
            b.select(picks_first, x, y)
        }
        _ => return false,
    };
    replace_widened(func, inst, result, signed);
    true
}

fn rotate(b: &mut Builder, x: Value, amount: Value) -> Value {
    let last = u64::from(b.func.ty(x).bits() - 1);
    let (right, left) = match super::constant_bits(b.func, amount) {
        Some(amount) => {
            let [right, left] = [amount, amount.wrapping_neg()].map(|amount| amount as u64 & last);
            (b.bin_const(BinOp::LShr, x, right), b.bin_const(BinOp::Shl, x, left))
        }
        None => {
            let opposite = b.neg(amount);
            let [right, left] = [amount, opposite].map(|amount| b.bin_const(BinOp::And, amount, last));
            (b.bin(BinOp::LShr, x, right), b.bin(BinOp::Shl, x, left))
        }
    };
    b.bin(BinOp::Or, left, right)
}

/// Long multiplication in word-sized digits. No partial sum overflows a double word.
fn wide_multiply_high(b: &mut Builder, machine: Machine, x: Value, y: Value, signed: bool) -> Value {
    let digits =
        |b: &mut Builder, value| words(b, machine, value).map(|word| b.cast(Cast::ZExt, word, machine.double_word()));
    let multiply_add = |b: &mut Builder, x, y, addends: &[Value]| {
        let product = b.bin(BinOp::Mul, x, y);
        addends.iter().fold(product, |sum, &addend| b.bin(BinOp::Add, sum, addend))
    };
    let ([x0, x1], [y0, y1]) = (digits(b, x), digits(b, y));
    let lowest = multiply_add(b, x0, y0, &[]);
    let [_, carry] = digits(b, lowest);
    let first = multiply_add(b, x1, y0, &[carry]);
    let [middle, first_carry] = digits(b, first);
    let second = multiply_add(b, x0, y1, &[middle]);
    let [_, second_carry] = digits(b, second);
    let mut high = multiply_add(b, x1, y1, &[first_carry, second_carry]);
    if signed {
        for (negative, other) in [(x, y), (y, x)] {
            let sign = sign_of(b, negative);
            let excess = b.bin(BinOp::And, sign, other);
            high = b.bin(BinOp::Sub, high, excess);
        }
    }
    high
}

pub fn expand_unary(func: &mut Function, machine: Machine, inst: Value, op: UnOp) -> bool {
    let (x, ty) = (func.arg(inst, 0), func.ty(inst));
    let b = &mut func.build_before(inst);
    let result = match op {
        _ if ty == machine.double_word() => wide_unary(b, machine, op, x),
        UnOp::ByteSwap => return false,
        _ if ty < Type::I32 => narrow_unary(b, op, x),
        UnOp::TrailingZeros => {
            let reversed = b.un(UnOp::BitReverse, x);
            b.un(UnOp::LeadingZeros, reversed)
        }
        UnOp::PopCount if machine.is_thumb() => count_ones(b, x),
        _ => return false,
    };
    replace_widened(func, inst, result, false);
    true
}

/// The result, zero-extended to 32 bits.
fn narrow_unary(b: &mut Builder, op: UnOp, x: Value) -> Value {
    let bits = u64::from(b.func.ty(x).bits());
    let mut wide = widen(b, x, op == UnOp::Abs);
    if op == UnOp::TrailingZeros {
        wide = b.bin_const(BinOp::Or, wide, 1 << bits);
    }
    let result = b.un(op, wide);
    match op {
        UnOp::LeadingZeros => b.bin_const(BinOp::Sub, result, 32 - bits),
        UnOp::BitReverse => b.bin_const(BinOp::LShr, result, 32 - bits),
        _ => result,
    }
}

fn wide_unary(b: &mut Builder, machine: Machine, op: UnOp, x: Value) -> Value {
    if op == UnOp::Abs {
        let sign = sign_of(b, x);
        let flipped = b.bin(BinOp::Xor, x, sign);
        return b.bin(BinOp::Sub, flipped, sign);
    }
    let halves = words(b, machine, x);
    let results = halves.map(|half| b.un(op, half));
    let count = match op {
        UnOp::ByteSwap | UnOp::BitReverse => return from_words(b, machine, [results[1], results[0]]),
        UnOp::PopCount => b.bin(BinOp::Add, results[0], results[1]),
        _ => {
            let first = usize::from(op == UnOp::LeadingZeros);
            let beyond = b.bin_const(BinOp::Add, results[1 - first], machine.word.bits().into());
            let runs_on = b.icmp_const(IntPred::Eq, halves[first], 0);
            b.select(runs_on, beyond, results[first])
        }
    };
    b.cast(Cast::ZExt, count, machine.double_word())
}

/// Sums the bits of a 32-bit word in fields of 2, 4, 8 and 32 bits.
fn count_ones(b: &mut Builder, x: Value) -> Value {
    let field = |b: &mut Builder, value, shift, mask| {
        let shifted = b.bin_const(BinOp::LShr, value, shift);
        b.bin_const(BinOp::And, shifted, mask)
    };
    let odd_bits = field(b, x, 1, 0x5555_5555);
    let pairs = b.bin(BinOp::Sub, x, odd_bits);
    let [even, odd] = [0, 2].map(|shift| field(b, pairs, shift, 0x3333_3333));
    let nibbles = b.bin(BinOp::Add, even, odd);
    let upper = b.bin_const(BinOp::LShr, nibbles, 4);
    let sums = b.bin(BinOp::Add, nibbles, upper);
    let bytes = field(b, sums, 0, 0x0f0f_0f0f);
    let total = b.bin_const(BinOp::Mul, bytes, 0x0101_0101);
    b.bin_const(BinOp::LShr, total, 24)
}

pub fn expand_overflow(func: &mut Function, machine: Machine, inst: Value, op: BinOp, signed: bool) -> bool {
    let [x, y] = func.args_array(inst);
    let ty = func.ty(x);
    if op != BinOp::Mul && (Type::I32..=machine.word).contains(&ty) {
        return false;
    }
    let b = &mut func.build_before(inst);
    let results = if ty <= Type::I32 {
        let wide = twice_as_wide(ty);
        let [x, y] = [x, y].map(|operand| b.resize(operand, wide, signed));
        let exact = b.bin(op, x, y);
        let wrapped = b.cast(Cast::Trunc, exact, ty);
        let overflowed = if signed {
            let read_back = b.cast(Cast::SExt, wrapped, wide);
            b.icmp(IntPred::Ne, exact, read_back)
        } else {
            b.icmp_const(IntPred::Ugt, exact, ty.mask())
        };
        [wrapped, overflowed]
    } else {
        let wrapped = b.bin(op, x, y);
        [wrapped, has_overflowed(b, op, signed, [x, y], wrapped)]
    };
    replace_tuple(func, inst, &results);
    true
}

fn has_overflowed(b: &mut Builder, op: BinOp, signed: bool, [x, y]: [Value; 2], wrapped: Value) -> Value {
    match (op, signed) {
        (BinOp::Mul, _) => {
            let high = b.bin(if signed { BinOp::SMulHigh } else { BinOp::UMulHigh }, x, y);
            let expected = if signed { sign_of(b, wrapped) } else { b.constant(b.func.ty(x), 0) };
            b.icmp(IntPred::Ne, high, expected)
        }
        (BinOp::Add, false) => b.icmp(IntPred::Ult, wrapped, x),
        (_, false) => b.icmp(IntPred::Ult, x, y),
        _ => {
            // A sum overflows when its sign differs from both terms'. `x - y = r` is the sum `x = y + r`.
            let (sum, terms) = if op == BinOp::Add { (wrapped, [x, y]) } else { (x, [y, wrapped]) };
            let [first, second] = terms.map(|term| b.bin(BinOp::Xor, sum, term));
            let both = b.bin(BinOp::And, first, second);
            b.icmp_const(IntPred::Slt, both, 0)
        }
    }
}

/// Compares of `i1`.
pub fn expand_compare(func: &mut Function, inst: Value, pred: IntPred) -> Option<Value> {
    let operands = func.args_array::<2>(inst);
    (func.ty(operands[0]) == Type::I1).then(|| {
        let b = &mut func.build_before(inst);
        let [x, y] = operands.map(|operand| widen(b, operand, pred.is_signed()));
        b.icmp(pred, x, y)
    })
}

/// `select c, x, false`  →  `c & x`, and its three kin. Poison no longer matters.
pub fn expand_logical_select(func: &mut Function, inst: Value) -> Option<Value> {
    let [condition, if_true, if_false] = func.args_array(inst);
    let (is_inverted, op, other) = match (func.as_const(if_true), func.as_const(if_false)) {
        (_, Some(0)) => (false, BinOp::And, if_true),
        (Some(1), _) => (false, BinOp::Or, if_false),
        (Some(_), _) => (true, BinOp::And, if_false),
        (_, Some(_)) => (true, BinOp::Or, if_true),
        _ => return None,
    };
    let b = &mut func.build_before(inst);
    let condition = if is_inverted { b.not(condition) } else { condition };
    Some(b.bin(op, condition, other))
}
