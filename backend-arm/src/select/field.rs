//! Bit fields. Extensions, right shifts and low masks, in any combination, each take a run of bits from one register.

use minicc_codegen::machine::{Class, Reg};
use minicc_ir::{BinOp, Cast, Op as Ir, Type, UnOp, Value, low_bits};

use super::arithmetic::is_counted_condition;
use super::{Cx, choose, conditions, constant, constant_reg, emit, emit_with, foldable, optimises_size};
use crate::inst::*;

/// `width` bits of the register of `source`, from bit `lsb` up, extended to 32.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub source: Value,
    pub lsb: u32,
    pub width: u32,
    pub signed: bool,
    /// The register's bits above the field already extend it.
    pub is_top: bool,
}

pub fn bits_of(cx: &Cx, value: Value) -> u32 {
    cx.func.ty(value).bits().min(32)
}

impl Field {
    fn at(cx: &Cx, source: Value, lsb: u32, width: u32, signed: bool) -> Self {
        let form = cx.forms.of(cx.func, source);
        let is_top = u32::from(if signed { form.signed_bits } else { form.unsigned_bits }) <= lsb + width;
        Self { source, lsb, width, signed, is_top }
    }

    /// The low bits of a value, looking through as many instructions as that saves.
    pub fn low(cx: &Cx, value: Value, width: u32, signed: bool) -> Self {
        Self::at(cx, value, 0, width, signed).deepest(cx)
    }

    /// What an instruction computes, if that is a field.
    pub fn computed_by(cx: &Cx, inst: Value) -> Option<Self> {
        let signed = matches!(cx.func.op(inst), Ir::Bin(BinOp::AShr) | Ir::Cast(Cast::SExt));
        let is_field = signed || matches!(cx.func.op(inst), Ir::Bin(BinOp::LShr | BinOp::And) | Ir::Cast(Cast::ZExt));
        let whole = Self::at(cx, inst, 0, bits_of(cx, inst), signed);
        is_field.then(|| whole.through(cx))?.map(|field| field.deepest(cx))
    }

    /// The same, for an instruction that need not be emitted once it is folded.
    pub fn folded(cx: &Cx, value: Value) -> Option<Self> {
        Self::computed_by(cx, foldable(cx, value)?)
    }

    fn deepest(mut self, cx: &Cx) -> Self {
        // A few steps are all that code has which the mid end has seen.
        for _ in 0..8 {
            let is_free = cx.is_free_cast(self.source);
            let is_spared = cx.is_near(self.source) && !cx.is_needed(self.source) && !(self.is_top && self.lsb == 0);
            match (is_free || is_spared).then(|| self.through(cx)).flatten() {
                Some(deeper) => self = deeper,
                None => break,
            }
        }
        self
    }

    /// The same field, taken from the operand of its source.
    fn through(self, cx: &Cx) -> Option<Self> {
        let Self { source, lsb, width, signed, is_top } = self;
        let func = cx.func;
        let operand = *func.args(source).first()?;
        let amount = || constant(cx, func.arg(source, 1));
        // Above `end` the source has only zeros, or only copies of its sign.
        let clipped = |lsb: u32, end: u32, by_sign: bool| match () {
            _ if lsb.checked_add(width)? <= end => Some(Self::at(cx, operand, lsb, width, signed)),
            _ => (lsb < end && (signed || !by_sign)).then(|| Self::at(cx, operand, lsb, end - lsb, by_sign)),
        };
        match func.op(source) {
            _ if cx.is_free_cast(source) => {
                let inner = Self::at(cx, operand, lsb, width, signed);
                (lsb + width <= bits_of(cx, operand)).then_some(Self { is_top: is_top || inner.is_top, ..inner })
            }
            Ir::Cast(cast @ (Cast::ZExt | Cast::SExt)) => clipped(lsb, bits_of(cx, operand), cast == Cast::SExt),
            Ir::Bin(op @ (BinOp::LShr | BinOp::AShr)) => {
                clipped(lsb.checked_add(amount()?)?, bits_of(cx, source), op == BinOp::AShr)
            }
            Ir::Bin(BinOp::Shl) => Some(Self::at(cx, operand, lsb.checked_sub(amount()?)?, width, signed)),
            Ir::Bin(BinOp::And) => {
                let kept = u64::from(amount()? >> lsb) & low_bits(width);
                (kept + 1).is_power_of_two().then(|| clipped(lsb, lsb + kept.count_ones(), false))?
            }
            _ => None,
        }
    }

    /// The field's place in its register.
    pub fn mask(self) -> u32 {
        (low_bits(self.width) << self.lsb) as u32
    }

