//! Conditions: as a test that a branch makes itself, or as the flags after a compare or a chain of them.

use minicc_codegen::machine::Reg;
use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Extension, Flags, Function, IntPred, Op, Value, low_bits};

use super::bit_tests::BitTest;
use super::operands::{self, Folded};
use super::{Cx, arithmetic, as_binary, as_negation, as_not, fields, into_temp, reg_or_zero, size_of};
use crate::inst::*;

/// The most compares that are chained by `ccmp`.
const LONGEST_CHAIN: u32 = 6;

/// `cmp; ccmp; b` is three instructions. Two branches are two to four, or at most three if one needs no compare.
pub fn splits_condition(func: &Function, a: Value, b: Value) -> bool {
    let is_compare = |value: Value| matches!(func.op(value), Op::ICmp(_) | Op::FCmp(_));
    let needs_no_compare = |value: Value| match func.op(value) {
        Op::ICmp(pred) => matches!(
            (pred, func.as_signed_const(func.arg(value, 1))),
            (IntPred::Eq | IntPred::Ne | IntPred::Slt, Some(0)) | (IntPred::Sgt, Some(-1))
        ),
        _ => false,
    };
    // Work that only the second test needs is better skipped when the first decides.
    let has_own_work = |value: Value| {
        func.args(value)
            .iter()
            .any(|&arg| func.op(arg).is_pure() && func.has_one_use(arg) && func.block(arg) == func.block(value))
    };
    let is_chainable = |value: Value| {
        is_compare(value)
            && func.ty(func.arg(value, 0)).bits() >= 32
            && func.block_of(value) == func.block_of(b)
            && !needs_no_compare(value)
    };
    !(is_chainable(a) && is_chainable(b)) || has_own_work(b)
}

fn is_compare(cx: &Cx, value: Value) -> bool {
    matches!(cx.func.op(value), Op::ICmp(_) | Op::FCmp(_)) && cx.is_near(value)
}

/// The overflow operation whose flag `value` is.
fn overflow_of(cx: &Cx, value: Value) -> Option<(Value, BinOp, bool)> {
    let tuple = (cx.func.op(value) == Op::Extract(1)).then(|| cx.func.arg(value, 0))?;
    let Op::Overflow { op, signed } = cx.func.op(tuple) else { return None };
    cx.is_near(tuple).then_some((tuple, op, signed))
}

/// Whether an `i1` is best had by setting the flags, and not from a register.
pub fn is_in_flags(cx: &Cx, value: Value) -> bool {
    chains(cx, value, LONGEST_CHAIN)
}

fn chains(cx: &Cx, value: Value, room: u32) -> bool {
    let is_own = || value == cx.current || cx.can_fold(value);
    match cx.func.op(value) {
        Op::ICmp(_) | Op::FCmp(_) | Op::Lowered(Lowered::WideCompare(_)) => cx.is_near(value),
        Op::Bin(BinOp::Xor) => {
            room > 0 && cx.is_near(value) && as_not(cx, value).is_some_and(|x| chains(cx, x, room - 1))
        }
        Op::Bin(BinOp::And | BinOp::Or) => room > 0 && is_own() && chain_order(cx, value, room - 1).is_some(),
        _ => overflow_of(cx, value).is_some(),
    }
}

/// The operands of an `and` or `or` as a chain and the compare to add to it.
fn chain_order(cx: &Cx, value: Value, room: u32) -> Option<[Value; 2]> {
    let [a, b] = cx.func.args_array(value);
    // Only the first compare of a chain can have a large immediate, a mask or a shift.
    let is_plain = |it: Value| {
        let second = cx.func.arg(it, 1);
        let is_small = cx.func.as_signed_const(second).is_none_or(|constant| constant.unsigned_abs() < 32);
        is_small && cx.func.op(cx.func.arg(it, 0)) != Op::Bin(BinOp::And) && cx.func.ty(second).bits() >= 32
    };
    let [first, last] =
        if is_compare(cx, a) && !(is_compare(cx, b) && (is_plain(b) || !is_plain(a))) { [b, a] } else { [a, b] };
    (is_compare(cx, last) && chains(cx, first, room)).then_some([first, last])
}

