//! Runs several iterations of an innermost counted loop at once, in the lanes of NEON registers.
//!
//! | File | Job |
//! | --- | --- |
//! | `affine`, `streams` | Group the accesses, and find what must not overlap |
//! | `translate`, `graph`, `idioms` | Make the body one expression graph without branches |
//! | `carried` | Recognises reductions, and values kept from the last iteration |
//! | `widths` | Gives each value the narrowest lanes that will do, and costs the result |
//! | `lanes`, `turn` | Write one turn of a vector loop |
//! | `stages` | Puts the vector loops and their guards before the scalar loop, which does what is left |
//!
//! Nothing changes until a `Plan` is complete.

mod affine;
mod carried;
mod graph;
mod idioms;
mod lanes;
mod stages;
mod streams;
mod translate;
mod turn;
mod widths;

use minicc_ir::remark::Outcome;
use minicc_ir::{Function, Op, OptLevel, Type, Value};
use smallvec::{SmallVec, smallvec};

use self::carried::Carried;
use self::graph::{Graph, Id, Kind};
use self::streams::{Hazard, Memory, Stream};
use self::translate::Body;
use self::widths::Widths;
use crate::analysis::address::Address;
use crate::analysis::alias::{Aliasing, Object};
use crate::analysis::induction::{CountedExit, Induction};
use crate::analysis::size::copyable_size;
use crate::context::{Cfg, Context};
use crate::edit::loops::{SimpleLoop, simplify_loops};
use crate::edit::ssa::SsaBuilder;

const MOST_BLOCKS: usize = 24;
const MOST_INSTRUCTIONS: usize = 400;
const MOST_HAZARDS: usize = 16;
const FEWEST_LANES: u32 = 4;
/// The most registers that one value takes.
const MOST_PARTS: u32 = 8;
/// A turn of up to this many instructions does twice the lanes, to halve the cost of counting and pair its accesses.
const SMALL_TURN: u32 = 20;
/// What it takes to skip a store that no lane makes.
const GUARD_COST: u32 = 4;
/// A loop that is entered less often than this, per call, is not worth its size.
const COLD: f32 = 0.02;

struct Plan<'a> {
    induction: Induction<'a>,
    exit: CountedExit,
    memory: Memory,
    graph: Graph,
    /// What each field of `memory` holds at the end of an iteration.
    fields: Vec<Id>,
    /// For each stream, whether an iteration stores to it.
    changes: Vec<Id>,
    carried: Vec<Carried>,
    widths: Widths,
    /// The lanes of each vector loop.
    stages: SmallVec<[u32; 2]>,
    hazards: Vec<Hazard>,
    /// The last iteration must be scalar: a vector would read past its end, or a value of it is used after the loop.
    keeps_last: bool,
}

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    if !applies(cx) || cx.cfg(func).loops.is_empty() {
        return false;
    }
    let (cfg, mut ssa, mut changed) = (simplify_loops(func, cx), SsaBuilder::default(), false);
    let (frequencies, mut aliasing) = (cfg.frequencies(func, cx.symbols()), Aliasing::new(cx.world));
    for id in cfg.loops.inner_first().filter(|&id| cfg.loops.is_innermost(id)) {
        let shape = SimpleLoop::new(func, &cfg.loops, id).filter(|it| frequencies.block(it.preheader) >= COLD);
        if let Some(shape) = shape
            && let Some(plan) = Plan::new(func, cx, &cfg, &mut aliasing, shape)
            && shape.close(func, &mut ssa)
        {
            let loc = func.loc(plan.exit.compare);
            cx.remark(Outcome::Applied, loc, || format!("loop vectorised, {} iterations at a time", plan.stages[0]));
            stages::build(func, cx, &plan);
            changed = true;
        }
    }
    if changed {
        func.remove_unreachable_blocks();
        super::dce::sweep(func, cx.symbols());
    }
    changed
}

pub fn applies(cx: &Context<'_>) -> bool {
    cx.target().is_aarch64() && matches!(cx.level, OptLevel::O2 | OptLevel::O3)
}

/// Whether the loop computes on vectors, or moves several.
pub fn has_vectors(func: &Function, shape: SimpleLoop<'_>) -> bool {
    let is_move = |&inst: &Value| func.args(inst).get(1).is_some_and(|&stored| func.ty(stored).is_vector());
    func.insts(shape.header).any(|inst| matches!(func.op(inst), Op::Vector(_)))
        || func.insts(shape.header).filter(is_move).nth(1).is_some()
}

