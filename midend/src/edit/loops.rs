//! The shape that loop passes rely on.

use std::rc::Rc;

use minicc_ir::graph::Loops;
use minicc_ir::{Block, Function, Loop, Op, Use, Value};
use smallvec::SmallVec;

use super::merge_edges;
use super::ssa::{PhiStyle, SsaBuilder};
use crate::context::{Cfg, Context};

/// A loop that is entered from one block, which goes nowhere else, and is repeated from one block.
#[derive(Clone, Copy)]
pub struct SimpleLoop<'a> {
    pub id: Loop,
    pub loops: &'a Loops,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
}

impl<'a> SimpleLoop<'a> {
    pub fn new(func: &Function, loops: &'a Loops, id: Loop) -> Option<Self> {
        let header = loops.header(id);
        let &[a, b] = func.preds(header) else { return None };
        let (preheader, latch) = if loops.contains(id, a) { (b, a) } else { (a, b) };
        let is_simple = matches!(func.op(func.terminator(preheader)), Op::Br) && loops.contains(id, latch);
        (is_simple && !loops.contains(id, preheader)).then_some(Self { id, loops, preheader, header, latch })
    }

    pub fn blocks(&self) -> &'a [Block] {
        self.loops.blocks(self.id)
    }

    pub fn contains(&self, block: Block) -> bool {
        self.loops.contains(self.id, block)
    }

    pub fn is_invariant(&self, func: &Function, value: Value) -> bool {
        func.block_of(value).is_none_or(|block| !self.contains(block))
    }

    pub fn exits(&self, func: &Function) -> SmallVec<[(Block, Block); 4]> {
        self.loops.exits(func, self.id).collect()
    }

    /// The blocks that are in no inner loop.
    pub fn own_blocks(self) -> impl Iterator<Item = Block> + use<'a> {
        let mut rest = self.blocks();
        std::iter::from_fn(move || {
            while let Some(inner) = self.loops.headed_by(*rest.first()?).filter(|&inner| inner != self.id) {
                rest = &rest[self.loops.blocks(inner).len()..];
            }
            rest.split_off_first().copied()
        })
    }

    /// Gives each exit a block that only it leads to, unless one is a computed goto.
    pub fn dedicate_exits(&self, func: &mut Function) -> Option<SmallVec<[Block; 4]>> {
        let exits = self.exits(func);
        let is_possible = exits.iter().all(|&(from, _)| func.can_redirect(from));
        let own_block = |(from, to)| if func.preds(to).len() == 1 { to } else { func.split_edge(from, to) };
        is_possible.then(|| exits.into_iter().map(own_block).collect())
    }

    /// Makes every use after the loop of a value from inside it go through a phi in a block of its own on each
    /// exit, so that a copy of the loop need only add its operands there. False if that cannot be done.
    pub fn close(&self, func: &mut Function, ssa: &mut SsaBuilder) -> bool {
        let Some(exits) = self.dedicate_exits(func) else { return false };
        let insts: Vec<_> = self.blocks().iter().flat_map(|&block| func.insts(block)).collect();
        for inst in insts {
            let outside: Vec<Use> = func.uses(inst).filter(|&usage| !self.contains(func.use_block(usage))).collect();
            if outside.is_empty() {
                continue;
            }
            let style = PhiStyle::of(func, inst);
            let phis: SmallVec<[Value; 4]> =
                exits.iter().map(|&exit| func.add_phi(exit, style.ty, &[inst], style.loc)).collect();
            for (&exit, &phi) in exits.iter().zip(&phis) {
                func.name(phi, style.variable);
                ssa.define(exit, phi);
            }
            ssa.rewrite(func, style, &outside);
            // The definition need not dominate an exit that no use is reached from.
            for phi in phis {
                if func.use_count(phi) == 0 {
                    func.remove(phi);
                }
            }
        }
        true
    }
}

/// Makes every loop simple, but for those that a computed goto enters or repeats. Returns the new analyses.
pub fn simplify_loops(func: &mut Function, cx: &mut Context<'_>) -> Rc<Cfg> {
    let cfg = cx.cfg(func);
    for id in cfg.loops.inner_first() {
        let header = cfg.loops.header(id);
        if SimpleLoop::new(func, &cfg.loops, id).is_some()
            || !func.preds(header).iter().all(|&pred| func.can_redirect(pred))
        {
            continue;
        }
        let (latches, entries): (Vec<Block>, Vec<Block>) =
            func.preds(header).iter().partition(|&&pred| cfg.loops.contains(id, pred));
        if entries.len() > 1 || func.op(func.terminator(entries[0])) != Op::Br {
            merge_edges(func, header, &entries);
        }
        if latches.len() > 1 {
            merge_edges(func, header, &latches);
        }
    }
    cx.cfg(func)
}