/// An integer compare with any constant second.
fn compared(cx: &Cx, compare: Value, pred: IntPred) -> (IntPred, [Value; 2]) {
    let [a, b] = cx.func.args_array(compare);
    if cx.func.as_const(a).is_some() { (pred.swapped(), [b, a]) } else { (pred, [a, b]) }
}

/// What a branch on an `i1` tests, after any compare that this emits.
pub fn test(cx: &mut Cx, condition: Value) -> Test {
    if let Some(inner) = as_not(cx, condition).filter(|&inner| cx.is_near(condition) && as_not(cx, inner).is_none()) {
        return test(cx, inner).inverse();
    }
    let bits = match cx.func.op(condition) {
        _ if !is_in_flags(cx, condition) => Some(BitTest { value: condition, mask: 1, holds_if_set: true }),
        Op::ICmp(pred) => {
            let (pred, [a, b]) = compared(cx, condition, pred);
            cx.func.as_const(b).and_then(|constant| BitTest::of(cx, pred, a, constant))
        }
        _ => None,
    };
    let Some(bits) = bits.map(|bits| bits.simplest(cx, true)) else { return Test::Flags(flags(cx, condition)) };
    if bits.is_whole(cx) {
        Test::Register { size: size_of(cx, bits.value), reg: cx.reg(bits.value), is_nonzero: bits.holds_if_set }
    } else if let Some(bit) = bits.single_bit(cx) {
        Test::Bit { reg: cx.reg(bits.value), bit, is_set: bits.holds_if_set }
    } else {
        Test::Flags(flags(cx, condition))
    }
}

/// Sets the flags by an `i1`, and gives the condition under which it is true.
pub fn flags(cx: &mut Cx, condition: Value) -> Cond {
    let func = cx.func;
    match func.op(condition) {
        _ if !is_in_flags(cx, condition) => {
            BitTest { value: condition, mask: 1, holds_if_set: true }.simplest(cx, false).in_flags(cx)
        }
        Op::ICmp(pred) => {
            let (pred, pair) = compared(cx, condition, pred);
            compare(cx, pred, pair)
        }
        Op::FCmp(pred) => {
            let [a, b] = func.args_array(condition);
            let (size, a, b) = (size_of(cx, a), cx.reg(a), reg_or_zero(cx, b));
            cx.emit(Inst::FloatCompare { size, a, b });
            Cond::of_float(pred)
        }
        Op::Lowered(Lowered::WideCompare(pred)) => {
            let [a_low, a_high, b_low, b_high] = func.args_array(condition);
            arithmetic::with_flags(cx, false, ZR, [a_low, b_low]);
            let (a, b) = (cx.reg(a_high), reg_or_zero(cx, b_high));
            cx.emit(Inst::Binary { op: BinaryOp::Sbcs, size: Size::X, to: ZR, a, b });
            Cond::of(pred)
        }
        Op::Bin(BinOp::Xor) => flags(cx, func.arg(condition, 0)).inverse(),
        Op::Bin(op) => {
            let [first, last] = chain_order(cx, condition, LONGEST_CHAIN).expect("a chain");
            let so_far = flags(cx, first);
            compare_if(cx, last, so_far, op == BinOp::Or)
        }
        _ => {
            let (tuple, op, signed) = overflow_of(cx, condition).expect("nothing else is in the flags");
            arithmetic::with_flags(cx, op == BinOp::Add, ZR, func.args_array(tuple));
            arithmetic::overflow_condition(op, signed)
        }
    }
}