/// Whether a loop of a few `trips` is better left for this pass than unrolled.
pub fn is_preferred(func: &mut Function, cx: &Context<'_>, cfg: &Cfg, shape: SimpleLoop<'_>, trips: u32) -> bool {
    if trips < 8 || !applies(cx) || !cx.is_enabled("vectorise") {
        return false;
    }
    let Some(plan) = Plan::new(func, cx, cfg, &mut Aliasing::new(cx.world), shape) else { return false };
    // Unrolling lets a small array live in registers.
    let frees_array = plan.memory.families.iter().any(|family| {
        matches!(family.object(), Object::Local { root, escapes: false }
            if matches!(func.op(root), Op::Slot(slot) if func.slots[slot].size <= 16 * family.element as u64))
    });
    !frees_array
        && (plan.hazards.is_empty() && plan.memory.ranges.is_empty() || trips >= 16)
        && !is_window(func, cx, &plan)
}

/// Whether the loop only sums over a window that the simple loop around it slides, which is then the better one to
/// vectorise.
fn is_window(func: &Function, cx: &Context<'_>, plan: &Plan<'_>) -> bool {
    let (inner, families) = (plan.induction.shape, &plan.memory.families);
    let outer = inner.loops.parent(inner.id).and_then(|parent| SimpleLoop::new(func, inner.loops, parent));
    let Some(outer) = outer.filter(|&outer| is_simple(func, outer) && outer.own_blocks().count() <= 4) else {
        return false;
    };
    let induction = Induction::new(func, outer, cx.word());
    let slides = |family: &streams::Family| {
        let Address { base, offset } = &family.key;
        let stride = |value| induction.recurrence(func, value).map(|it| it.stride);
        let terms = offset.terms.iter().map(|term| stride(term.value)?.checked_mul(term.scale));
        terms
            .chain([stride(*base)])
            .sum::<Option<i64>>()
            .is_some_and(|it| it.unsigned_abs() <= 8 * family.element as u64)
    };
    let is_alone = outer.own_blocks().count() + inner.blocks().len() == outer.blocks().len();
    is_alone && !plan.memory.streams.iter().any(|stream| stream.is_stored) && families.iter().all(slides)
}

/// Whether the loop is small, leaves only at its end, and does nothing but compute, load and store.
pub fn is_simple(func: &Function, shape: SimpleLoop<'_>) -> bool {
    let is_plain = |(count, inst): (usize, Value)| {
        count < MOST_INSTRUCTIONS
            && match func.op(inst) {
                Op::Load(access) | Op::Store(access) => access.is_plain(),
                Op::Phi | Op::Br | Op::CondBr(_) | Op::Switch(_) | Op::Assume => true,
                op => op.is_pure(),
            }
    };
    shape.blocks().len() <= MOST_BLOCKS
        && shape.loops.exits(func, shape.id).map(|(from, _)| from).eq([shape.latch])
        && shape.blocks().iter().flat_map(|&block| func.insts(block)).enumerate().all(is_plain)
}

impl<'a> Plan<'a> {
    /// The cheapest reasons to give up come first.
    fn new(
        func: &mut Function,
        cx: &Context<'_>,
        cfg: &Cfg,
        aliasing: &mut Aliasing<'_>,
        shape: SimpleLoop<'a>,
    ) -> Option<Self> {
        let mut induction = is_simple(func, shape).then(|| Induction::new(func, shape, cx.word()))?;
        affine::add_lagging_counters(func, &mut induction);
        let is_carriable = |phi| func.ty(phi).is_small_int() || induction.counter(phi).is_some();
        (!induction.counters.is_empty() && func.phis(shape.header).all(is_carriable)).then_some(())?;
        let memory = Memory::new(func, cx.world, cfg, &induction, aliasing)?;
        let exit = induction.exit(func, cx.world, &cfg.dominators, shape.latch, false)?;
        let size = copyable_size(func, shape.blocks(), u32::MAX).filter(|_| exit.most_trips > FEWEST_LANES.into())?;

        let mut body = translate::body(func, cx.world, cfg, &induction, exit.most_trips, &memory)?;
        let carried: Vec<_> =
            body.carried.iter().map(|it| Carried::new(func, &mut body.graph, it)).collect::<Option<_>>()?;
        let stored = memory.streams.iter().filter(|it| it.is_stored).flat_map(|it| &body.fields[it.fields()]);
        let guards = body.changes.iter().filter(|&&mask| body.graph.as_constant(mask).is_none());
        let roots: Vec<_> = stored.chain(guards).copied().chain(carried.iter().flat_map(Carried::roots)).collect();
        let widths = Widths::new(&body.graph, &roots).filter(|_| !roots.is_empty())?;

        let is_loaded = |field| widths.order.iter().any(|&id| body.graph[id].kind == Kind::Field(field));
        let mut keeps_last = false;
        for stream in &memory.streams {
            keeps_last |= memory.reads_past_end(stream, stream.fields().any(is_loaded), body.touched)?;
        }
        let is_lost = |inst| {
            func.users(inst).any(|user| !shape.contains(func.block(user)))
                && !carried.iter().any(|it| func.incoming(it.phi, shape.latch) == inst)
                && induction.recurrence(func, inst).is_none()
        };
        keeps_last |= shape.blocks().iter().any(|&block| func.insts(block).any(is_lost));

        let (Body { graph, fields, changes, .. }, stages, hazards) = (body, SmallVec::new(), Vec::new());
        let mut plan =
            Self { induction, exit, memory, graph, fields, changes, carried, widths, stages, hazards, keeps_last };
        let trips = plan.constant_trips(func);
        (trips.is_some() || !plan.is_probably_short()).then_some(())?;
        plan.stages = plan.choose_stages(size.saturating_sub(2).max(2), trips)?;
        plan.hazards = plan.memory.hazards(plan.stages[0]).filter(|it| it.len() <= MOST_HAZARDS)?;
        Some(plan)
    }

