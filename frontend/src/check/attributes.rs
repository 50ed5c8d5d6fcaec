//! What the attributes of a declaration say.

use minicc_ir::{Attributes, Span, Visibility};

use super::Checker;
use crate::attribute::{self, AttributeKind};
use crate::syntax::{Attribute, Expr, ExprKind, Name, TypeOrExpr};
use crate::tree::{EntityId, Marks, RareAttributes};
use crate::types::{Ty, TypeKind};

const LARGEST_ALIGNMENT: i128 = 1 << 28;

#[derive(Clone, Default)]
pub struct Properties {
    pub marks: Marks,
    pub function: Attributes,
    pub align: Option<u64>,
    pub visibility: Option<Visibility>,
    pub cleanup: Option<Name>,
    pub mode: Option<Name>,
    pub rare: Option<Box<RareAttributes>>,
}

impl Checker<'_> {
    pub(super) fn read_attributes(&mut self, attributes: &[Attribute], into: &mut Properties) {
        for attribute in attributes {
            if self.read_attribute(attribute, into).is_none() {
                self.name_error(attribute.name, "wrong arguments for the attribute {}");
            }
        }
    }

    fn read_attribute(&mut self, attribute: &Attribute, into: &mut Properties) -> Option<()> {
        use AttributeKind::*;
        let first = attribute.arguments.first();
        let word = || {
            first.and_then(|it| {
                if let ExprKind::Name(symbol) = it.kind { Some(Name { symbol, span: it.span }) } else { None }
            })
        };
        match attribute.kind {
            AlwaysInline => into.function |= Attributes::ALWAYS_INLINE,
            Cold => into.function |= Attributes::COLD,
            Const => into.function |= Attributes::READ_ONLY | Attributes::READ_NONE,
            Malloc if first.is_none() => into.function |= Attributes::MALLOC,
            NoInline => into.function |= Attributes::NO_INLINE,
            NoReturn => into.function |= Attributes::NO_RETURN,
            NoStackProtector => into.function |= Attributes::NO_STACK_PROTECTOR,
            Pure => into.function |= Attributes::READ_ONLY,
            ReturnsTwice => into.function |= Attributes::RETURNS_TWICE,
            Common => into.marks |= Marks::COMMON,
            Deprecated => into.marks |= Marks::DEPRECATED,
            GnuInline => into.marks |= Marks::GNU_INLINE,
            MayAlias => into.marks |= Marks::MAY_ALIAS,
            NoCommon => into.marks |= Marks::NO_COMMON,
            Packed => into.marks |= Marks::PACKED,
            TransparentUnion => into.marks |= Marks::TRANSPARENT,
            Unused => into.marks |= Marks::UNUSED,
            Used => into.marks |= Marks::USED,
            WarnUnusedResult => into.marks |= Marks::WARN_UNUSED_RESULT,
            Weak => into.marks |= Marks::WEAK,
            Aligned => {
                into.align = into.align.max(first.map_or(Some(self.types().largest_align()), |it| self.alignment(it)))
            }
            Cleanup => into.cleanup = Some(word()?),
            Mode => into.mode = Some(word()?),
            Visibility => into.visibility = Some(attribute::visibility(&self.string_argument(first?)?)?),
            Section => {
                into.rare.get_or_insert_default().section = Some(String::from_utf8(self.string_argument(first?)?).ok()?)
            }
            WeakRef if first.is_none() => into.marks |= Marks::WEAK_REF,
            Alias | WeakRef => {
                let target = self.string_argument(first?)?;
                into.rare.get_or_insert_default().alias =
                    Some((self.session.symbols.intern(&target), attribute.name.span));
                into.marks.set(Marks::WEAK_REF, attribute.kind == WeakRef || into.marks.contains(Marks::WEAK_REF));
            }
            Constructor | Destructor => {
                let priority =
                    first.map_or(Some(u16::MAX), |it| self.integer_constant(it).unwrap_or(0).try_into().ok())?;
                let rare = into.rare.get_or_insert_default();
                *(if attribute.kind == Constructor { &mut rare.constructor } else { &mut rare.destructor }) =
                    Some(priority);
            }
            Format => {
                let [_, format, rest] = &attribute.arguments[..] else { return None };
                let mut position = |expr| usize::try_from(self.integer_constant(expr).unwrap_or(0)).ok();
                let positions = (position(format)?, position(rest)?);
                if matches!(attribute::bare(self.session.symbols.bytes(word()?.symbol)), b"printf" | b"gnu_printf") {
                    into.rare.get_or_insert_default().format = Some(positions);
                }
            }
            Malloc | Optimize | Hint | Refused(_) => {}
        }
        Some(())
    }

    fn string_argument(&mut self, argument: &Expr) -> Option<Vec<u8>> {
        let ExprKind::Strings(strings) = &argument.kind else { return None };
        Some(self.narrow_string(strings))
    }

    fn alignment(&mut self, expr: &Expr) -> Option<u64> {
        let value = self.integer_constant(expr).filter(|&value| value != 0)?;
        if !(1..=LARGEST_ALIGNMENT).contains(&value) || value.count_ones() != 1 {
            self.error(expr.span, format!("an alignment must be a power of two, at most {LARGEST_ALIGNMENT}"));
            return None;
        }
        Some(value as u64)
    }

    /// `_Alignas`.
    pub(super) fn alignment_specifier(&mut self, operand: &TypeOrExpr) -> Option<u64> {
        match operand {
            TypeOrExpr::Expr(expr) => self.alignment(expr),
            TypeOrExpr::Type(name) => {
                let ty = self.type_name(name);
                Some(self.types().align(ty))
            }
        }
    }

    /// The type of the size that a `mode` attribute names.
    pub(super) fn apply_mode(&mut self, ty: Ty, mode: Option<Name>) -> Ty {
        let Some(mode) = mode else { return ty };
        let types = self.types();
        let integer = |bytes| types.integer_of_size(bytes, types.is_signed(ty)).filter(|_| types.is_integer(ty));
        let float = |float: Ty, bytes| (types.is_float(ty) && types.size(float) == Some(bytes)).then_some(float);
        let sized = match attribute::bare(self.session.symbols.bytes(mode.symbol)) {
            b"QI" | b"byte" => integer(1),
            b"HI" => integer(2),
            b"SI" => integer(4),
            b"DI" => integer(8),
            b"TI" => integer(16),
            b"word" | b"pointer" | b"unwind_word" => integer(types.target.pointer_bytes()),
            b"SF" => float(Ty::FLOAT, 4),
            b"DF" => float(Ty::DOUBLE, 8),
            b"TF" => float(Ty::LDOUBLE, 16),
            _ => None,
        };
        sized.map(|sized| sized.with(ty.qualifiers)).unwrap_or_else(|| {
            self.name_error(mode, "the mode {} is not supported for this type");
            Ty::ERROR
        })
    }

    /// The type with the attributes of a typedef or a type name.
    pub(super) fn with_type_attributes(&mut self, mut ty: Ty, properties: &Properties) -> Ty {
        if let Some(align) = properties.align {
            ty = ty.aligned(align);
        }
        if properties.marks.contains(Marks::MAY_ALIAS) {
            ty = self.unit.types.with_may_alias(ty);
        }
        if let TypeKind::Record(id) = self.types().kind(ty) {
            let record = &mut self.unit.types.records[id];
            record.is_transparent |= record.is_union && properties.marks.contains(Marks::TRANSPARENT);
        }
        ty
    }

    pub(super) fn give_properties(&mut self, id: EntityId, properties: Properties, span: Span) {
        let entity = &mut self.unit.entities[id];
        entity.marks |= properties.marks;
        entity.attributes |= properties.function;
        entity.align = entity.align.max(properties.align.map(|align| align as u32));
        entity.visibility = properties.visibility.or(entity.visibility);
        let Some(new) = properties.rare else { return };
        let old = entity.rare.get_or_insert_default();
        let conflicts = old.link_name.is_some() && new.link_name.is_some() && old.link_name != new.link_name;
        **old = RareAttributes {
            link_name: old.link_name.take().or(new.link_name),
            section: old.section.take().or(new.section),
            alias: old.alias.or(new.alias),
            constructor: old.constructor.or(new.constructor),
            destructor: old.destructor.or(new.destructor),
            format: old.format.or(new.format),
        };
        if conflicts {
            self.error(span, "the asm label differs from that of an earlier declaration");
        }
    }
}
