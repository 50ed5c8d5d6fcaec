//! Spells every need for an extension as a cast or a compare of a narrow value, so that all are placed alike.

use minicc_ir::{BinOp, Cast, Extension, Function, IntPred, Op, Position, Type, Use, Value};
use smallvec::SmallVec;

use super::rewrite::narrow_view;
use crate::analysis::transfer::no_wrap_flag;
use crate::context::Context;
use crate::edit::replace_and_clean;
use crate::pattern::Pattern;

const MOST_MASK_USERS: u32 = 8;

pub fn expose_extensions(func: &mut Function, cx: &Context<'_>) -> bool {
    let may_extend =
        |op| matches!(op, Op::Bin(_) | Op::Cast(Cast::UiToFp | Cast::SiToFp) | Op::Switch(_) | Op::Call(_) | Op::Ret);
    let is_candidate =
        |&inst: &Value| func.args(inst).iter().any(|&arg| is_narrow(func, arg)) || func.as_low_mask(inst).is_some();
    let (users, before) = (func.insts_with(may_extend).filter(is_candidate).collect::<Vec<_>>(), func.value_count());
    for inst in users {
        match func.op(inst) {
            _ if func.block_of(inst).is_none() => {}
            Op::Bin(BinOp::And) => _ = split_mask(func, inst),
            Op::Bin(op) => expose_operator(func, cx, inst, op),
            _ => expose_operands(func, inst),
        }
    }
    func.value_count() != before
}

fn is_narrow(func: &Function, value: Value) -> bool {
    matches!(func.ty(value), Type::I8 | Type::I16) && func.as_const(value).is_none()
}

/// Gives each user of `x & 0xff` its own extension, or a narrow compare, if one of them is a bit test that needs none.
fn split_mask(func: &mut Function, mask: Value) -> Option<()> {
    let (x, narrow) =
        func.as_low_mask(mask).filter(|&(_, narrow)| narrow < Type::I32 && func.use_count(mask) <= MOST_MASK_USERS)?;
    let narrow_test = |func: &Function, user| {
        let (pred, _, bound) = func.as_icmp_const(user).filter(|&(_, _, bound)| bound < narrow.mask())?;
        let limit = if pred.is_less() { bound } else { bound + 1 };
        (!pred.holds_when_equal() && pred != IntPred::Ne && limit.is_power_of_two())
            .then_some((pred.with_signedness(false), bound))
    };
    func.users(mask).find(|&user| narrow_test(func, user).is_some())?;
    let (ty, low) = (func.ty(mask), func.build_before(mask).resize(x, narrow, false));
    func.name(low, func.variable(mask));
    for usage @ Use { user, index } in func.uses(mask).collect::<SmallVec<[Use; 8]>>() {
        if let Some((pred, bound)) = narrow_test(func, user) {
            let bound = func.constant(narrow, bound);
            func.rewrite(user, Op::ICmp(pred), &[low, bound]);
        } else {
            let reader = if func.is_phi(user) { func.terminator(func.use_block(usage)) } else { user };
            let wide = func.build(Position::Before(reader), func.loc(mask)).resize(low, ty, false);
            func.set_arg(user, index, wide);
        }
    }
    func.remove(mask);
    Some(())
}

/// Widens an operator whose low bits depend on its operands' high bits.
fn expose_operator(func: &mut Function, cx: &Context<'_>, inst: Value, op: BinOp) {
    let ([a, b], narrow) = (func.args_array(inst), func.ty(inst));
    let signed = match op {
        BinOp::LShr | BinOp::UDiv | BinOp::URem | BinOp::UMin | BinOp::UMax => false,
        BinOp::AShr | BinOp::SDiv | BinOp::SRem | BinOp::SMin | BinOp::SMax => true,
        _ => return,
    };
    // A compare needs less than two extensions, and a select none. A clamp stays whole where it may be one instruction.
    let bit_test =
        func.as_const(b).filter(|&bound| op == BinOp::UMin && bound < narrow.mask() && (bound + 1).is_power_of_two());
    let is_compare = func.as_const(b).is_none() || bit_test.is_some() || cx.costs.compare_extends_operand(narrow);
    let mut builder = func.build_before(inst);
    if let Some(order) = op.picks_first_when().filter(|_| is_compare) {
        let limit = bit_test.map_or(b, |bound| builder.constant(narrow, bound + 1));
        let picks_first = builder.icmp(order, a, limit);
        return func.rewrite(inst, Op::Select, &[picks_first, a, b]);
    }
    let [a, b] = [a, b].map(|arg| builder.resize(arg, Type::I32, signed));
    let halves = op == BinOp::LShr && builder.func.as_const(b).is_some_and(|amount| amount > 0);
    let wide = builder.bin(op, a, b);
    let view = narrow_view(&mut builder, wide, narrow, no_wrap_flag(signed) | no_wrap_flag(halves || signed));
    replace_and_clean(func, cx.symbols(), inst, view);
}

/// Extends the narrow operands of switches, conversions to float, and calls and returns that promise it.
fn expose_operands(func: &mut Function, inst: Value) {
    let op = func.op(inst);
    for index in 0..func.args(inst).len() {
        let arg = func.arg(inst, index);
        let wanted = match op {
            _ if !is_narrow(func, arg) => None,
            Op::Switch(_) | Op::Cast(Cast::UiToFp) => Some(Extension::Zero),
            Op::Cast(Cast::SiToFp) => Some(Extension::Sign),
            Op::Call(id) => func.calls[id].signature.params[index - 1].extension,
            Op::Ret => func.signature.results[index].extension,
            _ => None,
        };
        let Some(signed) = wanted.map(|kind| kind == Extension::Sign) else { continue };
        let (narrow, mut builder) = (func.ty(arg), func.build_before(inst));
        let wide = builder.resize(arg, Type::I32, signed);
        let keeps_type = matches!(op, Op::Call(_) | Op::Ret);
        let operand = if keeps_type { narrow_view(&mut builder, wide, narrow, no_wrap_flag(signed)) } else { wide };
        func.set_arg(inst, index, operand);
    }
}
