//! Declaration specifiers, and the tags that they declare (C11 6.7.2).

use minicc_ir::diagnostic::Warning;
use minicc_ir::{Attributes, Span};

use super::Checker;
use super::attributes::Properties;
use super::scope::Binding;
use crate::symbol::sym;
use crate::syntax::{Expr, NamedType, Specifiers, Storage, Tagged, TypeOrExpr, TypeWords};
use crate::types::{Qualifiers, Ty, TypeKind};

impl Checker<'_> {
    /// The type and the properties that all declarators share. `stands_alone` says that there are none.
    pub(super) fn specifiers(&mut self, specifiers: &Specifiers, stands_alone: bool) -> (Ty, Properties) {
        let mut ty = match (&specifiers.named, specifiers.conflict) {
            (_, Some(conflict)) => {
                let hint = if specifiers.named.is_some() { "; is a ';' missing before it?" } else { "" };
                self.error(conflict, format!("this specifier cannot be combined with those before it{hint}"));
                Ty::ERROR
            }
            (Some(named), _) => self.named_type(named, stands_alone),
            (None, _) => self.basic_type(specifiers.words, specifiers.span),
        };
        ty = self.qualify(ty, specifiers.qualifiers, specifiers.span);
        let mut properties = Properties::default();
        self.read_attributes(&specifiers.attributes, &mut properties);
        for operand in &specifiers.alignments {
            properties.align = properties.align.max(self.alignment_specifier(operand));
        }
        if specifiers.storage.contains(Storage::NORETURN) {
            properties.function |= Attributes::NO_RETURN;
        }
        (ty, properties)
    }

    pub(super) fn qualify(&mut self, ty: Ty, qualifiers: Qualifiers, span: Span) -> Ty {
        let types = self.types();
        if qualifiers.contains(Qualifiers::RESTRICT) && !types.is_pointer(types.base_element(ty)) {
            self.type_error(span, "'restrict' needs a pointer, not {}", &[ty]);
        } else if qualifiers.contains(Qualifiers::ATOMIC) && (types.is_array(ty) || types.is_function(ty)) {
            self.type_error(span, "'_Atomic' cannot be applied to {}", &[ty]);
        }
        self.unit.types.qualified(ty, qualifiers)
    }

    fn basic_type(&mut self, words: TypeWords, span: Span) -> Ty {
        use TypeWords as W;
        let sign = words & (W::SIGNED | W::UNSIGNED);
        let rest = words.difference(sign | W::COMPLEX);
        let size = rest.difference(W::INT);
        let integer = |signed: Ty| if sign == W::UNSIGNED { signed.to_unsigned() } else { signed };
        let ty = match () {
            _ if words.is_empty() => {
                self.session.warn(Warning::ImplicitInt, span, "the type is missing; only C89 takes it to be 'int'");
                Ty::INT
            }
            _ if words == W::COMPLEX => Ty::DOUBLE,
            _ if sign == W::SIGNED | W::UNSIGNED => Ty::ERROR,
            _ if size.is_empty() => integer(Ty::INT),
            _ if size == W::SHORT => integer(Ty::SHORT),
            _ if size == W::LONG => integer(Ty::LONG),
            _ if size == W::LONG | W::SECOND_LONG => integer(Ty::LLONG),
            _ if rest == W::CHAR && sign.is_empty() => Ty::CHAR,
            _ if rest == W::CHAR => integer(Ty::SCHAR),
            _ if rest == W::INT128 && self.types().target.is_aarch64() => integer(Ty::INT128),
            _ if rest == W::INT128 => return self.error_type(span, "'__int128' is not supported on this target"),
            _ if !sign.is_empty() => Ty::ERROR,
            _ if words == W::VOID => Ty::VOID,
            _ if words == W::BOOL => Ty::BOOL,
            _ if rest == W::FLOAT => Ty::FLOAT,
            _ if rest == W::DOUBLE => Ty::DOUBLE,
            _ if rest == W::LONG | W::DOUBLE => Ty::LDOUBLE,
            _ if words == W::AUTO_TYPE => {
                return self.error_type(span, "'__auto_type' needs one plain name and an initial value");
            }
            _ => Ty::ERROR,
        };
        match ty.is_error() {
            true => self.error_type(span, "these type specifiers cannot be combined"),
            false if words.contains(W::COMPLEX) => self.unit.types.complex_of(ty),
            false => ty,
        }
    }

    fn named_type(&mut self, named: &NamedType, stands_alone: bool) -> Ty {
        match named {
            NamedType::Typedef(name) => match self.scopes.lookup(name.symbol) {
                Binding::Typedef(ty) => ty,
                _ if self.excused.contains(&name.symbol) => Ty::ERROR,
                _ => self.error_type(name.span, &self.with_name("the type {} is not available here", name.symbol)),
            },
            NamedType::Record(record) => self.record(record, stands_alone),
            NamedType::Enum(enumeration) => self.enumeration(enumeration, stands_alone),
            NamedType::Atomic(name) => {
                let ty = self.type_name(name);
                self.qualify(ty, Qualifiers::ATOMIC, name.span)
            }
            NamedType::Typeof { operand, is_unqualified } => {
                let ty = match operand {
                    TypeOrExpr::Type(name) => self.type_name(name),
                    TypeOrExpr::Expr(expr) => self.type_of(expr),
                };
                if *is_unqualified { self.unit.types.without_qualifiers(ty) } else { ty }
            }
        }
    }

    fn type_of(&mut self, expr: &Expr) -> Ty {
        let operand = self.dead_if(true, |this| this.expr(expr));
        if self.types().is_variably_modified(self.ty(operand)) {
            let effects = self.effects_of(operand);
            self.pending_lengths.push(effects);
        }
        self.ty(operand)
    }

    /// The type that a specifier refers to or is about to define (C11 6.7.2.3).
    pub(super) fn tagged_type<Item>(&mut self, tagged: &Tagged<Item>, stands_alone: bool) -> Ty {
        let declares = stands_alone || tagged.body.is_some() || tagged.underlying.is_some();
        if let Some(tag) = tagged.tag
            && let Some((ty, _)) = self.scopes.tag(tag.symbol).filter(|&(_, is_own)| is_own || !declares)
        {
            let (keyword, is_defined, span) = match self.types().kind(ty) {
                TypeKind::Enum(id) => (sym::ENUM, self.types().enums[id].is_defined, self.types().enums[id].span),
                _ => self.types().record(ty).map_or((sym::EMPTY, false, Span::NONE), |record| {
                    (if record.is_union { sym::UNION } else { sym::STRUCT }, record.is_defined, record.span)
                }),
            };
            if keyword != tagged.keyword.symbol {
                self.name_error_after(tag, "{} was declared as another kind of tag", span);
            } else if is_defined && tagged.body.is_some() {
                self.name_error_after(tag, "the tag {} is defined twice", span);
            } else {
                return ty;
            }
        }
        let (tag, span) = (tagged.tag.map(|tag| tag.symbol), tagged.tag.unwrap_or(tagged.keyword).span);
        let ty = match tagged.keyword.symbol {
            sym::ENUM => self.unit.types.new_enum(tag, span),
            keyword => self.unit.types.new_record(tag, keyword == sym::UNION, span),
        };
        if let Some(tag) = tag {
            self.scopes.bind(tag, Binding::Tag(ty), span);
        }
        ty
    }
}
