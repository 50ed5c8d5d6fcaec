//! Finds the value of a load from the stores and loads that reach it. `gvn` uses it where every path has the value;
//! the pass here also looks round loops, and moves a load up to the few paths that lack it.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use minicc_ir::graph::Frequencies;
use minicc_ir::{Access, Block, Builder, Function, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::address::{Address, Sum, Term};
use crate::analysis::alias::{Effect, Location};
use crate::analysis::knowledge::World;
use crate::analysis::memory::{MemoryMap, Touched};
use crate::analysis::safety::{Read, is_dereferenceable};
use crate::context::{Cfg, Context};
use crate::edit::convert::{extract, repeat_byte};
use crate::edit::remove_if_dead;
use crate::edit::ssa::{PhiStyle, SsaBuilder};

/// How many blocks and effects one search looks at.
const BUDGET: usize = 96;
/// New loads must run this much less often than the one they replace.
const GAIN: f32 = 0.7;
const MOST_NEW_LOADS: usize = 2;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let cfg = cx.cfg(func);
    cfg.frequencies(func, cx.symbols());
    let mut finder = LoadFinder::new(func, cx.world);
    let ranges: Vec<_> = cfg.loops.order().iter().map(|&block| (block, finder.memory.range(func, block))).collect();
    let (mut once, mut again) = (Touched::new(func), Touched::new(func));
    for (_, effect) in &finder.memory.effects {
        if once.note(effect) {
            again.note(effect);
        }
    }
    let mut changed = false;
    for (block, range) in ranges {
        for index in range.clone() {
            let &(load, Effect::Read(ref location)) = &finder.memory.effects[index] else { continue };
            let depends_on_path =
                location.address.parts().any(|part| func.is_phi(part) && func.block_of(part) == Some(block));
            let is_promising = depends_on_path || cfg.loops.loop_of(block).is_some() || again.contains(location);
            // An earlier replacement may have changed the address.
            if is_promising
                && let Some(Effect::Read(location)) = finder.memory.aliasing.effect(func, load)
                && let Some(value) = finder.find(func, load, &location, range.start..index, Some(&cfg))
            {
                let address = func.arg(load, 0);
                func.replace(load, value);
                remove_if_dead(func, cx.symbols(), address);
                changed = true;
            }
        }
    }
    changed
}

/// What the end of a block offers.
#[derive(Clone, Copy, PartialEq)]
enum Offer {
    /// The value, `offset` bytes into what this instruction read or wrote.
    From {
        inst: Value,
        offset: u64,
    },
    /// Whatever its predecessors offer.
    Passes,
    Nothing,
}

struct Visit {
    block: Block,
    /// An index into `locations`.
    location: usize,
    offer: Offer,
    /// Every path from its start gets to the load.
    leads_to_load: bool,
}

pub struct LoadFinder<'a> {
    pub memory: MemoryMap<'a>,
    world: World<'a>,
    ssa: SsaBuilder,
    visits: Vec<Visit>,
    /// The wanted location, and how it is named above the phis that make its address.
    locations: Vec<Location>,
    /// One more than each visited block's index in `visits`.
    visit_of: SecondaryMap<Block, u32>,
}

impl<'a> LoadFinder<'a> {
    pub fn new(func: &Function, world: World<'a>) -> Self {
        Self {
            memory: MemoryMap::new(func, world),
            locations: Vec::new(),
            world,
            ssa: SsaBuilder::default(),
            visits: Vec::new(),
            visit_of: SecondaryMap::new(),
        }
    }

    /// The value of `load`, which follows `earlier` in its block. Given `partial`, new loads may be made for it.
    pub fn find(
        &mut self,
        func: &mut Function,
        load: Value,
        location: &Location,
        earlier: Range<usize>,
        partial: Option<&Cfg>,
    ) -> Option<Value> {
        let (ty, home, mut budget) = (func.ty(load), func.block(load), BUDGET);
        match scan(func, &self.memory.effects[earlier.clone()], location, ty, &mut budget) {
            Offer::From { inst, offset } => return Some(self.take(&mut func.build_before(load), inst, offset, ty)),
            Offer::Nothing => return None,
            Offer::Passes => {}
        }
        self.visits.drain(..).for_each(|visit| self.visit_of[visit.block] = 0);
        self.locations.clear();
        self.locations.push(location.clone());
        self.explore(func, load, budget, partial)?;
        let offers = || self.visits.iter().map(|visit| visit.offer);
        if !offers().any(|offer| matches!(offer, Offer::From { .. })) {
            return None;
        }
        if offers().any(|offer| offer == Offer::Nothing) {
            let always_runs = !self.memory.effects[earlier].iter().any(|(_, effect)| effect.may_not_return());
            let edges = self.missing_edges(func, load, always_runs)?;
            self.load_on(func, load, &edges, partial?.frequencies(func, self.world.symbols()))?;
        }
        for index in 0..self.visits.len() {
            if let Visit { block, offer: Offer::From { inst, offset }, .. } = self.visits[index] {
                let value = self.take(&mut func.build(func.before_terminator(block), func.loc(load)), inst, offset, ty);
                self.ssa.define(block, value);
            }
        }
        Some(self.ssa.finish(func, PhiStyle::of(func, load), &[home])[0])
    }

