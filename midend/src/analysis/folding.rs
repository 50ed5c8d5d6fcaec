//! Whether selection can fold an extension or an address into the instructions that use it.

use minicc_ir::costs::{AddressMode, Costs};
use minicc_ir::{BinOp, Cast, Extension, Function, Op, Type, Value};

use crate::pattern::Pattern;

const MOST_USERS: u32 = 8;

pub fn extension_kind(signed: bool) -> Extension {
    if signed { Extension::Sign } else { Extension::Zero }
}

/// Whether `address` is only ever the address of loads and stores that can use `mode`.
pub fn is_only_accessed_by(func: &Function, costs: &dyn Costs, address: Value, mode: AddressMode) -> bool {
    let can_use = |user| func.accessed_type(user, address).is_some_and(|ty| costs.is_legal_address(ty, mode));
    func.use_count(address) <= MOST_USERS && func.users(address).all(can_use)
}

/// Whether every user of a `zext` or `sext` takes the narrow value and extends it on the way.
pub fn extension_folds(func: &Function, costs: &dyn Costs, inst: Value) -> bool {
    let Some(ext) = func.as_extended(inst) else { return false };
    let from = func.ty(ext.source);
    let absorbs = |user: Value, operand: Value, shift: u32| match func.op(user) {
        Op::PtrAdd if from == Type::I32 => {
            let mode = AddressMode::Indexed { shift, extension: Some(extension_kind(ext.signed)) };
            is_only_accessed_by(func, costs, user, mode) || is_added(func, costs, user, from, shift)
        }
        Op::PtrAdd => is_added(func, costs, user, from, shift),
        Op::Bin(BinOp::Add) => func.as_const(func.arg(user, 1)).is_none() && costs.add_extends_operand(from, shift),
        Op::Bin(BinOp::Sub) => shift == 0 && func.arg(user, 1) == operand && costs.compare_extends_operand(from),
        _ => false,
    };
    let folds_into = |user| match func.op(user) {
        // A shifter reads only the low bits of its amount.
        Op::Bin(op) if op.is_shift() && func.arg(user, 0) != inst => true,
        Op::Bin(op @ (BinOp::LShr | BinOp::AShr)) => {
            func.as_bin_const(user, op).is_some() && ext.acts_as(op == BinOp::AShr)
        }
        Op::Bin(BinOp::And) => func.as_bin_const(user, BinOp::And).is_some_and(|(_, mask)| mask <= from.mask()),
        Op::Bin(BinOp::Shl) if let Some((_, shift)) = func.as_bin_const(user, BinOp::Shl) => {
            func.use_count(user) <= MOST_USERS && func.users(user).all(|outer| absorbs(outer, user, shift as u32))
        }
        Op::Cast(Cast::Trunc) => func.ty(user) <= from,
        _ => absorbs(user, inst, 0),
    };
    func.use_count(inst) <= MOST_USERS && func.users(inst).all(folds_into)
}

/// Whether a pointer sum needs an addition of its own anyway, and that addition can extend the offset.
fn is_added(func: &Function, costs: &dyn Costs, sum: Value, from: Type, shift: u32) -> bool {
    costs.add_extends_operand(from, shift)
        && !is_only_accessed_by(func, costs, sum, AddressMode::Indexed { shift, extension: None })
}

/// Whether an extension is of arithmetic that has other narrow users, and folds into its own. Moving it up would
/// then leave the arithmetic to be done twice, or in a width that its other users do not want.
pub fn is_best_left_folded(func: &Function, costs: &dyn Costs, inst: Value) -> bool {
    let source = func.arg(inst, 0);
    func.as_any_bin(source).is_some()
        && func.users(source).take(MOST_USERS as usize).any(|user| func.as_extended(user).is_none())
        && extension_folds(func, costs, inst)
}
