//! Places, and loading and storing through them.

use minicc_ir::{Access, AliasClass, BinOp, Cast, Op, Ordering, Type, Value};

use super::function::{FunctionLowering, Home};
use crate::tree::*;
use crate::types::{BitField, FieldId, Qualifiers, Ty, TypeKind};

#[derive(Clone, Copy)]
pub enum Place {
    Variable(LocalId),
    Memory(Memory),
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub address: Value,
    pub ty: Ty,
    pub align: u64,
    pub bits: Option<BitField>,
    /// As `Access::member`.
    pub member: u32,
    /// Reached through a union or a `may_alias` type.
    pub aliases_anything: bool,
}

impl Memory {
    pub fn new(address: Value, ty: Ty, align: u64) -> Self {
        Self { address, ty, align, bits: None, member: 0, aliases_anything: false }
    }

    /// As something that may be read or written as any type.
    pub fn untyped(self) -> Self {
        Self { aliases_anything: true, ..self }
    }

    /// An access that says nothing about types.
    pub fn raw_access(self) -> Access {
        Access { volatile: self.ty.has(Qualifiers::VOLATILE), ..Access::aligned(self.align) }
    }
}

/// The alignment that is left `offset` bytes into something.
fn align_at(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

/// Splits `bytes` into powers of two, as offsets and sizes.
pub fn chunks(bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let chunk = move |offset: u64| (offset < bytes).then(|| (offset, 1 << (bytes - offset).ilog2()));
    std::iter::successors(chunk(0), move |&(offset, size)| chunk(offset + size))
}

pub fn integer_type(bytes: u64) -> Type {
    Type::int(8 * bytes as u32).unwrap_or(Type::I128)
}

impl FunctionLowering<'_, '_, '_> {
    #[inline]
    pub fn place(&mut self, expr: ExprId) -> Place {
        match self.unit[expr].node {
            Node::Local(id) => self.local_place(id),
            Node::Literal(id, initializer) => {
                self.initialize_local(id, initializer);
                self.local_place(id)
            }
            _ => Place::Memory(self.memory(expr)),
        }
    }

    pub fn local_place(&mut self, id: LocalId) -> Place {
        let local = &self.unit.locals[id];
        match self.home(id) {
            Home::Memory(address) => Place::Memory(Memory::new(address, local.ty, self.unit.local_align(id))),
            _ => Place::Variable(id),
        }
    }

    /// Where a place that has an address is, or the value of an aggregate.
    pub fn memory(&mut self, expr: ExprId) -> Memory {
        let Expr { node, ty, span } = self.unit[expr];
        match node {
            Node::Local(_) | Node::Literal(..) => match self.place(expr) {
                Place::Memory(memory) => memory,
                Place::Variable(_) => self.temporary(ty),
            },
            Node::Entity(id) => {
                let global = self.module.global(id);
                Memory::new(self.func.global_address(global), ty, self.module.module.symbols[global].align)
            }
            Node::Deref(pointer) => Memory { ty, ..self.pointee(pointer) },
            Node::Member(record, field) => {
                let record = self.memory(record);
                self.span = span;
                self.member(record, field, ty)
            }
            _ => self.aggregate(expr, None),
        }
    }

    /// What a pointer points to. An element of an array keeps what is known of the array.
    pub fn pointee(&mut self, pointer: ExprId) -> Memory {
        let Expr { node, ty, span } = self.unit[pointer];
        let ty = self.types.pointee(ty).unwrap_or(Ty::VOID);
        match node {
            Node::AddressOf(place) => Memory { ty, ..self.memory(place) },
            Node::PointerAdd(base, index)
                if let Node::AddressOf(array) = self.unit[base].node
                    && self.types.is_array(self.unit[array].ty) =>
            {
                let array = self.pointee(base);
                let address = self.advance(array.address, index, ty, span);
                let stride = self.types.size(ty).unwrap_or(self.types.align(ty));
                let offset = self.unit.constant(index).map_or(stride, |index| stride.wrapping_mul(index as u64));
                Memory { address, align: align_at(array.align, offset), ..array }
            }
            _ => Memory::new(self.value(pointer), ty, self.types.align(ty)),
        }
    }

    fn member(&mut self, record: Memory, id: FieldId, ty: Ty) -> Memory {
        let field = &self.types.fields[id];
        let aliases_anything = record.aliases_anything || field.is_in_union || self.types.may_alias(record.ty);
        // A flexible or empty array lies over whatever members follow it.
        let member = if self.types.size(field.ty) > Some(0) { id.as_u32() + 1 } else { 0 };
        Memory { bits: field.bits, member, aliases_anything, ..self.part(record, field.offset, ty) }
    }

    /// What lies `offset` bytes into `whole`.
    pub fn part(&mut self, whole: Memory, offset: u64, ty: Ty) -> Memory {
        let word = self.word;
        let address =
            if offset == 0 { whole.address } else { self.build().ptr_offset(whole.address, word, offset as i64) };
        let ty = ty.with(whole.ty.qualifiers & Qualifiers::VOLATILE);
        Memory { address, ty, align: align_at(whole.align, offset), bits: None, member: 0, ..whole }
    }

    fn access(&self, memory: Memory) -> Access {
        let access = memory.raw_access();
        if memory.aliases_anything || self.types.may_alias(memory.ty) || !self.module.session.strict_aliasing {
            return access;
        }
        let class = match self.types.underlying(memory.ty) {
            _ if matches!(self.types.kind(memory.ty), TypeKind::Pointer(_)) => AliasClass::Pointer,
            Ty::BOOL => AliasClass::Bool,
            Ty::SHORT | Ty::USHORT => AliasClass::Short,
            Ty::INT | Ty::UINT => AliasClass::Int,
            Ty::LONG | Ty::ULONG => AliasClass::Long,
            Ty::LLONG | Ty::ULLONG => AliasClass::LongLong,
            Ty::INT128 | Ty::UINT128 => AliasClass::Int128,
            Ty::FLOAT => AliasClass::Float,
            Ty::DOUBLE => AliasClass::Double,
            Ty::LDOUBLE => AliasClass::LongDouble,
            // A character may be a byte of anything, even when it is a member.
            _ => return access,
        };
        Access { class, member: memory.member, ..access }
    }

    #[inline]
    pub fn load(&mut self, place: Place) -> Value {
        match place {
            Place::Variable(id) => self.read_variable(id),
            Place::Memory(memory @ Memory { bits: Some(bits), .. }) => self.load_bits(memory, bits),
            Place::Memory(memory) if memory.ty.has(Qualifiers::ATOMIC) => self.atomic_load(memory, Ordering::SeqCst),
            Place::Memory(memory) => {
                let (ty, access) = (self.types.scalar(memory.ty), self.access(memory));
                self.build().load(ty, memory.address, access)
            }
        }
    }

    pub fn store(&mut self, place: Place, value: Value) {
        match place {
            Place::Variable(id) => self.write_variable(id, value),
            Place::Memory(memory @ Memory { bits: Some(bits), .. }) => self.store_bits(memory, bits, value),
            Place::Memory(memory) if memory.ty.has(Qualifiers::ATOMIC) => {
                self.atomic_store(memory, value, Ordering::SeqCst)
            }
            Place::Memory(memory) => {
                let access = self.access(memory);
                self.build().store(memory.address, value, access);
            }
        }
    }

    pub fn copy(&mut self, to: Memory, from: Memory, bytes: u64) {
        if bytes > 0 && (to.address != from.address || from.raw_access().volatile) {
            let access = Access {
                volatile: to.raw_access().volatile || from.raw_access().volatile,
                ..Access::aligned(to.align.min(from.align))
            };
            let bytes = self.word_constant(bytes);
            self.build().inst(Op::MemCopy(access), Type::Void, &[to.address, from.address, bytes]);
        }
    }

    pub fn clear(&mut self, memory: Memory, bytes: u64) {
        if bytes > 0 {
            let (zero, bytes) = (self.func.constant(Type::I8, 0), self.word_constant(bytes));
            self.build().inst(Op::MemSet(memory.raw_access()), Type::Void, &[memory.address, zero, bytes]);
        }
    }

    /// The `bytes` at `offset`, which may be fewer than `ty` has.
    pub fn load_bytes(&mut self, memory: Memory, offset: u64, bytes: u64, ty: Type) -> Value {
        let mut result = None;
        for (at, size) in chunks(bytes) {
            let chunk = self.part(memory, offset + at, Ty::VOID);
            let mut build = self.build();
            let loaded =
                build.load(if ty.is_int() { integer_type(size) } else { ty }, chunk.address, chunk.raw_access());
            let widened = build.cast(Cast::ZExt, loaded, ty);
            let shifted = if at == 0 { widened } else { build.bin_const(BinOp::Shl, widened, 8 * at) };
            result = Some(result.map_or(shifted, |lower| build.bin(BinOp::Or, lower, shifted)));
        }
        result.unwrap_or_else(|| self.func.undef(ty))
    }

    /// Stores the low `bytes` of a value at `offset`.
    pub fn store_bytes(&mut self, memory: Memory, offset: u64, bytes: u64, value: Value) {
        for (at, size) in chunks(bytes) {
            let chunk = self.part(memory, offset + at, Ty::VOID);
            let mut build = self.build();
            let shifted = if at == 0 { value } else { build.bin_const(BinOp::LShr, value, 8 * at) };
            let part = if build.func.ty(value).is_int() {
                build.cast(Cast::Trunc, shifted, integer_type(size))
            } else {
                value
            };
            build.store(chunk.address, part, chunk.raw_access());
        }
    }
}
