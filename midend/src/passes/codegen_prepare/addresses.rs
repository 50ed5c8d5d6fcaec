//! Shaping addresses for the target's addressing modes.

use minicc_ir::costs::AddressMode;
use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Flags, Function, Op, Type, Use, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::address::{Address, Sum, Term};
use crate::analysis::folding::{extension_folds, extension_kind, is_best_left_folded, is_only_accessed_by};
use crate::context::Context;
use crate::edit::remove_if_dead;
use crate::pattern::Pattern;

const MOST_STEPS: usize = 8;

/// Accesses whose addresses differ by constants, and of which the first dominates the rest.
struct Chain {
    head: Address,
    /// Each access, with its constant.
    members: SmallVec<[(Value, i64); 4]>,
    /// The instructions that were taken apart to find the head.
    opened: SmallVec<[Value; 8]>,
}

/// `a[i - 1] + a[i + 1]`  →  `p = a + sext(i); p[-1] + p[1]`: the extension moves up through the arithmetic, which
/// does not wrap, and forks over its operands, so that the accesses share one head and absorb the constants.
pub fn share_heads(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let cfg = cx.cfg(func);
    let (mut chains, mut latest) = (Vec::<Chain>::new(), FxHashMap::<Address, usize>::default());
    for access in cfg.dominators.preorder().iter().flat_map(|&block| func.insts(block)) {
        if !matches!(func.op(access), Op::Load(_) | Op::Store(_))
            || func.as_ptr_add(func.strip_offsets(func.arg(access, 0)).0).is_none()
        {
            continue;
        }
        let (mut opened, home) = (SmallVec::<[Value; 8]>::new(), cfg.loops.loop_of(func.block(access)));
        let mut head = Address::opened(func, cx.word(), func.arg(access, 0), &mut |value| {
            let is_left_narrow = || {
                func.ty(value) < cx.word()
                    && func
                        .users(value)
                        .take(8)
                        .any(|user| func.as_extended(user).is_some() && is_best_left_folded(func, cx.costs, user))
            };
            let may_open =
                opened.len() < MOST_STEPS && cfg.loops.loop_of(func.block(value)) == home && !is_left_narrow();
            opened.extend(may_open.then_some(value));
            may_open
        });
        let offset = std::mem::take(&mut head.offset.constant);
        let first_block = |chain: &Chain| func.block(chain.members[0].0);
        let joins = |chain: &Chain| {
            cfg.dominators.dominates(first_block(chain), func.block(access))
                && cfg.loops.loop_of(first_block(chain)) == home
        };
        let index = latest.get(&head).copied().filter(|&index| joins(&chains[index])).unwrap_or_else(|| {
            latest.insert(head.clone(), chains.len());
            chains.push(Chain { head, members: SmallVec::new(), opened: SmallVec::new() });
            chains.len() - 1
        });
        chains[index].members.push((access, offset));
        chains[index].opened.extend(opened);
    }
    chains.retain_mut(|chain| chain.pays(func, cx));
    let mut released = Vec::new();
    for chain in &chains {
        let (first, word) = (chain.members[0].0, cx.word());
        if let Some(&ext) = chain.opened.iter().find(|&&inst| func.as_extended(inst).is_some()) {
            cx.remark(Outcome::Moved, func.loc(ext), || {
                "this extension moved up to the head that neighbouring addresses share".into()
            });
        }
        let mut builder = func.build_before(first);
        let head = chain.head.offset.terms.iter().fold(chain.head.base, |pointer, &term| {
            Address { base: pointer, offset: Sum { terms: [term].into_iter().collect(), constant: 0 } }
                .build(&mut builder, word)
        });
        for &(access, offset) in &chain.members {
            let offset = func.constant(word, offset as u64);
            let address = func.build_before(access).ptr_add(head, offset, Flags::empty());
            released.push(func.arg(access, 0));
            func.set_arg(access, 0, address);
        }
    }
    released.into_iter().for_each(|address| remove_if_dead(func, cx.symbols(), address));
    !chains.is_empty()
}

