//! Values that change by a constant on each iteration of a loop, and how often such a loop repeats.

use minicc_ir::graph::Dominators;
use minicc_ir::{BinOp, Block, Builder, Cast, Flags, Function, IntPred, Op, Type, Value};
use smallvec::SmallVec;

use super::address::{Address, Sum, Term};
use super::knowledge::World;
use super::nearby::Nearby;
use super::transfer::no_wrap_flag;
use crate::edit::loops::SimpleLoop;
use crate::pattern::Pattern;

const MOST_STEPS: u32 = 16;
/// A loop that takes this many bits of a word at a time is soon done with it.
const FEWEST_BITS: u64 = 6;
/// How many dominators of a loop are searched for the test that guards it.
const GUARD_DISTANCE: usize = 8;

/// A phi in the header that grows by `step` each time round.
#[derive(Clone, Copy)]
pub struct Counter {
    pub phi: Value,
    pub start: Value,
    pub next: Value,
    pub step: i64,
    pub flags: Flags,
}

/// `base + start + stride * iteration`, from values that the loop does not change.
#[derive(Clone, Debug)]
pub struct Recurrence {
    /// For a pointer.
    pub base: Option<Value>,
    pub start: Sum,
    pub stride: i64,
}

impl Recurrence {
    /// The recurrence that starts where this one is on the last of some trips.
    pub fn at_last(&self, trips: &Sum) -> Self {
        let mut last = self.clone();
        last.start.add_scaled(trips, self.stride);
        last.start.constant = last.start.constant.wrapping_sub(self.stride);
        last
    }

    /// A pointer's first value with the invariants taken apart as well, so that two can be compared.
    pub fn opened_start(&self, func: &Function, word: Type) -> Option<Address> {
        let mut address = Address::of(func, word, self.base?);
        address.offset.constant = address.offset.constant.wrapping_add(self.start.constant);
        for &term in &self.start.terms {
            let mut steps = 0..8;
            address.offset.add_opened(func, word, term, &mut |_| steps.next().is_some());
        }
        Some(address)
    }

    /// The value, of type `ty`, after a word's count of iterations.
    pub fn build_after(&self, builder: &mut Builder<'_>, count: Value, ty: Type) -> Value {
        let (mut later, word) = (self.clone(), builder.func.ty(count));
        later.start.add_opened(
            builder.func,
            word,
            Term { value: count, signed: false, scale: self.stride },
            &mut |_| false,
        );
        later.build_start(builder, if ty == Type::Ptr { word } else { ty })
    }

    /// The value in the last of those iterations.
    pub fn build_last(&self, builder: &mut Builder<'_>, count: Value, ty: Type) -> Value {
        self.at_last(&Sum::default()).build_after(builder, count, ty)
    }

    /// The value on the first iteration. `ty` is the integer type, or for a pointer the word.
    pub fn build_start(&self, builder: &mut Builder<'_>, ty: Type) -> Value {
        match self.base {
            Some(base) => Address { base, offset: self.start.clone() }.build(builder, ty),
            None => self.start.build(builder, ty),
        }
    }
}

/// An exit that is tested on every iteration, and taken when `tested pred bound` first fails.
pub struct CountedExit {
    pub block: Block,
    pub compare: Value,
    pub tested: Value,
    /// About the most trips that it can make.
    pub most_trips: u64,
    /// It may run once for every value of a 32-bit word, a count that wraps to zero.
    pub may_wrap_count: bool,
    /// Otherwise the tested value might step over the bound, and the count is only the fewest trips.
    pub is_exact: bool,
    recurrence: Recurrence,
    pred: IntPred,
    bound: Value,
    /// The test would pass for the value one step before the first.
    is_guarded: bool,
}

pub struct Induction<'a> {
    pub shape: SimpleLoop<'a>,
    pub counters: SmallVec<[Counter; 4]>,
    word: Type,
}