    /// Walks back from the start of the load's block. Fails if some block is reached with two different addresses.
    fn explore(&mut self, func: &Function, load: Value, mut budget: usize, partial: Option<&Cfg>) -> Option<()> {
        let (ty, home) = (func.ty(load), func.block(load));
        let mut pending = SmallVec::<[(Block, usize); 16]>::new();
        let is_in_loop = |block| {
            partial.is_some_and(|cfg| {
                cfg.loops
                    .loop_of(home)
                    .is_some_and(|id| cfg.loops.contains(id, block) && cfg.loops.place(block) >= cfg.loops.place(home))
            })
        };
        self.push_preds(func, home, 0, &mut pending).then_some(())?;
        while let Some((block, location)) = pending.pop() {
            if let Some(visit) = self.visit(block) {
                self.are_same(visit.location, location).then_some(())?;
                continue;
            }
            budget = budget.checked_sub(1)?;
            let mut offer = self
                .memory
                .known(block)
                .map_or(Offer::Nothing, |effects| scan(func, effects, &self.locations[location], ty, &mut budget));
            // Carrying what one iteration loaded into the next only trades the load for a copy and a register.
            let is_carried =
                |inst| matches!(func.op(inst), Op::Load(_)) && !self.are_same(location, 0) && is_in_loop(block);
            if matches!(offer, Offer::From { inst, .. } if is_carried(inst))
                || offer == Offer::Passes && (block == home || !self.push_preds(func, block, location, &mut pending))
            {
                offer = Offer::Nothing;
            }
            if offer == Offer::Nothing && partial.is_none() {
                return None;
            }
            self.visits.push(Visit { block, location, offer, leads_to_load: true });
            self.visit_of[block] = self.visits.len() as u32;
        }
        Some(())
    }

    fn are_same(&self, a: usize, b: usize) -> bool {
        a == b || self.locations[a].address == self.locations[b].address
    }

    fn visit(&self, block: Block) -> Option<&Visit> {
        self.visits.get((self.visit_of[block] as usize).checked_sub(1)?)
    }

    /// Queues the predecessors with the address as each sees it. False if the address is made in this block.
    fn push_preds(
        &mut self,
        func: &Function,
        block: Block,
        at: usize,
        pending: &mut SmallVec<[(Block, usize); 16]>,
    ) -> bool {
        let preds = func.preds(block);
        let mut local_parts =
            self.locations[at].address.parts().filter(|&part| func.block_of(part) == Some(block)).peekable();
        let differs = local_parts.peek().is_some();
        if preds.is_empty() || preds.len() > BUDGET || !{ local_parts }.all(|part| func.is_phi(part)) {
            return false;
        }
        for (index, &pred) in preds.iter().enumerate() {
            if differs {
                self.locations.push(self.above_phis(func, &self.locations[at], block, index));
            }
            pending.push((pred, if differs { self.locations.len() - 1 } else { at }));
        }
        true
    }

    /// A location as predecessor number `index` of a block names it.
    fn above_phis(&self, func: &Function, location: &Location, block: Block, index: usize) -> Location {
        let (Address { base, offset }, word) = (&location.address, self.world.symbols().target.word());
        let is_local = |part: Value| func.block_of(part) == Some(block);
        let mut moved = match is_local(*base) {
            true => Address::of(func, word, func.arg(*base, index)),
            false => Address { base: *base, offset: Sum::default() },
        };
        moved.offset.constant = moved.offset.constant.wrapping_add(offset.constant);
        for &term in &offset.terms {
            let (value, mut steps) =
                (if is_local(term.value) { func.arg(term.value, index) } else { term.value }, 0..4);
            let may_open = &mut |_| value != term.value && steps.next().is_some();
            moved.offset.add_opened(func, word, Term { value, ..term }, may_open);
        }
        location.renamed(moved)
    }

