//! Puts the vector loops, and the tests that guard them, before the scalar loop.
//!
//! ```text
//! if (trips >= 8 && nothing overlaps) {
//!     for (; done < (trips & -32); done += 32) …
//!     for (; done < (trips & -8); done += 8) …
//!     if (done == trips) goto exit;
//! }
//! for (; done < trips; done++) …
//! ```
//!
//! With a constant count, only the loops and tests that are needed are made.

use minicc_ir::{BinOp, Block, Builder, Cast, Function, IntPred, Loc, Op, Position, Probability, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Plan;
use super::affine::InRange;
use super::lanes::Lanes;
use super::streams::{Bound, Hazard};
use super::turn::Turn;
use crate::analysis::address::{Sum, Term};
use crate::analysis::induction::Recurrence;
use crate::context::Context;

const WORD: Type = Type::I64;

/// A place in the new code, and how far the loop has got there.
#[derive(Clone)]
struct Progress {
    block: Block,
    done: Value,
    /// One for each of `Plan::carried`.
    carried: SmallVec<[Value; 4]>,
}

struct Stager<'a> {
    func: &'a mut Function,
    plan: &'a Plan<'a>,
    loc: Loc,
    /// What each phi of the header starts as.
    starts: FxHashMap<Value, Value>,
}

/// The loop has been closed.
pub fn build(func: &mut Function, cx: &Context<'_>, plan: &Plan<'_>) {
    let shape = plan.induction.shape;
    let (exit, loc) = (shape.exits(func)[0].1, func.loc(plan.exit.compare));
    let recurrence = |&value: &Value| (value, plan.induction.recurrence(func, value));
    let results: Vec<_> = func.edge_args(shape.latch, exit).iter().map(recurrence).collect();
    let nexts: Vec<_> = plan.carried.iter().map(|it| func.incoming(it.phi, shape.latch)).collect();
    let starts: FxHashMap<_, _> = func.phis(shape.header).zip(func.edge_args(shape.preheader, shape.header)).collect();
    let mut builder = func.build_before(func.terminator(shape.preheader));
    let trip_sum = plan.induction.build_trips(&plan.exit, &mut builder);
    let trips = trip_sum.build(&mut builder, cx.word());
    let available = builder.bin_const(BinOp::Sub, trips, plan.keeps_last.into());
    func.remove_terminator(shape.preheader);

    let carried = plan.carried.iter().map(|it| starts[&it.phi]).collect();
    let mut at = Progress { block: shape.preheader, done: func.constant(WORD, 0), carried };
    let (mut this, mut to_scalar) = (Stager { func, plan, loc, starts }, Vec::new());
    let fewest = plan.stages[plan.stages.len() - 1];
    let is_long = this.builder(&at).icmp_const(IntPred::Ugt, available, u64::from(fewest) - 1);
    to_scalar.extend(this.fork(&mut at, is_long, 0.7));
    for range in &plan.memory.ranges {
        let is_inside = this.is_inside(&at, range, &trip_sum);
        to_scalar.extend(this.fork(&mut at, is_inside, 0.99));
    }
    for hazard in &plan.hazards {
        let is_safe = this.is_safe(&at, hazard, &trip_sum);
        to_scalar.extend(this.fork(&mut at, is_safe, 0.95));
    }
    if to_scalar.len() > 1 {
        to_scalar = vec![this.join(to_scalar)];
    }
    for &lanes in &plan.stages {
        let end = this.builder(&at).bin_const(BinOp::And, available, !u64::from(lanes - 1));
        let mut skipped = None;
        if plan.stages.len() > 1 {
            let has_turns = this.builder(&at).icmp(IntPred::Ne, end, at.done);
            skipped = this.fork(&mut at, has_turns, 0.7);
        }
        let after = this.vector_loop(at, lanes, end);
        at = Progress { done: end, ..this.join(skipped.into_iter().chain([after]).collect()) };
    }
    let is_finished = match plan.keeps_last {
        true => this.func.boolean(false),
        false if plan.exit.is_exact => this.builder(&at).icmp(IntPred::Eq, at.done, trips),
        false => plan.exit.build_is_taken(&mut this.builder(&at), at.done),
    };
    if this.func.as_const(is_finished) == Some(0) {
        to_scalar.push(at);
    } else {
        to_scalar.extend(this.fork(&mut at, is_finished, 0.5));
        let mut builder = this.builder(&at);
        let result = |(value, recurrence): (Value, Option<Recurrence>)| match nexts.iter().position(|&it| it == value) {
            Some(index) => at.carried[index],
            None if shape.is_invariant(builder.func, value) => value,
            None => {
                let ty = builder.func.ty(value);
                recurrence.expect("the plan has checked").build_last(&mut builder, at.done, ty)
            }
        };
        let results: Vec<_> = results.into_iter().map(result).collect();
        builder.br(exit);
        this.func.push_phi_args(exit, &results);
    }
    if !to_scalar.is_empty() {
        this.resume_scalar_loop(to_scalar, &trip_sum, fewest);
    }
}

