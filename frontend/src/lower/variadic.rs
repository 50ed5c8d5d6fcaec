//! `va_arg` (AAPCS64 14.4, AAPCS 8.1.4).

use minicc_ir::{BinOp, Cast, Flags, IntPred, Type, Value};

use super::abi::{self, Passing};
use super::access::{Memory, Place};
use super::function::FunctionLowering;
use crate::types::Ty;

/// The offsets in AArch64's `va_list` of the end of a register save area, and of the negative offset into it.
const GENERAL_FIELDS: (u64, u64) = (8, 24);
const VECTOR_FIELDS: (u64, u64) = (16, 28);

impl FunctionLowering<'_, '_, '_> {
    /// Where the next variadic argument is, after moving `list` past it.
    pub fn next_variadic(&mut self, list: Memory, ty: Ty) -> Memory {
        let (target, list) = (self.types.target, list.untyped());
        let (word, size) = (target.pointer_bytes(), self.types.size(ty).unwrap_or(0));
        let passing = abi::argument(self.types, ty, true);
        let (piece, count, size, align) = match passing {
            Passing::Nothing => return self.temporary(ty),
            Passing::Scalar => (self.types.scalar(ty), 1, size, size.max(word)),
            Passing::Pieces { ty, count, align } => (ty, count.into(), size, align.into()),
            Passing::Indirect => (Type::Ptr, 1, word, word),
            Passing::ByValue { align } => (Type::I32, 1, size, align.into()),
        };
        let size = size.next_multiple_of(word);
        let address = if target.is_aarch64() {
            let [in_registers, on_stack, join] = [(); 3].map(|()| self.func.add_block());
            let mut addresses = Vec::new();
            let fields = if piece.is_float() { VECTOR_FIELDS } else { GENERAL_FIELDS };
            let (bytes, register_align) = if piece.is_float() { (16 * count, word) } else { (size, align) };
            let saved = self.take_registers(list, fields, bytes, register_align, [in_registers, on_stack]);
            let saved = if piece.is_float() && count > 1 { self.gather(saved, ty, piece, count) } else { saved };
            self.bring(saved, join, &mut addresses);
            self.start(on_stack);
            let stacked = self.take_stack(list, size, align);
            self.bring(stacked, join, &mut addresses);
            self.merge(join, Type::Ptr, &addresses)
        } else {
            self.take_stack(list, size, align)
        };
        if passing != Passing::Indirect {
            return Memory::new(address, ty, align.min(self.types.align(ty))).untyped();
        }
        let copy = self.load(Place::Memory(Memory::new(address, Ty::VOID_POINTER, word).untyped()));
        Memory::new(copy, ty, self.types.align(ty))
    }

    fn take_stack(&mut self, list: Memory, size: u64, align: u64) -> Value {
        let (field, word) = (Place::Memory(self.part(list, 0, Ty::VOID_POINTER)), self.word);
        let mut address = self.load(field);
        let mut build = self.build();
        if align > u64::from(word.bits() / 8) {
            let number = build.cast(Cast::PtrToInt, address, word);
            let negated = build.neg(number);
            let padding = build.bin_const(BinOp::And, negated, align - 1);
            address = build.ptr_add(address, padding, Flags::INBOUNDS);
        }
        let next = build.ptr_offset(address, word, size as i64);
        self.store(field, next);
        address
    }

    /// Branches to `on_stack` if the save area has run out. Otherwise goes on in `in_registers`, and gives the address.
    fn take_registers(
        &mut self,
        list: Memory,
        (top, offset): (u64, u64),
        bytes: u64,
        align: u64,
        [in_registers, on_stack]: [minicc_ir::Block; 2],
    ) -> Value {
        let (field, may_fit) = (Place::Memory(self.part(list, offset, Ty::INT)), self.func.add_block());
        let mut offset = self.load(field);
        let has_room = self.build().icmp_const(IntPred::Slt, offset, 0);
        self.branch_on(has_room, may_fit, on_stack, None);
        self.start(may_fit);
        let mut build = self.build();
        if align > 8 {
            offset = build.bin_const(BinOp::Add, offset, align - 1);
            offset = build.bin_const(BinOp::And, offset, align.wrapping_neg());
        }
        let next = build.bin_const(BinOp::Add, offset, bytes);
        let fits = build.icmp_const(IntPred::Sle, next, 0);
        self.store(field, next);
        self.branch_on(fits, in_registers, on_stack, None);
        self.start(in_registers);
        let top = self.part(list, top, Ty::VOID_POINTER);
        let top = self.load(Place::Memory(top));
        let offset = self.build().cast(Cast::SExt, offset, Type::I64);
        self.build().ptr_add(top, offset, Flags::INBOUNDS)
    }

    /// Brings together the members of a floating-point aggregate, which are saved a vector register apart.
    fn gather(&mut self, saved: Value, ty: Ty, piece: Type, count: u64) -> Value {
        let (saved, whole, size) =
            (Memory::new(saved, Ty::VOID, 16), self.temporary(ty), self.types.target.size_of(piece));
        for index in 0..count {
            let member = self.load_bytes(saved, 16 * index, size, piece);
            self.store_bytes(whole, size * index, size, member);
        }
        whole.address
    }
}
