//! Enumerations (C11 6.7.2.2), and those of C23 that name their integer type.

use minicc_ir::Span;

use super::Checker;
use super::attributes::Properties;
use super::scope::Binding;
use crate::syntax::{Enumerator, Specifiers, Tagged};
use crate::tree::Marks;
use crate::types::{EnumId, Ty, TypeKind};

impl Checker<'_> {
    pub(super) fn enumeration(&mut self, tagged: &Tagged<Enumerator>, stands_alone: bool) -> Ty {
        let ty = self.tagged_type(tagged, stands_alone);
        let TypeKind::Enum(id) = self.types().kind(ty) else { return ty };
        if let Some(underlying) = &tagged.underlying {
            self.fix_enumeration(ty, id, underlying);
        }
        let Some(enumerators) = &tagged.body else { return ty };
        let is_fixed = self.types().enums[id].is_fixed;
        self.unit.types.enums[id].is_defined = true;
        let (mut next, mut least, mut most) = (0i128, 0, 0);
        let mut constants = Vec::with_capacity(enumerators.len());
        for &Enumerator { name, ref value } in enumerators {
            let value = value.as_ref().map_or(Some(next), |value| self.integer_constant(value)).unwrap_or(next);
            let wide = [Ty::INT, Ty::UINT, Ty::LONG, Ty::ULONG, Ty::LLONG]
                .into_iter()
                .find(|&ty| self.types().holds(ty, value));
            if is_fixed && !self.types().holds(ty, value) {
                self.name_error(name, "the value of {} does not fit the enumeration's type");
            }
            let constant = self.integer(value, if is_fixed { ty } else { wide.unwrap_or(Ty::ULLONG) }, name.span);
            self.bind_new(name, Binding::Enumerator(constant));
            constants.push(constant);
            self.unit.types.enums[id].constants.push((name.symbol, value));
            (next, least, most) = (value.saturating_add(1), least.min(value), most.max(value));
        }
        let mut properties = Properties::default();
        self.read_attributes(&tagged.attributes, &mut properties);
        if !is_fixed {
            let integer = self.enumeration_type(least, most, &properties, tagged.keyword.span);
            self.unit.types.complete_enum(ty, id, integer);
            for constant in constants {
                if !self.ty(constant).is(Ty::INT) {
                    self.unit.exprs[constant].ty = integer;
                }
            }
        }
        if let Some(align) = properties.align {
            self.unit.types.align_enum(ty, align);
        }
        ty
    }

    /// The integer type of an enumeration that names none, and whose values run from `least` to `most`.
    fn enumeration_type(&mut self, least: i128, most: i128, properties: &Properties, span: Span) -> Ty {
        let is_short = self.session.options.short_enums || properties.marks.contains(Marks::PACKED);
        let sizes = [1, 2, 4, 8].into_iter().filter(|&bytes| is_short || bytes >= 4);
        let mut candidates = sizes.filter_map(|bytes| self.types().integer_of_size(bytes, least < 0));
        let fitting = candidates.find(|&ty| self.types().holds(ty, least) && self.types().holds(ty, most));
        let integer = fitting.unwrap_or_else(|| {
            self.session.error(span, "no integer type holds all the values of this enumeration");
            Ty::LLONG
        });
        self.apply_mode(integer, properties.mode)
    }

    /// Completes `enum E : T`, or checks it against an earlier declaration.
    fn fix_enumeration(&mut self, ty: Ty, id: EnumId, underlying: &Specifiers) {
        let integer = self.specifiers(underlying, false).0.unqualified();
        let (types, span) = (self.types(), underlying.span);
        let old = &types.enums[id];
        if !types.is_integer(integer) || matches!(types.kind(integer), TypeKind::Enum(_)) {
            self.type_error(span, "an enumeration must be based on an integer type, not {}", &[integer]);
        } else if integer.is(Ty::BOOL) {
            self.error(span, "enumerations based on 'bool' are not supported");
        } else if if old.is_fixed { !old.integer.is(integer) } else { old.is_defined } {
            self.type_error(span, "{} was declared before, and not as based on {}", &[ty, integer]);
        } else {
            self.unit.types.enums[id].is_fixed = true;
            self.unit.types.complete_enum(ty, id, integer);
        }
    }
}
