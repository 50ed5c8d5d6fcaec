//! What the turns keep for the scalar phis, and what those are after the last turn.

use minicc_ir::vector::VectorOp;
use minicc_ir::{BinOp, IntPred, Type, Value};
use smallvec::smallvec;

use super::{Turn, with_signedness};
use crate::passes::vectorise::carried::{Carried, Role, Term, identity};
use crate::passes::vectorise::lanes::Parts;
use crate::passes::vectorise::widths::{Width, whole_operands};

/// How many registers one term of a reduction keeps its totals in.
const MOST_TOTALS: usize = 4;

/// The running totals of one term of a reduction.
pub struct Totals {
    registers: Parts,
    op: BinOp,
    signed: bool,
    is_subtracted: bool,
}

impl Turn<'_> {
    pub(super) fn accumulate(&mut self, carried: &Carried) -> Vec<Totals> {
        match carried.role {
            Role::Previous(node) => {
                self.get(node, self.plan.widths.of(node).bits);
                Vec::new()
            }
            Role::Ramp(_) => Vec::new(),
            Role::Flag { mask, .. } => vec![self.add_term(BinOp::UMax, Term { node: mask, is_subtracted: false })],
            Role::Reduction(op, ref terms) => terms.iter().map(|&term| self.add_term(op, term)).collect(),
        }
    }

    fn add_term(&mut self, op: BinOp, Term { node, is_subtracted }: Term) -> Totals {
        let (graph, all) = (&self.plan.graph, self.plan.graph[node].ty.bits());
        let (bits, op) = match op.picks_first_when() {
            Some(pred) => {
                let Width { bits, signed } = whole_operands(graph, &[node], pred.is_signed(), true);
                (bits, with_signedness(op, signed))
            }
            None => (self.plan.widths.whole(graph, node), op),
        };
        let (signed, values) = (!graph.fits(node, bits, false), self.get(node, bits));
        let mut values = self.lanes.pad(values, identity(op, Type::int_vector(bits).lane()));
        // A sum outgrows narrow lanes, so neighbours are added into wider ones.
        let (least, most) = graph[node].fact.bounds(signed);
        let room = 1 << (bits - u32::from(signed)) >> values.len().ilog2();
        if op == BinOp::Add && bits < all && -room <= least && most < room {
            values = smallvec![self.lanes.combine(op, &values)];
        }
        while op == BinOp::Add
            && let from = self.lanes.bits(values[0])
            && from < all
        {
            let pairs = |&value| self.lanes.op(VectorOp::AddPairs { signed }, Type::int_vector(2 * from), &[value]);
            values = values.iter().map(pairs).collect();
            if 2 * from < all {
                values = smallvec![self.lanes.combine(op, &values)];
            }
        }
        let lane = self.lanes.func.ty(values[0]).lane();
        let nothing = self.lanes.constant(lane.bits(), identity(op, lane));
        let count = if self.repeats { values.len().min(MOST_TOTALS) } else { 1 };
        let total = |first: usize| {
            let before = self.carry(nothing);
            let after =
                values[first..].iter().step_by(count).fold(before, |total, &value| self.lanes.bin(op, total, value));
            self.carry_on(before, after);
            after
        };
        Totals { registers: (0..count).map(total).collect(), op, signed, is_subtracted }
    }

    /// What a phi of the scalar loop is after `count` iterations. `lanes` has moved on to the block after the loop.
    pub fn finish(&mut self, carried: &Carried, totals: &[Totals], count: Value) -> Value {
        let start = self.starts[&carried.phi];
        let (graph, ty) = (&self.plan.graph, self.lanes.func.ty(start));
        let mut reduce = |totals: &Totals| {
            let all = self.lanes.combine(totals.op, &totals.registers);
            self.lanes.reduce(totals.op, all)
        };
        let reduced: Parts = totals.iter().map(&mut reduce).collect();
        match carried.role {
            Role::Previous(node) => {
                let bits = self.plan.widths.of(node).bits;
                let values = self.get(graph[node].args[0], bits);
                let last = VectorOp::Lane(((128 / bits).min(self.lanes.count) - 1) as u8);
                let lane = self.lanes.op(last, Type::int_vector(bits).lane(), &values[values.len() - 1..]);
                self.lanes.builder().resize(lane, ty, !graph.fits(node, bits, false))
            }
            Role::Ramp(step) => {
                let step = self.invariant(step);
                let mut builder = self.lanes.builder();
                let count = builder.resize(count, ty, false);
                let travel = builder.bin(BinOp::Mul, step, count);
                builder.bin(BinOp::Add, start, travel)
            }
            Role::Flag { value, .. } => {
                let value = self.invariant(value);
                let mut builder = self.lanes.builder();
                let (was_set, value) =
                    (builder.icmp_const(IntPred::Ne, reduced[0], 0), builder.resize(value, ty, true));
                builder.select(was_set, value, start)
            }
            Role::Reduction(op, _) => totals.iter().zip(reduced).fold(start, |all, (totals, total)| {
                let mut builder = self.lanes.builder();
                let total = builder.resize(total, ty, totals.signed);
                builder.bin(if totals.is_subtracted { BinOp::Sub } else { op }, all, total)
            }),
        }
    }
}