impl<'a> Induction<'a> {
    pub fn new(func: &Function, shape: SimpleLoop<'a>, word: Type) -> Self {
        let counter = |phi| {
            let (next, ty) = (func.incoming(phi, shape.latch), func.ty(phi));
            let (from, step, flags) = match func.as_ptr_offset(next) {
                Some((from, step)) => (from, step, Flags::empty()),
                None => func.as_add_const(next).map(|(from, step, flags)| (from, ty.signed(step), flags))?,
            };
            let is_usable =
                from == phi && step != 0 && step.unsigned_abs() < 1 << 20 && (ty == Type::Ptr || ty <= word);
            is_usable.then(|| Counter { phi, start: func.incoming(phi, shape.preheader), next, step, flags })
        };
        Self { shape, counters: func.phis(shape.header).filter_map(counter).take(16).collect(), word }
    }

    pub fn counter(&self, phi: Value) -> Option<&Counter> {
        self.counters.iter().find(|counter| counter.phi == phi)
    }

    /// Whether an exit counts the bits of a word, several at a time, as `while (bits >= 8)` does. Such a loop is short.
    pub fn counts_bits(&self, func: &Function, exit: &CountedExit) -> bool {
        let size = exit.step().unsigned_abs();
        let is_shift = |value| matches!(func.op(value), Op::Bin(op) if op.is_shift());
        let shifts_by_step = |phi| func.users(phi).any(|user| is_shift(user) && func.is_const(func.arg(user, 1), size));
        let is_amount = |counter: &Counter| {
            let views = [counter.phi, counter.next].into_iter().flat_map(|count| {
                std::iter::once(count).chain(func.users(count).filter(|&user| matches!(func.op(user), Op::Cast(_))))
            });
            views.flat_map(|view| func.uses(view)).any(|usage| usage.index == 1 && is_shift(usage.user))
        };
        let tested = self.counters.iter().find(|counter| [counter.phi, counter.next].contains(&exit.tested));
        size >= FEWEST_BITS
            && func.ty(exit.tested).is_int()
            && tested.is_some_and(|counter| is_amount(counter) || func.phis(self.shape.header).any(shifts_by_step))
    }

    /// How a pointer or an integer varies, in its own type.
    pub fn recurrence(&self, func: &Function, value: Value) -> Option<Recurrence> {
        self.recurrence_in(func, value, if func.ty(value) == Type::Ptr { self.word } else { func.ty(value) }, false)
    }

    /// How a value varies once it is extended to `ty`.
    pub fn recurrence_in(&self, func: &Function, value: Value, ty: Type, signed: bool) -> Option<Recurrence> {
        self.recurrence_with(func, value, ty, signed, &mut |_| None)
    }

    /// The same, where `other` says how the extended value of a term varies that is neither invariant nor a counter.
    pub fn recurrence_with(
        &self,
        func: &Function,
        value: Value,
        ty: Type,
        signed: bool,
        other: &mut dyn FnMut(Term) -> Option<Recurrence>,
    ) -> Option<Recurrence> {
        let mut steps = 0;
        let may_open = &mut |value| {
            steps += 1;
            steps <= MOST_STEPS && !self.shape.is_invariant(func, value)
        };
        let (mut base, mut sum, mut stride) = (None, Sum::default(), 0i64);
        if func.ty(value) == Type::Ptr {
            let address = Address::opened(func, ty, value, may_open);
            let counter = self.counter(address.base);
            (base, sum) = (Some(counter.map_or(address.base, |counter| counter.start)), address.offset);
            stride = counter.map_or(0, |counter| counter.step);
        } else if ty.is_int() && ty <= self.word {
            sum.add_opened(func, ty, Term { value, signed, scale: 1 }, may_open);
        } else {
            return None;
        }
        let mut start = Sum { constant: sum.constant, ..Sum::default() };
        for term in sum.terms {
            if self.shape.is_invariant(func, term.value) {
                start.add_term(term);
                continue;
            }
            let counter = self
                .counter(term.value)
                .filter(|counter| func.ty(counter.phi) == ty || counter.extends(func, term.signed));
            let Some(counter) = counter else {
                let inner = other(term)?;
                stride = stride.wrapping_add(term.scale.wrapping_mul(inner.stride));
                start.add_scaled(&inner.start, term.scale);
                continue;
            };
            let signed = term.signed || func.ty(counter.phi) != ty && !counter.flags.contains(Flags::NUW);
            stride = stride.wrapping_add(term.scale.wrapping_mul(counter.step));
            start.add_opened(func, ty, Term { value: counter.start, signed, ..term }, &mut |_| false);
        }
        let is_fixed = base.is_none_or(|base| self.shape.is_invariant(func, base));
        (is_fixed && stride.unsigned_abs() < 1 << 24).then_some(Recurrence {
            base,
            start,
            stride: ty.signed(stride as u64),
        })
    }

