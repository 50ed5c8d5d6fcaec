//! Writes one turn of a vector loop: its loads, the graph, its stores, and the sums that it keeps.

use minicc_ir::vector::{self, ExactOp, Shuffle, VectorOp};
use minicc_ir::{Access, BinOp, Cast, Flags, IntPred, Op, Type, UnOp, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Plan;
use super::carried::{Carried, Role, Term, identity};
use super::graph::{Id, Kind};
use super::lanes::{Lanes, Parts};
use super::streams::Stream;
use super::widths::{Width, whole_operands};
use crate::analysis::safety::is_never_poison;

/// Streams of one family share a pointer if they are this near it.
const NEAR: i64 = 96;
/// How many registers one term of a reduction keeps its totals in.
const MOST_TOTALS: usize = 4;

pub struct Turn<'a> {
    pub lanes: Lanes<'a>,
    plan: &'a Plan<'a>,
    /// What the phis of the scalar loop's header are before the first turn.
    starts: &'a FxHashMap<Value, Value>,
    /// How many iterations were done before the first turn.
    done: Value,
    repeats: bool,
    /// Where every stream goes down and the order does not matter, the last iteration has the first lane.
    is_backwards: bool,
    values: FxHashMap<(Id, u32), Parts>,
    pointers: SmallVec<[Pointer; 4]>,
}

struct Pointer {
    family: usize,
    offset: i64,
    /// Its value at the start of the turn.
    phi: Value,
    /// For records, which have no addressing mode with an offset: its value after each register's worth so far, and
    /// how far that is.
    steps: Vec<(Value, i64)>,
}

/// The running totals of one term of a reduction.
pub struct Totals {
    registers: Parts,
    op: BinOp,
    signed: bool,
    is_subtracted: bool,
}

impl<'a> Turn<'a> {
    pub fn new(
        lanes: Lanes<'a>,
        plan: &'a Plan<'a>,
        starts: &'a FxHashMap<Value, Value>,
        done: Value,
        repeats: bool,
    ) -> Self {
        let has_order = |&id: &Id| matches!(plan.graph[id].kind, Kind::Counter(_) | Kind::Previous(_));
        let is_backwards = plan.memory.streams.iter().all(|stream| plan.memory.family(stream).start.stride < 0)
            && !plan.widths.order.iter().any(has_order);
        Self {
            lanes,
            plan,
            starts,
            done,
            repeats,
            is_backwards,
            values: FxHashMap::default(),
            pointers: SmallVec::new(),
        }
    }

