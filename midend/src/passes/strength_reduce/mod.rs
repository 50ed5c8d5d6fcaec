//! Chooses the counters of each innermost loop to fit the target's addressing modes.
//!
//! Accesses that walk through memory together form a stream. A stream either has a pointer of its own, which moves
//! on for free as part of an access, or indexes off an integer counter. A counter that is left only to end the loop
//! is replaced by one that runs to zero, whose step sets the flags. `plan` picks the cheapest mix, and `rewrite`
//! builds it.

mod plan;
mod rewrite;

use std::rc::Rc;

use minicc_ir::{Function, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::address::Address;
use crate::analysis::induction::{CountedExit, Induction, Recurrence};
use crate::analysis::order::Order;
use crate::context::{Cfg, Context};
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::ssa::SsaBuilder;
use crate::pattern::Pattern;

const MOST_BLOCKS: usize = 64;
const MOST_STREAMS: usize = 12;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if cx.cfg(func).loops.is_empty() {
        return false;
    }
    let (start, cfg) = (func.cfg_version(), simplify_loops(func, cx));
    let (mut ssa, mut order, mut changed) = (SsaBuilder::default(), Order::new(Rc::clone(&cfg)), false);
    let candidates =
        cfg.loops.inner_first().filter(|&id| cfg.loops.is_innermost(id) && cfg.loops.blocks(id).len() <= MOST_BLOCKS);
    for id in candidates {
        let Some(shape) = SimpleLoop::new(func, &cfg.loops, id) else { continue };
        let induction = Induction::new(func, shape, cx.word());
        if induction.counters.is_empty() {
            continue;
        }

        let mut tests = shape.blocks().iter().rev().filter(|&&block| cfg.dominators.dominates(block, shape.latch));
        let exit = tests
            .find_map(|&block| induction.counted_exit(func, cx.world, &cfg.dominators, block))
            .filter(|exit| func.has_one_use(exit.compare));
        let Some(streams) = streams(func, cx, &cfg, &induction) else { continue };
        let subject = Subject { induction, streams, exit };
        if let Some(plan) = plan::choose(func, cx, &subject) {
            changed |= rewrite::apply(func, cx, &cfg, &subject, &plan, &mut ssa, &mut order);
        }
    }
    if changed {
        super::dce::sweep(func, cx.symbols());
    }
    changed || func.cfg_version() != start
}

struct Subject<'a> {
    induction: Induction<'a>,
    streams: Vec<Stream>,
    exit: Option<CountedExit>,
}

struct Stream {
    /// The address of the first access.
    first: Recurrence,
    /// The same, with the invariants taken apart as well.
    key: Address,
    accesses: SmallVec<[StreamAccess; 4]>,
    /// The pointer counter that the accesses are at fixed offsets from.
    walker: Option<Value>,
}

#[derive(Clone, Copy)]
struct StreamAccess {
    inst: Value,
    ty: Type,
    /// From the first access.
    offset: i64,
    runs_every_time: bool,
    is_load: bool,
}

fn streams(func: &Function, cx: &Context<'_>, cfg: &Cfg, induction: &Induction<'_>) -> Option<Vec<Stream>> {
    let mut streams = Vec::<Stream>::new();
    for inst in induction.shape.blocks().iter().flat_map(|&block| func.insts(block)) {
        let (Op::Load(_) | Op::Store(_), &[address, ..]) = (func.op(inst), func.args(inst)) else { continue };
        let Some((ty, first)) = func.accessed_type(inst, address).zip(induction.recurrence(func, address)) else {
            continue;
        };
        let Some(key) = (first.stride != 0).then(|| first.opened_start(func, cx.word())).flatten() else { continue };
        let walker = induction.counter(func.strip_offsets(address).0).map(|counter| counter.phi);
        let offset_in = |stream: &Stream| {
            let is_alike = (stream.first.stride, stream.walker) == (first.stride, walker);
            key.distance_from(&stream.key).filter(|offset| is_alike && offset.unsigned_abs() < 128)
        };
        let is_load = func.ty(inst) != Type::Void;
        let runs_every_time = cfg.dominators.dominates(func.block(inst), induction.shape.latch);
        match streams.iter_mut().find_map(|stream| Some((offset_in(stream)?, stream))) {
            Some((offset, stream)) => stream.accesses.push(StreamAccess { inst, ty, offset, runs_every_time, is_load }),
            None => {
                let accesses = [StreamAccess { inst, ty, offset: 0, runs_every_time, is_load }].into_iter().collect();
                (streams.len() < MOST_STREAMS).then(|| streams.push(Stream { first, key, accesses, walker }))?;
            }
        }
    }
    Some(streams)
}
