//! Global value numbering: an instruction that repeats one that dominates it is removed, and so is a load whose
//! value is known on every path to it. Preserves the graph.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use minicc_ir::graph::Dominators;
use minicc_ir::{Block, Function, Op, Type, Value};
use rustc_hash::FxBuildHasher;

use super::loads::LoadFinder;
use crate::analysis::alias::Effect;
use crate::analysis::memory::Touched;
use crate::analysis::safety::can_speculate;
use crate::context::Context;
use crate::edit::{only_incoming, remove_if_dead};
use crate::pattern::Pattern;

/// The pure instructions seen so far in a walk down the dominator tree.
pub struct Expressions {
    latest: HashTable<Value>,
}

impl Expressions {
    pub fn new(func: &Function) -> Self {
        Self { latest: HashTable::with_capacity(func.value_count() / 2) }
    }

    /// Replaces a pure instruction by an equal one that dominates it. Otherwise remembers it.
    pub fn merge(&mut self, func: &mut Function, dominators: &Dominators, inst: Value) -> bool {
        let is_equal = |&other: &Value| are_equal(func, inst, other);
        let earlier = match self.latest.entry(hash(func, inst), is_equal, |&other| hash(func, other)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(inst);
                return false;
            }
        };
        match func.block_of(*earlier) {
            Some(home) if dominators.dominates(home, func.block(inst)) => {}
            // Both arms of a branch compute it, so it may as well come before the branch.
            Some(home)
                if let Some(fork) = fork_of(func, home, func.block(inst))
                    && is_worth_hoisting(func, inst) =>
            {
                func.move_to(*earlier, func.before_terminator(fork));
            }
            _ => {
                *earlier = inst;
                return false;
            }
        }
        func.set_flags(*earlier, func.flags(*earlier) & func.flags(inst));
        func.replace(inst, *earlier);
        true
    }
}

/// The same whichever way round the operands are.
#[inline]
fn hash(func: &Function, inst: Value) -> u64 {
    let hashes = func.args(inst).iter().map(|arg| FxBuildHasher.hash_one(u64::from(arg.as_u32()).pow(2)));
    hashes.fold(FxBuildHasher.hash_one(std::mem::discriminant(&func.op(inst))), u64::wrapping_add)
}

fn are_equal(func: &Function, a: Value, b: Value) -> bool {
    let swapped = match func.op(a) {
        Op::Bin(op) if op.is_commutative() => Some(Op::Bin(op)),
        Op::ICmp(pred) => Some(Op::ICmp(pred.swapped())),
        _ => None,
    };
    func.ty(a) == func.ty(b)
        && (func.args(a).iter().eq(func.args(b)) && func.op(a) == func.op(b)
            || func.args(a).iter().rev().eq(func.args(b)) && swapped == Some(func.op(b)))
}

fn fork_of(func: &Function, a: Block, b: Block) -> Option<Block> {
    let (&[fork], &[other]) = (func.preds(a), func.preds(b)) else { return None };
    (fork == other && func.succs(fork).len() == 2).then_some(fork)
}

/// A compare is best next to its user, and a step after the last use of the old value.
fn is_worth_hoisting(func: &Function, inst: Value) -> bool {
    let is_step = func.op(inst) == Op::PtrAdd || func.as_add_const(inst).is_some();
    can_speculate(func, inst) && !is_step && !matches!(func.ty(inst), Type::I1 | Type::Tuple)
}

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let cfg = cx.cfg(func);
    let (mut expressions, mut finder) = (Expressions::new(func), LoadFinder::new(func, cx.world));
    let mut touched = Touched::new(func);
    let mut changed = false;
    for &block in cfg.dominators.preorder() {
        changed |= merge_phis(func, block);
        let start = finder.memory.effects.len();
        let mut cursor = func.first_inst(block);
        while let Some(inst) = cursor {
            cursor = func.next_inst(inst);
            if func.op(inst).is_pure() {
                changed |= expressions.merge(func, &cfg.dominators, inst);
            } else if let Some(effect) = finder.memory.aliasing.effect(func, inst) {
                let is_familiar = touched.note(&effect);
                if let Effect::Read(location) = &effect
                    && is_familiar
                    && let Some(value) = finder.find(func, inst, location, start..finder.memory.effects.len(), None)
                {
                    let address = func.arg(inst, 0);
                    func.replace(inst, value);
                    remove_if_dead(func, cx.symbols(), address);
                    changed = true;
                } else {
                    finder.memory.effects.push((inst, effect));
                }
            }
        }
        finder.memory.close(block, start);
    }
    changed
}

/// Removes phis of one value, and phis that repeat another of their block.
fn merge_phis(func: &mut Function, block: Block) -> bool {
    if func.phis(block).next().is_none() {
        return false;
    }
    let mut phis: smallvec::SmallVec<[Value; 8]> = func.phis(block).collect();
    let count = phis.len();
    phis.retain(|&mut phi| only_incoming(func, phi).map(|value| func.replace(phi, value)).is_none());
    let key = |func: &Function, phi: Value| {
        let operands =
            func.args(phi).iter().map(|&arg| if func.is_phi(arg) { !func.block(arg).as_u32() } else { arg.as_u32() });
        (func.ty(phi), operands.fold(0u32, |hash, id| hash.wrapping_mul(31).wrapping_add(id)))
    };
    phis.sort_by_cached_key(|&phi| key(func, phi));
    phis.dedup_by(|&mut phi, &mut kept| are_congruent(func, phi, kept).then(|| func.replace(phi, kept)).is_some());
    phis.len() != count
}

/// Whether two phis are equal, supposing that they are wherever they come round again, and so for the phis they merge.
fn are_congruent(func: &Function, a: Value, b: Value) -> bool {
    const MOST_PAIRS: usize = 16;
    let (mut pairs, mut next) = (smallvec::SmallVec::<[(Value, Value); MOST_PAIRS]>::from_slice(&[(a, b)]), 0);
    while let Some(&(a, b)) = pairs.get(next) {
        next += 1;
        if !func.is_phi(a) || !func.is_phi(b) || func.block(a) != func.block(b) || pairs.len() > MOST_PAIRS {
            return false;
        }
        for pair in func.args(a).iter().copied().zip(func.args(b).iter().copied()) {
            pairs.extend((pair.0 != pair.1 && pairs.len() <= MOST_PAIRS && !pairs.contains(&pair)).then_some(pair));
        }
    }
    true
}