    /// The shift that is all that it takes, if one is.
    pub fn as_shift(self) -> Option<Shift> {
        self.is_top.then(|| Shift::new(if self.signed { ShiftKind::Asr } else { ShiftKind::Lsr }, self.lsb))
    }

    /// The extension and the rotation that give it, if any do.
    pub fn as_extension(self) -> Option<(ExtendOp, u8)> {
        (matches!(self.width, 8 | 16) && self.lsb.is_multiple_of(8))
            .then(|| (ExtendOp::new(self.signed, self.width), self.lsb as u8))
    }

    /// `zext(a + b)`  →  `uadd8 a, b`: the sum wraps within its lane, and the lanes above hold zeros already.
    fn in_lane(self, cx: &mut Cx, rd: Reg) -> Option<Inst> {
        let (func, is_byte) = (cx.func, usize::from(self.width == 8));
        let op = match func.op(self.source) {
            _ if self.lsb != 0 || self.signed || self.is_top || !matches!(self.width, 8 | 16) => return None,
            Ir::Bin(BinOp::Add) => [LaneOp::Uadd16, LaneOp::Uadd8][is_byte],
            Ir::Bin(BinOp::Sub) => [LaneOp::Usub16, LaneOp::Usub8][is_byte],
            _ => return None,
        };
        // A constant needs a register, which saves nothing unless it is set outside a loop.
        let hoists = cx.is_in_loop() && !optimises_size(cx);
        let suits = |&operand: &Value| match constant(cx, operand) {
            Some(_) => hoists,
            None => {
                u32::from(cx.forms.of(func, operand).unsigned_bits) <= self.width && !is_counted_condition(cx, operand)
            }
        };
        let operands = func.args_array::<2>(self.source);
        (cx.machine.target.has_dsp() && cx.can_fold(self.source) && operands.iter().all(suits)).then(|| {
            let [rn, rm] = operands.map(|operand| match constant(cx, operand) {
                Some(number) => constant_reg(cx, number & self.mask()),
                None => cx.reg(operand),
            });
            Op::Lanes { op, rd, rn, rm }.into()
        })
    }

    pub fn extract(self, cx: &mut Cx, rd: Reg) -> Inst {
        if let Some(wrapped) = self.in_lane(cx, rd) {
            return wrapped;
        }
        let rn = cx.reg(self.source);
        match (self.as_shift(), self.as_extension()) {
            (Some(shift), _) => Inst::mov(rd, Operand::Reg(rn, shift)),
            (_, Some((op, 0))) => Op::Extend { op, rd, addend: None, rm: rn, rotation: 0 }.into(),
            _ if !self.signed && self.mask() < 256 && self.lsb == 0 => {
                Inst::alu(AluOp::And, rd, rn, Operand::byte(self.mask() as u8))
            }
            _ => Op::ExtractField { signed: self.signed, rd, rn, lsb: self.lsb as u8, width: self.width as u8 }.into(),
        }
    }
}

/// A register that holds an integer extended to 32 bits.
pub fn extended(cx: &mut Cx, value: Value, signed: bool) -> Reg {
    if let Some(number) = cx.func.as_signed_const(value).filter(|_| signed) {
        return constant_reg(cx, number as u32);
    }
    let field = Field::at(cx, value, 0, bits_of(cx, value), signed);
    if field.is_top { cx.reg(value) } else { emit_with(cx, Class::General, |cx, rd| field.deepest(cx).extract(cx, rd)) }
}

/// A `ZExt` or `SExt` that is not free.
pub fn extension(cx: &mut Cx, rd: Reg, cast: Value, signed: bool) -> Inst {
    let (func, narrow) = (cx.func, cx.func.arg(cast, 0));
    if signed && func.ty(narrow) == Type::I1 && conditions::sets_flags_itself(cx, narrow) {
        let test = conditions::test(cx, narrow);
        return choose::mask(cx, rd, test);
    }
    if func.op(narrow) == Ir::Un(UnOp::ByteSwap) && cx.can_fold(narrow) {
        let bytes = func.arg(narrow, 0);
        let rm = cx.reg(bytes);
        return match cx.forms.of(func, bytes).unsigned_bits {
            _ if signed => Op::Unary { op: UnaryOp::Revsh, rd, rm }.into(),
            ..=16 => Op::Unary { op: UnaryOp::Rev16, rd, rm }.into(),
            _ => {
                let reversed = emit(cx, |rd| Op::Unary { op: UnaryOp::Rev, rd, rm });
                Inst::mov(rd, Operand::Reg(reversed, Shift::new(ShiftKind::Lsr, 16)))
            }
        };
    }
    Field::low(cx, narrow, bits_of(cx, narrow), signed).extract(cx, rd)
}
