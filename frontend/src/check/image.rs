//! Address constants, and the bytes of initialised static objects (C11 6.6p7 to p9).

use std::collections::BTreeMap;

use minicc_ir::BinOp;

use super::Checker;
use crate::tree::*;
use crate::types::{BitField, Qualifiers, Ty};

/// Objects whose last non-zero byte lies further in than this are refused, since the image is held in memory.
const LARGEST_IMAGE: u64 = 1 << 29;

impl Unit {
    /// The value of a pointer, or of an integer as wide as one, that is fixed when the program is linked.
    pub fn address(&self, value: ExprId) -> Option<Address> {
        let moved =
            |address: Address, bytes: i128| Address { addend: address.addend.wrapping_add(bytes as i64), ..address };
        let types = &self.types;
        if types.is_float(self[value].ty) || types.size(self[value].ty) != Some(types.target.pointer_bytes()) {
            return None;
        }
        match self[value].node {
            Node::Constant(Constant(value)) => Some(Address { base: Base::Null, addend: value as i64 }),
            Node::AddressOf(place) => self.place_address(place),
            Node::LabelAddress(label) => Some(Address { base: Base::Label(label), addend: 0 }),
            Node::Convert(inner) => self.address(inner),
            Node::PointerAdd(pointer, index) => {
                let pointee = types.pointee(self[pointer].ty).filter(|&pointee| !types.is_variable_array(pointee))?;
                let bytes = self.constant(index)? * i128::from(types.size(pointee).unwrap_or(1));
                Some(moved(self.address(pointer)?, bytes))
            }
            Node::Integer(BinOp::Add, a, b) if let Some(bytes) = self.constant(a) => {
                Some(moved(self.address(b)?, bytes))
            }
            Node::Integer(op @ (BinOp::Add | BinOp::Sub), a, b) => {
                let bytes = self.constant(b)?;
                Some(moved(self.address(a)?, if op == BinOp::Add { bytes } else { -bytes }))
            }
            Node::Load(place) => {
                let (image, offset) = self.constant_place(place)?;
                image.addresses.iter().find(|entry| entry.0 == offset).map(|entry| entry.1)
            }
            _ => None,
        }
    }

    fn place_address(&self, place: ExprId) -> Option<Address> {
        match self[place].node {
            Node::Entity(id) if !self.entities[id].marks.contains(Marks::THREAD_LOCAL) => {
                Some(Address { base: Base::Entity(id), addend: 0 })
            }
            Node::Deref(pointer) => self.address(pointer),
            Node::Member(record, field) => {
                let address = self.place_address(record)?;
                Some(Address { addend: address.addend.wrapping_add(self.types.fields[field].offset as i64), ..address })
            }
            _ => None,
        }
    }

    /// The image that a place lies in, and where, if it still holds its initial value whenever it is read.
    fn constant_place(&self, place: ExprId) -> Option<(&Image, u64)> {
        let Address { base: Base::Entity(id), addend } = self.place_address(place)? else { return None };
        let entity = &self.entities[id];
        let Definition::Data(image) = &entity.definition else { return None };
        // A compound literal may have been changed, unless this is the expression that it is written in.
        let is_literal =
            entity.linkage == Linkage::String || (entity.linkage == Linkage::Anonymous && self.names_its_object(place));
        let is_const =
            self.types.base_element(entity.ty).qualifiers == Qualifiers::CONST && !entity.marks.contains(Marks::WEAK);
        let offset = u64::try_from(addend).ok()?;
        let is_inside = self.types.size(self[place].ty).is_some_and(|size| offset.saturating_add(size) <= image.size);
        ((is_literal || is_const) && is_inside && !self[place].ty.has(Qualifiers::VOLATILE)).then_some((image, offset))
    }

    /// Whether a place is reached without reading a pointer.
    fn names_its_object(&self, mut place: ExprId) -> bool {
        loop {
            place = match self[place].node {
                Node::Member(inner, _)
                | Node::Deref(inner)
                | Node::AddressOf(inner)
                | Node::Convert(inner)
                | Node::PointerAdd(inner, _) => inner,
                node => return matches!(node, Node::Entity(_)),
            };
        }
    }

    /// Writes the constant pieces into an image, and gives the positions of the others.
    pub fn image(&self, size: u64, pieces: &[Piece]) -> (Image, Vec<usize>) {
        let mut writer =
            Writer { bytes: Vec::new(), addresses: BTreeMap::new(), word: self.types.target.pointer_bytes() };
        let unwritten = (0..pieces.len()).filter(|&index| self.write(&mut writer, &pieces[index]).is_none()).collect();
        let size = pieces.iter().map(|piece| piece.offset + self.piece_size(piece)).fold(size, u64::max);
        (Image { size, bytes: writer.bytes, addresses: writer.addresses.into_iter().collect() }, unwritten)
    }

