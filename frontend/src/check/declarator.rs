//! Declarators and type names (C11 6.7.6 and 6.7.7).

use minicc_ir::Span;
use smallvec::SmallVec;

use super::attributes::Properties;
use super::scope::Binding;
use super::{Checker, Context};
use crate::session::NESTING_LIMIT;
use crate::syntax::{Array, Declarator, Derivation, Parameter, Parameters, Storage};
use crate::tree::{LocalFlags, LocalId, Marks, Node};
use crate::types::{Length, Prototype, Qualifiers, Ty, TypeKind};

impl Checker<'_> {
    pub(super) fn type_name(&mut self, name: &Parameter) -> Ty {
        if !name.specifiers.storage.is_empty() {
            self.error(name.span, "a type name cannot have a storage class or function specifier");
        }
        let (base, shared) = self.specifiers(&name.specifiers, false);
        let (ty, properties) = self.declarator(base, &shared, &name.declarator, name.span);
        self.with_type_attributes(ty, &properties)
    }

    /// The declared type, and the `shared` properties with the declarator's own. `span` serves if it has no name.
    pub(super) fn declarator(
        &mut self,
        base: Ty,
        shared: &Properties,
        declarator: &Declarator,
        span: Span,
    ) -> (Ty, Properties) {
        self.partial_declarator(base, shared, declarator, &declarator.derivations, span)
    }

    /// As `declarator`, with only some of its derivations.
    pub(super) fn partial_declarator(
        &mut self,
        base: Ty,
        shared: &Properties,
        declarator: &Declarator,
        derivations: &[Derivation],
        span: Span,
    ) -> (Ty, Properties) {
        let span = declarator.name.map_or(span, |name| name.span);
        let mut properties = shared.clone();
        self.read_attributes(&declarator.attributes, &mut properties);
        if derivations.len() > NESTING_LIMIT {
            return (
                self.error_type(span, &format!("the declarator is nested deeper than the limit of {NESTING_LIMIT}")),
                properties,
            );
        }
        let mut ty = self.apply_mode(base, properties.mode);
        for derivation in derivations.iter().rev() {
            ty = match derivation {
                Derivation::Pointer(qualifiers) => self.unit.types.pointer_to(ty).with(*qualifiers),
                Derivation::Array(array) => {
                    if array.is_static || !array.qualifiers.is_empty() {
                        self.error(span, "'static' and qualifiers in brackets are only for a parameter's first array");
                    }
                    self.array(ty, array, span)
                }
                Derivation::Function(parameters) => {
                    let pending = self.pending_lengths.len();
                    let ty = self.within(Context { is_prototype: true, ..self.context }, |this| {
                        this.scoped(|this| this.function_type(ty, parameters, span, &mut SmallVec::new()))
                    });
                    self.pending_lengths.truncate(pending);
                    ty
                }
            };
        }
        if properties.marks.contains(Marks::MAY_ALIAS) {
            ty = self.unit.types.with_may_alias(ty);
        }
        (ty, properties)
    }

    fn array(&mut self, element: Ty, array: &Array, span: Span) -> Ty {
        let length = self.array_length(array, span);
        let types = self.types();
        if element.is_error() || !types.is_complete(element) {
            self.type_error(span, "an array cannot have elements of the incomplete or function type {}", &[element]);
            return Ty::ERROR;
        }
        if types.size(element).is_some_and(|size| size % types.align(element) != 0) {
            self.type_error(span, "the size of the element type {} is not a multiple of its alignment", &[element]);
        }
        let Some(length) = length else { return Ty::ERROR };
        let ty = self.unit.types.array_of(element, length);
        self.limit_size(ty, span)
    }

    fn array_length(&mut self, array: &Array, span: Span) -> Option<Length> {
        let size_type = self.types().size_type();
        let Some(expr) = &array.length else {
            if !array.is_unspecified {
                return Some(Length::Unknown);
            }
            if !self.context.is_prototype {
                self.error(span, "'[*]' is only for the parameters of a function that is not being defined");
            }
            return Some(Length::Variable(self.temporary(size_type, span)));
        };
        let context = Context { wants_constant: self.scopes.is_file_scope(), ..self.context };
        let length = self.within(context, |this| this.value(expr));
        if self.ty(length).is_error() || !self.types().is_integer(self.ty(length)) {
            self.type_error(expr.span, "the length of an array must be an integer, not {}", &[self.ty(length)]);
            return None;
        }
        match self.unit.constant(length) {
            Some(..0) => self.session.error(expr.span, "the length of the array is negative"),
            Some(length) => return Some(Length::Fixed(length.try_into().unwrap_or(u64::MAX))),
            None if self.scopes.is_file_scope() => {
                self.session.error(expr.span, "the length of an array at file scope must be constant")
            }
            None => {
                let local = self.temporary(size_type, expr.span);
                let (place, length) =
                    (self.node(Node::Local(local), size_type, expr.span), self.convert(length, size_type));
                let assignment = self.node(Node::Assign(place, length), size_type, expr.span);
                self.pending_lengths.push(assignment);
                return Some(Length::Variable(local));
            }
        }
        None
    }

    /// Declares the parameters in the innermost scope, and adds them to `locals`.
    pub(super) fn function_type(
        &mut self,
        mut result: Ty,
        parameters: &Parameters,
        span: Span,
        locals: &mut SmallVec<[LocalId; 8]>,
    ) -> Ty {
        if self.types().is_array(result) || self.types().is_function(result) {
            self.type_error(span, "a function cannot return {}", &[result]);
            result = Ty::ERROR;
        }
        let (list, is_variadic, has_prototype) = match parameters {
            Parameters::Prototype { list, is_variadic } => (&list[..], *is_variadic, true),
            Parameters::Names(names) => {
                if let Some(&name) = names.first().filter(|_| locals.is_empty()) {
                    self.name_error(name, "unknown type name {}");
                }
                (&[][..], false, names.is_empty() && self.session.options.standard.edition == crate::Edition::C23)
            }
        };
        let mut types = SmallVec::<[Ty; 8]>::new();
        for parameter in list {
            let (base, shared) = self.specifiers(&parameter.specifiers, false);
            let Parameter { specifiers, declarator, span } = parameter;
            if base.is_void()
                && base.qualifiers.is_empty()
                && declarator.derivations.is_empty()
                && declarator.name.is_none()
                && list.len() == 1
                && !is_variadic
            {
                break;
            }
            let local = self.parameter(base, &shared, specifiers.storage, declarator, *span);
            types.push(self.unit.locals[local].ty.unqualified());
            locals.push(local);
        }
        self.unit.types.function(Prototype {
            result: result.unqualified(),
            parameters: types[..].into(),
            is_variadic,
            has_prototype,
        })
    }

    /// Declares a parameter, with its type adjusted (C11 6.7.6.3p7).
    pub(super) fn parameter(
        &mut self,
        base: Ty,
        shared: &Properties,
        storage: Storage,
        declarator: &Declarator,
        span: Span,
    ) -> LocalId {
        let span = declarator.name.map_or(span, |name| name.span);
        if !Storage::REGISTER.contains(storage) {
            self.error(span, "a parameter can have no storage class but 'register'");
        }
        let (mut ty, properties, qualifiers) = match declarator.derivations.split_first() {
            Some((Derivation::Array(array), rest)) => {
                let (element, properties) = self.partial_declarator(base, shared, declarator, rest, span);
                (self.array(element, array, span), properties, array.qualifiers)
            }
            _ => {
                let (ty, properties) = self.declarator(base, shared, declarator, span);
                (ty, properties, Qualifiers::empty())
            }
        };
        ty = match self.types().kind(ty) {
            TypeKind::Array(element, _) => self.unit.types.pointer_to(element).with(qualifiers),
            TypeKind::Function(_) => self.unit.types.pointer_to(ty),
            TypeKind::Void => self.error_type(span, "'void' must be the only parameter, and have no name or qualifier"),
            _ => ty,
        };
        let mut flags = LocalFlags::PARAMETER;
        flags.set(LocalFlags::REGISTER, storage.contains(Storage::REGISTER));
        flags.set(LocalFlags::USED, properties.marks.contains(Marks::UNUSED));
        let local = self.new_local(declarator.name.map(|name| name.symbol), ty, span, flags);
        if let Some(name) = declarator.name {
            self.bind_new(name, Binding::Local(local, 0));
        }
        local
    }

    pub(super) fn limit_size(&mut self, ty: Ty, span: Span) -> Ty {
        let limit = self.types().largest_size();
        if self.types().size(ty) <= Some(limit) {
            return ty;
        }
        self.error_type(span, &format!("the type is larger than the limit of {limit} bytes"))
    }
}
