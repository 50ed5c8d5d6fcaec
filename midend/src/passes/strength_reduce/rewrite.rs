//! Builds the counters of a plan, and makes the accesses, the exit and the code after the loop use them.

use minicc_ir::{BinOp, Builder, Cast, Flags, Function, IntPred, Op, Position, Type, Value};
use smallvec::SmallVec;

use super::plan::{Index, Plan, Walk};
use super::{Stream, Subject};
use crate::analysis::address::{Sum, Term};
use crate::analysis::induction::{Counter, Recurrence};
use crate::analysis::order::Order;
use crate::context::{Cfg, Context};
use crate::edit::loops::SimpleLoop;
use crate::edit::ssa::SsaBuilder;

pub fn apply(
    func: &mut Function,
    cx: &Context<'_>,
    cfg: &Cfg,
    subject: &Subject<'_>,
    plan: &Plan,
    ssa: &mut SsaBuilder,
    order: &mut Order,
) -> bool {
    let shape = subject.induction.shape;
    let is_idle =
        plan.walks.iter().all(|&walk| walk == Walk::AsItIs) && plan.kept.len() == subject.induction.counters.len();
    if is_idle || !plan.live_out.is_empty() && !shape.close(func, ssa) {
        return false;
    }
    let live_out: SmallVec<[_; 4]> =
        plan.live_out.iter().filter_map(|&value| Some((value, subject.induction.recurrence(func, value)?))).collect();
    let mut rewriter = Rewriter { func, word: cx.word(), shape, order, counters: plan.kept.clone() };
    let index = match (plan.index, &subject.exit) {
        (Index::ToZero(step), Some(exit)) => {
            let mut start = Sum::default();
            start.add_scaled(&subject.induction.build_trips(exit, &mut rewriter.preheader()), -step);
            let first = start.build(&mut rewriter.preheader(), cx.word());
            let branch = rewriter.func.terminator(exit.block);
            let counter = rewriter.add_counter(first, step, Position::Before(branch));
            let pred = if shape.contains(rewriter.func.succs(exit.block)[0]) { IntPred::Ne } else { IntPred::Eq };
            let test = rewriter.func.build_before(branch).icmp_const(pred, counter.next, 0);
            rewriter.func.set_arg(branch, 0, test);
            Some(counter)
        }
        (Index::Existing(counter), _) => Some(counter),
        _ => None,
    };
    for (stream, &walk) in subject.streams.iter().zip(&plan.walks) {
        match (walk, index) {
            (Walk::OwnPointer, _) => rewriter.give_pointer(stream, stream.stepping_access(cx)),
            (Walk::Indexed { shift, signed }, Some(counter)) => rewriter.index(stream, counter, shift, signed),
            _ => {}
        }
    }
    live_out.iter().for_each(|(value, recurrence)| rewriter.recompute_after_loop(cfg, *value, recurrence));
    true
}

struct Rewriter<'a> {
    func: &'a mut Function,
    word: Type,
    shape: SimpleLoop<'a>,
    order: &'a mut Order,
    counters: SmallVec<[Counter; 4]>,
}

