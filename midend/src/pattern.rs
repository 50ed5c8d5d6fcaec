//! Recognising the shapes of instructions.

use minicc_ir::{BinOp, Block, Cast, Flags, Function, IntPred, Op, Type, Value};

/// `first && second` or `first || second`, on `i1`.
#[derive(Clone, Copy)]
pub struct Logic {
    pub is_and: bool,
    pub first: Value,
    pub second: Value,
    /// It is a select, so `second` may be poison when `first` decides.
    pub short_circuits: bool,
}

/// `zext` or `sext` of `source`.
#[derive(Clone, Copy)]
pub struct Extended {
    pub source: Value,
    pub signed: bool,
    /// The other kind of extension would give the same.
    pub either: bool,
}

impl Extended {
    pub fn acts_as(self, signed: bool) -> bool {
        self.either || self.signed == signed
    }
}

pub trait Pattern {
    fn function(&self) -> &Function;

    #[inline]
    fn is_const(&self, value: Value, bits: u64) -> bool {
        self.function().as_const(value) == Some(bits & self.function().ty(value).mask())
    }

    #[inline]
    fn as_bin(&self, value: Value, op: BinOp) -> Option<(Value, Value)> {
        let func = self.function();
        matches!(func.op(value), Op::Bin(found) if found == op).then(|| (func.arg(value, 0), func.arg(value, 1)))
    }

    #[inline]
    fn as_any_bin(&self, value: Value) -> Option<(BinOp, Value, Value)> {
        let func = self.function();
        if let Op::Bin(op) = func.op(value) { Some((op, func.arg(value, 0), func.arg(value, 1))) } else { None }
    }

    /// `x op constant`. A shift's amount is less than the width.
    #[inline]
    fn as_bin_const(&self, value: Value, op: BinOp) -> Option<(Value, u64)> {
        let (x, constant) = self.as_bin(value, op)?;
        let constant = self.function().as_const(constant)?;
        (!op.is_shift() || constant < u64::from(self.function().ty(x).bits())).then_some((x, constant))
    }

    /// The operand of a commutative `op` other than `known`.
    fn other_operand(&self, value: Value, op: BinOp, known: Value) -> Option<Value> {
        let (a, b) = self.as_bin(value, op)?;
        if a == known { Some(b) } else { (b == known).then_some(a) }
    }

    /// `x + constant`, also when spelled as a disjoint `or`, with the flags of the addition.
    #[inline]
    fn as_add_const(&self, value: Value) -> Option<(Value, u64, Flags)> {
        let flags = self.function().flags(value);
        if flags.contains(Flags::DISJOINT) {
            return self.as_bin_const(value, BinOp::Or).map(|(x, constant)| (x, constant, Flags::NSW | Flags::NUW));
        }
        self.as_bin_const(value, BinOp::Add).map(|(x, constant)| (x, constant, flags))
    }

    /// `x * constant`, also when spelled as a shift.
    #[inline]
    fn as_scaled(&self, value: Value) -> Option<(Value, u64)> {
        let shifted = self.as_bin_const(value, BinOp::Shl).map(|(x, amount)| (x, 1 << amount));
        shifted.or_else(|| self.as_bin_const(value, BinOp::Mul))
    }

    #[inline]
    fn as_not(&self, value: Value) -> Option<Value> {
        self.as_bin(value, BinOp::Xor).filter(|&(_, ones)| self.is_const(ones, u64::MAX)).map(|(x, _)| x)
    }

    #[inline]
    fn as_neg(&self, value: Value) -> Option<Value> {
        self.as_bin(value, BinOp::Sub).filter(|&(zero, _)| self.is_const(zero, 0)).map(|(_, x)| x)
    }

    #[inline]
    fn as_cast(&self, value: Value, cast: Cast) -> Option<Value> {
        let func = self.function();
        matches!(func.op(value), Op::Cast(found) if found == cast).then(|| func.arg(value, 0))
    }

    /// A truncation from at most 64 bits.
    #[inline]
    fn as_trunc(&self, value: Value) -> Option<Value> {
        self.as_cast(value, Cast::Trunc).filter(|&wide| self.function().ty(wide).is_small_int())
    }

    fn untruncated(&self, value: Value) -> Value {
        self.as_trunc(value).unwrap_or(value)
    }

    #[inline]
    fn as_extended(&self, value: Value) -> Option<Extended> {
        let func = self.function();
        let Op::Cast(cast @ (Cast::ZExt | Cast::SExt)) = func.op(value) else { return None };
        let either = func.flags(value).contains(Flags::NNEG);
        Some(Extended { source: func.arg(value, 0), signed: cast == Cast::SExt, either })
    }

    /// `x & 0xff`, `x & 0xffff` or `x & 0xffffffff`, and the type that it keeps.
    fn as_low_mask(&self, value: Value) -> Option<(Value, Type)> {
        let (x, mask) = self.as_bin_const(value, BinOp::And)?;
        let kept = [Type::I8, Type::I16, Type::I32].into_iter().find(|ty| ty.mask() == mask)?;
        (kept < self.function().ty(x)).then_some((x, kept))
    }

