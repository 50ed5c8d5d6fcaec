//! Values that depend on the flags: selects, booleans, minima and maxima.

use minicc_codegen::machine::{Class, Instruction, Reg};
use minicc_ir::{BinOp, Op as Ir, Value};

use super::arithmetic::{operand, shifted};
use super::conditions::{self, Test};
use super::{Cx, compute, constant, constant_reg, emit, emit_with, foldable, foldable_binary};
use crate::inst::*;

pub fn conditional(inst: Inst, cond: Cond, otherwise: Reg) -> Inst {
    Inst { cond, otherwise: Some(otherwise), ..inst }
}

/// The test in a spelling whose condition is one of these, if it has one.
fn spelled(test: &Test, conds: &[Cond]) -> Option<Test> {
    [Some(test.clone()), test.restated()].into_iter().flatten().find(|test| conds.contains(&test.cond))
}

/// A register that is zero if the two are equal.
fn difference(cx: &mut Cx, rn: Reg, operand: Operand) -> Reg {
    if operand == Operand::ZERO { rn } else { emit(cx, |rd| Inst::alu(AluOp::Sub, rd, rn, operand)) }
}

/// A register whose sign bit is the test's outcome, where that takes one instruction at most.
fn in_sign_bit(cx: &mut Cx, test: &Test) -> Option<Reg> {
    let (rn, operand) = test.as_compare()?;
    match test.cond {
        Cond::Mi if operand == Operand::ZERO => Some(rn),
        Cond::Pl if operand == Operand::ZERO => {
            Some(emit(cx, |rd| Op::Move { op: MoveOp::Mvn, rd, operand: rn.into() }))
        }
        _ if !test.cannot_overflow => None,
        Cond::Lo | Cond::Lt => Some(difference(cx, rn, operand)),
        Cond::Hi | Cond::Gt => Some(emit(cx, |rd| Inst::alu(AluOp::Rsb, rd, rn, operand))),
        _ if operand.plain().is_some() => None,
        _ => in_sign_bit(cx, &test.restated()?),
    }
}

/// All ones if the carry is clear and else zero, once the test has run. `any` is a register that it reads.
fn borrow(cx: &mut Cx, rd: Reg, test: Test, any: Reg) -> Inst {
    test.emit(cx);
    Inst::alu(AluOp::Sbc, rd, any, any)
}

fn otherwise_zero(cx: &mut Cx, rd: Reg, test: Test, number: u32) -> Inst {
    let (zero, cond) = (constant_reg(cx, 0), test.emit(cx));
    conditional(Inst::constant(rd, number), cond, zero)
}

/// One if the test holds, and else zero.
pub fn boolean(cx: &mut Cx, rd: Reg, test: Test) -> Inst {
    let shift_right = |reg, amount| Inst::mov(rd, Operand::Reg(reg, Shift::new(ShiftKind::Lsr, amount)));
    if let Some(sign) = in_sign_bit(cx, &test) {
        return shift_right(sign, 31);
    }
    match (test.as_compare(), test.cond, spelled(&test, &[Cond::Hs, Cond::Lo])) {
        // Only zero has 32 leading zeros.
        (Some((rn, operand)), Cond::Eq, _) => {
            let rm = difference(cx, rn, operand);
            shift_right(emit(cx, |rd| Op::Unary { op: UnaryOp::Clz, rd, rm }), 5)
        }
        // `x - (x - 1) - borrow`, and only zero borrows.
        (Some((rn, operand)), Cond::Ne, _) => {
            let x = difference(cx, rn, operand);
            let less = emit(cx, |rd| Inst::alu(AluOp::Sub, rd, x, Operand::byte(1)).setting_flags());
            Inst::alu(AluOp::Sbc, rd, x, less)
        }
        (Some((rn, _)), _, Some(test)) => {
            let cond = test.cond;
            let borrowed = emit_with(cx, Class::General, |cx, rd| borrow(cx, rd, test, rn));
            match cond {
                Cond::Hs => Inst::alu(AluOp::Add, rd, borrowed, Operand::byte(1)),
                _ => Inst::alu(AluOp::Rsb, rd, borrowed, Operand::ZERO),
            }
        }
        _ => match test.first.op {
            Op::Compare { op: CompareOp::Tst, rn, operand: Operand::Imm(bit) }
                if bit.value().is_power_of_two() && test.cond == Cond::Ne && test.second.is_none() =>
            {
                Op::ExtractField { signed: false, rd, rn, lsb: bit.value().ilog2() as u8, width: 1 }.into()
            }
            _ => otherwise_zero(cx, rd, test, 1),
        },
    }
}

