//! When the way into a small block settles the way out, gives that path a copy of the block without the test.
//!
//! Loop headers are left alone, since threading through one would give its loop a second entry.

use std::cell::OnceCell;

use minicc_ir::{Block, Function, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::fact::Fact;
use crate::analysis::nearby::Nearby;
use crate::analysis::size::{copyable_size, inst_size};
use crate::analysis::transfer;
use crate::context::Context;
use crate::edit::duplicate::Duplicator;
use crate::edit::{merge_edges, remove_if_dead, sweep_blocks_if};
use crate::pattern::Pattern;

const MOST_COPIED: u32 = 8;
const MOST_PREDS: usize = 128;
/// How many branches back along a straight path are consulted.
const PATH: usize = 3;
const DEPTH: u32 = 3;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (cfg, start) = (cx.cfg(func), func.cfg_version());
    let limit = if cx.for_size() { 2 } else { MOST_COPIED };
    let mut tools = Duplicator::default();
    for &block in cfg.dominators.order() {
        let is_candidate = (2..=MOST_PREDS).contains(&func.preds(block).len())
            && matches!(func.op(func.terminator(block)), Op::CondBr(_) | Op::Switch(_))
            && cfg.loops.headed_by(block).is_none()
            && !func.succs(block).contains(&block);
        if !is_candidate {
            continue;
        }
        let branch = func.terminator(block);
        if !may_depend_on_path(func, block, func.arg(branch, 0), DEPTH)
            || copyable_size(func, &[block], limit + inst_size(func, branch)).is_none()
        {
            continue;
        }
        let settled = |&pred: &Block| Some((outcome(func, cx, pred, block).filter(|_| func.can_redirect(pred))?, pred));
        let mut paths: SmallVec<[(Block, Block); 4]> = func.preds(block).iter().filter_map(settled).collect();
        paths.sort_unstable();
        for group in paths.chunk_by(|a, b| a.0 == b.0) {
            let (target, preds) = (group[0].0, group.iter().map(|path| path.1).collect::<SmallVec<[Block; 4]>>());
            if preds.len() == func.preds(block).len() {
                let tested = func.arg(branch, 0);
                func.keep_only_edge(block, target);
                remove_if_dead(func, cx.symbols(), tested);
                break;
            }
            let pred = if let [only] = preds[..] { only } else { merge_edges(func, block, &preds) };
            let copy = tools.copy_for(func, pred, block, Some(target));
            for inst in func.insts_reversed(copy).collect::<SmallVec<[Value; 8]>>() {
                remove_if_dead(func, cx.symbols(), inst);
            }
        }
        if !cx.for_size() {
            branch_on_each_test(func, &mut tools, block);
        }
    }
    sweep_blocks_if(func, func.cfg_version() != start)
}

/// Whether a value follows from a phi of the block, or from something that an earlier branch may have tested too.
fn may_depend_on_path(func: &Function, block: Block, value: Value, depth: u32) -> bool {
    match func.op(value) {
        Op::Const(_) => false,
        _ if func.block_of(value) != Some(block) => !func.has_one_use(value),
        Op::Phi => true,
        op => {
            op.is_pure()
                && depth > 0
                && func.args(value).iter().any(|&arg| may_depend_on_path(func, block, arg, depth - 1))
        }
    }
}

/// A block that branches on a phi of tests is copied into each predecessor that makes one, which then branches on
/// its test directly.
fn branch_on_each_test(func: &mut Function, tools: &mut Duplicator, block: Block) -> Option<()> {
    let condition =
        func.branch_condition(block).filter(|_| copyable_size(func, &[block], MOST_COPIED / 2).is_some())?;
    let phi = func.as_icmp_const(condition).map_or(condition, |(_, x, _)| x);
    (func.is_phi(phi) && func.block(phi) == block).then_some(())?;
    for pred in SmallVec::<[Block; 4]>::from_slice(func.preds(block)) {
        let incoming = func.incoming(phi, pred);
        let test = func.as_extended(incoming).map_or(incoming, |ext| ext.source);
        let is_local_test = func.ty(test) == Type::I1 && func.block_of(test) == Some(pred) && !func.is_phi(test);
        if is_local_test && func.op(func.terminator(pred)) == Op::Br && func.preds(block).len() > 1 {
            tools.copy_for(func, pred, block, None);
            func.block_of(phi)?;
        }
    }
    Some(())
}

/// Where `block` goes when it is entered from `pred`, if that is certain.
fn outcome(func: &Function, cx: &Context<'_>, pred: Block, block: Block) -> Option<Block> {
    let path = Path { func, cx, pred, block, known: OnceCell::new() };
    path.fact(func.arg(func.terminator(block), 0), DEPTH).constant().map(|bits| func.successor_for(block, bits))
}

struct Path<'a> {
    func: &'a Function,
    cx: &'a Context<'a>,
    pred: Block,
    block: Block,
    known: OnceCell<Nearby<'a>>,
}

impl<'a> Path<'a> {
    /// What the branches on the way in say, if one of them may speak of the value.
    fn known(&self, value: Value) -> Option<&Nearby<'a>> {
        let func = self.func;
        let earlier =
            |&(from, _): &(Block, Block)| if let &[only] = func.preds(from) { Some((only, from)) } else { None };
        let edges = std::iter::successors(Some((self.pred, self.block)), earlier).take(PATH);
        let may_be_tested = !func.has_one_use(value) && func.as_const(value).is_none();
        may_be_tested.then(|| self.known.get_or_init(|| Nearby::after(func, self.cx.world, edges)))
    }

    /// The value as it was before the block was entered, if it existed then.
    fn before(&self, value: Value) -> Option<Value> {
        match self.func.block_of(value) == Some(self.block) {
            true => (self.func.is_phi(value)).then(|| self.func.incoming(value, self.pred)),
            false => Some(value),
        }
    }

    fn fact(&self, value: Value, depth: u32) -> Fact {
        let (func, ty) = (self.func, self.func.ty(value));
        let fact = match self.before(value) {
            Some(value) if let Some(known) = self.known(value) => known.fact(value),
            Some(value) => transfer::shallow(func, self.cx.world, value, DEPTH, true),
            None if depth == 0 => Fact::any(ty),
            None if let Some(holds) = self.repeats_compare(value) => Fact::exactly(ty, holds.into()),
            None => transfer::evaluate(func, self.cx.world, value, func.flags(value), |arg| self.fact(arg, depth - 1)),
        };
        if fact.is_none() { Fact::any(ty) } else { fact }
    }

    fn repeats_compare(&self, compare: Value) -> Option<bool> {
        let (asked, a, b) = self.func.as_icmp(compare)?;
        let (a, b) = (self.before(a)?, self.before(b)?);
        self.known(a)?.relation(asked, a, b)
    }
}
