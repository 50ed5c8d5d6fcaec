//! Types and variables, described for debuggers.

use minicc_ir::debug::{
    self, DebugInfo, Encoding, LocalVariable, Member, Qualifier, SourceFunction, SourceType, StaticVariable,
};
use minicc_ir::{Global, Slot};
use rustc_hash::FxHashMap;

use super::ModuleLowering;
use crate::symbol::Symbols;
use crate::tree::*;
use crate::types::{Length, Qualifiers, Ty, TypeKind, Types};

#[derive(Default)]
pub struct DebugBuilder {
    pub info: DebugInfo,
    known: FxHashMap<Ty, debug::TypeId>,
}

struct Describer<'d> {
    builder: &'d mut DebugBuilder,
    types: &'d Types,
    symbols: &'d Symbols,
}

impl Describer<'_> {
    fn optional(&mut self, ty: Ty) -> Option<debug::TypeId> {
        (!ty.is_void() || !ty.qualifiers.is_empty() || self.types.typedef(ty).is_some()).then(|| self.id(ty))
    }

    fn id(&mut self, ty: Ty) -> debug::TypeId {
        if let Some(&known) = self.builder.known.get(&ty) {
            return known;
        }
        // The id is given out first, since a record may refer to itself.
        let id = self.builder.info.types.push(SourceType::Pointer(None));
        self.builder.known.insert(ty, id);
        self.builder.info.types[id] = self.describe(ty);
        id
    }

    fn describe(&mut self, ty: Ty) -> SourceType {
        let (types, symbols) = (self.types, self.symbols);
        let (typedef, name) = (types.typedef(ty), |symbol| symbols.text(symbol).into_owned());
        let own = ty.qualifiers.difference(typedef.map_or(Qualifiers::empty(), |typedef| typedef.ty.qualifiers));
        if let Some(first) = own.iter().next() {
            let qualifier = [Qualifier::Const, Qualifier::Volatile, Qualifier::Restrict, Qualifier::Atomic]
                [first.bits().ilog2() as usize];
            return SourceType::Qualified(
                qualifier,
                self.optional(ty.unqualified().with(ty.qualifiers.difference(first))),
            );
        }
        if let Some(typedef) = typedef {
            return SourceType::Typedef { name: name(typedef.name), ty: self.optional(typedef.ty) };
        }
        let basic = |name, encoding| SourceType::Basic { name, size: types.size(ty).unwrap_or(1), encoding };
        match types.kind(ty) {
            TypeKind::Pointer(pointee) => SourceType::Pointer(self.optional(pointee)),
            TypeKind::Array(element, length) => SourceType::Array {
                element: self.id(element),
                length: if let Length::Fixed(length) = length { Some(length) } else { None },
            },
            TypeKind::Function(id) => {
                let prototype = &types.prototypes[id];
                let (result, parameters) =
                    (self.optional(prototype.result), prototype.parameters.iter().map(|&ty| self.id(ty)).collect());
                SourceType::Function {
                    result,
                    parameters,
                    is_variadic: prototype.is_variadic,
                    has_prototype: prototype.has_prototype,
                }
            }
            TypeKind::Record(id) => {
                let fields = types
                    .fields_of(ty)
                    .map(|id| types.fields[id])
                    .filter(|field| field.name.is_some() || field.bits.is_none());
                let members = fields.map(|field| Member {
                    name: field.name.map(name),
                    ty: self.id(field.ty),
                    bit_offset: 8 * field.offset + field.bits.map_or(0, |bits| bits.shift.into()),
                    width: field.bits.map(|bits| bits.width),
                });
                let record = &types.records[id];
                SourceType::Record {
                    name: record.tag.map(name),
                    is_union: record.is_union,
                    size: types.size(ty),
                    members: members.collect(),
                }
            }
            TypeKind::Enum(id) => {
                let enumeration = &types.enums[id];
                let constants = enumeration.constants.iter().map(|&(symbol, value)| (name(symbol), value)).collect();
                SourceType::Enum {
                    name: enumeration.tag.map(name),
                    size: types.size(ty).unwrap_or(4),
                    integer: self.id(enumeration.integer),
                    constants,
                }
            }
            TypeKind::Complex(_) => basic("complex", Encoding::Complex),
            TypeKind::Float => basic(Types::basic_name(ty), Encoding::Float),
            _ => basic(
                Types::basic_name(ty),
                match (types.size(ty), types.is_signed(ty)) {
                    _ if ty.is(Ty::BOOL) => Encoding::Boolean,
                    (Some(1), true) => Encoding::SignedChar,
                    (Some(1), false) => Encoding::UnsignedChar,
                    (_, true) => Encoding::Signed,
                    (_, false) => Encoding::Unsigned,
                },
            ),
        }
    }
}

impl ModuleLowering<'_, '_> {
    fn describer(&mut self) -> Option<Describer<'_>> {
        Some(Describer { builder: self.debug.as_mut()?, types: &self.unit.types, symbols: &self.session.symbols })
    }

    pub(super) fn describe_static(&mut self, global: Global, id: EntityId) -> Option<()> {
        let entity = &self.unit.entities[id];
        let function = match entity.linkage {
            Linkage::String | Linkage::Anonymous => return None,
            Linkage::Local(function) => self.globals[function].expand(),
            _ => None,
        };
        let mut describer = self.describer()?;
        let (name, ty) = (describer.symbols.text(entity.name).into_owned(), describer.id(entity.ty));
        describer.builder.info.statics.push(StaticVariable { global, name, span: entity.span, ty, function });
        Some(())
    }

    pub(super) fn describe_function(
        &mut self,
        global: Global,
        id: EntityId,
        body: &Body,
        slots: &[(LocalId, Slot)],
    ) -> Option<()> {
        let unit = self.unit;
        let mut describer = self.describer()?;
        let (entity, braces) = (&unit.entities[id], unit.stmts[body.block].span);
        let prototype = unit.types.prototype(entity.ty)?;
        let variables = slots.iter().map(|&(local, slot)| {
            let Local { name, ty, span, flags, scope, .. } = unit.locals[local];
            let (name, is_parameter) =
                (describer.symbols.text(name.unwrap_or_default()).into_owned(), flags.contains(LocalFlags::PARAMETER));
            let (scope, is_indirect) = (if is_parameter { braces } else { scope }, unit.types.is_variable_array(ty));
            LocalVariable { name, span, ty: describer.id(ty), scope, slot, is_indirect, is_parameter }
        });
        let function = SourceFunction {
            variables: variables.collect(),
            global,
            name: describer.symbols.text(entity.name).into_owned(),
            span: entity.span,
            body: braces,
            result: describer.optional(prototype.result),
            is_variadic: prototype.is_variadic,
            has_prototype: prototype.has_prototype,
        };
        describer.builder.info.functions.push(function);
        Some(())
    }
}