/// All ones if the test holds, and else zero.
pub fn mask(cx: &mut Cx, rd: Reg, test: Test) -> Inst {
    if let Some(sign) = in_sign_bit(cx, &test) {
        return Inst::mov(rd, Operand::Reg(sign, Shift::new(ShiftKind::Asr, 31)));
    }
    match test.as_compare().zip(spelled(&test, &[Cond::Lo])) {
        Some(((rn, _), test)) => borrow(cx, rd, test, rn),
        None => otherwise_zero(cx, rd, test, u32::MAX),
    }
}

/// `rn + step` if the test holds, and else `rn`. The step is 1 or -1.
pub fn step_when(cx: &mut Cx, rd: Reg, rn: Reg, step: i32, test: Test) -> Inst {
    let (op, by_carry, cond) =
        if step > 0 { (AluOp::Add, AluOp::Adc, Cond::Hs) } else { (AluOp::Sub, AluOp::Sbc, Cond::Lo) };
    if let Some(test) = spelled(&test, &[cond]) {
        test.emit(cx);
        return Inst::alu(by_carry, rd, rn, Operand::ZERO);
    }
    match in_sign_bit(cx, &test) {
        Some(sign) => Inst::alu(op, rd, rn, Operand::Reg(sign, Shift::new(ShiftKind::Lsr, 31))),
        None => conditional(Inst::alu(op, rd, rn, Operand::byte(1)), test.emit(cx), rn),
    }
}

/// The instruction of an arm, if that could run under the condition in place of a move.
fn computed_arm(cx: &Cx, value: Value) -> Option<Value> {
    foldable(cx, value).filter(|&inst| match cx.func.op(inst) {
        Ir::Bin(op) => !op.is_min_max(),
        Ir::Cast(cast) => matches!(cast, minicc_ir::Cast::ZExt | minicc_ir::Cast::SExt),
        op => matches!(op, Ir::Un(_) | Ir::PtrAdd | Ir::Float(_)),
    })
}

/// One instruction that could be conditional, and that puts the value in `rd`.
fn arm(cx: &mut Cx, rd: Reg, value: Value) -> Inst {
    let class = Class::of(cx.func.ty(value));
    if let Some(inst) = computed_arm(cx, value) {
        let mut last = compute(cx, rd, inst);
        if last.sole_result() == Some(rd) && last.can_be_conditional() && last.flags_read().is_empty() {
            return last;
        }
        let temp = cx.temp(class);
        last.operands(&mut |reg, _| *reg = if *reg == rd { temp } else { *reg });
        cx.emit(last);
        return Inst::copy(class, rd, temp);
    }
    match class {
        Class::General => constant(cx, value)
            .and_then(|number| Inst::short_constant(rd, number))
            .unwrap_or_else(|| Inst::mov(rd, operand(cx, value))),
        _ => Inst::copy(class, rd, cx.reg(value)),
    }
}

/// How many instructions it takes, by a guess, to start from `kept` and overwrite it with `other`.
fn cost_of_keeping(cx: &Cx, select: Value, kept: Value, other: Value) -> u32 {
    let func = cx.func;
    let is_same_variable = func.op(kept) == Ir::Phi && func.args(kept).iter().take(4).any(|&arg| arg == select);
    // Users are selected last first, so any that comes later has asked for the register by now.
    let is_copied = func.op(kept).is_leaf() && !matches!(func.op(kept), Ir::Param(_))
        || !cx.is_near(kept) && func.block_of(kept).is_some();
    let may_live_on = cx.is_needed(kept) && !is_same_variable;
    let is_spared = computed_arm(cx, other).is_some();
    let feeds_other = is_spared && func.args(other).contains(&kept);
    2 * u32::from(is_copied || may_live_on) + 2 * u32::from(!is_spared) + u32::from(!is_same_variable && !feeds_other)
}

fn choose(cx: &mut Cx, rd: Reg, inst: Value, test: Test, arms: [Value; 2]) -> Inst {
    let keeps_first = cost_of_keeping(cx, inst, arms[0], arms[1]) < cost_of_keeping(cx, inst, arms[1], arms[0]);
    let (test, [moved, kept]) = if keeps_first { (test.inverse(), [arms[1], arms[0]]) } else { (test, arms) };
    let (moved, kept) = (arm(cx, rd, moved), cx.reg(kept));
    match moved.op {
        Op::Alu { op: op @ (AluOp::Add | AluOp::Sub), rn, operand, .. }
            if rn == kept && operand == Operand::byte(1) =>
        {
            step_when(cx, rd, rn, if op == AluOp::Add { 1 } else { -1 }, test)
        }
        _ => conditional(moved, test.emit(cx), kept),
    }
}

