//! Changes to a function that several passes make.

pub mod clone;
pub mod convert;
pub mod duplicate;
pub mod loops;
pub mod ssa;
pub mod table;

use minicc_ir::{Block, Function, Op, Symbols, Value};
use smallvec::{SmallVec, smallvec};

#[inline]
pub fn is_dead(func: &Function, symbols: &Symbols, value: Value) -> bool {
    func.use_count(value) == 0 && func.block_of(value).is_some() && !func.has_side_effects(value, symbols)
}

/// Removes an instruction if nothing needs it, and so on with its operands.
pub fn remove_if_dead(func: &mut Function, symbols: &Symbols, value: Value) {
    let mut pending: SmallVec<[Value; 8]> = smallvec![value];
    while let Some(value) = pending.pop() {
        if is_dead(func, symbols, value) {
            pending.extend_from_slice(func.args(value));
            func.remove(value);
        }
    }
}

/// Replaces an instruction, and removes whatever only it needed.
pub fn replace_and_clean(func: &mut Function, symbols: &Symbols, inst: Value, new: Value) {
    func.name(new, func.variable(inst));
    func.replace_uses(inst, new);
    remove_and_clean(func, symbols, inst);
}

/// Removes an instruction, and whatever only it needed.
pub fn remove_and_clean(func: &mut Function, symbols: &Symbols, inst: Value) {
    let args = SmallVec::<[Value; 4]>::from_slice(func.args(inst));
    func.remove(inst);
    args.into_iter().for_each(|arg| remove_if_dead(func, symbols, arg));
}

/// The one value that a phi merges, its own aside.
pub fn only_incoming(func: &Function, phi: Value) -> Option<Value> {
    let mut others = func.args(phi).iter().copied().filter(|&arg| arg != phi);
    others.next().filter(|&first| others.all(|arg| arg == first))
}

/// Removes those of `pending` that are phis of one value, and the phis that this leaves so. `kept` follows.
pub fn remove_trivial_phis(func: &mut Function, mut pending: Vec<Value>, kept: &mut [Value]) {
    while let Some(phi) = pending.pop() {
        if func.block_of(phi).is_some()
            && func.is_phi(phi)
            && let Some(value) = only_incoming(func, phi)
        {
            pending.extend(func.users(phi).filter(|&user| func.is_phi(user)));
            func.replace(phi, value);
            kept.iter_mut().filter(|each| **each == phi).for_each(|each| *each = value);
        }
    }
}

/// Sends the edges from `preds` to `block` through one new block, which merges what they gave its phis.
pub fn merge_edges(func: &mut Function, block: Block, preds: &[Block]) -> Block {
    if let &[only] = preds {
        return func.split_edge(only, block);
    }
    let incoming: Vec<_> = preds.iter().map(|&pred| func.edge_args(pred, block)).collect();
    let phis: SmallVec<[Value; 8]> = func.phis(block).collect();
    let middle = func.add_block();
    let loc = func.loc(func.terminator(preds[0]));
    preds.iter().for_each(|&pred| func.redirect_edge(pred, block, middle, &[]));
    func.terminate(middle, Op::Br, &[], &[block], loc);
    for (index, &phi) in phis.iter().enumerate() {
        let args: SmallVec<[Value; 8]> = incoming.iter().map(|args| args[index]).collect();
        let differ = args.iter().any(|&arg| arg != args[0]);
        let merged = if differ { func.add_phi(middle, func.ty(phi), &args, func.loc(phi)) } else { args[0] };
        func.name(merged, func.variable(phi));
        func.push_phi_arg(phi, merged);
    }
    middle
}

/// Ends the block of `inst` with `Unreachable` in its place.
pub fn cut_off_at(func: &mut Function, inst: Value) {
    let (block, loc) = (func.block(inst), func.loc(inst));
    func.split_block_before(inst);
    func.terminate(block, Op::Unreachable, &[], &[], loc);
}

/// Ends a pass whose changes may have cut blocks off, and passes on whether it made any.
pub fn sweep_blocks_if(func: &mut Function, changed: bool) -> bool {
    if changed {
        func.remove_unreachable_blocks();
    }
    changed
}
