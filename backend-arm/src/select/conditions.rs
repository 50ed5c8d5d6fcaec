//! Getting an `i1` into the flags.

use minicc_codegen::machine::{Class, Reg};
use minicc_ir::lowered::Lowered;
use minicc_ir::{BinOp, Extension, FloatPred, Function, IntPred, Op as Ir, Type, Value, low_bits};

use super::arithmetic::{commuted, operand, prefers_swap, with_carry};
use super::field::{Field, bits_of, extended};
use super::{Cx, choose, constant, constant_reg, emit, emit_with, foldable_binary};
use crate::inst::*;

/// Instructions that are yet to be emitted, after which `cond` holds if the value is true.
#[derive(Clone)]
pub struct Test {
    pub first: Inst,
    pub second: Option<Inst>,
    pub cond: Cond,
    /// It compares two numbers whose difference has the right sign.
    pub cannot_overflow: bool,
}

impl Test {
    fn new(first: Inst, cond: Cond) -> Self {
        Self { first, second: None, cond, cannot_overflow: false }
    }

    fn comparing(op: CompareOp, rn: Reg, operand: impl Into<Operand>, cond: Cond) -> Self {
        Self::new(Inst::compare(op, rn, operand), cond)
    }

    pub fn inverse(self) -> Self {
        Self { cond: self.cond.inverse(), ..self }
    }

    fn inverse_if(self, inverts: bool) -> Self {
        if inverts { self.inverse() } else { self }
    }

    pub fn emit(self, cx: &mut Cx) -> Cond {
        std::iter::once(self.first).chain(self.second).for_each(|inst| cx.emit(inst));
        self.cond
    }

    /// The operands, if it is one `cmp`.
    pub fn as_compare(&self) -> Option<(Reg, Operand)> {
        match (&self.first.op, &self.second) {
            (&Op::Compare { op: CompareOp::Cmp, rn, operand }, None) => Some((rn, operand)),
            _ => None,
        }
    }

    /// The same test of a `cmp` by the neighbouring condition: `a > b` as `b < a`, and `a > 7` as `a >= 8`.
    pub fn restated(&self) -> Option<Self> {
        let (rn, operand) = self.as_compare()?;
        let (first, cond) = match operand {
            Operand::Imm(bound) => {
                let (cond, bound) = with_next_bound(self.cond, bound.value())?;
                (Inst::compare(CompareOp::Cmp, rn, Operand::constant(bound)?), cond)
            }
            _ => (Inst::compare(CompareOp::Cmp, operand.plain()?, rn), self.cond.swapped()?),
        };
        Some(Self { first, cond, second: None, ..*self })
    }
}

/// `x > c`  →  `x >= c + 1`, and so on, unless the bound would wrap.
fn with_next_bound(cond: Cond, bound: u32) -> Option<(Cond, u32)> {
    let signed = |step| (bound as i32).checked_add(step).map(|bound| bound as u32);
    let (cond, bound) = match cond {
        Cond::Hi => (Cond::Hs, bound.checked_add(1)),
        Cond::Ls => (Cond::Lo, bound.checked_add(1)),
        Cond::Hs => (Cond::Hi, bound.checked_sub(1)),
        Cond::Lo => (Cond::Ls, bound.checked_sub(1)),
        Cond::Gt => (Cond::Ge, signed(1)),
        Cond::Le => (Cond::Lt, signed(1)),
        Cond::Ge => (Cond::Gt, signed(-1)),
        Cond::Lt => (Cond::Le, signed(-1)),
        _ => return None,
    };
    Some((cond, bound?))
}

fn is_compare(op: Ir) -> bool {
    matches!(op, Ir::ICmp(_) | Ir::FCmp(_) | Ir::Lowered(Lowered::WideCompare(_)))
}

/// Two branches are never longer than making a boolean of a compare.
pub fn splits_condition(func: &Function, a: Value, b: Value) -> bool {
    [a, b].iter().any(|&side| is_compare(func.op(side)) || matches!(func.op(side), Ir::Bin(_)))
}

/// `x`, if the value is `!x`.
fn negated(cx: &Cx, value: Value) -> Option<Value> {
    let is_not = cx.func.op(value) == Ir::Bin(BinOp::Xor) && constant(cx, cx.func.arg(value, 1)) == Some(1);
    is_not.then(|| cx.func.arg(value, 0))
}