/// Adds a compare to flags that hold `so_far`, by `and` or by `or`.
fn compare_if(cx: &mut Cx, compare: Value, so_far: Cond, is_or: bool) -> Cond {
    let (cond, size) = (so_far.inverse_if(is_or), size_of(cx, cx.func.arg(compare, 0)));
    let otherwise = |result: Cond| result.inverse_if(!is_or).satisfying_flags();
    match cx.func.op(compare) {
        Op::ICmp(pred) => {
            let (pred, [a, b]) = compared(cx, compare, pred);
            let extension = extension_for(cx, pred, [a, b]);
            let small = extended_constant(cx, b, extension).filter(|constant| constant.unsigned_abs() < 32);
            let b = small.map_or_else(
                || SmallOperand::Reg(fields::extended(cx, b, extension)),
                |it| SmallOperand::Imm(it as i8),
            );
            let (a, result) = (fields::extended(cx, a, extension), Cond::of(pred));
            cx.emit(Inst::CompareIf { size, a, b, cond, otherwise: otherwise(result) });
            result
        }
        Op::FCmp(pred) => {
            let ([a, b], result) = (cx.func.args_array(compare).map(|value| cx.reg(value)), Cond::of_float(pred));
            cx.emit(Inst::FloatCompareIf { size, a, b, cond, otherwise: otherwise(result) });
            result
        }
        _ => unreachable!("not a compare"),
    }
}

/// How to extend narrow operands for a compare. Sign extension keeps the unsigned order too.
fn extension_for(cx: &Cx, pred: IntPred, pair: [Value; 2]) -> Extension {
    let ready = |extension| {
        pair.iter()
            .filter(|&&it| cx.func.as_const(it).is_none() && cx.forms.is_extended(cx.func, it, extension, 32))
            .count()
    };
    if pred.is_signed() || ready(Extension::Sign) > ready(Extension::Zero) { Extension::Sign } else { Extension::Zero }
}

/// A constant as the signed number that its W or X register would hold.
fn extended_constant(cx: &Cx, value: Value, extension: Extension) -> Option<i64> {
    let (bits, ty) = (cx.func.as_const(value)?, cx.func.ty(value));
    Some(if extension == Extension::Sign || ty.bits() >= 32 { ty.signed(bits) } else { bits as i64 })
}

/// A compare with a constant that `cmp` or `cmn` can hold.
#[derive(Clone, Copy)]
pub struct Immediate {
    pred: IntPred,
    op: AluOp,
    magnitude: Imm12,
}

impl Immediate {
    /// If need be, by way of the next constant up or down. That never wraps to one that fits.
    pub fn new(pred: IntPred, constant: i64) -> Option<Self> {
        let exact = |pred, constant: i64| {
            let op = if constant < 0 { AluOp::Adds } else { AluOp::Subs };
            Imm12::new(constant.unsigned_abs()).map(|magnitude| Self { pred, op, magnitude })
        };
        let (other, step) = match pred.with_signedness(false) {
            IntPred::Ult => (IntPred::Ule, -1),
            IntPred::Uge => (IntPred::Ugt, -1),
            IntPred::Ule => (IntPred::Ult, 1),
            IntPred::Ugt => (IntPred::Uge, 1),
            equality => (equality, 0),
        };
        exact(pred, constant).or_else(|| exact(other.with_signedness(pred.is_signed()), constant.wrapping_add(step)))
    }

    pub fn compare(self, cx: &mut Cx, size: Size, reg: Reg) -> Cond {
        cx.emit(Inst::alu(self.op, size, ZR, reg, Operand::Imm(self.magnitude)));
        Cond::of(self.pred)
    }
}

