//! Loading and storing bit-fields.

use minicc_ir::{BinOp, Type, Value};

use super::access::{Memory, Place, chunks, integer_type};
use super::function::FunctionLowering;
use crate::types::{BitField, Ty};

/// Some of the bytes of a bit-field. They hold `width` of its bits from `shift` on, and `before` come earlier.
struct BitChunk {
    chunk: Memory,
    chunk_ty: Type,
    shift: u32,
    width: u32,
    before: u32,
}

impl FunctionLowering<'_, '_, '_> {
    fn and_mask(&mut self, value: Value, mask: u128) -> Value {
        let mask = self.func.wide_constant(self.func.ty(value), mask);
        self.build().bin(BinOp::And, value, mask)
    }

    /// The `width` bits of `value` from `shift` on, extended within its type.
    fn extract_bits(&mut self, value: Value, shift: u32, width: u32, is_signed: bool) -> Value {
        let above = self.func.ty(value).bits() - shift - width;
        let mut build = self.build();
        if is_signed {
            let raised = build.bin_const(BinOp::Shl, value, above.into());
            return build.bin_const(BinOp::AShr, raised, (above + shift).into());
        }
        let lowered = build.bin_const(BinOp::LShr, value, shift.into());
        if above == 0 { lowered } else { self.and_mask(lowered, (1 << width) - 1) }
    }

    /// What a place would give back after `value` is stored in it.
    pub fn as_stored(&mut self, place: Place, value: Value) -> Value {
        match place {
            Place::Memory(Memory { bits: Some(bits), ty, .. }) => {
                self.extract_bits(value, 0, bits.width.into(), self.types.is_signed(ty))
            }
            _ => value,
        }
    }

    fn bit_chunks(&mut self, memory: Memory, bits: BitField) -> smallvec::SmallVec<[BitChunk; 2]> {
        let (first, end) = (u32::from(bits.shift), u32::from(bits.shift) + u32::from(bits.width));
        let describe = |(at, size): (u64, u64)| {
            let (low, high) = (first.max(8 * at as u32), end.min(8 * (at + size) as u32));
            let (chunk, chunk_ty) = (self.part(memory, at, Ty::VOID), integer_type(size));
            BitChunk { chunk, chunk_ty, shift: low - 8 * at as u32, width: high - low, before: low - first }
        };
        chunks(bits.bytes.into()).map(describe).collect()
    }

    pub fn load_bits(&mut self, memory: Memory, bits: BitField) -> Value {
        let ty = self.types.scalar(memory.ty);
        let mut result = None;
        for BitChunk { chunk, chunk_ty, shift, width, before } in self.bit_chunks(memory, bits) {
            let is_signed = self.types.is_signed(memory.ty) && before + width == bits.width.into();
            let loaded = self.build().load(chunk_ty, chunk.address, chunk.raw_access());
            let part = self.extract_bits(loaded, shift, width, is_signed);
            let mut build = self.build();
            let part = build.resize(part, ty, is_signed);
            let part = build.bin_const(BinOp::Shl, part, before.into());
            result = Some(result.map_or(part, |lower| build.bin(BinOp::Or, lower, part)));
        }
        result.unwrap_or_else(|| self.func.undef(ty))
    }

    pub fn store_bits(&mut self, memory: Memory, bits: BitField, value: Value) {
        for BitChunk { chunk, chunk_ty, shift, width, before } in self.bit_chunks(memory, bits) {
            let mut build = self.build();
            let part = build.bin_const(BinOp::LShr, value, before.into());
            let mut part = build.resize(part, chunk_ty, false);
            if width < chunk_ty.bits() {
                let (old, mask) = (build.load(chunk_ty, chunk.address, chunk.raw_access()), (1 << width) - 1);
                let (kept, new) = (self.and_mask(old, !(mask << shift)), self.and_mask(part, mask));
                let new = self.build().bin_const(BinOp::Shl, new, shift.into());
                part = self.build().bin(BinOp::Or, kept, new);
            }
            self.build().store(chunk.address, part, chunk.raw_access());
        }
    }
}
