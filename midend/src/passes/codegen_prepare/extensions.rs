//! Moving an extension up to the loads that can make it, and merging equal ones.

use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Cast, Flags, Function, Op, Type, Value};

use super::addresses::mode_of;
use crate::analysis::folding::{extension_folds, is_best_left_folded};
use crate::analysis::transfer::no_wrap_flag;
use crate::context::Context;
use crate::edit::replace_and_clean;
use crate::passes::gvn::Expressions;
use crate::pattern::Pattern;

const DEPTH: u32 = 4;

fn is_cast(op: Op) -> bool {
    matches!(op, Op::Cast(Cast::ZExt | Cast::SExt))
}

/// `ext(load + c)`  →  `ext(load) + c`, with the extension next to the load.
pub fn move_to_loads(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let is_native = |&inst: &Value| {
        func.as_extended(inst).is_some_and(|ext| func.ty(ext.source) > Type::I1) && func.ty(inst) <= cx.word()
    };
    let mut changed = false;
    for inst in func.insts_with(is_cast).filter(is_native).collect::<Vec<_>>() {
        let Some(ext) = func.block_of(inst).and_then(|_| func.as_extended(inst)) else { continue };
        let (source, loc) = (ext.source, func.loc(inst));
        let mover = Mover { ty: func.ty(inst), signed: ext.signed };
        if let Op::Load(_) = func.op(source) {
            if func.block(source) != func.block(inst) && mover.is_free(func, source, 0) {
                cx.remark(Outcome::Folded, loc, || "this extension moved to its load, which now makes it".into());
                func.move_to(inst, func.after(source));
                changed = true;
            }
            continue;
        }
        // Writing a 32-bit register has cleared the bits above it anyway.
        let is_free_already = !ext.signed && func.ty(source) == Type::I32 || extension_folds(func, cx.costs, inst);
        if func.as_any_bin(source).is_some() && !is_free_already && mover.is_free(func, source, DEPTH) {
            cx.remark(Outcome::Folded, loc, || "this extension moved up through the arithmetic, into its loads".into());
            let wide = mover.widen(func, source);
            replace_and_clean(func, cx.symbols(), inst, wide);
            changed = true;
        } else if is_best_left_folded(func, cx.costs, inst) && func.ty(source) == Type::I32 && ext.signed {
            cx.remark(Outcome::Folded, loc, || {
                "the value has other narrow users, so its extension is left to fold into its use".into()
            });
        }
    }
    changed
}

/// `load & 0xff`, `ext(trunc(load))`  →  a narrower load, which extends for free.
pub fn narrow_loads(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let part_read = |inst| {
        let truncated = func.as_extended(inst).filter(|ext| func.has_one_use(ext.source));
        let by_casts = truncated.and_then(|ext| Some((func.as_trunc(ext.source)?, func.ty(ext.source), ext.signed)));
        let (load, narrow, signed) = by_casts.or(func.as_low_mask(inst).map(|(x, kept)| (x, kept, false)))?;
        let is_sole = matches!(func.op(load), Op::Load(access) if access.is_plain())
            && func.has_one_use(load)
            && narrow > Type::I1;
        let keeps_mode = || {
            func.as_ptr_add(func.arg(load, 0)).is_none()
                || cx.costs.is_legal_address(narrow, mode_of(func, func.arg(load, 0)))
        };
        (is_sole && keeps_mode()).then_some((inst, load, narrow, signed))
    };
    let found: Vec<_> =
        func.insts_with(|op| is_cast(op) || matches!(op, Op::Bin(BinOp::And))).filter_map(part_read).collect();
    for &(inst, load, narrow, signed) in &found {
        cx.remark(Outcome::Folded, func.loc(inst), || "the load now reads only these bytes, and extends them".into());
        let (op, address, ty) = (func.op(load), func.arg(load, 0), func.ty(inst));
        let mut builder = func.build_before(load);
        let part = builder.inst(op, narrow, &[address]);
        let wide = builder.resize(part, ty, signed);
        replace_and_clean(func, cx.symbols(), inst, wide);
    }
    !found.is_empty()
}

struct Mover {
    ty: Type,
    signed: bool,
}

impl Mover {
    /// Whether the extension of a value can be had with no new instruction.
    fn is_free(&self, func: &Function, value: Value, depth: u32) -> bool {
        match func.op(value) {
            Op::Const(_) => true,
            Op::Load(access) => {
                let wants_other_kind = |user| func.as_extended(user).is_some_and(|ext| !ext.acts_as(self.signed));
                access.is_plain() && !func.users(value).take(16).any(wants_other_kind)
            }
            _ if !func.has_one_use(value) || depth == 0 => false,
            Op::Cast(cast @ (Cast::ZExt | Cast::SExt)) => self.signed || cast == Cast::ZExt,
            Op::Bin(op) => {
                let is_exact = matches!(op, BinOp::Add | BinOp::Sub | BinOp::Shl)
                    && func.flags(value).contains(no_wrap_flag(self.signed));
                (is_exact || op.is_bitwise()) && func.args(value).iter().all(|&arg| self.is_free(func, arg, depth - 1))
            }
            _ => false,
        }
    }

    fn widen(&self, func: &mut Function, value: Value) -> Value {
        let (at, loc) = (func.after(value), func.loc(value));
        match (func.as_any_bin(value), func.as_extended(value)) {
            (Some((op, a, b)), _) => {
                let [a, b] = [a, b].map(|operand| self.widen(func, operand));
                let flags = if op.is_bitwise() { Flags::empty() } else { no_wrap_flag(self.signed) };
                func.build(at, loc).bin_flagged(op, a, b, flags)
            }
            (_, Some(ext)) => func.build(at, loc).resize(ext.source, self.ty, ext.signed),
            _ => func.build(at, loc).resize(value, self.ty, self.signed),
        }
    }
}

/// Removes an extension, or any arithmetic that the late passes have repeated, where an equal one dominates it.
pub fn merge_dominated(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (cfg, mut expressions, mut changed) = (cx.cfg(func), Expressions::new(func), false);
    for &block in cfg.dominators.preorder() {
        let mut cursor = func.first_inst(block);
        while let Some(inst) = cursor {
            cursor = func.next_inst(inst);
            let (is_extension, loc) = (func.is_extension(inst), func.loc(inst));
            // Truncations are free, and merging two would lose what the flags of one say.
            let is_shareable =
                matches!(func.op(inst), Op::Bin(_) | Op::PtrAdd | Op::Cast(Cast::ZExt | Cast::SExt | Cast::PtrToInt));
            if is_shareable && expressions.merge(func, &cfg.dominators, inst) {
                changed = true;
                if is_extension {
                    cx.remark(Outcome::Removed, loc, || "an equal extension comes before this one".into());
                }
            }
        }
    }
    changed
}
