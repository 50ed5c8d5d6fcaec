//! Structs and unions, and the search for their members.

use minicc_ir::Span;
use rustc_hash::FxHashMap;

use super::{FieldId, Ty, TypeKind, Types};
use crate::symbol::Symbol;

#[derive(Default)]
pub struct Record {
    pub tag: Option<Symbol>,
    pub span: Span,
    pub is_union: bool,
    /// From its opening brace on.
    pub is_defined: bool,
    pub(super) fields: std::ops::Range<u32>,
    /// The field that is, or is an anonymous record with, each member of a large record.
    pub(super) index: FxHashMap<Symbol, FieldId>,
    /// The largest alignment of a member, which is what the calling conventions go by.
    pub natural_align: u64,
    pub has_const_member: bool,
    pub is_transparent: bool,
    pub may_alias: bool,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: Option<Symbol>,
    pub ty: Ty,
    pub span: Span,
    /// For a bit-field, that of the bytes through which it is accessed.
    pub offset: u64,
    pub align: u64,
    pub bits: Option<BitField>,
    pub is_in_union: bool,
}

#[derive(Clone, Copy)]
pub struct BitField {
    /// How many bytes are accessed.
    pub bytes: u8,
    pub shift: u8,
    pub width: u8,
}

impl Types {
    pub fn new_record(&mut self, tag: Option<Symbol>, is_union: bool, span: Span) -> Ty {
        let id = self.records.push(Record { tag, is_union, span, ..Record::default() });
        self.add(TypeKind::Record(id), None, 1)
    }

    pub fn record(&self, ty: Ty) -> Option<&Record> {
        if let TypeKind::Record(id) = self.kind(ty) { Some(&self.records[id]) } else { None }
    }

    /// The fields of a record, or none.
    pub fn fields_of(&self, ty: Ty) -> impl DoubleEndedIterator<Item = FieldId> + ExactSizeIterator + Clone + use<> {
        self.record(ty).map_or(0..0, |record| record.fields.clone()).map(FieldId)
    }

    pub fn nth_field(&self, ty: Ty, index: u64) -> Option<Field> {
        Some(self.fields[FieldId(self.record(ty)?.fields.clone().nth(index as usize)?)])
    }

    /// The field of a record that is called `name`, or that is an anonymous record with such a member.
    pub fn field_towards(&self, ty: Ty, name: Symbol) -> Option<FieldId> {
        let index = &self.record(ty)?.index;
        if !index.is_empty() {
            return index.get(&name).copied();
        }
        self.fields_of(ty).find(|&id| match self.fields[id] {
            Field { name: None, ty, .. } => self.field_towards(ty, name).is_some(),
            field => field.name == Some(name),
        })
    }
}