    /// Gives the totals of each carried value.
    pub fn write(&mut self) -> Vec<Vec<Totals>> {
        let plan = self.plan;
        let totals = plan.carried.iter().map(|carried| self.accumulate(carried)).collect();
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
        totals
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

    /// A value that is `first` in the first turn.
    pub fn carry(&mut self, first: Value) -> Value {
        let Lanes { ref mut func, header, loc, .. } = self.lanes;
        if self.repeats { func.add_phi(header, func.ty(first), &[first], loc) } else { first }
    }

    pub fn carry_on(&mut self, phi: Value, next: Value) {
        if self.repeats {
            self.lanes.func.push_phi_arg(phi, next);
        }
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

    fn load(&mut self, stream: &Stream) {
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

    /// A node in lanes of so many bits, which are no more than its type has.
    fn get(&mut self, id: Id, bits: u32) -> Parts {
        if let Some(values) = self.values.get(&(id, bits)) {
            return values.clone();
        }
        let (graph, own) = (&self.plan.graph, self.plan.widths.of(id).bits);
        let values = match graph[id].kind {
            Kind::Constant(lane) => smallvec![self.lanes.constant(bits, lane); self.lanes.parts(bits)],
            Kind::Invariant(_) => {
                let scalar = self.invariant(id);
                let lane = self.lanes.builder_before().resize(scalar, Type::int_vector(bits).lane(), true);
                smallvec![self.lanes.splat(lane); self.lanes.parts(bits)]
            }
            Kind::Bytes(row) => smallvec![self.lanes.func.wide_constant(Type::V16I8, row); self.lanes.parts(bits)],
            Kind::Row { table, start } => {
                let address = self.lanes.builder_before().ptr_offset(table, Type::I64, start);
                smallvec![self.lanes.builder_before().load(Type::V16I8, address, Access::aligned(1)); self.lanes.parts(bits)]
            }
            Kind::Resize { .. } if bits <= graph[graph[id].args[0]].ty.bits() => self.get(graph[id].args[0], bits),
            Kind::Resize { signed } => self.widened(id, bits, signed),
            _ if bits > own => self.widened(id, bits, !graph.fits(id, own, false)),
            _ if bits < own => {
                let wide = self.get(id, 2 * bits);
                self.lanes.narrow(&wide, false)
            }
            _ => self.compute(id),
        };
        self.values.insert((id, bits), values.clone());
        values
    }

    fn widened(&mut self, id: Id, bits: u32, signed: bool) -> Parts {
        let narrow = self.get(id, bits / 2);
        self.lanes.widen(&narrow, signed)
    }

    /// A constant or an invariant as an integer, computed before the loop.
    fn invariant(&mut self, id: Id) -> Value {
        let node = &self.plan.graph[id];
        let mut builder = self.lanes.builder_before();
        let Kind::Invariant(mut value) = node.kind else { return builder.constant(node.ty, node.fact.umin) };
        let ty = builder.func.ty(value);
        if !self.plan.induction.shape.is_invariant(builder.func, value) {
            value = builder.inst(builder.func.op(value), ty, &[builder.func.arg(value, 0)]);
        } else if !is_never_poison(builder.func, value) {
            // The scalar loop may use it only where it is not poison.
            value = builder.inst(Op::Freeze, ty, &[value]);
        }
        if ty.is_float() { builder.cast(Cast::Bitcast, value, node.ty) } else { value }
    }

    fn compute(&mut self, id: Id) -> Parts {
        let (plan, node, width) = (self.plan, &self.plan.graph[id], self.plan.widths.of(id));
        let operands: SmallVec<[Parts; 3]> = match plan.widths.widens(&plan.graph, id) {
            Some(signed) => node.args.iter().map(|&arg| self.widened(arg, width.bits, signed)).collect(),
            None => node.args.iter().map(|&arg| self.get(arg, width.bits)).collect(),
        };
        match node.kind {
            Kind::Field(field) => {
                plan.memory.streams.iter().filter(|it| it.fields().contains(&field)).for_each(|it| self.load(it));
                self.get(id, width.bits)
            }
            Kind::Counter(phi) => self.counter(phi, operands[0][0]),
            Kind::Previous(phi) => self.previous(phi, &operands[0]),
            _ => {
                let part = |part| self.operation(id, width, &operands.iter().map(|it| it[part]).collect::<Parts>());
                (0..operands[0].len()).map(part).collect()
            }
        }
    }

    fn operation(&mut self, id: Id, Width { bits, signed }: Width, args: &[Value]) -> Value {
        let (lanes, node, ty) = (&mut self.lanes, &self.plan.graph[id], Type::int_vector(bits));
        match node.kind {
            Kind::Bin(op) if op.is_shift() => lanes.same(VectorOp::Exact { op: ExactOp::Shift, signed }, args),
            Kind::Bin(op) => lanes.bin(with_signedness(op, signed), args[0], args[1]),
            Kind::Shift(_, amount) if amount >= bits && !signed => lanes.constant(bits, 0),
            Kind::Shift(op, amount) => {
                lanes.same(VectorOp::Shift(with_signedness(op, signed), amount.min(bits - 1) as u8), args)
            }
            Kind::Exact { op, .. } | Kind::Saturating { op, .. } => lanes.same(VectorOp::Exact { op, signed }, args),
            Kind::Un(op @ (UnOp::PopCount | UnOp::BitReverse)) if bits > 8 => {
                let swapped =
                    if op == UnOp::BitReverse { lanes.same(VectorOp::Un(UnOp::ByteSwap), args) } else { args[0] };
                let bytes = lanes.reinterpret(swapped, Type::V16I8);
                let mut result = lanes.same(VectorOp::Un(op), &[bytes]);
                while op == UnOp::PopCount && lanes.bits(result) < bits {
                    result =
                        lanes.op(VectorOp::AddPairs { signed }, Type::int_vector(2 * lanes.bits(result)), &[result]);
                }
                lanes.reinterpret(result, ty)
            }
            Kind::Un(UnOp::LeadingZeros) => {
                let count = lanes.same(VectorOp::Un(UnOp::LeadingZeros), args);
                let above = lanes.constant(bits, (node.ty.bits() - bits).into());
                lanes.bin(BinOp::Add, count, above)
            }
            Kind::Un(op) => lanes.same(VectorOp::Un(op), args),
            Kind::Compare(pred) => lanes.compare(pred.with_signedness(signed), args[0], args[1]),
            Kind::Select => lanes.blend(args[0], args[1], args[2]),
            Kind::Lookup => lanes.same(VectorOp::Lookup, args),
            Kind::Float(op) => {
                let floats = if bits == 32 { Type::V4F32 } else { Type::V2F64 };
                let (from, to) = match op {
                    VectorOp::Convert(Cast::SiToFp | Cast::UiToFp) => (ty, floats),
                    VectorOp::Float(_) => (floats, floats),
                    _ => (floats, ty),
                };
                let args: Parts = args.iter().map(|&arg| lanes.reinterpret(arg, from)).collect();
                let result = lanes.op(op, to, &args);
                lanes.reinterpret(result, ty)
            }
            kind => unreachable!("{kind:?} is not computed from its operands"),
        }
    }

    /// What a phi of the scalar loop starts as, in every lane.
    fn start(&mut self, phi: Value, bits: u32) -> Value {
        let (start, lane) = (self.starts[&phi], Type::int_vector(bits).lane());
        let mut builder = self.lanes.builder_before();
        let start = if is_never_poison(builder.func, start) {
            start
        } else {
            builder.inst(Op::Freeze, builder.func.ty(start), &[start])
        };
        let start = builder.resize(start, lane, false);
        self.lanes.splat(start)
    }

    fn counter(&mut self, phi: Value, step: Value) -> Parts {
        let (ty, bits, count) = (self.lanes.func.ty(step), self.lanes.bits(step), self.lanes.count);
        let (start, numbers) =
            (self.start(phi, bits), self.lanes.func.wide_constant(ty, vector::from_lanes(ty, 0..16)));
        let ramp = self.lanes.bin(BinOp::Mul, numbers, step);
        let first = self.lanes.bin(BinOp::Add, start, ramp);
        let (now, parts) = (self.carry(first), self.lanes.parts(bits) as u32);
        let mut after = |lanes: u32| {
            let times = self.lanes.constant(bits, lanes.into());
            let distance = if lanes == 0 { times } else { self.lanes.bin(BinOp::Mul, times, step) };
            self.lanes.bin(BinOp::Add, now, distance)
        };
        let (values, next) = ((0..parts).map(|part| after(part * ty.lanes())).collect(), after(count));
        self.carry_on(now, next);
        values
    }

    /// `values` moved up by a lane, with the last lane of the turn before in the first.
    fn previous(&mut self, phi: Value, values: &[Value]) -> Parts {
        let bits = self.lanes.bits(values[0]);
        let start = self.start(phi, bits);
        let (last, next) = (self.carry(start), self.lanes.raise(values[values.len() - 1]));
        let befores = std::iter::once(last).chain(values.iter().copied());
        let slide = Shuffle::Slide((128 / bits - 1) as u8);
        let moved =
            befores.zip(values).map(|(before, &value)| self.lanes.shuffle(slide, bits, [before, value])).collect();
        self.carry_on(last, next);
        moved
    }

    fn accumulate(&mut self, carried: &Carried) -> Vec<Totals> {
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

fn with_signedness(op: BinOp, signed: bool) -> BinOp {
    let kinds = [[BinOp::UMin, BinOp::SMin], [BinOp::UMax, BinOp::SMax], [BinOp::LShr, BinOp::AShr]];
    kinds.into_iter().find(|kinds| kinds.contains(&op)).map_or(op, |kinds| kinds[usize::from(signed)])
}
