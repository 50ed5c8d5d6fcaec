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
        let (mut bits, mut live) = (vec![0; func.value_count()], vec![false; func.value_count()]);
        let mut pending = Vec::with_capacity(func.value_count() / 2);
        for root in func.insts_with(|op| !op.is_pure()).filter(|&inst| func.has_side_effects(inst, symbols)) {
            (bits[root.index()], live[root.index()]) = (func.ty(root).mask(), true);
            pending.push(root);
        }
        while let Some(inst) = pending.pop() {
            for (index, &arg) in func.args(inst).iter().enumerate() {
                let (old, mask) = (bits[arg.index()], func.ty(arg).mask());
                let was_live = std::mem::replace(&mut live[arg.index()], true);
                if was_live && old == mask || func.block_of(arg).is_none() {
                    continue;
                }
                let new = old | operand_bits(func, inst, index, bits[inst.index()]) & mask;
                bits[arg.index()] = new;
                if !was_live || new != old {
                    pending.push(arg);
                }
            }
        }
        Self { bits, live }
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