    pub fn piece_size(&self, piece: &Piece) -> u64 {
        piece.bits.map_or(self.types.size(piece.ty).unwrap_or(0), |bits| bits.bytes.into())
    }

    fn write(&self, writer: &mut Writer, piece: &Piece) -> Option<()> {
        let (offset, size) = (piece.offset, self.piece_size(piece));
        let constant = piece.value.map_or(Some(0), |value| self.constant(value));
        if let Some(bits) = piece.bits {
            return writer.write_bits(offset, bits, constant? as u128);
        }
        writer.clear(offset, size);
        let Some(value) = piece.value else { return Some(()) };
        if let Some(constant) = constant {
            return writer.write(offset, &constant.to_le_bytes()[..size as usize]);
        }
        if self.types.is_scalar(piece.ty) {
            writer.addresses.insert(offset, self.address(value)?);
            return Some(());
        }
        let place = if let Node::Load(place) = self[value].node { place } else { value };
        let (image, start) = self.constant_place(place)?;
        let bytes = image.bytes.get(start as usize..).unwrap_or_default();
        let inside = image.addresses.iter().filter(|entry| (start..start + size).contains(&entry.0));
        writer.addresses.extend(inside.map(|&(at, address)| (at - start + offset, address)));
        writer.write(offset, &bytes[..bytes.len().min(size as usize)])
    }
}

struct Writer {
    bytes: Vec<u8>,
    addresses: BTreeMap<u64, Address>,
    word: u64,
}

impl Writer {
    fn clear(&mut self, offset: u64, size: u64) {
        let length = self.bytes.len() as u64;
        self.bytes[offset.min(length) as usize..(offset + size).min(length) as usize].fill(0);
        while let Some((&at, _)) =
            self.addresses.range((offset + 1).saturating_sub(self.word)..offset + size).next().filter(|_| size > 0)
        {
            self.addresses.remove(&at);
        }
    }

    fn reach(&mut self, end: u64) -> Option<()> {
        (end <= LARGEST_IMAGE).then(|| self.bytes.resize(self.bytes.len().max(end as usize), 0))
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) -> Option<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            self.reach(offset + bytes.len() as u64)?;
            self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        Some(())
    }

    fn write_bits(&mut self, offset: u64, bits: BitField, value: u128) -> Option<()> {
        self.reach(offset + u64::from(bits.bytes))?;
        for bit in 0..usize::from(bits.width) {
            let at = usize::from(bits.shift) + bit;
            let byte = &mut self.bytes[offset as usize + at / 8];
            *byte = *byte & !(1 << (at % 8)) | ((value >> bit) as u8 & 1) << (at % 8);
        }
        Some(())
    }
}

impl Checker<'_> {
    pub(super) fn address(&self, value: ExprId) -> Option<Address> {
        self.unit.address(value)
    }

    /// The number that a place of scalar type is known to hold.
    pub(super) fn read_scalar(&self, place: ExprId) -> Option<i128> {
        let (image, offset) = self.unit.constant_place(place)?;
        let ty = self.ty(place);
        let size = self.types().size(ty)?;
        let overlaps =
            |entry: &(u64, Address)| entry.0 < offset + size && offset < entry.0 + self.types().target.pointer_bytes();
        if self.bit_width(place).is_some() || image.addresses.iter().any(overlaps) {
            return None;
        }
        let bytes = (offset..offset + size).rev().map(|at| image.bytes.get(at as usize).copied().unwrap_or(0));
        let value = bytes.fold(0, |value, byte| value << 8 | i128::from(byte));
        Some(if self.types().is_float(ty) { value } else { self.types().wrap(ty, value) })
    }

    /// The image of a static object, all of whose pieces must be constant.
    pub(super) fn image(&mut self, ty: Ty, pieces: &[Piece]) -> Image {
        let (image, unwritten) = self.unit.image(self.types().size(ty).unwrap_or(0), pieces);
        let mut faulty = unwritten.into_iter().filter_map(|index| Some((pieces[index].offset, pieces[index].value?)));
        if let Some((offset, value)) = faulty.find(|&(_, value)| !self.ty(value).is_error()) {
            let message = match offset + 16 > LARGEST_IMAGE {
                true => format!("a non-zero value lies past the limit of {LARGEST_IMAGE} bytes into its object"),
                false => "the initializer of a static object must be constant".into(),
            };
            self.error(self.span(value), message);
        }
        image
    }
}
