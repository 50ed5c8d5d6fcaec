//! Shifts, masks, truncations and extensions, any chain of which may be one bit-field instruction.

use minicc_codegen::machine::Reg;
use minicc_ir::{BinOp, Cast, Extension, Op, Type, Value, low_bits};

use super::{Cx, as_binary_const, as_shift, conditions, into_result, into_temp, size_of};
use crate::inst::{AluOp, BitField, BitMask, Inst, Operand, SelectOp, Size, ZR};

const LONGEST_CHAIN: u32 = 5;

/// A value as `extend(source[lsb .. lsb + width]) << shift`.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub source: Value,
    pub lsb: u32,
    pub width: u32,
    pub shift: u32,
    pub signed: bool,
}

impl Field {
    fn whole(cx: &Cx, source: Value) -> Self {
        Self { source, lsb: 0, width: cx.func.ty(source).bits(), shift: 0, signed: false }
    }

    fn end(self) -> u32 {
        self.shift + self.width
    }

    pub fn bits(self) -> BitField {
        BitField { lsb: self.lsb as u8, width: self.width as u8, shift: self.shift as u8 }
    }

    /// The same as a shift of a whole register of `size` bits, if the source has nothing in the way.
    pub fn as_shift(self, cx: &Cx, size: u32) -> Option<Self> {
        let (top, extension) = (self.lsb + self.width, if self.signed { Extension::Sign } else { Extension::Zero });
        let is_clear =
            top + self.shift == size || top < size && cx.forms.of(cx.func, self.source).extends(extension, top, size);
        ((self.lsb > 0) != (self.shift > 0) && is_clear).then(|| Self {
            width: size - self.lsb - self.shift,
            signed: self.signed && self.shift == 0,
            ..self
        })
    }

    /// Without what lies at or above bit `end` of the result.
    fn clipped(self, end: u32) -> Option<Self> {
        let width = self.width.min(end.checked_sub(self.shift).filter(|&room| room > 0)?);
        Some(Self { width, signed: self.signed && self.end() < end, ..self })
    }

    /// Extended beyond a type of `bits` bits.
    fn extended(self, bits: u32, signed: bool) -> Option<Self> {
        match self.end() == bits {
            true => Some(Self { signed, ..self }),
            false => (signed || !self.signed).then_some(self),
        }
    }

    /// Without what lies below bit `start` of the result.
    fn above(self, start: u32) -> Option<Self> {
        let dropped = start.saturating_sub(self.shift);
        (dropped < self.width).then(|| Self {
            lsb: self.lsb + dropped,
            width: self.width - dropped,
            shift: self.shift + dropped,
            ..self
        })
    }

    fn shifted_right(self, amount: u32) -> Option<Self> {
        self.above(amount).map(|field| Self { shift: field.shift - amount, ..field })
    }

    /// Whether one instruction gives it, as a result of `bits` bits.
    fn is_encodable(self, bits: u32) -> bool {
        // A 32-bit result must have its upper half clear.
        let spoils_top = self.signed && bits <= 32 && self.lsb + self.width > 32;
        (self.lsb == 0 || self.shift == 0 || self.lsb == self.shift && !self.signed) && !spoils_top
    }

    fn instruction(self, bits: u32, to: Reg, from: Reg) -> Inst {
        let is_wide = self.lsb + self.width > 32 || self.end() > 32 || self.signed && bits > 32;
        let size = if is_wide { Size::X } else { Size::W };
        let mask = BitMask::new(
            low_bits(self.width) << self.lsb,
            if self.end() == 32 && self.lsb == 0 { Size::X } else { size },
        );
        match mask.filter(|_| self.lsb == self.shift && !self.signed) {
            Some(mask) if self.width == 32 => Inst::alu(AluOp::And, Size::X, to, from, Operand::Mask(mask)),
            Some(mask) => Inst::alu(AluOp::And, size, to, from, Operand::Mask(mask)),
            None => Inst::Field { signed: self.signed, size, to, from, field: self.bits() },
        }
    }
}

