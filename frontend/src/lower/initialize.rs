//! The initialisation of automatic objects.

use super::access::{Memory, Place};
use super::function::FunctionLowering;
use crate::tree::*;
use crate::types::Qualifiers;

/// With more non-zero constants than this, an object is copied from an image and not stored piece by piece.
const MOST_STORED_CONSTANTS: usize = 8;

impl FunctionLowering<'_, '_, '_> {
    pub fn initialize_local(&mut self, id: LocalId, initializer: InitId) {
        let (ty, span) = (self.unit.locals[id].ty, self.span);
        let place = self.local_place(id);
        if let Place::Memory(memory) = place
            && !self.types.is_scalar(ty)
        {
            return self.initialize(memory, initializer);
        }
        let value = match self.unit.initializers[initializer].last().and_then(|piece| piece.value) {
            Some(value) => self.value(value),
            None => self.func.constant(self.types.scalar(ty), 0),
        };
        self.span = span;
        match place {
            Place::Memory(memory) => self.store(Place::Memory(not_atomic(memory)), value),
            _ => self.store(place, value),
        }
    }

    /// How many bytes a piece sets, from its offset on.
    fn bytes_set(&self, piece: &Piece) -> u64 {
        let size = self.unit.piece_size(piece);
        match piece.value {
            Some(value) if piece.bits.is_none() => self.types.size(self.unit[value].ty).unwrap_or(0).min(size),
            _ => 0,
        }
    }

    pub fn initialize(&mut self, object: Memory, initializer: InitId) {
        // Unions are not told apart from structs here, so the stores must not claim a type.
        let (object, pieces) = (object.untyped(), &self.unit.initializers[initializer][..]);
        let size = self.types.size(object.ty).unwrap_or(0);
        let first_bit = |piece: &Piece| 8 * piece.offset + piece.bits.map_or(0, |bits| bits.shift.into());
        let end_bit = |piece: &Piece| {
            first_bit(piece) + piece.bits.map_or(8 * self.unit.piece_size(piece), |bits| bits.width.into())
        };
        let overlap = !pieces.is_sorted_by(|a, b| end_bit(a) <= first_bit(b));
        let constant = |piece: &Piece| piece.value.map_or(Some(0), |value| self.unit.constant(value));
        let is_fixed = |piece: &&Piece| {
            constant(piece) != Some(0)
                && piece.value.is_some_and(|value| constant(piece).is_some() || self.unit.address(value).is_some())
        };
        if !overlap && pieces.iter().filter(is_fixed).count() > MOST_STORED_CONSTANTS {
            let (mut image, unwritten) = self.unit.image(size, pieces);
            let last_address = image.addresses.last().map_or(0, |entry| entry.0 + self.types.target.pointer_bytes());
            let used = last_address.max(image.bytes.len() as u64);
            image.size = if size - used < 64 { size } else { used };
            let global = self.module.constant_image(&image, object.ty);
            let source =
                Memory::new(self.func.global_address(global), object.ty.unqualified(), self.types.align(object.ty));
            self.copy(object, source, image.size);
            self.clear_from(object, image.size, size);
            return unwritten.into_iter().for_each(|index| self.store_piece(object, &pieces[index], false));
        }
        let has_gaps = overlap || pieces.iter().map(|piece| self.bytes_set(piece)).sum::<u64>() < size;
        if has_gaps {
            self.clear(object, size);
        }
        for piece in pieces {
            if overlap || !has_gaps || piece.value.is_some_and(|value| self.unit.constant(value) != Some(0)) {
                self.store_piece(object, piece, overlap);
            }
        }
    }

    fn clear_from(&mut self, memory: Memory, start: u64, end: u64) {
        if start < end {
            let rest = self.part(memory, start, memory.ty);
            self.clear(rest, end - start);
        }
    }

    /// `overrides` says that the piece's bytes may not be zero any more.
    fn store_piece(&mut self, object: Memory, piece: &Piece, overrides: bool) {
        let mut memory = not_atomic(self.part(object, piece.offset, piece.ty));
        memory.bits = piece.bits;
        let size = self.unit.piece_size(piece);
        match piece.value {
            value if self.types.is_scalar(piece.ty) => {
                let value = match value {
                    Some(value) => self.value(value),
                    None => self.func.constant(self.types.scalar(piece.ty), 0),
                };
                self.store(Place::Memory(memory), value);
            }
            None => self.clear(memory, size),
            Some(value) if self.types.is_array(piece.ty) => {
                let (string, length) = (self.memory(value), self.bytes_set(piece));
                self.copy(memory, string, length);
                self.clear_from(memory, length, if overrides { size } else { 0 });
            }
            Some(value) => _ = self.aggregate(value, Some(memory)),
        }
    }
}

/// Initialisation is not an atomic operation (C11 7.17.2.1).
fn not_atomic(mut memory: Memory) -> Memory {
    memory.ty.qualifiers.remove(Qualifiers::ATOMIC);
    memory
}
