//! Which bits of each integer can affect what the program does.

use cranelift_entity::EntityRef;
use minicc_ir::{BinOp, Cast, Function, Op, Symbols, UnOp, Value, fold, low_bits};

use crate::pattern::Pattern;

/// The bits of operand `index` that the bits `wanted` of the result depend on. Flags are not counted as depending
/// on any: whoever changes the other bits drops them.
#[inline]
pub fn operand_bits(func: &Function, inst: Value, index: usize, wanted: u64) -> u64 {
    let (ty, operand_ty) = (func.ty(inst), func.ty(func.arg(inst, index)));
    if !ty.is_small_int() || !operand_ty.is_small_int() {
        return u64::MAX;
    }
    let up_to_highest = low_bits(64 - wanted.leading_zeros());
    let bits = match func.op(inst) {
        Op::Phi | Op::Cast(Cast::Trunc | Cast::ZExt) | Op::Bin(BinOp::Xor) => wanted,
        Op::Select if index > 0 => wanted,
        Op::Cast(Cast::SExt) if wanted > operand_ty.mask() => wanted | operand_ty.sign_bit(),
        Op::Cast(Cast::SExt) => wanted,
        Op::Bin(BinOp::Add | BinOp::Sub | BinOp::Mul) => up_to_highest,
        Op::Bin(BinOp::And) => wanted & func.as_const(func.arg(inst, 1 - index)).unwrap_or(u64::MAX),
        Op::Bin(BinOp::Or) => wanted & !func.as_const(func.arg(inst, 1 - index)).unwrap_or(0),
        Op::Bin(op) if op.is_shift() && index == 0 => match (op, func.as_bin_const(inst, op)) {
            (BinOp::Shl, Some((_, amount))) => wanted >> amount,
            (BinOp::Shl, None) => up_to_highest,
            (BinOp::AShr, Some((_, amount))) if wanted > ty.mask() >> amount => wanted << amount | ty.sign_bit(),
            (_, Some((_, amount))) => wanted << amount,
            (_, None) => !low_bits(wanted.trailing_zeros()),
        },
        Op::Bin(BinOp::RotR) if index == 1 => u64::from(ty.bits() - 1),
        Op::Un(op @ (UnOp::ByteSwap | UnOp::BitReverse)) => fold::unary(op, ty, wanted),
        _ => u64::MAX,
    };
    bits & operand_ty.mask()
}

pub struct Demanded {
    bits: Vec<u64>,
    live: Vec<bool>,
}

impl Demanded {
    pub fn new(func: &Function, symbols: &Symbols) -> Self {
        let mut this = Self { bits: vec![0; func.value_count()], live: vec![false; func.value_count()] };
        let mut pending: Vec<_> = func.all_insts().filter(|&inst| func.has_side_effects(inst, symbols)).collect();
        for root in &pending {
            (this.bits[root.index()], this.live[root.index()]) = (func.ty(*root).mask(), true);
        }
        while let Some(inst) = pending.pop() {
            for (index, &arg) in func.args(inst).iter().enumerate().filter(|&(_, &arg)| func.block_of(arg).is_some()) {
                let old = this.bits[arg.index()];
                let is_full = old == func.ty(arg).mask();
                let more = if is_full { 0 } else { operand_bits(func, inst, index, this.bits[inst.index()]) };
                this.bits[arg.index()] |= more & func.ty(arg).mask();
                if !std::mem::replace(&mut this.live[arg.index()], true) || this.bits[arg.index()] != old {
                    pending.push(arg);
                }
            }
        }
        this
    }

    /// All of them, for a value made since.
    pub fn bits(&self, inst: Value) -> u64 {
        self.bits.get(inst.index()).copied().unwrap_or(u64::MAX)
    }

    /// Whether an instruction has side effects, or feeds one that has.
    pub fn is_live(&self, inst: Value) -> bool {
        self.live.get(inst.index()) != Some(&false)
    }
}