/// The value under any negations, and whether there is an odd number of them.
fn without_negation(cx: &Cx, mut value: Value) -> (Value, bool) {
    let mut inverts = false;
    while let Some(inner) = negated(cx, value) {
        (value, inverts) = (inner, !inverts);
    }
    (value, inverts)
}

/// Whether `test` gets the value straight from a compare, and not from a register.
pub fn sets_flags_itself(cx: &Cx, value: Value) -> bool {
    let (func, (value, _)) = (cx.func, without_negation(cx, value));
    let is_overflow = || func.op(value) == Ir::Extract(1) && matches!(func.op(func.arg(value, 0)), Ir::Overflow { .. });
    (is_compare(func.op(value)) || is_overflow()) && cx.is_near(value)
}

/// For `a & b` of two compares, their tests and `false`. For `a | b`, the tests of `!a & !b` and `true`.
pub fn conjunction(cx: &mut Cx, value: Value) -> Option<([Test; 2], bool)> {
    let (func, (value, inverts)) = (cx.func, without_negation(cx, value));
    let Ir::Bin(op @ (BinOp::And | BinOp::Or)) = func.op(value) else { return None };
    let sides = func.args_array(value);
    let only_tested =
        |user| func.op(user) == Ir::Select && func.ty(user) != Type::I1 || matches!(func.op(user), Ir::CondBr(_));
    (cx.can_fold_everywhere(value, only_tested) && sides.iter().all(|&side| sets_flags_itself(cx, side)))
        .then(|| (sides.map(|side| test(cx, side).inverse_if(op == BinOp::Or)), inverts != (op == BinOp::Or)))
}

/// Both tests as one, where the second runs only if the first holds, and else its flags fail the second too.
pub fn chained([a, b]: &[Test; 2]) -> Option<Test> {
    use Cond::*;
    let spellings = |test: &Test| [Some(test.clone()), test.restated()].into_iter().flatten();
    let join = |first: &Test, second: &Test| {
        let is_implied = first.as_compare().is_some()
            && matches!(
                (second.cond, first.cond),
                (Eq, Hs | Ls | Ge | Le) | (Hi, Hs | Ne) | (Lo, Ls | Ne) | (Gt, Ge | Ne) | (Lt, Le | Ne)
            );
        let are_single =
            first.second.is_none() && second.second.is_none() && matches!(second.first.op, Op::Compare { .. });
        (are_single && (is_implied || first.cond == second.cond)).then(|| Test {
            second: Some(second.first.clone().when(first.cond)),
            ..Test::new(first.first.clone(), second.cond)
        })
    };
    spellings(a).find_map(|a| spellings(b).find_map(|b| join(&a, &b).or_else(|| join(&b, &a))))
}

pub fn test(cx: &mut Cx, value: Value) -> Test {
    if let Some((tests, inverts)) = conjunction(cx, value) {
        let both = chained(&tests).unwrap_or_else(|| {
            let [a, b] = tests.map(|test| emit_with(cx, Class::General, |cx, rd| choose::boolean(cx, rd, test)));
            Test::comparing(CompareOp::Tst, a, b, Cond::Ne)
        });
        return both.inverse_if(inverts);
    }
    let (func, (value, inverts)) = (cx.func, without_negation(cx, value));
    let test = match func.op(value) {
        _ if !sets_flags_itself(cx, value) => any_bit(cx, value, 1),
        Ir::Extract(_) => {
            let Ir::Overflow { op, signed } = func.op(func.arg(value, 0)) else { unreachable!("it sets the flags") };
            overflow(cx, func.arg(value, 0), op, signed)
        }
        _ => compare(cx, value),
    };
    test.inverse_if(inverts)
}

pub fn overflow(cx: &mut Cx, inst: Value, op: BinOp, signed: bool) -> Test {
    let [a, b] = cx.func.args_array(inst);
    let (op, carried) = if op == BinOp::Add { (CompareOp::Cmn, Cond::Hs) } else { (CompareOp::Cmp, Cond::Lo) };
    Test::comparing(op, cx.reg(a), operand(cx, b), if signed { Cond::Vs } else { carried })
}

pub fn compare(cx: &mut Cx, inst: Value) -> Test {
    let func = cx.func;
    match func.op(inst) {
        Ir::ICmp(pred) => integers(cx, pred, func.arg(inst, 0), func.arg(inst, 1)),
        Ir::FCmp(pred) => floats(cx, pred, func.arg(inst, 0), func.arg(inst, 1)),
        Ir::Lowered(Lowered::WideCompare(pred)) => {
            let [a_low, a_high, b_low, b_high] = func.args_array(inst);
            let first = compare_words(cx, a_low, b_low);
            let second = with_carry(cx, UNUSED, [AluOp::Sbc, AluOp::Adc], a_high, b_high).setting_flags();
            Test { second: Some(second), ..Test::new(first, Cond::of(pred)) }
        }
        op => unreachable!("{op:?} is not a compare"),
    }
}