impl Stager<'_> {
    fn builder(&mut self, at: &Progress) -> Builder<'_> {
        self.func.build(Position::End(at.block), self.loc)
    }

    /// Goes on where a condition holds, which it may. Gives the other way, if there is one.
    fn fork(&mut self, at: &mut Progress, condition: Value, chance: f32) -> Option<Progress> {
        if self.func.as_const(condition) == Some(1) {
            return None;
        }
        let [yes, no] = [(); 2].map(|()| self.func.add_block());
        self.builder(at).cond_br(condition, yes, no, Some(Probability::new(chance)));
        at.block = yes;
        Some(Progress { block: no, ..at.clone() })
    }

    fn join(&mut self, ways: Vec<Progress>) -> Progress {
        let block = self.func.add_block();
        ways.iter().for_each(|way| self.builder(way).br(block));
        let mut merge = |of: &dyn Fn(&Progress) -> Value| {
            let values: SmallVec<[Value; 4]> = ways.iter().map(of).collect();
            let differ = values.iter().any(|&value| value != values[0]);
            if differ { self.func.add_phi(block, self.func.ty(values[0]), &values, self.loc) } else { values[0] }
        };
        let done = merge(&|way| way.done);
        Progress {
            block,
            done,
            carried: (0..self.plan.carried.len()).map(|at| merge(&|way| way.carried[at])).collect(),
        }
    }

    /// `distance - low - 1 >= high - low - 1`, unsigned.
    fn is_safe(&mut self, at: &Progress, &Hazard { families, low, high }: &Hazard, trips: &Sum) -> Value {
        let [first, second] = families.map(|family| &self.plan.memory.families[family].key);
        let mut builder = self.builder(at);
        let sum = |Bound { constant, per_trip }, sign: i64| {
            let mut sum = Sum { constant: sign * (constant - per_trip), ..Sum::default() };
            sum.add_scaled(trips, sign * per_trip);
            sum
        };
        let mut floor = sum(low, -1);
        floor.constant = floor.constant.wrapping_sub(1);
        let (mut distance, mut size) = (floor.clone(), floor);
        size.add_scaled(&sum(high, 1), 1);
        for (address, scale) in [(first, 1), (second, -1)] {
            distance.add_scaled(&address.offset, scale);
            if first.base != second.base {
                distance.add_term(Term {
                    value: builder.cast(Cast::PtrToInt, address.base, WORD),
                    signed: false,
                    scale,
                });
            }
        }
        let [distance, size] = [distance, size].map(|sum| sum.build(&mut builder, WORD));
        builder.icmp(IntPred::Uge, distance, size)
    }

    fn is_inside(&mut self, at: &Progress, InRange { lowest, spread, bits }: &InRange, trips: &Sum) -> Value {
        let (first, last) = (lowest.clone(), lowest.at_last(trips));
        let (low, mut high) = if lowest.stride > 0 { (first, last) } else { (last, first) };
        high.start.constant = high.start.constant.wrapping_add(*spread);
        let mut builder = self.builder(at);
        let [low, high] = [low, high].map(|end| end.build_start(&mut builder, WORD));
        let both = match builder.func.as_const(low) {
            Some(low) => builder.bin_const(BinOp::Or, high, low >> bits << bits),
            None => builder.bin(BinOp::Or, high, low),
        };
        let above = builder.bin_const(BinOp::LShr, both, (*bits).into());
        builder.icmp_const(IntPred::Eq, above, 0)
    }

    /// How many iterations there are from a place to `end`.
    fn left(&mut self, at: &Progress, end: Value) -> Value {
        match self.func.as_const(at.done) {
            Some(done) => self.builder(at).bin_const(BinOp::Sub, end, done),
            None => self.builder(at).bin(BinOp::Sub, end, at.done),
        }
    }

    /// What each phi of the header is at a place.
    fn phi_values(&mut self, at: &Progress) -> FxHashMap<Value, Value> {
        let mut values: FxHashMap<_, _> = self.plan.carried.iter().map(|it| it.phi).zip(at.carried.clone()).collect();
        for counter in &self.plan.induction.counters {
            let (ty, start) = (self.func.ty(counter.phi), self.starts[&counter.phi]);
            let mut recurrence = Recurrence { base: Some(start), start: Sum::default(), stride: counter.step };
            if ty != Type::Ptr {
                recurrence.base = None;
                recurrence
                    .start
                    .add_opened(self.func, ty, Term { value: start, signed: false, scale: 1 }, &mut |_| false);
            }
            let value = recurrence.build_after(&mut self.builder(at), at.done, ty);
            values.insert(counter.phi, value);
        }
        values
    }

    /// Does the iterations up to `end`, which are at least one turn's.
    fn vector_loop(&mut self, at: Progress, lanes: u32, end: Value) -> Progress {
        let (plan, loc, starts) = (self.plan, self.loc, self.phi_values(&at));
        let count = self.left(&at, end);
        let follows_double = lanes != plan.stages[0] && 2 * lanes == plan.stages[0];
        let repeats = self.func.as_const(count) != Some(lanes.into()) && !follows_double;
        let [body, after] = [(); 2].map(|()| self.func.add_block());
        self.builder(&at).br(body);

        let mut turn = Turn::new(Lanes::new(self.func, lanes, loc, at.block, body), plan, &starts, at.done, repeats);
        let (totals, left) = (turn.write(), turn.carry(count));
        let mut builder = turn.lanes.builder();
        if repeats {
            let next = builder.bin_const(BinOp::Add, left, u64::from(lanes).wrapping_neg());
            let has_more = builder.icmp_const(IntPred::Ne, next, 0);
            builder.cond_br(has_more, body, after, (lanes != plan.stages[0]).then(|| Probability::new(0.5)));
            turn.carry_on(left, next);
        } else {
            builder.br(after);
        }
        (turn.lanes.before, turn.lanes.block) = (after, after);
        let carried =
            plan.carried.iter().zip(totals).map(|(carried, totals)| turn.finish(carried, &totals, count)).collect();
        Progress { block: after, done: end, carried }
    }

    fn resume_scalar_loop(&mut self, ways: Vec<Progress>, trips: &Sum, fewest_lanes: u32) {
        let (shape, at) = (self.plan.induction.shape, self.join(ways));
        let values = self.phi_values(&at);
        let args: Vec<_> = self.func.phis(shape.header).map(|phi| values[&phi]).collect();
        // Counting in 32 bits saves extending an `int` count. Even 2^32 trips come out right.
        let ty = if self.func.ty(self.plan.exit.tested) <= Type::I32 { Type::I32 } else { WORD };
        let mut left = trips.clone();
        left.add_opened(self.func, WORD, Term { value: at.done, signed: false, scale: -1 }, &mut |_| false);
        let left = left.build(&mut self.builder(&at), ty);
        self.builder(&at).br(shape.header);
        self.func.push_phi_args(shape.header, &args);
        let (branch, repeats_if_true) =
            (self.func.terminator(shape.latch), self.func.succs(shape.latch)[0] == shape.header);
        // A count of its own saves working out its trips again.
        if self.plan.exit.is_exact {
            let count = self.func.add_phi(shape.header, ty, &[left, left], self.loc);
            let mut builder = self.func.build_before(branch);
            let next = builder.bin_const(BinOp::Add, count, u64::MAX);
            let test = builder.icmp_const(if repeats_if_true { IntPred::Ne } else { IntPred::Eq }, next, 0);
            self.func.set_arg(branch, 0, test);
            self.func.set_arg(count, self.func.pred_index(shape.header, shape.latch), next);
        }
        let repeats = Probability::new(1.0 - 2.0 / fewest_lanes.min(8) as f32);
        self.func.set_op(branch, Op::CondBr(Some(if repeats_if_true { repeats } else { repeats.opposite() })));
    }
}
