//! Skipping operations whose effect a user does not see.

use minicc_ir::BinOp::*;
use minicc_ir::{Cast, Flags, Op, Value};
use smallvec::SmallVec;

use super::Combiner;
use crate::analysis::demanded::operand_bits;
use crate::analysis::fact::Fact;
use crate::pattern::Pattern;

const DEPTH: u32 = 3;

/// `(x | 0x100) & 0xff`  →  `x & 0xff`, and so for whatever changes only bits that go unused
pub(super) fn undemanded_operand(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let index = usize::from(matches!(cx.op(inst), Op::Bin(RotR)));
    let wanted = operand_bits(cx, inst, index, cx.ty(inst).mask());
    let old = cx.arg(inst, index);
    let new = (wanted != cx.ty(old).mask()).then(|| simpler(cx, old, wanted, DEPTH))??;
    let mut args = SmallVec::<[Value; 2]>::from_slice(cx.args(inst));
    args[index] = new;
    cx.rewrite(cx.op(inst), &args, Flags::empty())
}

/// A value that is cheaper than `value` and has the same `wanted` bits.
fn simpler(cx: &mut Combiner, value: Value, wanted: u64, depth: u32) -> Option<Value> {
    let (op, ty) = (cx.op(value), cx.ty(value));
    if !matches!(op, Op::Bin(_) | Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc) | Op::Select) {
        return None;
    }
    if let Some(same) = idle_for(cx, value, wanted) {
        return Some(same);
    }
    if !cx.has_one_use(value) || depth == 0 {
        return None;
    }
    let mut args = SmallVec::<[Value; 3]>::from_slice(cx.args(value));
    if let Some((x, amount)) = cx.as_bin_const(value, AShr).filter(|&(_, amount)| wanted <= ty.mask() >> amount) {
        return Some(cx.bin_const(LShr, x, amount));
    }
    if op == Op::Cast(Cast::SExt) && wanted <= cx.ty(args[0]).mask() {
        return Some(cx.resize(args[0], ty, false));
    }
    for index in 0..args.len() {
        let bits = operand_bits(cx, value, index, wanted);
        if bits < cx.ty(args[index]).mask()
            && let Some(new) = simpler(cx, args[index], bits, depth - 1)
        {
            args[index] = new;
            return Some(cx.build().inst(op, ty, &args));
        }
    }
    None
}

/// An existing value with the same `wanted` bits.
fn idle_for(cx: &mut Combiner, value: Value, wanted: u64) -> Option<Value> {
    if let Some(ext) = cx.as_extended(value) {
        return cx.as_trunc(ext.source).filter(|&x| cx.ty(x) == cx.ty(value) && wanted <= cx.ty(ext.source).mask());
    }
    let (op, a, b) = cx.as_any_bin(value).filter(|(op, ..)| matches!(op, And | Or | Xor | Add | Sub))?;
    let (of_a, of_b) = (cx.fact(a), cx.fact(b));
    let reach = if op.is_bitwise() { wanted } else { operand_bits(cx, value, 0, wanted) };
    let leaves_alone = |kept: &Fact, other: &Fact| match op {
        And => reach & kept.possible() & !other.ones == 0,
        Or => reach & other.possible() & !kept.ones == 0,
        _ => reach & other.possible() == 0,
    };
    if leaves_alone(&of_a, &of_b) { Some(a) } else { (op != Sub && leaves_alone(&of_b, &of_a)).then_some(b) }
}
