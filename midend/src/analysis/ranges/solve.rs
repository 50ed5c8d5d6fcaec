//! Finds the facts, sweeping over the stale instructions until none is left.
//!
//! Only blocks found reachable are evaluated, so this is conditional constant propagation as well. The phis that
//! cycles pass through are widened until they settle, and then narrowed by one more sweep.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use minicc_ir::{BinOp, Block, Flags, Function, IntPred, Op, Type, Value, low_bits};
use smallvec::SmallVec;

use super::{Ranges, Site};
use crate::analysis::conditions::Constraint;
use crate::analysis::fact::Fact;
use crate::analysis::knowledge::World;
use crate::analysis::transfer;
use crate::pattern::Pattern;

/// A phi that has grown this often is given up on.
const MOST_WIDENINGS: u8 = 8;
/// How many times, for each value, an instruction may be marked stale before the search gives up.
const MARKS_EACH: usize = 64;

pub fn solve(ranges: &mut Ranges, func: &Function, world: World<'_>) {
    let (pending, budget) = (vec![false; func.block_count()], MARKS_EACH * func.value_count());
    if (Solver { ranges, func, world, pending, restart: u32::MAX, budget }).run().is_none() {
        // Facts that have not settled are too hopeful.
        ranges.facts.fill(Fact::NONE);
        ranges.reached.fill(true);
    }
}

struct Solver<'a> {
    ranges: &'a mut Ranges,
    func: &'a Function,
    world: World<'a>,
    /// The blocks with stale instructions.
    pending: Vec<bool>,
    /// The first place in the loop order that has been passed and is pending again.
    restart: u32,
    budget: usize,
}

