//! The entries that describe C's types.

use gimli::DwTag;
use gimli::write::{AttributeValue, UnitEntryId};
use minicc_ir::debug::{DebugInfo, Encoding, Member, Qualifier, SourceType};

use super::Builder;

fn tag(ty: &SourceType) -> DwTag {
    match ty {
        SourceType::Basic { .. } => gimli::DW_TAG_base_type,
        SourceType::Pointer(_) => gimli::DW_TAG_pointer_type,
        SourceType::Qualified(Qualifier::Const, _) => gimli::DW_TAG_const_type,
        SourceType::Qualified(Qualifier::Volatile, _) => gimli::DW_TAG_volatile_type,
        SourceType::Qualified(Qualifier::Restrict, _) => gimli::DW_TAG_restrict_type,
        SourceType::Qualified(Qualifier::Atomic, _) => gimli::DW_TAG_atomic_type,
        SourceType::Typedef { .. } => gimli::DW_TAG_typedef,
        SourceType::Array { .. } => gimli::DW_TAG_array_type,
        SourceType::Record { is_union: false, .. } => gimli::DW_TAG_structure_type,
        SourceType::Record { is_union: true, .. } => gimli::DW_TAG_union_type,
        SourceType::Enum { .. } => gimli::DW_TAG_enumeration_type,
        SourceType::Function { .. } => gimli::DW_TAG_subroutine_type,
    }
}

fn encoding(encoding: Encoding) -> gimli::DwAte {
    match encoding {
        Encoding::Boolean => gimli::DW_ATE_boolean,
        Encoding::Signed => gimli::DW_ATE_signed,
        Encoding::Unsigned => gimli::DW_ATE_unsigned,
        Encoding::SignedChar => gimli::DW_ATE_signed_char,
        Encoding::UnsignedChar => gimli::DW_ATE_unsigned_char,
        Encoding::Float => gimli::DW_ATE_float,
        Encoding::Complex => gimli::DW_ATE_complex_float,
    }
}

impl Builder<'_> {
    pub(super) fn add_types(&mut self, info: &DebugInfo) {
        let root = self.dwarf.unit.root();
        self.types = info.types.values().map(|ty| self.add(root, tag(ty))).collect();
        info.types.values().enumerate().for_each(|(index, ty)| self.describe(self.types[index], ty));
    }

    fn set_number(&mut self, entry: UnitEntryId, attribute: gimli::DwAt, number: Option<u64>) {
        if let Some(number) = number {
            self.set(entry, attribute, AttributeValue::Udata(number));
        }
    }

    fn describe(&mut self, entry: UnitEntryId, ty: &SourceType) {
        match ty {
            SourceType::Basic { name, size, encoding: kind } => {
                self.set_name(entry, Some(name));
                self.set_number(entry, gimli::DW_AT_byte_size, Some(*size));
                self.set(entry, gimli::DW_AT_encoding, AttributeValue::Encoding(encoding(*kind)));
            }
            SourceType::Pointer(inner) | SourceType::Qualified(_, inner) => self.set_type(entry, *inner),
            SourceType::Typedef { name, ty } => {
                self.set_name(entry, Some(name));
                self.set_type(entry, *ty);
            }
            SourceType::Array { element, length } => {
                self.set_type(entry, Some(*element));
                let bounds = self.add(entry, gimli::DW_TAG_subrange_type);
                self.set_number(bounds, gimli::DW_AT_count, *length);
            }
            SourceType::Record { name, size, members, .. } => {
                self.set_name(entry, name.as_deref());
                self.set_number(entry, gimli::DW_AT_byte_size, *size);
                self.set_flag(entry, gimli::DW_AT_declaration, size.is_none());
                members.iter().for_each(|member| self.member(entry, member));
            }
            SourceType::Enum { name, size, integer, constants } => {
                self.set_name(entry, name.as_deref());
                self.set_number(entry, gimli::DW_AT_byte_size, Some(*size));
                self.set_type(entry, Some(*integer));
                for (name, value) in constants {
                    let constant = self.add(entry, gimli::DW_TAG_enumerator);
                    self.set_name(constant, Some(name));
                    let value =
                        u64::try_from(*value).map_or(AttributeValue::Sdata(*value as i64), AttributeValue::Udata);
                    self.set(constant, gimli::DW_AT_const_value, value);
                }
            }
            SourceType::Function { result, parameters, is_variadic, has_prototype } => {
                self.set_type(entry, *result);
                self.set_flag(entry, gimli::DW_AT_prototyped, *has_prototype);
                for &parameter in parameters {
                    let child = self.add(entry, gimli::DW_TAG_formal_parameter);
                    self.set_type(child, Some(parameter));
                }
                if *is_variadic {
                    self.add(entry, gimli::DW_TAG_unspecified_parameters);
                }
            }
        }
    }

    fn member(&mut self, record: UnitEntryId, member: &Member) {
        let entry = self.add(record, gimli::DW_TAG_member);
        self.set_name(entry, member.name.as_deref());
        self.set_type(entry, Some(member.ty));
        self.set_number(entry, gimli::DW_AT_bit_size, member.width.map(u64::from));
        match member.width {
            Some(_) => self.set_number(entry, gimli::DW_AT_data_bit_offset, Some(member.bit_offset)),
            None => self.set_number(entry, gimli::DW_AT_data_member_location, Some(member.bit_offset / 8)),
        }
    }
}