/// Compares two integers, of which only the second may be a constant.
fn compare(cx: &mut Cx, pred: IntPred, [a, b]: [Value; 2]) -> Cond {
    let (func, size, extension) = (cx.func, size_of(cx, a), extension_for(cx, pred, [a, b]));
    let is_ready = |cx: &Cx, value| func.as_const(value).is_some() || cx.forms.is_extended(func, value, extension, 32);
    if let Some(constant) = extended_constant(cx, b, extension) {
        let bits = BitTest::of(cx, pred, a, constant as u64 & func.ty(a).mask());
        // A plain compare is as good for a range, and more likely to be shared.
        if let Some(bits) =
            bits.filter(|_| !pred.is_unsigned() || !is_ready(cx, a) || operands::extended(cx, a).is_some())
        {
            return bits.simplest(cx, false).in_flags(cx);
        }
        if let Some(cond) = try_counted_down(cx, pred, a, constant) {
            return cond;
        }
        // In a loop the constant can wait in a register, and the compare then extends the other operand itself.
        let must_extend = !is_ready(cx, a) || func.has_one_use(a) && operands::extended(cx, a).is_some();
        if let Some(immediate) = Immediate::new(pred, constant).filter(|_| !(must_extend && cx.is_in_loop())) {
            let reg = fields::extended(cx, a, extension);
            return immediate.compare(cx, size, reg);
        }
    }
    if func.ty(a).bits() < 32 {
        return compare_narrow(cx, pred, [a, b], [is_ready(cx, a), is_ready(cx, b)], extension);
    }
    if let Some(negated) = as_negation(cx, b).filter(|_| pred.is_equality() && cx.can_fold(b)) {
        let (a, b) = (cx.reg(a), cx.reg(negated));
        cx.emit(Inst::alu(AluOp::Adds, size, ZR, a, b));
        return Cond::of(pred);
    }
    let ([first, second], folded) = operands::commuted(cx, [a, b], |value| operands::arithmetic(cx, value));
    let left = if matches!(folded, Some(Folded::Shifted(..))) { reg_or_zero(cx, first) } else { cx.reg(first) };
    let right = operands::or_plain(cx, folded, second);
    cx.emit(Inst::alu(AluOp::Subs, size, ZR, left, right));
    Cond::of(if first == a { pred } else { pred.swapped() })
}

/// `x - c > 0`  →  `x > c`, when the subtraction cannot wrap and is close enough to set the flags itself.
fn try_counted_down(cx: &mut Cx, pred: IntPred, value: Value, constant: i64) -> Option<Cond> {
    let (func, [x, step]) = (cx.func, as_binary(cx, value, BinOp::Add)?);
    let pred = match (pred, constant) {
        (IntPred::Sgt | IntPred::Sle, 0) => pred,
        (IntPred::Slt, 1) => IntPred::Sle,
        _ => return None,
    };
    let step = func.as_signed_const(step).filter(|&step| step != 0 && Imm12::new(step.unsigned_abs()).is_some())?;
    let is_adjacent =
        std::iter::successors(Some(cx.current), |&inst| func.prev_inst(inst)).take(4).any(|inst| inst == value);
    if !is_adjacent || !func.flags(value).contains(Flags::NSW) || func.ty(value).bits() < 32 {
        return None;
    }
    let (immediate, reg) = (Immediate::new(pred, -step)?, cx.reg(x));
    Some(immediate.compare(cx, size_of(cx, x), reg))
}

/// At most one operand is extended by an instruction of its own, since the compare can extend the other.
fn compare_narrow(cx: &mut Cx, pred: IntPred, [a, b]: [Value; 2], is_ready: [bool; 2], extension: Extension) -> Cond {
    let bits = cx.func.ty(a).bits();
    if is_ready == [false; 2] && pred.is_equality() {
        let (a, b) = (cx.reg(a), cx.reg(b));
        let mask = BitMask::new(low_bits(bits), Size::W).expect("low bits are a mask");
        let difference = into_temp(cx, |to| Inst::alu(AluOp::Eor, Size::W, to, a, b));
        cx.emit(Inst::alu(AluOp::Ands, Size::W, ZR, difference, Operand::Mask(mask)));
        return Cond::of(pred);
    }
    let swaps = is_ready == [false, true];
    let (pred, [a, b]) = if swaps { (pred.swapped(), [b, a]) } else { (pred, [a, b]) };
    let right = match Extend::from_bits(bits, extension == Extension::Sign).filter(|_| is_ready.contains(&false)) {
        Some(extend) => Operand::Extended(cx.reg(b), extend, 0),
        None => fields::extended(cx, b, extension).into(),
    };
    let left = fields::extended(cx, a, extension);
    cx.emit(Inst::alu(AluOp::Subs, Size::W, ZR, left, right));
    Cond::of(pred)
}
