//! Division and remainder: by multiplication, by the hardware, or by a library call.
//!
//! The reciprocals are those of Granlund and Montgomery, "Division by invariant integers using multiplication".

use minicc_ir::graph::Dominators;
use minicc_ir::lowered::Routine;
use minicc_ir::{BinOp, Builder, Cast, Flags, Function, IntPred, Op, OptLevel, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::call_routine;
use super::integer::{replace_widened, widen};
use super::{Machine, all_ones, constant_bits, upper_bound};

fn is_signed(op: BinOp) -> bool {
    matches!(op, BinOp::SDiv | BinOp::SRem)
}

fn is_remainder(op: BinOp) -> bool {
    matches!(op, BinOp::URem | BinOp::SRem)
}

/// Brings divisions to at least 32 bits, and computes `a % b` as `a - a / b * b`, with one quotient for both.
pub fn share_quotients(func: &mut Function, machine: Machine, divisions: &[Value]) {
    let operator = |func: &Function, inst| match func.op(inst) {
        Op::Bin(op) => op,
        op => unreachable!("{op:?} is not a division"),
    };
    let key = |func: &Function, inst| (is_signed(operator(func, inst)), func.args_array::<2>(inst));
    let wanted: FxHashSet<_> =
        divisions.iter().filter(|&&inst| !is_remainder(operator(func, inst))).map(|&inst| key(func, inst)).collect();
    let mut quotients = FxHashMap::<_, Value>::default();
    let mut dominators = None;
    for &inst in divisions {
        let (op, key, flags, block) = (operator(func, inst), key(func, inst), func.flags(inst), func.block(inst));
        let (signed, operands) = key;
        let known = quotients.get(&key).copied().filter(|&quotient| {
            func.block_of(quotient).is_none_or(|home| {
                home == block || dominators.get_or_insert_with(|| Dominators::new(func)).dominates(home, block)
            })
        });
        let b = &mut func.build_before(inst);
        let [x, y] = operands.map(|operand| widen(b, operand, signed));
        let divisor = constant_bits(b.func, y);
        let result = if let (BinOp::URem, Some(divisor)) = (op, divisor.filter(|divisor| divisor.is_power_of_two())) {
            let mask = b.func.wide_constant(b.func.ty(x), divisor - 1);
            b.bin(BinOp::And, x, mask)
        } else if is_remainder(op) && !wanted.contains(&key) && prefers_remainder_routine(b.func, machine, op, [x, y]) {
            b.bin(op, x, y)
        } else {
            let divide = if signed { BinOp::SDiv } else { BinOp::UDiv };
            let quotient = known.unwrap_or_else(|| b.bin_flagged(divide, x, y, flags));
            if flags.is_empty() {
                quotients.insert(key, quotient);
            }
            if is_remainder(op) { remainder(b, x, y, quotient) } else { quotient }
        };
        replace_widened(func, inst, result, signed);
    }
}

fn remainder(b: &mut Builder, x: Value, y: Value, quotient: Value) -> Value {
    let product = match constant_bits(b.func, y) {
        Some(divisor) if divisor.is_power_of_two() => b.bin_const(BinOp::Shl, quotient, divisor.ilog2().into()),
        _ => b.bin(BinOp::Mul, quotient, y),
    };
    b.bin(BinOp::Sub, x, product)
}

/// The 32-bit routine only wraps the division's, so it is smaller but slower than multiplying back.
fn prefers_remainder_routine(func: &Function, machine: Machine, op: BinOp, operands: [Value; 2]) -> bool {
    let ty = func.ty(operands[0]);
    matches!(method(func, machine, is_signed(op), operands, false), Method::Routine)
        && (ty == machine.double_word() || machine.level == OptLevel::Os)
}

enum Method {
    Hardware,
    Routine,
    /// Both operands fit in a word.
    InOneWord,
    Constant(u128),
}

fn method(func: &Function, machine: Machine, signed: bool, [x, y]: [Value; 2], exact: bool) -> Method {
    let ty = func.ty(x);
    let is_wide = ty == machine.double_word();
    let has_instruction = machine.target.has_divide() && !is_wide;
    if let Some(divisor) = constant_bits(func, y).filter(|&divisor| divisor != 0) {
        let shifts = divisor.is_power_of_two() && !(signed && has_instruction && machine.level == OptLevel::Os);
        let multiplies = match machine.level {
            OptLevel::O0 => false,
            OptLevel::Os => exact || !has_instruction && !is_wide,
            _ => true,
        };
        if shifts || multiplies && ty.bits() <= 64 {
            return Method::Constant(divisor);
        }
    }
    if is_wide && [x, y].iter().all(|&operand| upper_bound(func, operand) <= all_ones(machine.word)) {
        Method::InOneWord
    } else if has_instruction {
        Method::Hardware
    } else {
        Method::Routine
    }
}

/// What takes the place of a division of at least 32 bits, unless the hardware does it.
pub fn expand(b: &mut Builder, machine: Machine, inst: Value, op: BinOp) -> Option<Value> {
    let ([x, y], ty) = (b.func.args_array(inst), b.func.ty(inst));
    let exact = b.func.flags(inst).contains(Flags::EXACT);
    let method = if is_remainder(op) { Method::Routine } else { method(b.func, machine, is_signed(op), [x, y], exact) };
    Some(match method {
        Method::Hardware => return None,
        Method::InOneWord => {
            let [x, y] = [x, y].map(|operand| b.cast(Cast::Trunc, operand, machine.word));
            let quotient = b.bin(BinOp::UDiv, x, y);
            b.cast(Cast::ZExt, quotient, ty)
        }
        Method::Routine if machine.is_thumb() && is_remainder(op) => {
            let both = call_routine(b, Routine::Divide(op, ty), &[x, y], &[ty, ty]);
            b.extract(both, 1, ty)
        }
        Method::Routine => call_routine(b, Routine::Divide(op, ty), &[x, y], &[ty]),
        Method::Constant(divisor) if exact && ty.bits() <= 64 => exact_quotient(b, x, divisor as u64, is_signed(op)),
        Method::Constant(divisor) if is_signed(op) => signed_quotient(b, machine, x, divisor),
        Method::Constant(divisor) => {
            let bound = upper_bound(b.func, x);
            unsigned_quotient(b, machine, x, bound, divisor)
        }
    })
}

/// Shifts out the divisor's factors of two, and multiplies by the inverse of the rest.
fn exact_quotient(b: &mut Builder, x: Value, divisor: u64, signed: bool) -> Value {
    let twos = divisor.trailing_zeros();
    let odd = if signed { (b.func.ty(x).signed(divisor) >> twos) as u64 } else { divisor >> twos };
    // Each of Newton's steps doubles the number of right bits, from three.
    let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
    let shifted = b.bin_const(if signed { BinOp::AShr } else { BinOp::LShr }, x, twos.into());
    b.bin_const(BinOp::Mul, shifted, inverse)
}

/// The least `shift`, from `least` on, and its `factor`, with `x * factor >> shift == x / divisor` up to `bound`.
fn reciprocal(divisor: u128, bound: u128, least: u32) -> (u128, u32) {
    let with_factor = |shift: u32| ((1u128 << shift).div_ceil(divisor), shift);
    let is_close = |&(factor, shift): &(u128, u32)| (factor * divisor - (1 << shift)) * bound < 1 << shift;
    (least..128).map(with_factor).find(is_close).expect("a divisor below 2^63 has a reciprocal")
}

fn unsigned_quotient(b: &mut Builder, machine: Machine, x: Value, bound: u128, divisor: u128) -> Value {
    let ty = b.func.ty(x);
    if divisor.is_power_of_two() {
        return b.bin_const(BinOp::LShr, x, divisor.ilog2().into());
    }
    if divisor > bound / 2 {
        let reaches = b.icmp_const(IntPred::Uge, x, divisor as u64);
        return b.cast(Cast::ZExt, reaches, ty);
    }
    let (factor, shift) = reciprocal(divisor, bound, 0);
    if factor.checked_mul(bound).is_some_and(|product| product <= all_ones(ty)) {
        let product = b.bin_const(BinOp::Mul, x, factor as u64);
        return b.bin_const(BinOp::LShr, product, shift.into());
    }
    // A word is the cheapest width to work in, if it holds the dividend.
    if ty != machine.word && bound <= all_ones(machine.word) {
        let x = b.resize(x, machine.word, false);
        let quotient = unsigned_quotient(b, machine, x, bound, divisor);
        return b.resize(quotient, ty, false);
    }
    let (factor, shift) = reciprocal(divisor, bound, ty.bits());
    let (fits, rest) = (factor <= all_ones(ty), u64::from(shift - ty.bits()));
    let twos = divisor.trailing_zeros();
    if !fits && twos > 0 {
        let x = b.bin_const(BinOp::LShr, x, twos.into());
        return unsigned_quotient(b, machine, x, bound >> twos, divisor >> twos);
    }
    let high = b.bin_const(BinOp::UMulHigh, x, factor as u64);
    if fits {
        return b.bin_const(BinOp::LShr, high, rest);
    }
    // The factor's top bit adds `x`: `(x + high) / 2` is taken so that it cannot wrap.
    let difference = b.bin(BinOp::Sub, x, high);
    let half = b.bin_const(BinOp::LShr, difference, 1);
    let mean = b.bin(BinOp::Add, high, half);
    b.bin_const(BinOp::LShr, mean, rest - 1)
}

fn signed_quotient(b: &mut Builder, machine: Machine, x: Value, divisor: u128) -> Value {
    let ty = b.func.ty(x);
    let top = u64::from(ty.bits() - 1);
    let is_negative = divisor >> top != 0;
    let size = if is_negative { divisor.wrapping_neg() & all_ones(ty) } else { divisor };
    let bound = upper_bound(b.func, x);
    let quotient = if size == 1 {
        x
    } else if bound >> top == 0 {
        unsigned_quotient(b, machine, x, bound, size)
    } else if size.is_power_of_two() {
        // Adding `size - 1` to a negative number makes the shift round towards zero.
        let shift = u64::from(size.ilog2());
        let sign = if shift == 1 { x } else { b.bin_const(BinOp::AShr, x, top) };
        let bias = b.bin_const(BinOp::LShr, sign, top + 1 - shift);
        let biased = b.bin(BinOp::Add, x, bias);
        b.bin_const(BinOp::AShr, biased, shift)
    } else {
        let (factor, shift) = reciprocal(size, 1 << top, ty.bits());
        let fits = factor >> top == 0;
        let floor = if fits && ty == Type::I32 && !machine.is_thumb() {
            let wide = b.cast(Cast::SExt, x, Type::I64);
            let product = b.bin_const(BinOp::Mul, wide, factor as u64);
            let floor = b.bin_const(BinOp::AShr, product, shift.into());
            b.cast(Cast::Trunc, floor, ty)
        } else {
            let high = b.bin_const(BinOp::SMulHigh, x, factor as u64);
            let high = if fits { high } else { b.bin(BinOp::Add, high, x) };
            b.bin_const(BinOp::AShr, high, (shift - ty.bits()).into())
        };
        let sign = b.bin_const(BinOp::LShr, x, top);
        b.bin(BinOp::Add, floor, sign)
    };
    if is_negative { b.neg(quotient) } else { quotient }
}
