//! Writes one turn of a vector loop: its loads, the graph, its stores, and the sums that it keeps.

mod memory;
mod totals;

use minicc_ir::vector::{self, ExactOp, Shuffle, VectorOp};
use minicc_ir::{Access, BinOp, Cast, Op, Type, UnOp, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use self::memory::Pointer;
use self::totals::Totals;
use super::Plan;
use super::graph::{Id, Kind};
use super::lanes::{Lanes, Parts};
use super::widths::Width;
use crate::analysis::safety::is_never_poison;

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
        self.store_all();
        totals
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
}

fn with_signedness(op: BinOp, signed: bool) -> BinOp {
    let kinds = [[BinOp::UMin, BinOp::SMin], [BinOp::UMax, BinOp::SMax], [BinOp::LShr, BinOp::AShr]];
    kinds.into_iter().find(|kinds| kinds.contains(&op)).map_or(op, |kinds| kinds[usize::from(signed)])
}