/// Compares two words, exactly as `cmp` does.
fn compare_words(cx: &mut Cx, a: Value, b: Value) -> Inst {
    let rn = cx.reg(a);
    constant(cx, b)
        .and_then(|bound| with_immediate(rn, bound))
        .unwrap_or_else(|| Inst::compare(CompareOp::Cmp, rn, operand(cx, b)))
}

fn with_immediate(rn: Reg, bound: u32) -> Option<Inst> {
    let with = |op, bits| Some(Inst::compare(op, rn, Operand::constant(bits)?));
    with(CompareOp::Cmp, bound).or_else(|| with(CompareOp::Cmn, bound.wrapping_neg()))
}

fn floats(cx: &mut Cx, pred: FloatPred, a: Value, b: Value) -> Test {
    let ty = cx.func.ty(a);
    let is_zero = |value| cx.func.as_const(value).is_some_and(|bits| bits & !ty.sign_bit() == 0);
    let (pred, a, b) = if is_zero(a) { (pred.swapped(), b, a) } else { (pred, a, b) };
    let rm = (!is_zero(b)).then(|| cx.reg(b));
    let cond = Cond::of_float(pred);
    Test::new(Op::FloatCompare { double: ty == Type::F64, rn: cx.reg(a), rm }.into(), cond)
}

fn is_extended(cx: &Cx, value: Value, signed: bool) -> bool {
    cx.forms.is_extended(cx.func, value, if signed { Extension::Sign } else { Extension::Zero }, 32)
}

/// Whether the register, read either way, is so small that a difference of two such cannot overflow.
fn is_small(cx: &Cx, value: Value, signed: bool) -> bool {
    let form = cx.forms.of(cx.func, value);
    form.unsigned_bits < 31 || signed && form.signed_bits < 31
}

pub fn integers(cx: &mut Cx, pred: IntPred, a: Value, b: Value) -> Test {
    if constant(cx, a).is_some() && constant(cx, b).is_none() {
        return integers(cx, pred.swapped(), b, a);
    }
    if let Some(bound) = constant(cx, b) {
        return with_constant(cx, pred, a, bound);
    }
    let (bits, cond) = (bits_of(cx, a), Cond::of(pred));
    // Unsigned order survives either extension, so long as both sides have the same.
    let count = |signed| [a, b].iter().filter(|&&side| is_extended(cx, side, signed)).count();
    let signed = pred.is_signed() || count(true) > count(false);
    match count(signed) {
        2 if prefers_swap(cx, a, b) => integers(cx, pred.swapped(), b, a),
        2 => {
            let cannot_overflow = [a, b].iter().all(|&side| is_small(cx, side, pred.is_signed()));
            Test { cannot_overflow, ..Test::comparing(CompareOp::Cmp, cx.reg(a), operand(cx, b), cond) }
        }
        0 if pred.is_equality() => {
            let (rn, operand) = commuted(cx, [a, b]);
            let differences = emit(cx, |rd| Inst::alu(AluOp::Eor, rd, rn, operand));
            let test = masked(cx, differences, low_bits(bits) as u32);
            test.inverse_if(pred == IntPred::Eq)
        }
        0 => {
            // One shift does for two extensions, since the compare shifts the other side itself.
            let [a, b] = [a, b].map(|side| Operand::Reg(cx.reg(side), Shift::left(32 - bits)));
            Test::comparing(CompareOp::Cmp, emit(cx, |rd| Inst::mov(rd, a)), b, cond)
        }
        _ => Test::comparing(CompareOp::Cmp, extended(cx, a, signed), extended(cx, b, signed), cond),
    }
}