/// One step of a chain: `inst` as a field, given its first operand as one.
fn apply(cx: &Cx, inst: Value, operand: Field) -> Option<Field> {
    let (func, bits) = (cx.func, cx.func.ty(inst).bits());
    let amount = |op| as_shift(cx, inst, op).map(|(_, amount)| u32::from(amount));
    match func.op(inst) {
        Op::Cast(Cast::Trunc) => operand.clipped(bits),
        Op::Cast(cast) => operand.extended(func.ty(func.arg(inst, 0)).bits(), cast == Cast::SExt),
        Op::Bin(op @ BinOp::Shl) => Field { shift: operand.shift + amount(op)?, ..operand }.clipped(bits),
        Op::Bin(op @ (BinOp::LShr | BinOp::AShr)) => {
            operand.extended(bits, op == BinOp::AShr)?.shifted_right(amount(op)?)
        }
        _ => {
            let mask = as_binary_const(cx, inst, BinOp::And).map(|(_, mask)| mask).filter(|&mask| mask != 0)?;
            let (start, end) = (mask.trailing_zeros(), 64 - mask.leading_zeros());
            let field = operand.clipped(end)?.above(start)?;
            (mask.count_ones() == end - start && !field.signed).then_some(field)
        }
    }
}

fn is_link(cx: &Cx, value: Value) -> bool {
    match cx.func.op(value) {
        Op::Cast(Cast::Trunc | Cast::ZExt | Cast::SExt) => true,
        Op::Bin(BinOp::Shl | BinOp::LShr | BinOp::AShr | BinOp::And) => {
            cx.func.as_const(cx.func.arg(value, 1)).is_some()
        }
        _ => false,
    }
}

fn chain(cx: &Cx, inst: Value, depth: u32) -> Option<Field> {
    let (func, bits) = (cx.func, cx.func.ty(inst).bits());
    let operand = is_link(cx, inst).then(|| func.arg(inst, 0))?;
    // Looking through a loop variable's next value would keep its old one alive.
    let looks_through = depth < LONGEST_CHAIN
        && cx.is_near(operand)
        && !func.users(operand).take(4).any(|user| func.op(user) == Op::Phi);
    let inner = looks_through.then(|| chain(cx, operand, depth + 1)).flatten();
    let through = inner.and_then(|inner| apply(cx, inst, inner)).filter(|field| field.is_encodable(bits));
    through.or_else(|| apply(cx, inst, Field::whole(cx, operand)))
}

/// An instruction as a field of as distant a source as one machine instruction can reach.
pub fn field_of(cx: &Cx, inst: Value) -> Option<Field> {
    chain(cx, inst, 0)
}

/// Emits the current instruction if it is a field.
pub fn try_field(cx: &mut Cx, inst: Value) -> bool {
    let Some(field) = field_of(cx, inst) else { return false };
    emit_field(cx, field.as_shift(cx, size_of(cx, inst).bits()).unwrap_or(field));
    true
}

/// `-(x >> n & 1)`  →  `sbfx x, n, 1`
pub fn try_negated_bit(cx: &mut Cx, bit: Value) -> bool {
    let bits = cx.func.ty(bit).bits();
    let field = cx
        .is_near(bit)
        .then(|| field_of(cx, bit))
        .flatten()
        .filter(|it| (it.width, it.shift, it.signed) == (1, 0, false));
    let field = field.map(|field| Field { signed: true, ..field }).filter(|field| field.is_encodable(bits));
    field.map(|field| emit_field(cx, field)).is_some()
}

fn emit_field(cx: &mut Cx, field: Field) {
    let (from, bits) = (cx.reg(field.source), cx.func.ty(cx.current).bits());
    into_result(cx, |to| field.instruction(bits, to, from));
}

/// A `ZExt` or `SExt` that is not free.
pub fn extension(cx: &mut Cx, inst: Value) {
    let (source, size) = (cx.func.arg(inst, 0), size_of(cx, inst));
    if cx.func.op(inst) == Op::Cast(Cast::SExt) && cx.func.ty(source) == Type::I1 && conditions::is_in_flags(cx, source)
    {
        let cond = conditions::flags(cx, source).inverse();
        return into_result(cx, |to| Inst::Select { op: SelectOp::Csinv, size, to, a: ZR, b: ZR, cond });
    }
    let is_done = try_field(cx, inst);
    debug_assert!(is_done, "every extension is a field");
}

/// A register that holds `value` extended to 32 bits, if it is narrower.
pub fn extended(cx: &mut Cx, value: Value, extension: Extension) -> Reg {
    let (ty, signed) = (cx.func.ty(value), extension == Extension::Sign);
    if let Some(constant) = cx.func.as_signed_const(value).filter(|_| signed && ty < Type::I32) {
        return super::leaves::constant(cx, u64::from(constant as u32));
    }
    let from = cx.reg(value);
    if cx.forms.is_extended(cx.func, value, extension, 32) {
        return from;
    }
    let field = Field { signed, ..Field::whole(cx, value) };
    into_temp(cx, |to| field.instruction(32, to, from))
}