impl Rewriter<'_> {
    fn preheader(&mut self) -> Builder<'_> {
        self.func.build_before(self.func.terminator(self.shape.preheader))
    }

    fn add_counter(&mut self, start: Value, step: i64, steps_at: Position) -> Counter {
        let (ty, loc) = (self.func.ty(start), self.func.loc(self.func.terminator(self.shape.latch)));
        let (phi, amount) = (
            self.func.add_phi(self.shape.header, ty, &[start, start], loc),
            self.func.constant(self.word, step as u64),
        );
        let op = if ty == Type::Ptr { Op::PtrAdd } else { Op::Bin(BinOp::Add) };
        let next = self.func.insert(steps_at, op, ty, &[phi, amount], loc);
        self.func.set_arg(phi, self.func.pred_index(self.shape.header, self.shape.latch), next);
        self.counters.push(Counter { phi, start, next, step, flags: Flags::empty() });
        self.counters[self.counters.len() - 1]
    }

    fn set_address(&mut self, access: Value, pointer: Value, offset: i64) {
        let offset = self.func.constant(self.word, offset as u64);
        let address = self.func.build_before(access).ptr_add(pointer, offset, Flags::empty());
        self.func.set_arg(access, 0, address);
    }

    fn give_pointer(&mut self, stream: &Stream, stepping: Option<usize>) {
        let (anchor, word) = (stepping.map(|at| stream.accesses[at]), self.word);
        let (mut first, origin) = (stream.first.clone(), anchor.map_or(0, |access| access.offset));
        first.start.constant = first.start.constant.wrapping_add(origin);
        let start = first.build_start(&mut self.preheader(), word);
        let steps_at =
            anchor.map_or(self.func.before_terminator(self.shape.latch), |access| self.func.after(access.inst));
        let pointer = self.add_counter(start, first.stride, steps_at);
        for access in &stream.accesses {
            match self.order.dominates(self.func, pointer.next, access.inst) {
                true => self.set_address(access.inst, pointer.next, access.offset - origin - pointer.step),
                false => self.set_address(access.inst, pointer.phi, access.offset - origin),
            }
        }
    }

    fn index(&mut self, stream: &Stream, counter: Counter, shift: u32, signed: bool) {
        let (mut base, word) = (stream.first.clone(), self.word);
        base.start
            .add_opened(self.func, word, Term { value: counter.start, signed, scale: -1 << shift }, &mut |_| false);
        // Reading the old count after the step would keep both alive, unless the step can wait.
        let can_wait = self
            .func
            .users(counter.next)
            .all(|user| self.func.is_phi(user) || self.func.block(user) == self.shape.latch);
        let has_stepped = self.order.dominates(self.func, counter.next, stream.accesses[0].inst);
        let all_follow =
            stream.accesses.iter().all(|access| self.order.dominates(self.func, counter.next, access.inst));
        let count = if has_stepped && all_follow && (base.start.constant == base.stride || !can_wait) {
            base.start.constant = base.start.constant.wrapping_sub(base.stride);
            counter.next
        } else {
            counter.phi
        };
        let base = base.build_start(&mut self.preheader(), word);
        for access in &stream.accesses {
            let mut builder = self.func.build_before(access.inst);
            let wide = builder.resize(count, word, signed);
            let scaled = builder.bin_const(BinOp::Shl, wide, shift.into());
            let pointer = builder.ptr_add(base, scaled, Flags::empty());
            self.set_address(access.inst, pointer, access.offset);
        }
    }

    /// Replaces the phis that carry `value` out of the closed loop by arithmetic on a counter that stays.
    fn recompute_after_loop(&mut self, cfg: &Cfg, value: Value, recurrence: &Recurrence) {
        let (func, word) = (&mut *self.func, self.word);
        let is_master = |counter: &&Counter| {
            counter.step.unsigned_abs().is_power_of_two() && [word, Type::Ptr].contains(&func.ty(counter.phi))
        };
        let masters = self.counters.iter().filter(is_master);
        let master =
            *masters.min_by_key(|counter| counter.step != recurrence.stride).expect("the plan has a master counter");
        let ty = if recurrence.base.is_some() { word } else { func.ty(value) };
        for phi in
            func.users(value).filter(|&user| !self.shape.contains(func.block(user))).collect::<SmallVec<[Value; 4]>>()
        {
            let has_stepped = cfg.dominators.dominates(func.block(master.next), func.preds(func.block(phi))[0]);
            let mut builder = func.build_before(phi);
            let [now, start] = [if has_stepped { master.next } else { master.phi }, master.start]
                .map(|count| builder.cast(Cast::PtrToInt, count, word));
            let moved = builder.bin(BinOp::Sub, now, start);
            let (units, scale) = match recurrence.stride % master.step {
                0 => (moved, recurrence.stride / master.step),
                _ => (
                    builder.bin_const(BinOp::AShr, moved, master.step.trailing_zeros().into()),
                    recurrence.stride * master.step.signum(),
                ),
            };
            let mut result = recurrence.clone();
            result.start.add_term(Term { value: units, signed: true, scale });
            result.start.constant = result.start.constant.wrapping_sub(if has_stepped { recurrence.stride } else { 0 });
            let result = result.build_start(&mut builder, ty);
            func.replace(phi, result);
        }
    }
}