    /// Whether the instruction only extends an 8-, 16- or 32-bit integer, by a cast or by a mask.
    fn is_extension(&self, value: Value) -> bool {
        let is_cast = self.as_extended(value).is_some_and(|ext| self.function().ty(ext.source) != Type::I1);
        is_cast || self.as_low_mask(value).is_some()
    }

    #[inline]
    fn as_icmp(&self, value: Value) -> Option<(IntPred, Value, Value)> {
        let func = self.function();
        if let Op::ICmp(pred) = func.op(value) { Some((pred, func.arg(value, 0), func.arg(value, 1))) } else { None }
    }

    /// An integer compared with a constant.
    #[inline]
    fn as_icmp_const(&self, value: Value) -> Option<(IntPred, Value, u64)> {
        let (pred, x, bound) = self.as_icmp(value).filter(|&(_, x, _)| self.function().ty(x).is_int())?;
        Some((pred, x, self.function().as_const(bound)?))
    }

    /// The value whose range or bits a compare with a constant tests.
    fn tested_value(&self, compare: Value) -> Option<Value> {
        let (_, x, _) = self.as_icmp_const(compare)?;
        let x = self.as_bin_const(x, BinOp::Add).map_or(x, |(x, _)| x);
        Some(self.as_bin_const(x, BinOp::And).map_or(x, |(x, _)| x))
    }

    #[inline]
    fn as_select(&self, value: Value) -> Option<[Value; 3]> {
        matches!(self.function().op(value), Op::Select).then(|| self.function().args_array(value))
    }

    #[inline]
    fn as_ptr_add(&self, value: Value) -> Option<(Value, Value)> {
        let func = self.function();
        matches!(func.op(value), Op::PtrAdd).then(|| (func.arg(value, 0), func.arg(value, 1)))
    }

    /// A pointer plus a constant.
    #[inline]
    fn as_ptr_offset(&self, value: Value) -> Option<(Value, i64)> {
        let (base, bytes) = self.as_ptr_add(value)?;
        Some((base, self.function().as_signed_const(bytes)?))
    }

    /// A pointer with its constant offsets taken off, and their sum.
    #[inline]
    fn strip_offsets(&self, mut pointer: Value) -> (Value, i64) {
        let mut total = 0i64;
        while let Some((base, offset)) = self.as_ptr_offset(pointer) {
            (pointer, total) = (base, total.wrapping_add(offset));
        }
        (pointer, total)
    }

    /// A pointer with all its offsets taken off.
    #[inline]
    fn base_pointer(&self, mut pointer: Value) -> Value {
        while let Some((base, _)) = self.as_ptr_add(pointer) {
            pointer = base;
        }
        pointer
    }

    fn as_logic(&self, value: Value) -> Option<Logic> {
        let func = self.function();
        let (is_and, first, second) = match (func.op(value), func.args(value)) {
            _ if func.ty(value) != Type::I1 => return None,
            (Op::Bin(op @ (BinOp::And | BinOp::Or)), &[a, b]) => (op == BinOp::And, a, b),
            (Op::Select, &[a, b, otherwise]) if self.is_const(otherwise, 0) => (true, a, b),
            (Op::Select, &[a, then, b]) if self.is_const(then, 1) => (false, a, b),
            _ => return None,
        };
        Some(Logic { is_and, first, second, short_circuits: matches!(func.op(value), Op::Select) })
    }

    /// The condition of a block that ends in a two-way branch.
    fn branch_condition(&self, block: Block) -> Option<Value> {
        let (func, branch) = (self.function(), self.function().terminator(block));
        matches!(func.op(branch), Op::CondBr(_)).then(|| func.arg(branch, 0))
    }

    /// Where a block's conditional branch or switch goes when its operand is `bits`.
    fn successor_for(&self, block: Block, bits: u64) -> Block {
        let func = self.function();
        let index = match func.op(func.terminator(block)) {
            Op::Switch(id) => {
                let found = func.cases(id).binary_search_by_key(&bits, |case| case.value);
                found.map_or(0, |at| func.cases(id)[at].successor as usize)
            }
            _ => usize::from(bits == 0),
        };
        func.succs(block)[index]
    }

    /// The type that a load or store moves, if `user` is one and `address` is only its address.
    fn accessed_type(&self, user: Value, address: Value) -> Option<Type> {
        let func = self.function();
        match func.op(user) {
            Op::Load(_) => Some(func.ty(user)),
            Op::Store(_) if func.arg(user, 1) != address => Some(func.ty(func.arg(user, 1))),
            _ => None,
        }
    }
}

impl Pattern for Function {
    #[inline]
    fn function(&self) -> &Function {
        self
    }
}
