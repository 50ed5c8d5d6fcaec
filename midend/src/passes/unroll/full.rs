//! Unrolls completely an innermost loop that is sure to end within a few iterations.
//!
//! The count comes from running the loop on facts, so counters that shift, or gain unknown low bits, count too.

use minicc_ir::remark::Outcome;
use minicc_ir::{Block, Function, OptLevel, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::fact::Fact;
use crate::analysis::knowledge::World;
use crate::analysis::size::copyable_size;
use crate::analysis::transfer;
use crate::context::Context;
use crate::edit::clone::Cloner;
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::ssa::SsaBuilder;
use crate::passes::vectorise;
use crate::pattern::Pattern;

const MOST_TRIPS: u32 = 32;
/// The size of the unrolled loop, in instructions.
const MOST_SIZE: u32 = 224;
/// A vector loop already spends little on its count.
const MOST_VECTOR_SIZE: u32 = 32;
const MOST_SIZE_FOR_SIZE: u32 = 8;
/// An unrolled loop may leave the one around it innermost.
const ROUNDS: usize = 2;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let start = func.cfg_version();
    let limit = if cx.for_size() || cx.level == OptLevel::O1 { MOST_SIZE_FOR_SIZE } else { MOST_SIZE };
    let (mut cloner, mut ssa) = (Cloner::default(), SsaBuilder::default());
    for _ in 0..ROUNDS {
        let cfg = simplify_loops(func, cx);
        let before = func.cfg_version();
        for id in cfg.loops.inner_first().filter(|&id| cfg.loops.is_innermost(id)) {
            let Some(shape) = SimpleLoop::new(func, &cfg.loops, id) else { continue };
            // The count, its test and the branch disappear from each copy.
            let Some(size) = copyable_size(func, shape.blocks(), limit).map(|size| size.saturating_sub(3).max(1))
            else {
                continue;
            };
            let limit = if vectorise::has_vectors(func, shape) { limit.min(MOST_VECTOR_SIZE) } else { limit };
            let tests = shape.exits(func).into_iter().filter(|&(from, _)| cfg.dominators.dominates(from, shape.latch));
            let counted = tests.filter_map(|exit| {
                Some((count_trips(func, cx.world, shape, exit, MOST_TRIPS.min(limit / size).max(1))?, exit))
            });
            if let Some((trips, exit)) = counted.min()
                && let exit_index = func.succs(exit.0).iter().position(|&succ| succ == exit.1).unwrap_or(0)
                && !vectorise::is_preferred(func, cx, &cfg, shape, trips)
                && shape.close(func, &mut ssa)
            {
                cx.remark(Outcome::Applied, func.loc(func.terminator(exit.0)), || {
                    format!("loop of {trips} iterations unrolled")
                });
                peel(func, shape, trips - 1, &mut cloner, !cfg.loops.is_irreducible());
                func.keep_only_edge(exit.0, func.succs(exit.0)[exit_index]);
            }
        }
        if func.cfg_version() == before {
            break;
        }
        func.remove_unreachable_blocks();
    }
    func.cfg_version() != start
}

/// Runs the first `count` iterations of a closed loop in front of it.
pub(super) fn peel(func: &mut Function, shape: SimpleLoop<'_>, count: u32, cloner: &mut Cloner, is_reducible: bool) {
    let mut entry = Some(shape.preheader);
    for _ in 0..count {
        let Some(from) = entry.filter(|&from| func.succs(from).contains(&shape.header)) else { return };
        cloner.reset();
        for (phi, arg) in func.phis(shape.header).zip(func.edge_args(from, shape.header)) {
            cloner.substitute(phi, arg);
        }
        let copy = cloner.copy(func, None, shape.blocks(), is_reducible);
        func.redirect_edge(from, shape.header, copy, &[]);
        entry = cloner.block(shape.latch);
    }
}

/// The iteration on which an exit is sure to be taken, if it is sure not to be taken on any before.
fn count_trips(
    func: &Function,
    world: World<'_>,
    shape: SimpleLoop<'_>,
    (from, to): (Block, Block),
    most: u32,
) -> Option<u32> {
    let condition = func.branch_condition(from)?;
    let mut run = Run { func, world, shape, facts: FxHashMap::default() };
    let phis: SmallVec<[Value; 8]> =
        func.phis(shape.header).filter(|&phi| func.ty(phi).is_small_int()).take(8).collect();
    let mut pred = shape.preheader;
    (1..=most)
        .map_while(|trip| {
            let entering: SmallVec<[_; 8]> =
                phis.iter().map(|&phi| (phi, run.fact(func.incoming(phi, pred), 8))).collect();
            run.facts.clear();
            run.facts.extend(entering);
            pred = shape.latch;
            Some((trip, func.successor_for(from, run.fact(condition, 8).constant()?) == to))
        })
        .find_map(|(trip, leaves)| leaves.then_some(trip))
}

/// The facts about one iteration.
struct Run<'a> {
    func: &'a Function,
    world: World<'a>,
    shape: SimpleLoop<'a>,
    facts: FxHashMap<Value, Fact>,
}

impl Run<'_> {
    fn fact(&mut self, value: Value, depth: u32) -> Fact {
        let func = self.func;
        let fact = match self.facts.get(&value) {
            Some(&fact) => return fact,
            None if self.shape.is_invariant(func, value) => transfer::shallow(func, self.world, value, 2, true),
            None if depth == 0 || func.is_phi(value) => Fact::NONE,
            None => transfer::evaluate(func, self.world, value, func.flags(value), |arg| self.fact(arg, depth - 1)),
        };
        *self.facts.entry(value).or_insert(if fact.is_none() { Fact::any(func.ty(value)) } else { fact })
    }
}
