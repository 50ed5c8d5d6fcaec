//! The layout of structs and unions (AAPCS64 10.1.8, AAPCS32 8.1.7).

use cranelift_entity::EntityRef;
use minicc_ir::Span;
use rustc_hash::FxHashMap;

use super::{BitField, Field, FieldId, Qualifiers, RecordId, Ty, Types};
use crate::symbol::Symbol;

/// Records with more fields than this get an index of their members.
const LONGEST_SEARCH: usize = 24;

pub struct FieldSpec {
    pub name: Option<Symbol>,
    pub ty: Ty,
    pub span: Span,
    pub width: Option<u8>,
    /// From `aligned` or `_Alignas`.
    pub align: Option<u64>,
    pub is_packed: bool,
}

#[derive(Default)]
pub struct RecordSpec {
    pub fields: Vec<FieldSpec>,
    pub align: Option<u64>,
    /// From `#pragma pack`.
    pub pack: Option<u64>,
}

impl Types {
    /// Completes a record. Gives a member whose name is used twice, if there is one.
    pub fn lay_out(&mut self, ty: Ty, id: RecordId, spec: &RecordSpec) -> Option<Field> {
        let is_union = self.records[id].is_union;
        let first = self.fields.len();
        let (mut end, mut natural_align) = (0u128, 1);
        let mut starts = Vec::with_capacity(spec.fields.len());
        for field in &spec.fields {
            let (start, bits, align) = self.place(field, if is_union { 0 } else { end }, spec.pack);
            (end, natural_align) = (end.max(start + bits), natural_align.max(align));
            starts.push(start);
            let offset = u64::try_from(start / 8).unwrap_or(u64::MAX);
            let FieldSpec { name, ty, span, .. } = *field;
            self.fields.push(Field { name, ty, span, offset, align, bits: None, is_in_union: is_union });
        }
        let align = natural_align.max(spec.align.unwrap_or(1));
        let size = u64::try_from(end.div_ceil(8).next_multiple_of(align.into())).unwrap_or(u64::MAX);
        if size <= self.largest_size() {
            self.choose_units(first, &spec.fields, &starts, size, is_union);
        }
        (self.data[ty.id].size, self.data[ty.id].align) = (Some(size), align as u32);

        let is_const = |ty| {
            let ty = self.base_element(ty);
            ty.has(Qualifiers::CONST) || self.record(ty).is_some_and(|record| record.has_const_member)
        };
        let has_const_member = spec.fields.iter().any(|field| is_const(field.ty));
        let mut index = FxHashMap::with_capacity_and_hasher(spec.fields.len(), Default::default());
        let duplicate =
            (first..self.fields.len()).map(FieldId::new).find_map(|id| self.index_members(id, id, &mut index));
        let record = &mut self.records[id];
        record.fields = first as u32..self.fields.len() as u32;
        (record.natural_align, record.has_const_member) = (natural_align, has_const_member);
        if index.len() > LONGEST_SEARCH {
            record.index = index;
        }
        duplicate
    }

    /// The first bit from `end` on at which a field can start, its bits, and the alignment it gives the record.
    fn place(&self, field: &FieldSpec, end: u128, pack: Option<u64>) -> (u128, u128, u64) {
        let (size, natural) = (8 * u128::from(self.size(field.ty).unwrap_or(0)), self.align(field.ty));
        let limited = |align: u64| align.min(pack.unwrap_or(u64::MAX));
        let align = limited(if field.is_packed { 1 } else { natural }.max(field.align.unwrap_or(1)));
        let up = |bit: u128, align: u64| bit.next_multiple_of(8 * u128::from(align));
        match field.width.map(u128::from) {
            None => (up(end, align), size, align),
            Some(0) => (up(end, natural), 0, natural),
            Some(width) => {
                let start = field.align.map_or(end, |align| up(end, limited(align)));
                let straddles = start % (8 * u128::from(natural)) + width > size;
                (if straddles && !field.is_packed && pack.is_none() { up(start, natural) } else { start }, width, align)
            }
        }
    }

    /// Chooses the bytes through which each bit-field is accessed: its declared container if possible, but never
    /// bytes of another memory location (C11 3.14).
    fn choose_units(&mut self, first: usize, specs: &[FieldSpec], starts: &[u128], size: u64, is_union: bool) {
        let is_bits = |index: usize| specs[index].width.is_some_and(|width| width > 0);
        let mut run = 0..0;
        for (index, spec) in specs.iter().enumerate() {
            let Some(width) = spec.width else { continue };
            if is_union {
                run = 0..size;
            } else if index == 0 || !is_bits(index - 1) {
                let after = (index..specs.len()).find(|&later| !is_bits(later));
                run = (starts[index] / 8) as u64..after.map_or(size, |after| (starts[after] / 8) as u64);
            }
            let needed = (starts[index] / 8) as u64..(starts[index] + u128::from(width)).div_ceil(8) as u64;
            let sizes = std::iter::successors(self.size(spec.ty), |&bytes| (bytes > 1).then_some(bytes / 2));
            let mut units = sizes.map(|bytes| needed.start / bytes * bytes..needed.start / bytes * bytes + bytes);
            let fits =
                |unit: &std::ops::Range<u64>| run.start <= unit.start && needed.end <= unit.end && unit.end <= run.end;
            let unit = units.find(fits).unwrap_or(needed.clone());
            let field = &mut self.fields[FieldId::new(first + index)];
            let shift = (starts[index] - 8 * u128::from(unit.start)) as u8;
            field.offset = unit.start;
            field.bits = Some(BitField { bytes: (unit.end - unit.start) as u8, shift, width });
        }
    }

    fn index_members(&self, id: FieldId, outer: FieldId, index: &mut FxHashMap<Symbol, FieldId>) -> Option<Field> {
        let field = self.fields[id];
        match field.name {
            Some(name) => index.insert(name, outer).map(|_| field),
            None => self.fields_of(field.ty).find_map(|inner| self.index_members(inner, outer, index)),
        }
    }
}
