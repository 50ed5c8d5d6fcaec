//! What each integer's register holds above the integer's own bits, and so which extensions are free.
//!
//! This is a contract with the targets, which must select code that bears it out:
//! - A narrow constant is zero-extended, and so are the results of a compare and of a `CompareExchange`.
//! - A load extends as `Forms::load_extension` says. An extension always fills at least 32 bits.
//! - `And`, `Or` and `Select` of narrow values work on the low 32 bits of their operands' registers as they are, and
//!   so does `Xor` of `i1`s. A right shift first extends its operand. A 16-bit swap keeps a clear top.
//! - On a 64-bit target, any other instruction with a result of up to 32 bits clears the upper half.
//!
//! Nothing is claimed of phis: TypePromotion alone widens them.

use cranelift_entity::EntityRef;
use minicc_ir::{BinOp, Cast, Extension, Flags, Function, IntPred, Op, Param, Target, UnOp, Value};

use crate::prepare::Prepared;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Form {
    /// The register's low 32 bits are a zero extension of this many.
    pub unsigned_bits: u8,
    /// They are a sign extension of this many.
    pub signed_bits: u8,
    pub top: Top,
}

/// What the upper half of a 64-bit register holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Top {
    Unknown,
    Zero,
    /// Copies of bit 31.
    Sign,
}

impl Form {
    const UNKNOWN: Self = Self { unsigned_bits: 32, signed_bits: 32, top: Top::Unknown };

    fn unsigned(bits: u32) -> Self {
        let top = if bits <= 32 { Top::Zero } else { Top::Unknown };
        Self { unsigned_bits: bits.min(32) as u8, signed_bits: (bits + 1).min(32) as u8, top }
    }

    /// Sign-extended from `bits` to `width`.
    fn signed(bits: u32, width: u32) -> Self {
        let top = match width {
            ..=32 => Top::Zero,
            _ if bits <= 32 => Top::Sign,
            _ => Top::Unknown,
        };
        Self { unsigned_bits: 32, signed_bits: bits.min(32) as u8, top }
    }

    /// With what the flags of a `Trunc` promise about the bits that it drops.
    fn truncated(mut self, from: u32, to: u32, flags: Flags) -> Self {
        if flags.contains(Flags::NSW) && from >= 32 {
            self.signed_bits = self.signed_bits.min(to as u8);
            self.top = if from > 32 && self.top == Top::Unknown { Top::Sign } else { self.top };
            // Under a sign extension, a clear upper half means a clear bit 31.
            self.unsigned_bits = self.unsigned_bits.min(if from > 32 && self.top == Top::Zero { 31 } else { 32 });
        }
        if flags.contains(Flags::NUW) && from >= 32 {
            self.unsigned_bits = self.unsigned_bits.min(to as u8 - u8::from(flags.contains(Flags::NSW)));
            self.signed_bits = self.signed_bits.min(self.unsigned_bits + 1);
            self.top = if from > 32 { Top::Zero } else { self.top };
        }
        self
    }

    /// How many of the low `width` bits may be set.
    pub fn set_bits(self, width: u32) -> u32 {
        if width <= 32 || self.top == Top::Zero { self.unsigned_bits.into() } else { 64 }
    }

    /// Whether the low `to` bits are an extension of the low `from`.
    pub fn extends(self, extension: Extension, from: u32, to: u32) -> bool {
        let has_sign_above = self.top == Top::Sign || self.top == Top::Zero && self.unsigned_bits < 32;
        match extension {
            _ if from >= to => true,
            Extension::Zero => self.set_bits(to) <= from,
            Extension::Sign => u32::from(self.signed_bits) <= from && (to <= 32 || has_sign_above),
        }
    }
}

pub struct Forms {
    forms: Vec<Form>,
    word: u32,
}

impl Forms {
    pub(crate) fn new(target: Target, func: &Function, prepared: &Prepared) -> Self {
        let mut this = Self { forms: vec![Form::UNKNOWN; func.value_count()], word: target.word().bits() };
        for (&value, &param) in func.params().iter().zip(&func.signature.params) {
            this.forms[value.index()] = received(param);
        }
        for &block in prepared.loops.order() {
            for inst in func.insts(block).filter(|&inst| func.ty(inst).is_small_int()) {
                this.forms[inst.index()] = match func.op(inst) {
                    Op::Load(access) if access.ordering == minicc_ir::Ordering::NotAtomic => {
                        this.choose_load(func, inst, prepared)
                    }
                    _ => this.derive(func, inst),
                };
            }
        }
        this
    }

    pub fn of(&self, func: &Function, value: Value) -> Form {
        func.as_const(value).map_or(self.forms[value.index()], |bits| Form::unsigned(64 - bits.leading_zeros()))
    }

    /// Whether a value's register holds it extended to `to` bits.
    pub fn is_extended(&self, func: &Function, value: Value, extension: Extension, to: u32) -> bool {
        self.of(func, value).extends(extension, func.ty(value).bits().min(self.word), to)
    }

    /// Whether a `ZExt` or `SExt` leaves its operand's register as it is.
    pub(super) fn is_free_extension(&self, func: &Function, cast: Value) -> bool {
        let holds = |extension| self.is_extended(func, func.arg(cast, 0), extension, func.ty(cast).bits().max(32));
        match func.op(cast) {
            Op::Cast(Cast::SExt) => holds(Extension::Sign),
            _ => holds(Extension::Zero) || func.flags(cast).contains(Flags::NNEG) && holds(Extension::Sign),
        }
    }