fn with_constant(cx: &mut Cx, pred: IntPred, a: Value, bound: u32) -> Test {
    use IntPred::*;
    let ty = if cx.func.ty(a) == Type::Ptr { Type::I32 } else { cx.func.ty(a) };
    let (all, sign) = (ty.mask() as u32, ty.sign_bit() as u32);
    let [is_unsigned, is_signed] = [false, true].map(|signed| is_extended(cx, a, signed));
    // The least number from which the compare gives the same answer, and that answer.
    let threshold = match pred {
        Eq | Ne => (bound == 0).then_some((1, pred == Ne)),
        Ult | Uge => Some((bound, pred == Uge)),
        Ule | Ugt => Some((bound.wrapping_add(1) & all, pred == Ugt)),
        Slt | Sge => (bound == 0).then_some((sign, pred == Slt)),
        Sle | Sgt => (bound == all).then_some((sign, pred == Sle)),
    };
    match threshold {
        Some((least, answer)) if least == sign && is_signed => {
            return Test::comparing(CompareOp::Cmp, cx.reg(a), Operand::ZERO, Cond::Mi).inverse_if(!answer);
        }
        Some((least, answer)) if least == sign && is_unsigned => {
            return immediate(cx, a, false, if answer { Cond::Hs } else { Cond::Lo }, least);
        }
        Some((least, answer)) if least == 1 || least.is_power_of_two() && !is_unsigned && !is_signed => {
            return any_bit(cx, a, all & !(least - 1)).inverse_if(!answer);
        }
        _ => {}
    }
    let signed = pred.is_signed() || is_signed && !is_unsigned;
    let bound = if signed { ty.signed(bound.into()) as u32 } else { bound };
    immediate(cx, a, signed, Cond::of(pred), bound)
}

fn immediate(cx: &mut Cx, a: Value, signed: bool, cond: Cond, bound: u32) -> Test {
    let rn = extended(cx, a, signed);
    let cost = |&(_, bound): &(Cond, u32)| (with_immediate(rn, bound).is_none(), bound > 255);
    let (cond, bound) =
        std::iter::once((cond, bound)).chain(with_next_bound(cond, bound)).min_by_key(cost).expect("one way");
    let first = with_immediate(rn, bound).unwrap_or_else(|| Inst::compare(CompareOp::Cmp, rn, constant_reg(cx, bound)));
    let is_signed = matches!(cond, Cond::Lt | Cond::Le | Cond::Gt | Cond::Ge);
    let cannot_overflow = bound < 1 << 30 && is_small(cx, a, is_signed) && is_extended(cx, a, signed);
    Test { cannot_overflow, ..Test::new(first, cond) }
}

/// Whether the value has any bit of the mask set. The mask is a run that reaches the type's top.
fn any_bit(cx: &mut Cx, value: Value, mask: u32) -> Test {
    let bits = bits_of(cx, value);
    let is_whole = mask & 1 == 1 && (is_extended(cx, value, false) || is_extended(cx, value, true));
    if let Some([a, b]) = foldable_binary(cx, value, BinOp::And) {
        if let Some(kept) = constant(cx, b) {
            let kept = if is_whole { kept } else { kept & mask };
            let run = Field::low(cx, a, 32 - kept.leading_zeros().min(31), false);
            // A zero-extended field has nothing above its width.
            let moved = (kept & low_bits(run.width) as u32) << run.lsb;
            let reg = cx.reg(run.source);
            return masked(cx, reg, moved);
        }
        if is_whole {
            let (rn, operand) = commuted(cx, [a, b]);
            return Test::comparing(CompareOp::Tst, rn, operand, Cond::Ne);
        }
    }
    let field = match is_whole {
        true => Field::folded(cx, value).filter(|field| field.as_shift() != Some(Shift::NONE)),
        false => Some(Field::low(cx, value, bits, false)),
    };
    match field {
        Some(field) => {
            let reg = cx.reg(field.source);
            masked(cx, reg, mask << field.lsb & field.mask())
        }
        None => Test::comparing(CompareOp::Cmp, cx.reg(value), Operand::ZERO, Cond::Ne),
    }
}

fn masked(cx: &mut Cx, rn: Reg, mask: u32) -> Test {
    let shift = match mask {
        _ if Imm::new(mask).is_some() => None,
        _ if mask.leading_zeros() + mask.trailing_ones() == 32 => Some(Shift::left(mask.leading_zeros())),
        _ if mask.trailing_zeros() + mask.leading_ones() == 32 => {
            Some(Shift::new(ShiftKind::Lsr, mask.trailing_zeros()))
        }
        _ => None,
    };
    match shift {
        Some(shift) => Test::new(Inst::mov(UNUSED, Operand::Reg(rn, shift)).setting_flags(), Cond::Ne),
        None => {
            let mask = Operand::constant(mask).unwrap_or_else(|| constant_reg(cx, mask).into());
            Test::comparing(CompareOp::Tst, rn, mask, Cond::Ne)
        }
    }
}
