//! Writes vector instructions for a fixed number of lanes.
//!
//! A value is as many registers as its lanes fill. If they fill less than one, they are its lowest, and the rest hold
//! anything.

use minicc_ir::vector::{self, Shuffle, VectorOp};
use minicc_ir::{BinOp, Block, Builder, Function, IntPred, Loc, Op, Position, Type, Value, fold};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::widths::parts;

pub type Parts = SmallVec<[Value; 4]>;

pub struct Lanes<'a> {
    pub func: &'a mut Function,
    pub count: u32,
    pub loc: Loc,
    /// Takes the instructions that need nothing from `header`.
    pub before: Block,
    pub header: Block,
    /// Where the others go.
    pub block: Block,
    made: FxHashMap<(Op, Type, Parts), Value>,
}

impl<'a> Lanes<'a> {
    pub fn new(func: &'a mut Function, count: u32, loc: Loc, before: Block, block: Block) -> Self {
        Self { func, count, loc, before, header: block, block, made: FxHashMap::default() }
    }

    pub fn builder(&mut self) -> Builder<'_> {
        self.func.build(Position::End(self.block), self.loc)
    }

    pub fn builder_before(&mut self) -> Builder<'_> {
        if self.before == self.block {
            return self.builder();
        }
        self.func.build(self.func.before_terminator(self.before), self.loc)
    }

    pub fn bits(&self, value: Value) -> u32 {
        self.func.ty(value).lane().bits()
    }

    pub fn parts(&self, bits: u32) -> usize {
        parts(bits, self.count) as usize
    }

    /// How many bits of a register are in use, if not all.
    pub fn partial(&self, bits: u32) -> Option<u32> {
        Some(bits * self.count).filter(|&used| used < 128)
    }

    fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        if let Some(&made) = self.made.get(&(op, ty, args.into())) {
            return made;
        }
        let varies = args.iter().any(|&arg| self.func.block_of(arg) == Some(self.header));
        let value = if varies { self.builder() } else { self.builder_before() }.inst(op, ty, args);
        self.made.insert((op, ty, args.into()), value);
        value
    }

    pub fn op(&mut self, op: VectorOp, ty: Type, args: &[Value]) -> Value {
        self.pure(Op::Vector(op), ty, args)
    }

    /// An operation whose result has the type of its operands.
    pub fn same(&mut self, op: VectorOp, args: &[Value]) -> Value {
        self.op(op, self.func.ty(args[0]), args)
    }

    pub fn constant(&mut self, bits: u32, lane: u64) -> Value {
        self.func.wide_constant(Type::int_vector(bits), vector::splat(Type::int_vector(bits), lane))
    }

    pub fn splat(&mut self, lane: Value) -> Value {
        let bits = self.func.ty(lane).bits();
        match self.func.as_const(lane) {
            Some(lane) => self.constant(bits, lane),
            None => self.pure(Op::Splat, Type::int_vector(bits), &[lane]),
        }
    }

    pub fn reinterpret(&mut self, mut value: Value, ty: Type) -> Value {
        if self.func.op(value) == Op::Vector(VectorOp::Reinterpret) {
            value = self.func.arg(value, 0);
        }
        match self.func.as_wide_const(value) {
            _ if self.func.ty(value) == ty => value,
            Some(bits) => self.func.wide_constant(ty, bits),
            None => self.op(VectorOp::Reinterpret, ty, &[value]),
        }
    }

    pub fn bin(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        let ty = self.func.ty(a);
        if let (Some(a), Some(b)) = (self.func.as_wide_const(a), self.func.as_wide_const(b)) {
            let lane = |at| fold::binary(op, ty.lane(), vector::lane(ty, a, at), vector::lane(ty, b, at));
            return self.func.wide_constant(ty, vector::from_lanes(ty, (0..ty.lanes()).filter_map(lane)));
        }
        let neutral =
            Some(if op == BinOp::And { u128::MAX } else { 0 }).filter(|_| op.is_bitwise() || op == BinOp::Add);
        let is_neutral = |value| neutral.is_some() && self.func.as_wide_const(value) == neutral;
        match op.picks_first_when() {
            _ if is_neutral(a) => b,
            _ if is_neutral(b) => a,
            Some(pred) if self.bits(a) == 64 => {
                let mask = self.compare(pred, a, b);
                self.blend(mask, a, b)
            }
            _ => self.same(VectorOp::Bin(op), &[a, b]),
        }
    }

    pub fn compare(&mut self, pred: IntPred, a: Value, b: Value) -> Value {
        self.same(VectorOp::Compare(pred), &[a, b])
    }

    /// In the form that the back end makes one instruction of.
    pub fn blend(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        let ty = self.func.ty(no);
        let mut bin = |op, a, b| self.builder().inst(Op::Vector(VectorOp::Bin(op)), ty, &[a, b]);
        let difference = bin(BinOp::Xor, yes, no);
        let change = bin(BinOp::And, mask, difference);
        bin(BinOp::Xor, no, change)
    }

    /// Combines registers lane by lane, as a tree.
    pub fn combine(&mut self, op: BinOp, values: &[Value]) -> Value {
        let &[only] = values else {
            let (low, high) = values.split_at(values.len() / 2);
            let (low, high) = (self.combine(op, low), self.combine(op, high));
            return self.bin(op, low, high);
        };
        only
    }

    /// A shuffle of lanes of so many bits, whatever the operands' own are.
    pub fn shuffle(&mut self, shuffle: Shuffle, bits: u32, operands: [Value; 2]) -> Value {
        let operands = operands.map(|value| self.reinterpret(value, Type::int_vector(bits)));
        self.same(VectorOp::Shuffle(shuffle), &operands)
    }

    pub fn widen(&mut self, values: &[Value], signed: bool) -> Parts {
        let bits = 2 * self.bits(values[0]);
        let half = |at: usize| (VectorOp::Widen { signed, high: at % 2 == 1 }, values[at / 2]);
        (0..self.parts(bits)).map(half).map(|(op, value)| self.op(op, Type::int_vector(bits), &[value])).collect()
    }

    /// Keeps the low half of each lane, or the high half.
    pub fn narrow(&mut self, values: &[Value], high: bool) -> Parts {
        let bits = self.bits(values[0]) / 2;
        // What is shifted down by half a lane or more comes from the high half alone.
        if let Op::Vector(VectorOp::Shift(op @ (BinOp::LShr | BinOp::AShr), amount)) = self.func.op(values[0])
            && !high
            && u32::from(amount) >= bits
            && values.iter().all(|&value| self.func.op(value) == self.func.op(values[0]))
        {
            let halves = self.narrow(&values.iter().map(|&value| self.func.arg(value, 0)).collect::<Parts>(), true);
            let rest = amount - bits as u8;
            return halves
                .into_iter()
                .map(|it| if rest == 0 { it } else { self.same(VectorOp::Shift(op, rest), &[it]) })
                .collect();
        }
        let zero = self.constant(bits, 0);
        let pair =
            |pair: &[Value]| self.shuffle(Shuffle::Unzip { odd: high }, bits, [pair[0], *pair.get(1).unwrap_or(&zero)]);
        values.chunks(2).map(pair).collect()
    }

    /// Lanes of twice the width, with these halves.
    pub fn join(&mut self, low: &[Value], high: &[Value]) -> Parts {
        let bits = self.bits(low[0]);
        let part = |at: usize| {
            let zipped = self.shuffle(Shuffle::Zip { high: at % 2 == 1 }, bits, [low[at / 2], high[at / 2]]);
            self.reinterpret(zipped, Type::int_vector(2 * bits))
        };
        (0..2 * low.len()).map(part).collect()
    }

    /// Moves the lanes in use to the top of their register.
    pub fn raise(&mut self, value: Value) -> Value {
        let bits = self.bits(value);
        self.partial(bits).map_or(value, |_| self.shuffle(Shuffle::Slide(self.count as u8), bits, [value; 2]))
    }

    pub fn reverse(&mut self, values: &[Value]) -> Parts {
        let reversed = |&value| {
            let raised = self.raise(value);
            self.shuffle(Shuffle::Reverse, self.bits(value), [raised; 2])
        };
        values.iter().rev().map(reversed).collect()
    }

    /// Fills the lanes that are not in use with `filler`.
    pub fn pad(&mut self, values: Parts, filler: u64) -> Parts {
        let (ty, bits) = (self.func.ty(values[0]), self.bits(values[0]));
        let Some(used) = self.partial(bits) else { return values };
        let filler = self.constant(bits, filler);
        let zipped = [32, 64].into_iter().filter(|&size| size >= used);
        let padded =
            zipped.fold(values[0], |value, size| self.shuffle(Shuffle::Zip { high: false }, size, [value, filler]));
        smallvec![self.reinterpret(padded, ty)]
    }

    /// Combines all the lanes of a register.
    pub fn reduce(&mut self, op: BinOp, value: Value) -> Value {
        let lane = self.func.ty(value).lane();
        if lane != Type::I64 && !op.is_bitwise() {
            return self.op(VectorOp::Reduce(op), lane, &[value]);
        }
        let words = self.reinterpret(value, Type::V2I64);
        let [low, high] = [0, 1].map(|index| self.op(VectorOp::Lane(index), Type::I64, &[words]));
        let mut builder = self.builder();
        let mut total = builder.bin(op, low, high);
        for shift in [32, 16, 8].into_iter().filter(|&shift| shift >= lane.bits()) {
            let upper = builder.bin_const(BinOp::LShr, total, shift.into());
            total = builder.bin(op, total, upper);
        }
        builder.resize(total, lane, false)
    }
}