    /// For a load that must extend by sign, the width that it extends to: 32 or 64.
    pub fn load_extension(&self, func: &Function, load: Value) -> Option<u32> {
        let form = self.forms[load.index()];
        match form.top {
            Top::Sign => Some(64),
            _ => (u32::from(form.unsigned_bits) > func.ty(load).bits() && func.ty(load).is_small_int()).then_some(32),
        }
    }

    /// Extends a load in the way that leaves the least to do.
    fn choose_load(&self, func: &Function, load: Value, prepared: &Prepared) -> Form {
        let bits = func.ty(load).bits();
        if bits >= self.word {
            return Form::unsigned(bits);
        }
        let (mut for_zero, mut for_sign, mut width) = (0.0, 0.0, 32);
        for user in func.users(load) {
            let weight = prepared.frequencies.block(func.block(user));
            let wanted = match func.op(user) {
                Op::Cast(Cast::SExt) => {
                    width = width.max(func.ty(user).bits());
                    Some(Extension::Sign)
                }
                Op::Cast(Cast::ZExt) if !func.flags(user).contains(Flags::NNEG) => Some(Extension::Zero),
                _ if bits == 32 => None,
                Op::ICmp(pred) if pred.is_unsigned() => Some(Extension::Zero),
                Op::ICmp(pred) if pred.is_signed() && !tests_sign(func, user, pred) => Some(Extension::Sign),
                Op::Call(id) => {
                    let params = func.args(user)[1..].iter().zip(&func.calls[id].signature.params);
                    params.filter(|&(&arg, _)| arg == load).find_map(|(_, param)| param.extension)
                }
                Op::Ret => func.signature.results[0].extension,
                _ => None,
            };
            match wanted {
                Some(Extension::Zero) => for_zero += weight,
                Some(Extension::Sign) => for_sign += weight,
                None => {}
            }
        }
        if for_sign > for_zero { Form::signed(bits, width) } else { Form::unsigned(bits) }
    }

    fn derive(&self, func: &Function, inst: Value) -> Form {
        let bits = func.ty(inst).bits();
        let width = bits.max(32);
        let operand = |index| self.of(func, func.arg(inst, index));
        let set_bits = |index| operand(index).set_bits(width);
        let amount = || func.as_const(func.arg(inst, 1)).map_or(0, |amount| amount.min(u64::from(bits) - 1) as u32);
        match func.op(inst) {
            Op::Phi | Op::Asm(_) | Op::Freeze => Form::UNKNOWN,
            Op::Call(id) => received(func.calls[id].signature.results[0]),
            Op::Extract(_) => match func.op(func.arg(inst, 0)) {
                Op::Overflow { .. } | Op::CompareExchange(_) => Form::unsigned(bits),
                _ => Form::UNKNOWN,
            },
            Op::Load(_) => Form::unsigned(bits),
            Op::ICmp(_) | Op::FCmp(_) | Op::Lowered(minicc_ir::lowered::Lowered::WideCompare(_)) => Form::unsigned(1),
            Op::Cast(Cast::Trunc) => operand(0).truncated(func.ty(func.arg(inst, 0)).bits(), bits, func.flags(inst)),
            Op::Cast(Cast::PtrToInt) => Form::UNKNOWN,
            Op::Cast(Cast::ZExt | Cast::SExt) if self.is_free_extension(func, inst) => operand(0),
            Op::Cast(Cast::ZExt) => {
                Form::unsigned(func.ty(func.arg(inst, 0)).bits().min(operand(0).unsigned_bits.into()))
            }
            Op::Cast(Cast::SExt) => Form::signed(func.ty(func.arg(inst, 0)).bits(), width),
            Op::Bin(BinOp::And) => Form::unsigned(set_bits(0).min(set_bits(1))),
            Op::Bin(BinOp::Or) => Form::unsigned(set_bits(0).max(set_bits(1))),
            Op::Bin(BinOp::Xor) if bits == 1 || bits >= 32 => Form::unsigned(set_bits(0).max(set_bits(1))),
            Op::Select => Form::unsigned(set_bits(1).max(set_bits(2))),
            Op::Bin(BinOp::LShr) => Form::unsigned(set_bits(0).min(bits).saturating_sub(amount())),
            Op::Bin(BinOp::AShr) => Form::signed(bits - amount(), width),
            Op::Un(UnOp::ByteSwap) if bits == 16 && set_bits(0) <= 16 => Form::unsigned(16),
            Op::Un(UnOp::LeadingZeros | UnOp::PopCount) => Form::unsigned(7),
            _ => Form::unsigned(width),
        }
    }
}

fn received(param: Param) -> Form {
    let form = match param.extension {
        Some(Extension::Zero) => Form::unsigned(param.ty.bits()),
        Some(Extension::Sign) => Form::signed(param.ty.bits(), 32),
        None => Form::UNKNOWN,
    };
    Form { top: Top::Unknown, ..form }
}

/// `x < 0` or `x > -1`, which look at one bit.
fn tests_sign(func: &Function, compare: Value, pred: IntPred) -> bool {
    let constant = func.as_signed_const(func.arg(compare, 1));
    matches!((pred, constant), (IntPred::Slt | IntPred::Sge, Some(0)) | (IntPred::Sgt | IntPred::Sle, Some(-1)))
}
