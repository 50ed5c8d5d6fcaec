//! Memory as separate objects at fixed addresses. A pointer reaches only the object that it was made from.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;

use super::{Certainty, Scalar, Stop, mask};
use crate::{Global, Module, SymbolKind, Target, Type};

const FIRST_ADDRESS: u64 = 0x1000_0000;
const LAST_ADDRESS: u64 = 0x7000_0000;
const LARGEST_OBJECT: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Byte {
    Exact(u8),
    Arbitrary(u8),
    /// Part of the address of a stack object: exact if it is loaded as a pointer, and otherwise arbitrary.
    StackAddress(u8),
}

impl Byte {
    pub(super) fn of(certainty: Certainty, bits: u8) -> Self {
        if certainty == Certainty::Exact { Self::Exact(bits) } else { Self::Arbitrary(bits) }
    }

    pub fn bits(self) -> u8 {
        let (Self::Exact(bits) | Self::Arbitrary(bits) | Self::StackAddress(bits)) = self;
        bits
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Owner {
    /// The caller of `Machine::new`, or a function outside the module.
    Outside,
    Global(Global),
    Stack,
}

#[derive(Clone, Debug)]
pub struct Object {
    pub owner: Owner,
    pub address: u64,
    /// Shared between copies of the memory until one of them writes.
    pub bytes: Rc<[Byte]>,
    writable: bool,
    alive: bool,
}

#[derive(Debug)]
pub struct Memory {
    target: Target,
    /// In order of address.
    pub objects: Vec<Object>,
}

impl Clone for Memory {
    fn clone(&self) -> Self {
        Self { target: self.target, objects: self.objects.clone() }
    }

    /// Keeps the allocation, since this is done for every run.
    fn clone_from(&mut self, source: &Self) {
        self.target = source.target;
        self.objects.clone_from(&source.objects);
    }
}

/// Labels lie below all objects.
pub(super) fn label_address(label: u32) -> Scalar {
    Scalar::new(0x1000 + 4 * u128::from(label))
}

impl Memory {
    pub fn new(target: Target) -> Self {
        Self { target, objects: Vec::new() }
    }

    /// Adds an object of the caller's, and returns a pointer to its start.
    pub fn add_buffer(&mut self, bytes: &[u8]) -> Result<Scalar, Stop> {
        self.add(Owner::Outside, bytes.len() as u64, 64, bytes.iter().copied().map(Byte::Exact))
    }

    pub(super) fn add_stack_object(&mut self, size: u64, align: u64) -> Result<Scalar, Stop> {
        self.add(Owner::Stack, size, align, std::iter::repeat(Byte::Arbitrary(0xb7)))
    }

    /// The object gets no more alignment than it asks for, so that a pass that assumes more is caught.
    fn add(&mut self, owner: Owner, size: u64, align: u64, bytes: impl Iterator<Item = Byte>) -> Result<Scalar, Stop> {
        let end = self.objects.last().map_or(FIRST_ADDRESS, |last| last.address + last.bytes.len() as u64);
        let address = (end + 64).next_multiple_of(2 * align.max(1)) + align;
        if size > LARGEST_OBJECT || address > LAST_ADDRESS {
            return Err(Stop::Unsupported("this much memory"));
        }
        self.objects.push(Object {
            owner,
            address,
            bytes: bytes.take(size as usize).collect(),
            writable: true,
            alive: true,
        });
        Ok(self.pointer_to(self.objects.len() - 1))
    }

    pub(super) fn add_globals(&mut self, module: &Module) -> Result<SecondaryMap<Global, Scalar>, Stop> {
        const UNKNOWN_SIZE: u64 = 4096;
        let mut pointers = SecondaryMap::new();
        for (global, symbol) in &module.symbols.table {
            let (owner, align) = (Owner::Global(global), symbol.align.max(16));
            pointers[global] = match symbol.data() {
                Some(data) if module.symbols.has_final_definition(global) => {
                    let bytes = data.bytes.iter().copied().chain(std::iter::repeat(0)).map(Byte::Exact);
                    self.add(owner, data.size, align, bytes)?
                }
                Some(data) => {
                    let size = if data.size == 0 { UNKNOWN_SIZE } else { data.size };
                    self.add(owner, size, align, (0_u64..).map(|index| Byte::Exact((index * 167 + 130) as u8)))?
                }
                None => self.add(owner, 0, align, std::iter::empty())?,
            };
        }
        for (global, symbol) in &module.symbols.table {
            if let SymbolKind::Alias(aliasee) = symbol.kind {
                pointers[global] = pointers[aliasee];
            }
        }
        for (global, data) in module.symbols.table.iter().filter_map(|(global, it)| Some((global, it.data()?))) {
            for relocation in data.relocations.iter().filter(|_| module.symbols[global].defined) {
                let base = relocation.label.map_or(pointers[relocation.target], label_address);
                let value = self.offset(base, relocation.addend as u128, false);
                self.store(self.offset(pointers[global], relocation.offset.into(), false), Type::Ptr, 1, value)?;
            }
            if let Some(index) = pointers[global].object {
                self.objects[index as usize].writable = !data.constant;
            }
        }
        Ok(pointers)
    }

    pub(super) fn free_stack_from(&mut self, first: usize) {
        let objects = self.objects.iter_mut().skip(first);
        objects.filter(|object| object.owner == Owner::Stack).for_each(|object| object.alive = false);
    }

    pub(super) fn pointer_to(&self, index: usize) -> Scalar {
        Scalar { object: Some(index as u32), ..Scalar::new(self.objects[index].address.into()) }
    }

    pub fn object_of(&self, pointer: Scalar) -> Option<&Object> {
        self.objects.get(pointer.object? as usize)
    }

    /// The pointer to whichever object is at an address.
    pub fn as_pointer(&self, address: u128) -> Scalar {
        let index = self.objects.partition_point(|object| u128::from(object.address) <= address).checked_sub(1);
        let holds = |&index: &usize| {
            address - u128::from(self.objects[index].address) <= self.objects[index].bytes.len() as u128
        };
        Scalar { object: index.filter(holds).map(|index| index as u32), ..Scalar::new(address) }
    }

    fn is_on_stack(&self, pointer: Scalar) -> bool {
        self.object_of(pointer).is_some_and(|object| object.owner == Owner::Stack)
    }

    pub(super) fn as_integer(&self, pointer: Scalar) -> Scalar {
        let certainty = if self.is_on_stack(pointer) { Certainty::Arbitrary } else { Certainty::Exact };
        Scalar { object: None, ..pointer }.at_best(certainty)
    }

    pub fn offset(&self, pointer: Scalar, bytes: u128, in_bounds: bool) -> Scalar {
        let moved = Scalar { bits: pointer.bits.wrapping_add(bytes) & mask(self.target.word()), ..pointer };
        let is_inside = |it: Scalar| {
            self.object_of(it)
                .is_some_and(|object| it.bits.wrapping_sub(object.address.into()) <= object.bytes.len() as u128)
        };
        if in_bounds && bytes != 0 && !(is_inside(pointer) && is_inside(moved)) { Scalar::POISON } else { moved }
    }

    fn locate(&self, pointer: Scalar, length: u64, align: u64) -> Result<(usize, Range<usize>), Stop> {
        let (Some(index), Some(object)) = (pointer.object, self.object_of(pointer).filter(|object| object.alive))
        else {
            return Err(Stop::Undefined("reaches memory through a pointer to no live object"));
        };
        let start = (pointer.bits as u64).wrapping_sub(object.address);
        match start.checked_add(length).filter(|&end| end <= object.bytes.len() as u64) {
            None => Err(Stop::Undefined("reaches outside an object")),
            Some(_) if !(pointer.bits as u64).is_multiple_of(align) => Err(Stop::Undefined("breaks an alignment")),
            Some(end) => Ok((index as usize, start as usize..end as usize)),
        }
    }

    pub(super) fn bytes(&self, pointer: Scalar, length: u64, align: u64) -> Result<&[Byte], Stop> {
        self.locate(pointer, length, align).map(|(index, range)| &self.objects[index].bytes[range])
    }

    pub(super) fn bytes_mut(&mut self, pointer: Scalar, length: u64, align: u64) -> Result<&mut [Byte], Stop> {
        let (index, range) = self.locate(pointer, length, align)?;
        let object = &mut self.objects[index];
        if object.writable {
            Ok(&mut Rc::make_mut(&mut object.bytes)[range])
        } else {
            Err(Stop::Undefined("writes a constant"))
        }
    }

    pub(super) fn load(&self, pointer: Scalar, ty: Type, align: u64) -> Result<Scalar, Stop> {
        let bytes = self.bytes(pointer, self.target.size_of(ty), align)?;
        let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u128::from(byte.bits()));
        let is_exact = |byte: &Byte| matches!((byte, ty), (Byte::Exact(_), _) | (Byte::StackAddress(_), Type::Ptr));
        let value = if ty == Type::Ptr { self.as_pointer(bits) } else { Scalar::new(bits) };
        Ok(if bytes.iter().all(is_exact) { value } else { value.at_best(Certainty::Arbitrary) })
    }

    pub(super) fn store(&mut self, pointer: Scalar, ty: Type, align: u64, value: Scalar) -> Result<(), Stop> {
        let is_stack_address = value.certainty == Certainty::Exact && self.is_on_stack(value);
        for (byte, bits) in
            self.bytes_mut(pointer, self.target.size_of(ty), align)?.iter_mut().zip(value.bits.to_le_bytes())
        {
            *byte = if is_stack_address { Byte::StackAddress(bits) } else { Byte::of(value.certainty, bits) };
        }
        Ok(())
    }
}