pub fn select(cx: &mut Cx, rd: Reg, inst: Value) -> Inst {
    let [condition, mut if_true, mut if_false] = cx.func.args_array(inst);
    let Some((tests, inverts)) = conditions::conjunction(cx, condition) else {
        let test = conditions::test(cx, condition);
        return choose(cx, rd, inst, test, [if_true, if_false]);
    };
    if inverts {
        std::mem::swap(&mut if_true, &mut if_false);
    }
    if let Some(test) = conditions::chained(&tests) {
        return choose(cx, rd, inst, test, [if_true, if_false]);
    }
    // Either test that fails overwrites the value.
    let (class, [first, second]) = (Class::of(cx.func.ty(inst)), tests);
    let (value, fallback) = (cx.reg(if_true), cx.reg(if_false));
    let overwrite = |cx: &mut Cx, rd, test: Test, value| {
        let number = constant(cx, if_false).filter(|_| class == Class::General);
        let moved = number.and_then(|number| Inst::short_constant(rd, number));
        conditional(moved.unwrap_or_else(|| Inst::copy(class, rd, fallback)), test.emit(cx).inverse(), value)
    };
    let halfway = emit_with(cx, class, |cx, rd| overwrite(cx, rd, first, value));
    overwrite(cx, rd, second, halfway)
}

/// A minimum or a maximum.
pub fn extreme(cx: &mut Cx, rd: Reg, inst: Value, op: BinOp) -> Inst {
    let [a, b] = cx.func.args_array(inst);
    if let Some(saturated) = saturate(cx, rd, op, a, b) {
        return saturated;
    }
    let by_sign = match (op, cx.func.as_signed_const(b)) {
        (BinOp::SMax, Some(0)) => AluOp::Bic,
        (BinOp::SMin, Some(0)) => AluOp::And,
        (BinOp::SMax, Some(-1)) => AluOp::Orr,
        (BinOp::SMin, Some(-1)) => AluOp::Orn,
        _ => {
            let (func, pred) = (cx.func, op.picks_first_when().expect("a minimum or a maximum"));
            let keeps_second = cost_of_keeping(cx, inst, b, inst) < cost_of_keeping(cx, inst, a, inst);
            let (kept, moved) = if keeps_second && func.as_const(b).is_none() { (b, a) } else { (a, b) };
            let test = conditions::integers(cx, pred.swapped(), kept, moved);
            let short =
                constant(cx, moved).filter(|_| test.as_compare().is_none_or(|(_, bound)| bound.plain().is_none()));
            let short = short.and_then(|number| Inst::short_constant(rd, number));
            let (moved, kept) = (short.unwrap_or_else(|| Inst::mov(rd, cx.reg(moved))), cx.reg(kept));
            return conditional(moved, test.emit(cx), kept);
        }
    };
    let rn = cx.reg(a);
    Inst::alu(by_sign, rd, rn, Operand::Reg(rn, Shift::new(ShiftKind::Asr, 31)))
}

/// A clamp to the range of a signed or an unsigned number of bits.
fn saturate(cx: &mut Cx, rd: Reg, op: BinOp, a: Value, b: Value) -> Option<Inst> {
    let func = cx.func;
    let bound = func.as_signed_const(b)?;
    let inner =
        |op| foldable_binary(cx, a, op).and_then(|[source, bound]| Some((source, func.as_signed_const(bound)?)));
    let is_natural = cx.forms.of(func, a).unsigned_bits < 32;
    let (source, low, high) = match op {
        BinOp::SMax => inner(BinOp::SMin).map(|(source, high)| (source, bound, high))?,
        BinOp::SMin | BinOp::UMin => match inner(BinOp::SMax).filter(|&(_, low)| op == BinOp::SMin || low == 0) {
            Some((source, low)) => (source, low, bound),
            None => is_natural.then_some((a, 0, bound))?,
        },
        _ => return None,
    };
    let size = u64::try_from(high + 1).ok().filter(|size| size.is_power_of_two() && (low == 0 || low == !high))?;
    let takes = |&(_, shift): &(Value, Shift)| matches!(shift.kind(), ShiftKind::Lsl | ShiftKind::Asr);
    let (source, shift) = shifted(cx, source).filter(takes).unwrap_or((source, Shift::NONE));
    let (signed, rn) = (low != 0, cx.reg(source));
    Some(Op::Saturate { signed, rd, bits: size.ilog2() as u8 + u8::from(signed), rn, shift }.into())
}