    /// The exit from `block`, which the caller knows to run on every iteration, if its iterations can be counted.
    pub fn counted_exit(
        &self,
        func: &Function,
        world: World<'_>,
        dominators: &Dominators,
        block: Block,
    ) -> Option<CountedExit> {
        self.exit(func, world, dominators, block, true)
    }

    /// As `counted_exit`, but unless `must_be_exact` it is enough to know the fewest trips.
    pub fn exit(
        &self,
        func: &Function,
        world: World<'_>,
        dominators: &Dominators,
        block: Block,
        must_be_exact: bool,
    ) -> Option<CountedExit> {
        let compare = func.branch_condition(block)?;
        let (pred, a, b) = func.as_icmp(compare)?;
        let pred = match [0, 1].map(|index| self.shape.contains(func.succs(block)[index])) {
            [true, false] => pred,
            [false, true] => pred.inverse(),
            _ => return None,
        };
        let (tested, pred, bound) =
            if self.shape.is_invariant(func, b) { (a, pred, b) } else { (b, pred.swapped(), a) };
        let recurrence = self.recurrence(func, tested).filter(|_| self.shape.is_invariant(func, bound))?;
        let counter = self.counters.iter().find(|counter| counter.next == tested || counter.phi == tested);
        let size = recurrence.stride.unsigned_abs();
        let is_exact = match pred {
            IntPred::Eq => return None,
            _ if size == 0 => return None,
            IntPred::Ne => {
                size == 1 || size.is_power_of_two() && func.ty(tested) == Type::Ptr && self.shape.exits(func).len() == 1
            }
            _ if pred.is_less() != (recurrence.stride > 0) => return None,
            _ if size == 1 && !pred.holds_when_equal() => true,
            _ => {
                size.is_power_of_two()
                    && counter.is_some_and(|counter| counter.flags.contains(no_wrap_flag(pred.is_signed())))
            }
        };
        (is_exact || !must_be_exact).then_some(())?;
        let above =
            std::iter::successors(Some(self.shape.preheader), |&block| dominators.parent(block)).take(GUARD_DISTANCE);
        let entries =
            above.filter_map(|block| if let &[only] = func.preds(block) { Some((only, block)) } else { None });
        let known = Nearby::after(func, world, entries);
        let is_guarded = counter
            .filter(|_| is_exact || pred != IntPred::Ne)
            .is_some_and(|counter| counter.next == tested && known.decide(pred, counter.start, bound) == Some(true));
        let span = counter.filter(|_| func.ty(tested).is_int()).map_or(u64::MAX, |counter| {
            let (start, end) =
                (known.fact(counter.start).bounds(pred.is_signed()), known.fact(bound).bounds(pred.is_signed()));
            let (least, most) = if recurrence.stride > 0 {
                (end.0 - start.1, end.1 - start.0)
            } else {
                (start.0 - end.1, start.1 - end.0)
            };
            if pred == IntPred::Ne && least <= 0 { func.ty(tested).mask() } else { most.max(0) as u64 }
        });
        let most_trips = (span / size).saturating_add(1);
        let may_wrap_count =
            self.word == Type::I32 && !is_guarded && most_trips > u32::MAX.into() && func.ty(tested).is_int();
        Some(CountedExit {
            block,
            compare,
            tested,
            most_trips,
            may_wrap_count,
            is_exact,
            recurrence,
            pred,
            bound,
            is_guarded,
        })
    }

