//! What the mid end is told about Thumb-2.

use minicc_ir::costs::{AddressMode, Costs};
use minicc_ir::target::{Arch, Fpu};
use minicc_ir::{Target, Type};

use crate::Thumb;
use crate::inst::{Imm, Width};

/// The answers depend only on the DSP instructions and on which floats have instructions.
pub fn costs(target: Target) -> &'static dyn Costs {
    const fn like(arch: Arch, fpu: Fpu) -> Thumb {
        Thumb { target: Target { arch, fpu, ..Target::THUMB_LINUX }, for_size: false }
    }
    match target.fpu {
        _ if !target.has_dsp() => &const { like(Arch::ThumbV7m, Fpu::None) },
        Fpu::None => &const { like(Arch::ThumbV7em, Fpu::None) },
        Fpu::Fpv4SpD16 | Fpu::Fpv5SpD16 => &const { like(Arch::ThumbV7em, Fpu::Fpv4SpD16) },
        _ => &const { like(Arch::ThumbV7a, Fpu::Vfpv3D16) },
    }
}

impl Thumb {
    /// The instruction that moves the type, or the first word of it.
    fn width_of(&self, ty: Type) -> Width {
        match ty {
            Type::F32 if self.target.has_float(ty) => Width::Single,
            Type::F64 if self.target.has_float(ty) => Width::Double,
            _ => Width::Word,
        }
    }
}

impl Costs for Thumb {
    fn general_registers(&self) -> usize {
        14
    }

    fn is_legal_address(&self, ty: Type, mode: AddressMode) -> bool {
        let width = self.width_of(ty);
        let is_pair = !width.is_float() && self.target.size_of(ty) > 4;
        match mode {
            // No 16-bit form has a negative offset.
            AddressMode::Offset(..0) if self.for_size => false,
            AddressMode::Offset(offset) => width.reaches(offset) && (!is_pair || width.reaches(offset + 4)),
            AddressMode::Indexed { shift, extension } => {
                !width.is_float() && !is_pair && shift <= 3 && extension.is_none()
            }
            AddressMode::PostIncrement(step) => width.can_update(step, false),
        }
    }

    fn is_legal_add_immediate(&self, value: i64) -> bool {
        i32::try_from(value)
            .is_ok_and(|value| [value, value.wrapping_neg()].iter().any(|&bits| Imm::new(bits as u32).is_some()))
    }

    fn add_extends_operand(&self, from: Type, shift: u32) -> bool {
        self.target.has_dsp() && matches!(from, Type::I8 | Type::I16) && shift == 0
    }

    fn compare_extends_operand(&self, _: Type) -> bool {
        false
    }

    fn widest_move(&self) -> Type {
        Type::I32
    }
}
