//! The loads and stores of a turn, and the pointers that they use.

use minicc_ir::vector::VectorOp;
use minicc_ir::{Access, BinOp, Flags, IntPred, Op, Type, Value};
use smallvec::smallvec;

use super::Turn;
use crate::passes::vectorise::graph::{Id, Kind};
use crate::passes::vectorise::lanes::Parts;
use crate::passes::vectorise::streams::Stream;

/// Streams of one family share a pointer if they are this near it.
const NEAR: i64 = 96;

pub struct Pointer {
    family: usize,
    offset: i64,
    /// Its value at the start of the turn.
    phi: Value,
    /// For records, which have no addressing mode with an offset: its value after each register's worth so far, and
    /// how far that is.
    steps: Vec<(Value, i64)>,
}

impl Turn<'_> {
    /// Makes the stores, once all that they need is computed, and moves the pointers on.
    pub(super) fn store_all(&mut self) {
        let plan = self.plan;
        let stored = plan.memory.streams.iter().zip(&plan.changes).filter(|(stream, _)| stream.is_stored);
        let stores: Vec<_> = stored.map(|(stream, &changes)| (self.stores(stream), self.any(changes))).collect();
        for (stores, is_needed) in stores {
            self.store(&stores, is_needed);
        }
        for Pointer { family, phi, steps, .. } in std::mem::take(&mut self.pointers) {
            let (last, taken) = steps.last().copied().unwrap_or((phi, 0));
            let next =
                self.offset(last, plan.memory.families[family].start.stride * i64::from(self.lanes.count) - taken);
            self.carry_on(phi, next);
        }
    }

    /// Whether a mask is set in any lane.
    fn any(&mut self, mask: Id) -> Value {
        if let Some(bits) = self.plan.graph.as_constant(mask) {
            return self.lanes.func.boolean(bits != 0);
        }
        let values = self.get(mask, self.plan.widths.whole(&self.plan.graph, mask));
        let values = self.lanes.pad(values, 0);
        let all = self.lanes.combine(BinOp::Or, &values);
        let words = self.lanes.reinterpret(all, Type::V4I32);
        let most = self.lanes.reduce(BinOp::UMax, words);
        self.lanes.builder().icmp_const(IntPred::Ne, most, 0)
    }

    fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.lanes.func.constant(Type::I64, bytes as u64);
        self.lanes.builder().ptr_add(pointer, bytes, Flags::empty())
    }

    /// The address of one register's worth of a stream, counting from the lowest.
    fn address(&mut self, stream: &Stream, part: usize) -> Value {
        let reach = if stream.ways == 1 { NEAR } else { 0 };
        let serves = |it: &Pointer| it.family == stream.family && (it.offset - stream.offset).abs() <= reach;
        let index = self.pointers.iter().position(serves).unwrap_or_else(|| {
            let mut start = self.plan.memory.family(stream).start.clone();
            let lowest = stream.offset + start.stride.min(0) * i64::from(self.lanes.count - 1);
            start.start.constant = start.start.constant.wrapping_add(lowest);
            let first = start.build_after(&mut self.lanes.builder_before(), self.done, Type::I64);
            let phi = self.carry(first);
            self.pointers.push(Pointer { family: stream.family, offset: stream.offset, phi, steps: Vec::new() });
            self.pointers.len() - 1
        });
        let Pointer { phi, offset, .. } = self.pointers[index];
        if stream.ways == 1 || part == 0 {
            return self.offset(phi, stream.offset - offset + 16 * part as i64);
        }
        if self.pointers[index].steps.len() < part {
            let before = self.address(stream, part - 1);
            let size = 16 * (stream.ways / stream.joined) as i64;
            let after = self.offset(before, size);
            self.pointers[index].steps.push((after, size * part as i64));
        }
        self.pointers[index].steps[part - 1].0
    }

    /// From the order of memory to that of the lanes, or back.
    fn in_order(&mut self, stream: &Stream, values: Parts) -> Parts {
        let is_reversed = self.plan.memory.family(stream).start.stride < 0 && !self.is_backwards;
        if is_reversed { self.lanes.reverse(&values) } else { values }
    }

    pub(super) fn load(&mut self, stream: &Stream) {
        let bits = self.plan.memory.family(stream).bits();
        let ty = Type::int_vector(bits * stream.joined as u32);
        let mut fields = vec![Parts::new(); stream.ways / stream.joined];
        for part in 0..self.lanes.parts(ty.lane().bits()) {
            let (address, partial) = (self.address(stream, part), self.lanes.partial(bits).and_then(Type::int));
            if stream.ways > 1 {
                let op = Op::Vector(VectorOp::LoadFields { count: fields.len() as u8, ty });
                let tuple = self.lanes.builder().inst(op, Type::Tuple, &[address]);
                fields
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(field, at)| field.push(self.lanes.builder().extract(tuple, at, ty)));
                continue;
            }
            let mut value = self.lanes.builder().load(partial.unwrap_or(ty), address, Access::aligned(1));
            if let Some(scalar) = partial {
                value = self.lanes.op(VectorOp::FromScalar, Type::int_vector(scalar.bits()), &[value]);
            }
            fields[0].push(self.lanes.reinterpret(value, ty));
        }
        while fields.len() < stream.ways {
            fields =
                fields.iter().flat_map(|joined| [false, true].map(|high| self.lanes.narrow(joined, high))).collect();
        }
        // The graph has the fields in order.
        let first = self.plan.graph.nodes.iter().position(|node| node.kind == Kind::Field(stream.fields().start));
        for (values, at) in fields.into_iter().zip(first.expect("every field has a node")..) {
            let values = self.in_order(stream, values);
            self.values.insert((Id(at), bits), values);
        }
    }

    /// The operands of each of a stream's stores.
    fn stores(&mut self, stream: &Stream) -> Vec<Parts> {
        let (plan, bits) = (self.plan, self.plan.memory.family(stream).bits());
        let field = |&id: &Id| {
            let values = self.get(id, bits);
            self.in_order(stream, values)
        };
        let mut fields: Vec<_> = plan.fields[stream.fields()].iter().map(field).collect();
        while fields.len() > stream.ways / stream.joined {
            fields = fields.chunks(2).map(|pair| self.lanes.join(&pair[0], &pair[1])).collect();
        }
        let operands = |part| {
            let mut args: Parts = smallvec![self.address(stream, part)];
            args.extend(fields.iter().map(|field| field[part]));
            if let Some(used) = self.lanes.partial(bits) {
                let whole = self.lanes.reinterpret(args[1], Type::int_vector(used));
                let lane = self.lanes.func.ty(whole).lane();
                args[1] = self.lanes.builder().inst(Op::Vector(VectorOp::Lane(0)), lane, &[whole]);
            }
            args
        };
        (0..fields[0].len()).map(operands).collect()
    }

    fn store(&mut self, stores: &[Parts], is_needed: Value) {
        let mut after = None;
        if self.lanes.func.as_const(is_needed) != Some(1) {
            let [storing, skipped] = [(); 2].map(|()| self.lanes.func.add_block());
            self.lanes.builder().cond_br(is_needed, storing, skipped, None);
            (self.lanes.block, after) = (storing, Some(skipped));
        }
        for args in stores {
            let op = if args.len() > 2 { Op::Vector(VectorOp::StoreFields) } else { Op::Store(Access::aligned(1)) };
            self.lanes.builder().inst(op, Type::Void, args);
        }
        if let Some(after) = after {
            self.lanes.builder().br(after);
            self.lanes.block = after;
        }
    }
}