    /// How many times the exit's test runs, the last included.
    pub fn build_trips(&self, exit: &CountedExit, builder: &mut Builder<'_>) -> Sum {
        let (recurrence, is_pointer) = (&exit.recurrence, exit.recurrence.base.is_some());
        let ty = if is_pointer { self.word } else { builder.func.ty(exit.tested) };
        let mut first = recurrence.clone();
        first.start.constant = first.start.constant.wrapping_sub(if exit.is_guarded { recurrence.stride } else { 0 });
        let from = first.build_start(builder, ty);
        let [from_bits, bound] = [from, exit.bound].map(|value| builder.cast(Cast::PtrToInt, value, ty));
        let (high, low) = if recurrence.stride > 0 { (bound, from_bits) } else { (from_bits, bound) };
        let distance = match builder.func.as_const(low) {
            Some(low) => builder.bin_const(BinOp::Sub, high, low),
            None => builder.bin(BinOp::Sub, high, low),
        };
        // The test passes `(distance - slack) / size + extra` times, if it passes at all.
        let size = recurrence.stride.unsigned_abs();
        let (slack, extra) = match exit.pred {
            pred if pred.holds_when_equal() => (0, 1),
            pred if pred == IntPred::Ne || size == 1 => (0, 0),
            _ => (1, 1),
        };
        let reduced = builder.bin_const(BinOp::Sub, distance, slack);
        let mut passes = match size.is_power_of_two() {
            true => builder.bin_const(BinOp::LShr, reduced, size.trailing_zeros().into()),
            false => builder.bin_const(BinOp::UDiv, reduced, size),
        };
        let mut constant = extra;
        if !exit.is_guarded && exit.pred != IntPred::Ne {
            let (passes_once, none) = (builder.icmp(exit.pred, from, exit.bound), builder.constant(ty, 0));
            let total = builder.bin_const(BinOp::Add, passes, std::mem::take(&mut constant));
            passes = builder.select(passes_once, total, none);
        }
        let mut trips = Sum { constant: constant as i64 + i64::from(!exit.is_guarded), ..Sum::default() };
        trips.add_opened(builder.func, self.word, Term { value: passes, signed: false, scale: 1 }, &mut |_| false);
        trips
    }
}

impl Counter {
    /// Whether the extension of the counter steps as the counter does.
    pub fn extends(&self, func: &Function, signed: bool) -> bool {
        let counts_up = self.step > 0 && self.flags.contains(Flags::NSW);
        match signed {
            true => self.flags.contains(Flags::NSW),
            false if self.flags.contains(Flags::NUW) => self.step > 0,
            false => counts_up && func.as_signed_const(self.start).is_some_and(|start| start >= 0),
        }
    }
}

impl CountedExit {
    pub fn step(&self) -> i64 {
        self.recurrence.stride
    }

    /// Whether the exit is taken in the last of so many iterations.
    pub fn build_is_taken(&self, builder: &mut Builder<'_>, iterations: Value) -> Value {
        let tested = self.recurrence.build_last(builder, iterations, builder.func.ty(self.tested));
        builder.icmp(self.pred.inverse(), tested, self.bound)
    }

    /// Roughly how many instructions it takes to count the trips.
    pub fn setup_cost(&self, func: &Function) -> usize {
        let variables = self.recurrence.start.terms.len() + usize::from(self.recurrence.base.is_some());
        if variables == 0 && func.as_const(self.bound).is_some() {
            return 0;
        }
        variables + if self.is_guarded || self.pred == IntPred::Ne { 0 } else { 3 }
    }
}
