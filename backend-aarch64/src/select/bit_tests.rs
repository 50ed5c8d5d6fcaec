//! Compares that only ask whether some bits are set, seen through masks, shifts and casts.

use minicc_ir::{BinOp, Cast, Extension, IntPred, Op, Value, low_bits};

use super::{Cx, as_binary, as_binary_const, as_not, as_shift, leaves, operands, size_of};
use crate::inst::*;

/// A compare that asks whether any of some bits is set.
#[derive(Clone, Copy)]
pub struct BitTest {
    pub value: Value,
    pub mask: u64,
    pub holds_if_set: bool,
}

impl BitTest {
    pub fn of(cx: &Cx, pred: IntPred, value: Value, constant: u64) -> Option<Self> {
        let ty = cx.func.ty(value);
        let (all, next) = (ty.mask(), constant.wrapping_add(1));
        let (mask, holds_if_set) = match pred {
            IntPred::Eq | IntPred::Ne if constant == 0 => (all, pred == IntPred::Ne),
            IntPred::Eq | IntPred::Ne => {
                let is_that_bit = constant.is_power_of_two() && as_binary_const(cx, value, BinOp::And)?.1 == constant;
                is_that_bit.then_some((all, pred == IntPred::Eq))?
            }
            IntPred::Slt | IntPred::Sge if constant == 0 => (ty.sign_bit(), pred == IntPred::Slt),
            IntPred::Sgt | IntPred::Sle if constant == all => (ty.sign_bit(), pred == IntPred::Sle),
            IntPred::Ult | IntPred::Uge if constant.is_power_of_two() => (all & !(constant - 1), pred == IntPred::Uge),
            IntPred::Ugt | IntPred::Ule if next.is_power_of_two() && constant != all => {
                (all & !constant, pred == IntPred::Ugt)
            }
            _ => return None,
        };
        Some(Self { value, mask, holds_if_set })
    }

    /// The bits of the register that can be set.
    fn live_bits(self, cx: &Cx) -> u64 {
        low_bits(cx.forms.of(cx.func, self.value).set_bits(size_of(cx, self.value).bits()))
    }

    pub fn single_bit(self, cx: &Cx) -> Option<u8> {
        let mask = self.mask & self.live_bits(cx);
        mask.is_power_of_two().then(|| mask.ilog2() as u8)
    }

    /// Whether it asks if the whole register is zero.
    pub fn is_whole(self, cx: &Cx) -> bool {
        let ty = cx.func.ty(self.value);
        self.live_bits(cx) & !self.mask == 0
            || self.mask == ty.mask() && cx.forms.is_extended(cx.func, self.value, Extension::Sign, 32)
    }

    fn immediate(self, cx: &Cx) -> Option<BitMask> {
        let (live, size) = (self.live_bits(cx), size_of(cx, self.value));
        [self.mask, self.mask & live, self.mask | !live].into_iter().find_map(|mask| BitMask::new(mask, size))
    }

    /// The same test on the operand of a mask, a shift or a cast.
    fn inner(self, cx: &Cx) -> Option<Self> {
        let (func, value) = (cx.func, self.value);
        let (inner, mask) = match func.op(value) {
            Op::Cast(Cast::Trunc | Cast::ZExt) => (func.arg(value, 0), self.mask),
            Op::Cast(Cast::SExt) => {
                let from = func.ty(func.arg(value, 0));
                (func.arg(value, 0), self.mask | if self.mask & !from.mask() == 0 { 0 } else { from.sign_bit() })
            }
            Op::Bin(BinOp::And) => as_binary_const(cx, value, BinOp::And).map(|(x, mask)| (x, self.mask & mask))?,
            Op::Bin(op @ BinOp::LShr) => as_shift(cx, value, op).map(|(x, amount)| (x, self.mask << amount))?,
            Op::Bin(op @ BinOp::Shl) => as_shift(cx, value, op).map(|(x, amount)| (x, self.mask >> amount))?,
            _ => return None,
        };
        let feeds_phi = func.users(value).take(4).any(|user| func.op(user) == Op::Phi);
        (cx.is_near(value) && !feeds_phi).then(|| Self { value: inner, mask: mask & func.ty(inner).mask(), ..self })
    }

    /// The test on the operand that leaves the least to compute. A branch on one bit or on zero needs no compare.
    pub fn simplest(self, cx: &Cx, for_branch: bool) -> Self {
        let own_cost = |test: Self| match test {
            _ if for_branch && (test.single_bit(cx).is_some() || test.is_whole(cx)) => 0,
            _ if test.is_whole(cx) || test.immediate(cx).is_some() => 2,
            _ => 3,
        };
        let (mut best, mut test, mut saved, mut is_sole_user) = ((own_cost(self), self), self, 0, true);
        for _ in 0..4 {
            let Some(inner) = test.inner(cx) else { break };
            is_sole_user &= cx.func.has_one_use(test.value);
            saved += if is_sole_user && !cx.is_free_cast(test.value) { 2 } else { 0 };
            test = inner;
            // At a tie, a test that does away with an instruction does away with its register too.
            if own_cost(test) - saved < best.0
                || own_cost(test) - saved == best.0 && (saved > 0 || test.single_bit(cx).is_some())
            {
                best = (own_cost(test) - saved, test);
            }
        }
        best.1
    }

    pub fn in_flags(self, cx: &mut Cx) -> Cond {
        let (size, cond) = (size_of(cx, self.value), Cond::Eq.inverse_if(self.holds_if_set));
        if self.is_whole(cx) {
            test_zero(cx, self.value);
            return cond;
        }
        let reg = cx.reg(self.value);
        if self.mask == 1 << (size.bits() - 1) {
            cx.emit(Inst::alu(AluOp::Ands, size, ZR, reg, reg));
            return Cond::Pl.inverse_if(self.holds_if_set);
        }
        let mask = self.immediate(cx).map_or_else(|| leaves::constant(cx, self.mask).into(), Operand::Mask);
        cx.emit(Inst::alu(AluOp::Ands, size, ZR, reg, mask));
        cond
    }
}

/// Sets Z by a value that fills its register.
fn test_zero(cx: &mut Cx, value: Value) {
    let size = size_of(cx, value);
    let Some(pair) = as_binary(cx, value, BinOp::And).filter(|_| cx.can_fold(value) && cx.func.ty(value).bits() >= 32)
    else {
        let reg = cx.reg(value);
        return cx.emit(Inst::alu(AluOp::Ands, size, ZR, reg, reg));
    };
    let ([a, b], folded) = operands::commuted(cx, pair, |value| operands::shifted(cx, value, true));
    let inverse = as_not(cx, b).filter(|_| cx.is_near(b));
    let (a, b) = (cx.reg(a), operands::or_plain(cx, folded, inverse.unwrap_or(b)));
    cx.emit(Inst::alu(if inverse.is_some() { AluOp::Bics } else { AluOp::Ands }, size, ZR, a, b));
}