impl Solver<'_> {
    fn run(mut self) -> Option<()> {
        let cfg = Rc::clone(&self.ranges.cfg);
        let order = cfg.loops.order();
        (self.ranges.reached[0], self.pending[0]) = (true, true);
        let mut place = 0;
        while let Some(&block) = order.get(place as usize) {
            self.visit(block, place, false);
            (self.budget > 0).then_some(())?;
            place += 1;
            // Go round again only from the end of the loop, when all its latches have had their say.
            if let Some(&again) = order.get(self.restart as usize) {
                let inside = |next: &Block| cfg.loops.loop_of(again).is_none_or(|id| cfg.loops.contains(id, *next));
                if !order.get(place as usize).is_some_and(inside) {
                    place = std::mem::replace(&mut self.restart, u32::MAX);
                }
            }
        }
        for id in cfg.loops.inner_first() {
            for phi in self.func.phis(cfg.loops.header(id)) {
                if self.ranges.states[phi.index()].widenings > 0 {
                    self.mark(phi, 0);
                }
            }
        }
        order.iter().zip(0..).for_each(|(&block, place)| self.visit(block, place, true));
        Some(())
    }

    fn visit(&mut self, block: Block, place: u32, narrowing: bool) {
        if !std::mem::take(&mut self.pending[block.index()]) || !self.ranges.reached[block.index()] {
            return;
        }
        let (func, site) = (self.func, self.ranges.site(block));
        for inst in func.insts(block) {
            if !std::mem::take(&mut self.ranges.states[inst.index()].stale) {
                continue;
            }
            if !Fact::covers(func.ty(inst)) {
                if func.op(inst).is_terminator() && !narrowing {
                    self.follow_edges(block, place);
                }
                continue;
            }
            let old = self.ranges.facts[inst.index()];
            let mut new = match func.op(inst) {
                Op::PtrAdd => Fact::any(Type::Ptr),
                Op::Phi => self.merge(inst, place, narrowing),
                _ => self.evaluate(inst, site),
            };
            if narrowing {
                new = new.intersection(func.ty(inst), &old);
            }
            if new != old {
                self.ranges.facts[inst.index()] = new;
                self.mark_readers(inst, place, old.is_none());
            }
        }
    }

    fn evaluate(&self, inst: Value, site: Site) -> Fact {
        let (func, ranges) = (self.func, &*self.ranges);
        let mut flags = func.flags(inst);
        match (func.op(inst), func.args(inst)) {
            (Op::ICmp(pred), &[a, b]) if let Some(holds) = ranges.relation(pred, a, b, func.block(inst)) => {
                return Fact::exactly(Type::I1, holds.into());
            }
            (Op::Bin(BinOp::Sub), &[a, b]) if ranges.relation(IntPred::Uge, a, b, func.block(inst)) == Some(true) => {
                flags |= Flags::NUW;
            }
            _ => {}
        }
        let fact = transfer::evaluate(func, self.world, inst, flags, |arg| ranges.read(func, arg, site));
        // Contradictory guards, or certain poison, must not make the code after them look unreachable.
        if fact.is_none() { Fact::any(func.ty(inst)) } else { fact }
    }

    fn merge(&mut self, phi: Value, place: u32, narrowing: bool) -> Fact {
        let (func, ranges, block) = (self.func, &*self.ranges, self.func.block(phi));
        let (old, ty) = (ranges.facts[phi.index()], func.ty(phi));
        let (mut new, mut grew_round_cycle) = (if narrowing { Fact::NONE } else { old }, None);
        for (&pred, &arg) in func.preds(block).iter().zip(func.args(phi)) {
            if ranges.reached[pred.index()] && self.may_take(pred, block) {
                let site = Site { edge: Some((pred, block)), ..ranges.site(pred) };
                let incoming = ranges.read(func, arg, site);
                if ranges.cfg.loops.place(pred) >= place && old.union(&incoming) != old {
                    grew_round_cycle = Some(arg);
                }
                new = new.union(&incoming);
            }
        }
        match grew_round_cycle {
            _ if new.is_none() => Fact::any(ty),
            Some(next) if !narrowing && !old.is_none() => {
                let widened = self.widen(phi, next, &old, new);
                let count = &mut self.ranges.states[phi.index()].widenings;
                *count = count.saturating_add(1);
                if *count > MOST_WIDENINGS { Fact::any(ty) } else { widened }
            }
            _ => new,
        }
    }

    /// Moves each bound that grew on to the next that matters: a narrow type's, or one that the loop tests for.
    fn widen(&self, phi: Value, next: Value, old: &Fact, new: Fact) -> Fact {
        let (func, ty) = (self.func, self.func.ty(phi));
        let mut stops = SmallVec::<[i128; 16]>::new();
        for guard in self.ranges.all_guards(next).chain(self.ranges.all_guards(phi)) {
            if let Constraint::Compare(IntPred::Ne, other) = guard.constraint
                && let Some(bound) = func.as_signed_const(other)
            {
                stops.extend([-1, 0, 1].map(|step| i128::from(bound) + step));
            }
        }
        // A counter will pass the narrow types' bounds unless a test stops it, which narrowing finds.
        if func.as_bin_const(next, BinOp::Add).is_none_or(|(base, _)| base != phi) {
            stops.extend([-0x8000, -0x80, 0xff, 0xffff]);
            stops.extend([0x7f, 0x7fff].into_iter().filter(|_| new.smin < 0));
        }
        stops.extend([0, i32::MIN.into(), i32::MAX.into(), u32::MAX.into(), Fact::any(ty).smax.into()]);
        let [(umin, umax), (smin, smax)] = [false, true].map(|signed| {
            let ((old_min, old_max), (min, max)) = (old.bounds(signed), new.bounds(signed));
            let (least, greatest) = Fact::any(ty).bounds(signed);
            let below = stops.iter().copied().filter(|&stop| stop <= min).fold(least, i128::max);
            let above = stops.iter().copied().filter(|&stop| stop >= max).fold(greatest, i128::min);
            (if min < old_min { below } else { min }, if max > old_max { above } else { max })
        });
        let steady = low_bits((old.zeros ^ new.zeros | old.ones ^ new.ones).trailing_zeros());
        let (zeros, ones) = (new.zeros & steady | !ty.mask(), new.ones & steady);
        Fact { zeros, ones, umin: umin as u64, umax: umax as u64, smin: smin as i64, smax: smax as i64 }.tightened(ty)
    }

    fn may_take(&self, from: Block, to: Block) -> bool {
        self.only_successor(from).is_none_or(|only| only == to)
    }

    fn only_successor(&self, block: Block) -> Option<Block> {
        let branch = self.func.terminator(block);
        if !matches!(self.func.op(branch), Op::CondBr(_) | Op::Switch(_)) {
            return None;
        }
        let on = self.ranges.read(self.func, self.func.arg(branch, 0), self.ranges.site(block));
        Some(self.func.successor_for(block, on.constant()?))
    }

    fn follow_edges(&mut self, block: Block, place: u32) {
        let (func, only) = (self.func, self.only_successor(block));
        for &succ in func.succs(block).iter().filter(|&&succ| only.is_none_or(|only| only == succ)) {
            if !std::mem::replace(&mut self.ranges.reached[succ.index()], true) {
                self.mark(func.terminator(succ), place + 1);
            }
            func.phis(succ).for_each(|phi| self.mark(phi, place + 1));
        }
    }

    /// On a value's first evaluation its readers are stale already, but for phis.
    fn mark_readers(&mut self, value: Value, place: u32, is_first: bool) {
        if is_first {
            return;
        }
        let (func, mut compared) = (self.func, SmallVec::<[Value; 8]>::new());
        for user in func.users(value) {
            self.mark(user, place + u32::from(func.is_phi(user)));
            compared.extend(
                func.as_icmp(user)
                    .map(|(_, a, b)| if a == value { b } else { a })
                    .filter(|&other| func.as_const(other).is_none()),
            );
        }
        compared.sort_unstable();
        compared.dedup();
        // The other side of a compare is bounded by this value wherever the compare guards it.
        compared
            .into_iter()
            .flat_map(|other| func.users(other))
            .take(self.budget)
            .for_each(|reader| self.mark(reader, place + 1));
    }

    /// `upcoming` is the first place that the current sweep will still get to.
    fn mark(&mut self, inst: Value, upcoming: u32) {
        let block = self.func.block(inst);
        self.budget = self.budget.saturating_sub(1);
        self.ranges.states[inst.index()].stale = true;
        self.pending[block.index()] = true;
        if self.ranges.reached[block.index()] && self.ranges.cfg.loops.place(block) < upcoming {
            self.restart = self.restart.min(self.ranges.cfg.loops.place(block));
        }
    }
}