impl Chain {
    /// Whether more instructions would go than the shared head takes.
    fn pays(&mut self, func: &Function, cx: &Context<'_>) -> bool {
        let absorbs = |&(access, offset): &(Value, i64)| {
            func.accessed_type(access, func.arg(access, 0))
                .is_some_and(|ty| cx.costs.is_legal_address(ty, AddressMode::Offset(offset)))
        };
        if self.opened.len() > 16 * MOST_STEPS || !self.members.iter().all(absorbs) {
            return false;
        }
        self.opened.sort_unstable();
        self.opened.dedup();
        let mut dying = self.opened.clone();
        let is_member = |usage: Use| usage.index == 0 && self.members.iter().any(|member| member.0 == usage.user);
        while let Some(at) =
            dying.iter().position(|&inst| !func.uses(inst).all(|usage| is_member(usage) || dying.contains(&usage.user)))
        {
            dying.swap_remove(at);
        }
        let term_cost = |term: &Term| {
            let (ty, shift) = (func.ty(term.value), term.scale.trailing_zeros());
            let is_one_add = term.scale > 0
                && term.scale.count_ones() == 1
                && (ty == cx.word() || cx.costs.add_extends_operand(ty, shift));
            if is_one_add { 1 } else { 2 }
        };
        let is_indexed = self.head.offset.terms.last().is_some_and(|term| {
            let extension =
                (func.ty(term.value) == Type::I32 && cx.word() == Type::I64).then_some(extension_kind(term.signed));
            let mode = AddressMode::Indexed { shift: term.scale.trailing_zeros(), extension };
            let folds = |&(access, offset): &(Value, i64)| {
                offset == 0
                    && func
                        .accessed_type(access, func.arg(access, 0))
                        .is_some_and(|ty| cx.costs.is_legal_address(ty, mode))
            };
            term_cost(term) == 1 && func.ty(term.value) >= Type::I32 && self.members.iter().all(folds)
        });
        let head_cost = self.head.offset.terms.iter().map(term_cost).sum::<usize>() - usize::from(is_indexed);
        dying.iter().filter(|&&inst| takes_an_instruction(func, cx, inst)).count() > head_cost
    }
}

fn takes_an_instruction(func: &Function, cx: &Context<'_>, inst: Value) -> bool {
    match (func.op(inst), func.as_extended(inst)) {
        (Op::PtrAdd, _) => !is_only_accessed_by(func, cx.costs, inst, mode_of(func, inst)),
        (Op::Bin(BinOp::Shl), _) => func.users(inst).any(|user| func.as_extended(user).is_some()),
        (_, Some(ext)) => {
            let is_made_by_source =
                matches!(func.op(ext.source), Op::Load(_)) || !ext.signed && func.ty(ext.source) == Type::I32;
            !is_made_by_source && !extension_folds(func, cx.costs, inst)
        }
        _ => true,
    }
}

/// The addressing mode that would absorb a `PtrAdd`.
pub fn mode_of(func: &Function, address: Value) -> AddressMode {
    let bytes = func.arg(address, 1);
    if let Some(offset) = func.as_signed_const(bytes) {
        return AddressMode::Offset(offset);
    }
    let (index, shift) = func.as_bin_const(bytes, BinOp::Shl).unwrap_or((bytes, 0));
    let ext = func.as_extended(index).filter(|ext| func.ty(ext.source) == Type::I32);
    AddressMode::Indexed { shift: shift as u32, extension: ext.map(|ext| extension_kind(ext.signed)) }
}

/// Gives each access in another block its own copy of an address that it can absorb, so that none is kept in a
/// register. An indexed address stays outside a loop, where it ties up one register and not two.
pub fn sink_to_uses(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let cfg = cx.cfg(func);
    let is_movable = |&address: &Value| {
        let (home, mode) = (func.block(address), || mode_of(func, address));
        let is_no_deeper = |user| cfg.loops.block_depth(func.block(user)) <= cfg.loops.block_depth(home);
        func.users(address).any(|user| func.block(user) != home)
            && is_only_accessed_by(func, cx.costs, address, mode())
            && (matches!(mode(), AddressMode::Offset(_)) || func.users(address).all(is_no_deeper))
    };
    let addresses: Vec<_> = func.insts_with(|op| matches!(op, Op::PtrAdd)).filter(is_movable).collect();
    for &address in &addresses {
        let (home, args, flags) = (func.block(address), func.args_array::<2>(address), func.flags(address));
        for access in func.users(address).filter(|&user| func.block(user) != home).collect::<SmallVec<[Value; 8]>>() {
            let copy = func.build_before(access).flagged(Op::PtrAdd, Type::Ptr, &args, flags);
            func.set_arg(access, 0, copy);
        }
        remove_if_dead(func, cx.symbols(), address);
    }
    !addresses.is_empty()
}
