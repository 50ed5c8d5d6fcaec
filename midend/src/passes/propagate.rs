//! Acts on the whole-function facts: folds constants and settled compares, removes masks and extensions that change
//! nothing, and records as flags what cannot wrap or be negative.

use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Cast, Flags, Function, Op, Type, UnOp, Use, Value};

use super::instcombine::unsigned_twin;
use crate::analysis::fact::Fact;
use crate::analysis::ranges::Ranges;

use crate::context::Context;
use crate::edit::remove_if_dead;
use crate::pattern::Pattern;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (cfg, ranges) = (cx.cfg(func), cx.ranges(func));
    // All is decided before anything changes, since facts and guards are about the old values.
    let mut decisions = Vec::new();
    for &block in cfg.dominators.order().iter().filter(|&&block| ranges.is_reached(block)) {
        decisions.extend(func.insts(block).filter_map(|inst| Some((inst, decide(func, &ranges, inst)?))));
    }
    let mut operands = Vec::new();
    for value in ranges.guarded_values() {
        let known = |usage| Some((usage, ranges.at_use(func, value, usage).constant()?));
        let is_safe = |usage: &Use| func.op(usage.user) != Op::Assume && !matches!(func.op(usage.user), Op::ICmp(_));
        operands.extend(func.uses(value).filter(|usage| func.ty(value).is_int() && is_safe(usage)).filter_map(known));
    }
    let changed = !decisions.is_empty() || !operands.is_empty();
    for (Use { user, index }, bits) in operands {
        let constant = func.constant(func.ty(func.arg(user, index)), bits);
        func.set_arg(user, index, constant);
    }
    let mut replaced = Vec::new();
    for (inst, decision) in decisions {
        let ty = func.ty(inst);
        let new = match decision {
            Decision::Constant(bits) => func.constant(ty, bits),
            Decision::Operand(index) => func.arg(inst, index),
            Decision::Unextended(signed) => {
                let Some(wide) = func.as_trunc(func.arg(inst, 0)) else { continue };
                func.build_before(inst).resize(wide, ty, signed)
            }
            Decision::Become(op, flags) => {
                func.set_op(inst, op);
                func.set_flags(inst, flags);
                continue;
            }
        };
        if func.is_extension(inst) && func.as_const(new).is_none() {
            cx.remark(Outcome::Removed, func.loc(inst), || "the value is always within the narrow type's range".into());
        }
        func.name(new, func.variable(inst));
        func.replace_uses(inst, new);
        replaced.push(inst);
    }
    replaced.into_iter().for_each(|inst| remove_if_dead(func, cx.symbols(), inst));
    changed
}

enum Decision {
    Constant(u64),
    Operand(usize),
    /// An extension of a truncation is the truncated value, resized.
    Unextended(bool),
    Become(Op, Flags),
}

fn decide(func: &Function, ranges: &Ranges, inst: Value) -> Option<Decision> {
    let (op, ty, flags, block) = (func.op(inst), func.ty(inst), func.flags(inst), func.block(inst));
    let operand = |index| ranges.at(func, func.arg(inst, index), block);
    // An assumption proves its own condition.
    if !ty.is_small_int() || ty == Type::I1 && func.users(inst).any(|user| func.op(user) == Op::Assume) {
        return None;
    }
    if let Some(bits) = ranges.of(func, inst).constant().filter(|_| func.use_count(inst) > 0) {
        return Some(Decision::Constant(bits));
    }
    match op {
        Op::Select => operand(0).constant().map(|holds| Decision::Operand(2 - holds as usize)),
        Op::Un(UnOp::Abs) => operand(0).is_non_negative().then_some(Decision::Operand(0)),
        Op::Bin(BinOp::And) => {
            (ranges.operand(func, inst, 0).possible() & !operand(1).ones == 0).then_some(Decision::Operand(0))
        }
        Op::Bin(BinOp::URem) => (operand(0).umax < operand(1).umin).then_some(Decision::Operand(0)),
        Op::Bin(BinOp::Or) if flags.is_empty() => {
            (operand(0).possible() & operand(1).possible() == 0).then_some(Decision::Become(op, Flags::DISJOINT))
        }
        Op::Bin(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl) => {
            let earned = ranges.no_wrap_flags(func, inst);
            (earned != flags).then_some(Decision::Become(op, earned))
        }
        Op::Bin(bin) if let Some(twin) = unsigned_twin(bin) => (operand(0).is_non_negative()
            && operand(1).is_non_negative())
        .then_some(Decision::Become(Op::Bin(twin), flags)),
        Op::Bin(bin) if let Some(order) = bin.picks_first_when() => {
            let never_beaten = |kept: usize| operand(1 - kept).decide(order, &operand(kept)) == Some(false);
            (0..2).find(|&kept| never_beaten(kept)).map(Decision::Operand)
        }
        Op::Cast(cast @ (Cast::ZExt | Cast::SExt)) => {
            let (source, signed) = (func.arg(inst, 0), cast == Cast::SExt);
            let wide: Option<Fact> = func.as_trunc(source).map(|wide| ranges.at(func, wide, block));
            if wide.is_some_and(|wide| wide.fits(func.ty(source), signed)) {
                return Some(Decision::Unextended(signed));
            }
            (flags.is_empty() && operand(0).is_non_negative())
                .then_some(Decision::Become(Op::Cast(Cast::ZExt), Flags::NNEG))
        }
        _ => None,
    }
}
