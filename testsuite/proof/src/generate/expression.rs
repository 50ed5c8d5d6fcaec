//! Random operations.

use minicc_ir::verify::allowed_flags;
use minicc_ir::{Access, BinOp, Cast, Flags, FloatOp, FloatPred, IntPred, Op, Type, UnOp, Value};

use super::{Array, Generator};
use crate::inputs::{edge_value, float_value};

/// The common ones are there several times.
pub const BINARY_OPERATORS: [BinOp; 40] = {
    use BinOp::*;
    [
        Add, Add, Add, Add, Add, Sub, Sub, Sub, And, And, And, And, And, Or, Or, Or, Xor, Xor, Xor, Shl, Shl, Shl,
        LShr, LShr, LShr, AShr, AShr, Mul, Mul, UDiv, SDiv, URem, SRem, RotR, UMin, UMax, SMin, SMax, UMulHigh,
        SMulHigh,
    ]
};

/// How many of those come before the shifts.
const ADDITIVE_AND_BITWISE: usize = 19;

pub const PREDICATES: [IntPred; 14] = {
    use IntPred::*;
    [Eq, Eq, Ne, Ne, Ult, Ult, Ule, Ugt, Uge, Slt, Slt, Sle, Sgt, Sge]
};

impl Generator<'_> {
    pub fn integer_type(&mut self) -> Type {
        let palette = self.palette;
        if self.one_in(16) { self.pick(&[Type::I8, Type::I16, Type::I32, Type::I64]) } else { self.pick(&palette) }
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        let earlier = self.rng.choice(&self.constants).copied().unwrap_or(1);
        let bits = match self.rng.u8(..16) {
            _ if ty.is_float() => float_value(self.rng, ty) as u64,
            0..3 => earlier,
            3 => self.pick(&[!earlier, earlier.wrapping_neg(), earlier.wrapping_add(1), earlier.wrapping_sub(1)]),
            4 => {
                self.pick(&[1 << (earlier % 64), (1 << (earlier % 64)) - 1, u64::from(ty.bits()).wrapping_sub(earlier)])
            }
            5 | 6 => self.rng.u64(..12),
            7 => self.rng.u64(..256),
            8 => self.rng.u64(..) >> self.rng.u32(..64),
            9 => 0,
            10 => u64::MAX,
            _ => edge_value(self.rng, ty) as u64,
        };
        self.constants.push(bits);
        self.func.constant(ty, bits)
    }

    /// A value that exists already, resized if none has the type.
    pub fn leaf(&mut self, ty: Type) -> Value {
        let shares = self.one_in(2);
        let pool = self.variables.iter().chain(self.available.iter().rev().take(if shares { 6 } else { 0 })).copied();
        let fitting: Vec<_> = pool.filter(|&value| self.func.ty(value) == ty).collect();
        match self.rng.choice(fitting) {
            Some(value) => value,
            None if ty == Type::I1 => self.compare(0),
            None => {
                let integers: Vec<_> = self.variables.iter().copied().filter(|&it| self.func.ty(it).is_int()).collect();
                let value = self.pick(&integers);
                self.convert(value, ty)
            }
        }
    }

    fn flagged(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let wanted =
            if self.one_in(self.flag_rarity) { Flags::from_bits_truncate(self.rng.u8(..)) } else { Flags::empty() };
        let value = self.build().flagged(op, ty, args, wanted & allowed_flags(op) & !Flags::FAST);
        self.available.push(value);
        value
    }

    pub fn convert(&mut self, value: Value, to: Type) -> Value {
        let (from, signed) = (self.func.ty(value), self.rng.u8(..5) < 2);
        let cast = match (from.is_float(), to.is_float()) {
            _ if from == to => return value,
            (false, false) if to < from => Cast::Trunc,
            (false, false) => Cast::extension(signed),
            (true, true) if to < from => Cast::FpTrunc,
            (true, true) => Cast::FpExt,
            (false, true) if signed => Cast::SiToFp,
            (false, true) => Cast::UiToFp,
            (true, false) if signed => Cast::FpToSi,
            (true, false) => Cast::FpToUi,
        };
        self.flagged(Op::Cast(cast), to, &[value])
    }

    fn operand(&mut self, ty: Type, depth: u32) -> Value {
        if ty != Type::I1 && self.one_in(2) || self.one_in(12) {
            self.constant(ty)
        } else {
            self.subexpression(ty, depth)
        }
    }

    fn subexpression(&mut self, ty: Type, depth: u32) -> Value {
        if self.one_in(4) { self.leaf(ty) } else { self.expression(ty, depth) }
    }

    /// Sometimes with the constant first, which is not canonical.
    fn operands(&mut self, ty: Type, depth: u32) -> [Value; 2] {
        let (a, b) = (self.subexpression(ty, depth), self.operand(ty, depth));
        if self.one_in(6) { [b, a] } else { [a, b] }
    }

    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match (ty, self.rng.u8(..32)) {
            (_, 0..3) => self.select(ty, depth),
            (Type::F32 | Type::F64, _) => self.float(ty, depth),
            (Type::I1, 3..11) => {
                let (op, args) =
                    (self.pick(&[BinOp::And, BinOp::Or, BinOp::And, BinOp::Or, BinOp::Xor]), self.operands(ty, depth));
                self.flagged(Op::Bin(op), ty, &args)
            }
            (Type::I1, 11) => self.overflow(depth).1,
            (Type::I1, 13..) => self.compare(depth),
            (_, 3..10 | 12) => {
                let from = if self.one_in(5) { Type::I1 } else { self.integer_type() };
                let value = self.expression(from, depth);
                self.convert(value, ty)
            }
            (_, 10) => self.unary(ty, depth),
            (_, 11 | 13..16) if !self.arrays.is_empty() => {
                let array = self.pick(&self.arrays.clone());
                let (address, access) = self.address(array, ty, depth);
                self.flagged(Op::Load(access), ty, &[address])
            }
            (_, 16..19) if let Some(earlier) = self.available.last().copied() => self.echo(earlier, ty),
            _ => self.binary(ty, depth),
        }
    }

    fn binary(&mut self, ty: Type, depth: u32) -> Value {
        // As text, an upper half needs a type of twice the width, which must fit in two registers.
        let op = self.pick(&BINARY_OPERATORS[..BINARY_OPERATORS.len() - if ty > self.word { 2 } else { 0 }]);
        let [a, mut b] = self.operands(ty, depth);
        // Most wide amounts would make poison, and with it a run that shows nothing.
        if op.is_shift() && !self.one_in(8) {
            b = self.build().bin_const(BinOp::And, b, u64::from(ty.bits()) - 1);
            self.constants.extend(self.func.as_const(b));
        }
        self.flagged(Op::Bin(op), ty, &[a, b])
    }

    /// Combines an operation with a near copy of it, as in `(x & 1) != 0 | (x & 2) != 0`.
    fn echo(&mut self, original: Value, ty: Type) -> Value {
        let copy = self.near_copy(original);
        let args = [original, copy].map(|value| self.convert(value, ty));
        let op = self.pick(&BINARY_OPERATORS[..ADDITIVE_AND_BITWISE]);
        self.flagged(Op::Bin(op), ty, &args)
    }

    fn near_copy(&mut self, original: Value) -> Value {
        let (op, ty) = (self.func.op(original), self.func.ty(original));
        if !matches!(op, Op::Bin(_) | Op::Cast(_) | Op::ICmp(_) | Op::Select) {
            return if ty == Type::Ptr { original } else { self.leaf(ty) };
        }
        let mut args = self.func.args(original).to_vec();
        let index = self.rng.usize(..args.len());
        args[index] = match self.func.as_const(args[index]) {
            Some(bits) if matches!(op, Op::Bin(op) if op.is_shift()) => {
                self.func.constant(ty, (bits ^ self.rng.u64(..8)) % 64)
            }
            Some(_) => self.constant(self.func.ty(args[index])),
            None => self.near_copy(args[index]),
        };
        let op = if matches!(op, Op::ICmp(_)) && self.one_in(2) { Op::ICmp(self.pick(&PREDICATES)) } else { op };
        self.flagged(op, ty, &args)
    }

    pub fn compare(&mut self, depth: u32) -> Value {
        if let Some(float) =
            self.variables.iter().map(|&it| self.func.ty(it)).find(|ty| ty.is_float()).filter(|_| self.one_in(2))
        {
            let (pred, args) = (self.pick(&FloatPred::ALL), self.operands(float, depth));
            return self.flagged(Op::FCmp(pred), Type::I1, &args);
        }
        let (ty, pred) = (self.integer_type(), self.pick(&PREDICATES));
        let mut args = self.operands(ty, depth);
        if self.one_in(6) {
            args[1] = self.near_copy(args[0]);
        }
        let compare = self.flagged(Op::ICmp(pred), Type::I1, &args);
        if depth > 0 && self.one_in(6) { self.echo(compare, Type::I1) } else { compare }
    }

    /// Often of what was compared, as in a minimum or an absolute value.
    fn select(&mut self, ty: Type, depth: u32) -> Value {
        let condition = self.expression(Type::I1, depth.max(1));
        let mut arms = [self.operand(ty, depth), self.operand(ty, depth)];
        for (arm, compared) in arms.iter_mut().zip(self.func.args(condition).to_vec()) {
            if self.func.ty(compared) == ty && !self.one_in(3) {
                *arm = compared;
            }
        }
        match self.rng.u8(..8) {
            0 if ty.is_int() => arms[1] = self.build().neg(arms[0]),
            1 => arms[1] = self.near_copy(arms[0]),
            2 if ty.is_int() => {
                let (op, other) = (self.pick(&BINARY_OPERATORS[..ADDITIVE_AND_BITWISE]), self.operand(ty, 0));
                arms[1] = self.flagged(Op::Bin(op), ty, &[arms[0], other]);
            }
            _ => {}
        }
        self.rng.shuffle(&mut arms);
        self.flagged(Op::Select, ty, &[condition, arms[0], arms[1]])
    }

    fn unary(&mut self, ty: Type, depth: u32) -> Value {
        use UnOp::*;
        if self.one_in(6) {
            let (wrapped, _) = self.overflow(depth);
            return self.convert(wrapped, ty);
        }
        let value = self.expression(ty, depth);
        let op = match self.pick(&[Abs, Abs, LeadingZeros, TrailingZeros, PopCount, ByteSwap, BitReverse]) {
            ByteSwap if ty == Type::I8 => Op::Freeze,
            op => Op::Un(op),
        };
        self.flagged(op, ty, &[value])
    }

    fn overflow(&mut self, depth: u32) -> (Value, Value) {
        let (ty, op, signed) = (self.integer_type(), self.pick(&[BinOp::Add, BinOp::Sub, BinOp::Mul]), self.rng.bool());
        let args = self.operands(ty, depth);
        let b = &mut self.build();
        let pair = b.inst(Op::Overflow { op, signed }, Type::Tuple, &args);
        (b.extract(pair, 0, ty), b.extract(pair, 1, Type::I1))
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        use FloatOp::*;
        if self.one_in(4) {
            let from = if self.one_in(2) { self.pick(&[Type::F32, Type::F64]) } else { self.integer_type() };
            let value = self.expression(from, depth);
            return self.convert(value, ty);
        }
        let op = self.pick(&[Add, Sub, Mul, Div, Neg, Abs, Sqrt]);
        let args = self.operands(ty, depth);
        self.flagged(Op::Float(op), ty, &args[..op.arity()])
    }

    /// An element of an array, at an index that is usually inside it.
    pub fn address(&mut self, array: Array, ty: Type, depth: u32) -> (Value, Access) {
        let (word, size) = (self.word, u64::from(ty.bits() / 8));
        let elements = array.bytes / size;
        let index_ty = self.integer_type();
        let mut index = match self.rng.u8(..8) {
            0..3 => self.func.constant(word, self.rng.u64(..elements.min(4))),
            3..6 => self.leaf(index_ty),
            _ => self.expression(index_ty, depth),
        };
        if elements < 256 || index_ty != Type::I8 && self.one_in(2) {
            index = self.build().bin_const(BinOp::And, index, elements.min(256) - 1);
        }
        if self.func.as_const(index).is_none() && elements >= 256 && self.one_in(3) {
            let step = self.func.constant(self.func.ty(index), self.rng.u64(1..4));
            index = self.build().bin_flagged(BinOp::Add, index, step, Flags::NSW);
        }
        let index = self.convert(index, word);
        let bytes = self.build().bin_const(BinOp::Shl, index, size.ilog2().into());
        let flags = if self.one_in(4) { Flags::empty() } else { Flags::INBOUNDS };
        let access = Access { volatile: self.one_in(64), ..Access::aligned(if self.one_in(4) { 1 } else { size }) };
        (self.build().ptr_add(array.base, bytes, flags), access)
    }
}
