//! `csel` and its kin.

use minicc_codegen::machine::{Class, Reg};
use minicc_ir::{BinOp, Type, Value, low_bits};

use super::{Cx, as_binary_const, as_negation, as_not, conditions, into_result, into_temp, reg_or_zero, size_of};
use crate::inst::*;

pub fn cset(to: Reg, cond: Cond) -> Inst {
    Inst::Select { op: SelectOp::Csinc, size: Size::W, to, a: ZR, b: ZR, cond: cond.inverse() }
}

/// The current `i1`, from the flags.
pub fn set_if(cx: &mut Cx, condition: Value) {
    let cond = conditions::flags(cx, condition);
    into_result(cx, |to| cset(to, cond));
}

/// One arm of a select as what the instruction can make of a register: `None` stands for zero.
fn modified(cx: &Cx, arm: Value, other: Value) -> Option<(SelectOp, Option<Value>)> {
    let ones = low_bits(size_of(cx, arm).bits());
    if let Some(bits) = cx.func.as_const(arm) {
        let from_other = |op, made: fn(u64) -> u64| {
            cx.func.as_const(other).filter(|&other| other != 0 && made(other) & ones == bits).map(|_| (op, Some(other)))
        };
        return match bits {
            0 => None,
            1 => Some((SelectOp::Csinc, None)),
            _ if bits == ones => Some((SelectOp::Csinv, None)),
            _ => from_other(SelectOp::Csinc, |it| it.wrapping_add(1))
                .or_else(|| from_other(SelectOp::Csinv, |it| !it))
                .or_else(|| from_other(SelectOp::Csneg, u64::wrapping_neg)),
        };
    }
    if !cx.can_fold(arm) || cx.func.ty(arm) == Type::I1 {
        return None;
    }
    let incremented =
        as_binary_const(cx, arm, BinOp::Add).filter(|&(_, step)| step == 1).map(|(x, _)| (SelectOp::Csinc, Some(x)));
    let inverted = || as_not(cx, arm).map(|x| (SelectOp::Csinv, Some(x)));
    incremented.or_else(inverted).or_else(|| as_negation(cx, arm).map(|x| (SelectOp::Csneg, Some(x))))
}

/// The current result is `yes` if `cond` holds in the flags, and otherwise `no`.
fn choose(cx: &mut Cx, cond: Cond, [yes, no]: [Value; 2]) {
    let size = size_of(cx, yes);
    let (cond, kept, (op, source)) = match (modified(cx, no, yes), modified(cx, yes, no)) {
        (Some(made), _) => (cond, yes, made),
        (_, Some(made)) => (cond.inverse(), no, made),
        _ => (cond, yes, (SelectOp::Csel, Some(no))),
    };
    let (a, b) = (reg_or_zero(cx, kept), source.map_or(ZR, |source| reg_or_zero(cx, source)));
    into_result(cx, |to| Inst::Select { op, size, to, a, b, cond });
}

pub fn select(cx: &mut Cx, inst: Value) {
    let ([condition, yes, no], size) = (cx.func.args_array(inst), size_of(cx, inst));
    let cond = conditions::flags(cx, condition);
    match Class::of(cx.func.ty(inst)) {
        Class::General => choose(cx, cond, [yes, no]),
        Class::Single | Class::Double => {
            let (a, b) = (cx.reg(yes), cx.reg(no));
            into_result(cx, |to| Inst::FloatSelect { size, to, a, b, cond });
        }
        Class::Quad => {
            let [yes, no] = [yes, no].map(|value| cx.reg(value));
            let halves = [false, true].map(|is_high| {
                let [a, b] = [yes, no].map(|from| into_temp(cx, |to| super::float::half(to, from, is_high)));
                into_temp(cx, |to| Inst::Select { op: SelectOp::Csel, size, to, a, b, cond })
            });
            super::float::join_halves(cx, halves);
        }
    }
}

pub fn min_max(cx: &mut Cx, op: BinOp, [a, b]: [Value; 2]) {
    let size = size_of(cx, a);
    // The sign, spread over the register, is the mask that clears a negative number or any other.
    if matches!(op, BinOp::SMin | BinOp::SMax) && cx.func.as_const(b) == Some(0) {
        let (x, op) = (cx.reg(a), if op == BinOp::SMax { AluOp::Bic } else { AluOp::And });
        return into_result(cx, |to| {
            Inst::alu(op, size, to, x, Operand::Shifted(x, Shift::Asr, size.bits() as u8 - 1))
        });
    }
    let pred = op.picks_first_when().expect("a minimum or a maximum");
    // Both are needed in registers, so there is nothing to fold.
    let first = cx.reg(a);
    let immediate = cx.func.as_signed_const(b).and_then(|constant| conditions::Immediate::new(pred, constant));
    let cond = immediate.map(|immediate| immediate.compare(cx, size, first)).unwrap_or_else(|| {
        let second = cx.reg(b);
        cx.emit(Inst::alu(AluOp::Subs, size, ZR, first, second));
        Cond::of(pred)
    });
    choose(cx, cond, [a, b]);
}