    /// The edges on which a new load would make the value available everywhere, if it is safe on them.
    fn missing_edges(
        &mut self,
        func: &Function,
        load: Value,
        always_runs: bool,
    ) -> Option<SmallVec<[(Block, Block); 4]>> {
        let home = func.block(load);
        let is_always_safe = is_dereferenceable(func, self.world, Read::of(func, self.world.symbols().target, load))
            && self.visits.iter().all(|visit| self.are_same(visit.location, self.visits[0].location))
            && self.locations[self.visits[0].location].address.offset.terms.is_empty();
        (always_runs || is_always_safe).then_some(())?;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 0..self.visits.len() {
                let Visit { block, offer: Offer::Passes, leads_to_load, .. } = self.visits[index] else { continue };
                let leads = |&succ: &Block| {
                    succ == home
                        || self.visit(succ).is_some_and(|next| next.offer == Offer::Passes && next.leads_to_load)
                };
                let stops = self
                    .memory
                    .known(block)
                    .is_some_and(|effects| effects.iter().any(|(_, effect)| effect.may_not_return()));
                let leads = is_always_safe || !stops && func.succs(block).iter().all(leads);
                let mut lacking = func
                    .preds(block)
                    .iter()
                    .map(|&pred| self.visit(pred).is_some_and(|visit| visit.offer == Offer::Nothing));
                let lacks = if leads { lacking.all(|lacks| lacks) } else { lacking.any(|lacks| lacks) };
                changed |= lacks || leads != leads_to_load;
                self.visits[index].leads_to_load = leads;
                self.visits[index].offer = if lacks { Offer::Nothing } else { Offer::Passes };
            }
        }
        // A value that now flows only into blocks that lack it is of no use.
        let mut needed = SmallVec::<[Block; 8]>::from_slice(&[home]);
        let (mut edges, mut next, mut gains) = (SmallVec::new(), 0, false);
        while let Some(&block) = needed.get(next) {
            next += 1;
            for &pred in func.preds(block) {
                match self.visit(pred)?.offer {
                    Offer::Nothing => edges.push((pred, block)),
                    Offer::Passes if !needed.contains(&pred) => needed.push(pred),
                    Offer::Passes => {}
                    Offer::From { .. } => gains = true,
                }
            }
        }
        (gains && edges.len() <= MOST_NEW_LOADS).then_some(edges)
    }

    fn load_on(
        &mut self,
        func: &mut Function,
        load: Value,
        edges: &[(Block, Block)],
        frequencies: &Frequencies,
    ) -> Option<()> {
        let frequency = |&(from, to): &(Block, Block)| match func.succs(from).iter().position(|&succ| succ == to) {
            Some(index) if frequencies.block(from) > 0.0 && func.can_redirect(from) => frequencies.edge(from, index),
            _ => f32::INFINITY,
        };
        (edges.iter().map(frequency).sum::<f32>() <= GAIN * frequencies.block(func.block(load))).then_some(())?;
        for &(from, to) in edges {
            let location = &self.locations[self.visit(from)?.location];
            let block = if func.succs(from).len() == 1 { from } else { func.split_edge(from, to) };
            let (ty, mut builder) = (func.ty(load), func.build(func.before_terminator(block), func.loc(load)));
            let address = location.address.build(&mut builder, self.world.symbols().target.word());
            self.ssa.define(block, builder.load(ty, address, location.access));
            self.memory.refresh(func, block);
        }
        Some(())
    }

    fn take(&self, builder: &mut Builder<'_>, inst: Value, offset: u64, ty: Type) -> Value {
        let target = self.world.symbols().target;
        match builder.func.op(inst) {
            Op::Load(_) => extract(builder, target, inst, offset, ty),
            Op::Store(_) => extract(builder, target, builder.func.arg(inst, 1), offset, ty),
            Op::MemSet(_) => repeat_byte(builder, target, builder.func.arg(inst, 1), ty),
            _ => {
                let address = builder.ptr_offset(builder.func.arg(inst, 1), target.word(), offset as i64);
                builder.load(ty, address, Access::aligned(1))
            }
        }
    }
}

/// Looks back through some effects for the value at a location.
fn scan(func: &Function, effects: &[(Value, Effect)], location: &Location, ty: Type, budget: &mut usize) -> Offer {
    for &(inst, ref effect) in effects.iter().rev() {
        let Some(left) = budget.checked_sub(1) else { return Offer::Nothing };
        *budget = left;
        let source = match effect {
            Effect::Read(source) if source.address.base != location.address.base => continue,
            // Taking a loaded word apart costs as much as loading again.
            Effect::Read(source) => {
                Some(source).filter(|_| func.block_of(inst).is_some() && source.size == location.size)
            }
            Effect::Write(source) => Some(source),
            Effect::Copy { to, from } => Some(&**to).filter(|_| from.object.is_constant()),
            _ => None,
        };
        if let Some(offset) = source.and_then(|source| source.offset_of(location)) {
            let held = match func.op(inst) {
                Op::Load(_) => Some(func.ty(inst)),
                Op::Store(_) => Some(func.ty(func.arg(inst, 1))),
                _ => None,
            };
            if held == Some(ty) || ty.bits() <= 64 && held.is_none_or(|held| held.bits() <= 64) {
                return Offer::From { inst, offset };
            }
        }
        if effect.may_write(location) {
            return Offer::Nothing;
        }
    }
    Offer::Passes
}