    /// Whether it looks like the loops that codecs run a few times each: a copy in chunks of the author's choosing, or a
    /// count that is not one of elements, such as `length -= 255`.
    fn is_probably_short(&self) -> bool {
        let streams = &self.memory.streams;
        let is_moved = |stream: &Stream| {
            self.fields[stream.fields()].iter().zip(0..).all(|(&id, place)| match self.graph[id].kind {
                Kind::Field(field) => streams.iter().any(|from| from.fields().start + place == field),
                kind => kind.is_invariant(),
            })
        };
        let only_moves = self.carried.is_empty() && streams.iter().filter(|it| it.is_stored).all(is_moved);
        let counts_elements = || streams.iter().any(|it| self.memory.family(it).start.stride % self.exit.step() == 0);
        !self.exit.is_exact && (only_moves || !counts_elements())
    }

    fn constant_trips(&self, func: &mut Function) -> Option<u64> {
        // With nothing to set up, the builder only folds.
        (self.exit.setup_cost(func) == 0).then_some(())?;
        let mut builder = func.build_before(func.terminator(self.induction.shape.preheader));
        let trips = self.induction.build_trips(&self.exit, &mut builder).build(&mut builder, Type::I64);
        func.as_const(trips)
    }

    /// About how many instructions a turn takes, without its count.
    fn cost(&self, lanes: u32) -> u32 {
        let of_carried: u32 = self.carried.iter().map(|it| it.cost(&self.graph, &self.widths, lanes)).sum();
        let guards = self.changes.iter().filter(|&&mask| self.graph.as_constant(mask).is_none()).count();
        self.widths.cost(&self.graph, lanes) + self.memory.cost(lanes) + of_carried + GUARD_COST * guards as u32
    }

    /// `scalar` is what one iteration costs as it is.
    fn choose_stages(&self, scalar: u32, trips: Option<u64>) -> Option<SmallVec<[u32; 2]>> {
        let most = trips.unwrap_or(self.exit.most_trips).saturating_sub(self.keeps_last.into());
        let narrowest = self.memory.narrowest().unwrap_or(32);
        let natural = (128 / narrowest).max(FEWEST_LANES);
        let fewest = self.memory.fewest_lanes().max(FEWEST_LANES);
        let pays = |&lanes: &u32| lanes >= fewest && 5 * (self.cost(lanes) + 2) <= 4 * lanes * scalar;
        let is_possible = |&lanes: &u32| {
            let parts = widths::parts(self.widths.widest, lanes);
            let is_doubled_well = parts <= MOST_PARTS / 2 && self.cost(natural) <= SMALL_TURN;
            u64::from(lanes) <= most
                && (parts <= MOST_PARTS && lanes <= natural || is_doubled_well)
                && self.memory.hazards(lanes).is_some()
        };
        let halvings = |lanes: u32| (0..4).map(move |step| lanes >> step);
        let main = halvings(2 * natural).filter(pays).find(is_possible)?;
        // A second, shorter vector loop takes most of what the first leaves.
        let mut shorter = halvings(main / 2).filter(pays);
        let second = match trips {
            None => shorter.take(2).last().filter(|_| main >= 16),
            Some(_) => {
                let left = (most % u64::from(main)) as u32;
                let total = |lanes| left / lanes * (self.cost(lanes) + 2) + left % lanes * scalar;
                shorter.by_ref().filter(|&lanes| lanes <= left).min_by_key(|&lanes| total(lanes))
            }
        };
        Some(second.map_or(smallvec![main], |second| smallvec![main, second]))
    }
}
