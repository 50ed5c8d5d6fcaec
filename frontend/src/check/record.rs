//! Structs and unions (C11 6.7.2.1).

use super::Checker;
use super::attributes::Properties;
use crate::symbol::sym;
use crate::syntax::{Declarator, Expr, Member, Name, NamedType, Specifiers, Tagged};
use crate::tree::Marks;
use crate::types::{FieldSpec, Qualifiers, RecordSpec, Ty, TypeKind};

impl Checker<'_> {
    pub(super) fn record(&mut self, tagged: &Tagged<Member>, stands_alone: bool) -> Ty {
        let ty = self.tagged_type(tagged, stands_alone);
        let (Some(members), TypeKind::Record(id)) = (&tagged.body, self.types().kind(ty)) else { return ty };
        let span = tagged.tag.unwrap_or(tagged.keyword).span;
        let record = &mut self.unit.types.records[id];
        (record.is_defined, record.span) = (true, span);
        let mut spec = RecordSpec { pack: tagged.pack, ..RecordSpec::default() };
        for member in members {
            match member {
                Member::StaticAssert(assertion) => self.static_assert(assertion),
                Member::Fields(specifiers, declarators) => self.fields(specifiers, declarators, &mut spec.fields),
            }
        }
        let mut properties = Properties::default();
        self.read_attributes(&tagged.attributes, &mut properties);
        spec.align = properties.align;
        let count = spec.fields.len();
        for (index, field) in spec.fields.iter_mut().enumerate() {
            field.is_packed |= properties.marks.contains(Marks::PACKED);
            if self.types().size(field.ty).is_none() && index + 1 < count && tagged.keyword.symbol != sym::UNION {
                self.session.error(field.span, "a flexible array member must be the last member");
            }
        }
        if let Some(field) = self.unit.types.lay_out(ty, id, &spec) {
            self.name_error(
                Name { symbol: field.name.unwrap_or_default(), span: field.span },
                "the member {} is declared twice",
            );
        }
        let record = &mut self.unit.types.records[id];
        record.is_transparent = record.is_union && properties.marks.contains(Marks::TRANSPARENT);
        record.may_alias = properties.marks.contains(Marks::MAY_ALIAS);
        self.limit_size(ty, span)
    }

    fn fields(
        &mut self,
        specifiers: &Specifiers,
        declarators: &[(Box<Declarator>, Option<Expr>)],
        out: &mut Vec<FieldSpec>,
    ) {
        if !specifiers.storage.is_empty() {
            self.error(specifiers.span, "a member cannot have a storage class or function specifier");
        }
        let (base, shared) = self.specifiers(specifiers, false);
        let spec = |name: Option<Name>, ty, width, properties: &Properties| FieldSpec {
            name: name.map(|name| name.symbol),
            ty,
            span: name.map_or(specifiers.span, |name| name.span),
            width,
            align: properties.align,
            is_packed: properties.marks.contains(Marks::PACKED),
        };
        if declarators.is_empty()
            && matches!(&specifiers.named, Some(NamedType::Record(record)) if record.tag.is_none())
        {
            out.push(spec(None, base, None, &shared));
        }
        for (declarator, width) in declarators {
            let (mut ty, properties) = self.declarator(base, &shared, declarator, specifiers.span);
            let span = declarator.name.map_or(specifiers.span, |name| name.span);
            if self.types().is_variably_modified(ty) {
                ty = self.error_type(span, "variable-length arrays as members are not supported");
            } else if self.types().size(ty).is_none() && !self.types().is_array(ty) {
                self.type_error(span, "a member cannot have the incomplete or function type {}", &[ty]);
                ty = Ty::ERROR;
            }
            let width = width.as_ref().and_then(|width| self.bit_width_of(ty, width, declarator.name.is_some()));
            out.push(spec(declarator.name, ty, width, &properties));
        }
    }

    fn bit_width_of(&mut self, ty: Ty, expr: &Expr, is_named: bool) -> Option<u8> {
        let width = self.integer_constant(expr)?;
        if !self.types().is_integer(ty) || ty.has(Qualifiers::ATOMIC) {
            self.type_error(expr.span, "a bit-field cannot have the type {}", &[ty]);
            return None;
        }
        let most = if ty.is(Ty::BOOL) { 1 } else { self.types().bits(ty) };
        if !(i128::from(is_named)..=most.into()).contains(&width) {
            self.error(expr.span, format!("the width of this bit-field must be from {} to {most}", u8::from(is_named)));
            return None;
        }
        Some(width as u8)
    }
}
