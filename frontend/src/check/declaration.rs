//! Declarations of typedefs, objects and functions, and their linkage (C11 6.2.2, 6.7 and 6.9.2).

use minicc_ir::diagnostic::{Diagnostic, Warning};
use minicc_ir::{Attributes, Span};

use super::attributes::Properties;
use super::scope::Binding;
use super::{Checker, Context};
use crate::symbol::Symbol;
use crate::syntax::{self, Declaration, Declarator, Initializer, Name, StaticAssert, Storage, TypeWords};
use crate::tree::*;
use crate::types::{Length, Qualifiers, Ty, TypeKind};

/// What one declarator declares.
pub struct Declared {
    pub name: Name,
    pub ty: Ty,
    pub storage: Storage,
    pub properties: Properties,
}

impl Checker<'_> {
    /// In a function, adds to `out` the statements that the declaration needs.
    pub(super) fn declaration(&mut self, declaration: &Declaration, out: &mut Vec<StmtId>) {
        let specifiers = &declaration.specifiers;
        if let [(declarator, Some(Initializer::Expr(value)))] = &declaration.declarators[..]
            && specifiers.words == TypeWords::AUTO_TYPE
            && declarator.derivations.is_empty()
        {
            return self.inferred_declaration(declaration, declarator, value, out);
        }
        let (base, shared) = self.specifiers(specifiers, declaration.declarators.is_empty());
        self.flush_lengths(out);
        for (declarator, initializer) in &declaration.declarators {
            let (ty, properties) = self.declarator(base, &shared, declarator, specifiers.span);
            self.flush_lengths(out);
            let declared = self.declared(declaration, declarator, ty, properties);
            self.declare(declared, initializer.as_ref().map(Source::Written), out);
        }
    }

    /// `__auto_type name = value;`
    fn inferred_declaration(
        &mut self,
        declaration: &Declaration,
        declarator: &Declarator,
        value: &syntax::Expr,
        out: &mut Vec<StmtId>,
    ) {
        let specifiers = &declaration.specifiers;
        let is_static = self.scopes.is_file_scope() || specifiers.storage.contains(Storage::STATIC);
        let value =
            self.within(Context { wants_constant: is_static, is_static, ..self.context }, |this| this.value(value));
        let mut shared = Properties::default();
        self.read_attributes(&specifiers.attributes, &mut shared);
        let (ty, properties) =
            self.declarator(self.ty(value).with(specifiers.qualifiers), &shared, declarator, specifiers.span);
        let declared = self.declared(declaration, declarator, ty, properties);
        self.declare(declared, Some(Source::Checked(value)), out);
    }

    pub(super) fn declared(
        &mut self,
        declaration: &Declaration,
        declarator: &Declarator,
        ty: Ty,
        mut properties: Properties,
    ) -> Declared {
        properties.visibility = properties.visibility.or(declaration.visibility);
        if let Some(label) = &declarator.asm_label {
            let text = String::from_utf8_lossy(&self.narrow_string(label)).into_owned();
            if text.is_empty() || text.contains(['\0', '\n']) {
                self.error(label[0].span, "an asm label must be the name of a symbol or a register");
            }
            properties.rare.get_or_insert_default().link_name = Some(text);
        }
        let name = declarator.name.unwrap_or(Name { symbol: Symbol::default(), span: declaration.specifiers.span });
        Declared { name, ty, storage: declaration.specifiers.storage, properties }
    }

    pub(super) fn flush_lengths(&mut self, out: &mut Vec<StmtId>) {
        if self.pending_lengths.is_empty() {
            return;
        }
        // What was pending outside a statement expression stays so.
        let floor = self.function.as_ref().map_or(0, |function| function.pending_floor);
        for length in self.pending_lengths.split_off(floor) {
            out.push(self.stmt(StmtKind::Expr(length), self.span(length)));
        }
    }

    fn declare(&mut self, declared: Declared, initializer: Option<Source>, out: &mut Vec<StmtId>) {
        let Declared { name, ty, storage, .. } = declared;
        let is_function = self.types().is_function(ty);
        let is_typedef = storage.contains(Storage::TYPEDEF);
        if initializer.is_some() && (is_function || is_typedef) {
            self.name_error(name, "{} is not a variable, and cannot be initialised");
        }
        if storage.contains(Storage::INLINE) && (!is_function || is_typedef) && !ty.is_error() {
            self.name_error(name, "{} is not a function, and cannot be 'inline'");
        }
        if self.types().is_variably_modified(ty) {
            self.enter_guard(GuardKind::VariablyModified, name.span);
        }
        if is_typedef {
            self.declare_typedef(declared);
        } else if is_function {
            self.declare_function(declared, false);
        } else if self.scopes.is_file_scope() || storage.intersects(Storage::EXTERN | Storage::STATIC) {
            self.declare_static(declared, initializer);
        } else {
            self.declare_local(declared, initializer, out);
        }
    }

    fn declare_typedef(&mut self, Declared { name, ty, properties, .. }: Declared) {
        let ty = self.with_type_attributes(ty, &properties);
        if let Some(entry) = self.scopes.own(name.symbol)
            && let Binding::Typedef(old) = entry.binding
        {
            if !self.types().are_compatible(old, ty) {
                self.conflicting_types(name, ty, old, entry.span);
            } else if properties.align.is_some() || properties.marks.contains(Marks::MAY_ALIAS) {
                let ty = self.with_type_attributes(old, &properties);
                self.scopes.bind(name.symbol, Binding::Typedef(ty), entry.span);
            }
            return;
        }
        let ty = self.unit.types.named(name.symbol, ty);
        self.bind_new(name, Binding::Typedef(ty));
    }

    fn conflicting_types(&mut self, name: Name, new: Ty, old: Ty, previous: Span) {
        let message = self.describe(&self.with_name("conflicting types for {}: {}", name.symbol), &[new]);
        let label = self.describe("declared here as {}", &[old]);
        self.session.report(Diagnostic::error(name.span, message).with_label(previous, label));
    }

    pub(super) fn new_entity(&mut self, name: Name, ty: Ty, linkage: Linkage) -> EntityId {
        let (marks, attributes, align, visibility, rare) = Default::default();
        let Name { symbol: name, span } = name;
        self.unit.entities.push(Entity {
            name,
            ty,
            span,
            linkage,
            marks,
            attributes,
            align,
            visibility,
            rare,
            definition: Definition::None,
        })
    }

    pub(super) fn new_linked(&mut self, name: Name, ty: Ty, linkage: Linkage) -> EntityId {
        let id = self.new_entity(name, ty, linkage);
        self.linked[name.symbol] = id.into();
        self.unit.entities[id].marks.set(Marks::WEAK, self.weak_names.contains(&name.symbol));
        id
    }

    /// Declares a name with linkage, or declares it again.
    fn declare_linked(
        &mut self,
        Declared { name, ty, storage, properties }: Declared,
        matches_any_prototype: bool,
    ) -> EntityId {
        let linkage = if storage.contains(Storage::STATIC) { Linkage::Internal } else { Linkage::External };
        let is_thread_local = storage.contains(Storage::THREAD_LOCAL);
        let id = match self.linked[name.symbol].expand() {
            Some(id) => {
                self.redeclare(id, name, ty, storage, matches_any_prototype);
                id
            }
            None => self.new_linked(name, ty, linkage),
        };
        self.unit.entities[id].marks.set(Marks::THREAD_LOCAL, is_thread_local);
        self.give_properties(id, properties, name.span);
        if !matches!(self.scopes.own(name.symbol), Some(entry) if matches!(entry.binding, Binding::Entity(old) if old == id))
        {
            self.bind_new(name, Binding::Entity(id));
        }
        id
    }

    fn redeclare(&mut self, id: EntityId, name: Name, ty: Ty, storage: Storage, matches_any_prototype: bool) {
        let &Entity { ty: old, span, linkage, marks, .. } = &self.unit.entities[id];
        let types = self.types();
        let is_static = storage.contains(Storage::STATIC);
        let result = types.prototype(ty).map(|prototype| prototype.result);
        if marks.contains(Marks::IMPLICIT) && result.is_some_and(|result| result.is_void() || result.is(Ty::INT)) {
            let entity = &mut self.unit.entities[id];
            (entity.ty, entity.span, entity.linkage) =
                (ty, name.span, if is_static { Linkage::Internal } else { linkage });
            return entity.marks.remove(Marks::IMPLICIT);
        }
        let results = types.prototype(old).zip(types.prototype(ty)).map(|(old, new)| (old.result, new.result));
        if matches_any_prototype && results.is_some_and(|(old, new)| types.are_compatible(old, new)) {
            // An old-style definition keeps the prototype before it.
        } else if types.are_compatible(old, ty) || (types.is_function(ty) && types.are_compatible_unqualified(old, ty))
        {
            self.unit.entities[id].ty = self.unit.types.composite(old, ty);
        } else {
            self.conflicting_types(name, ty, old, span);
            self.unit.entities[id].ty = ty;
        }
        let inherits_linkage = storage.contains(Storage::EXTERN) || self.types().is_function(ty);
        // GNU C lets a static definition replace an `extern inline` one.
        if is_static && linkage == Linkage::External && self.is_replaceable(id) {
            self.unit.entities[id].linkage = Linkage::Internal;
        } else if is_static && linkage == Linkage::External {
            self.name_error_after(name, "the static declaration of {} follows one that is not static", span);
        } else if !is_static && !inherits_linkage && linkage == Linkage::Internal {
            self.name_error_after(name, "the declaration of {} is not static, but follows one that is", span);
        } else if marks.contains(Marks::THREAD_LOCAL) != storage.contains(Storage::THREAD_LOCAL) {
            self.name_error_after(name, "only one declaration of {} is thread-local", span);
        }
    }

    /// Whether the function has only an `extern inline` definition of GNU C.
    pub(super) fn is_replaceable(&self, id: EntityId) -> bool {
        let entity = &self.unit.entities[id];
        let follows_gnu = entity.marks.contains(Marks::GNU_INLINE) || self.session.options.has_gnu89_inline();
        follows_gnu
            && matches!(entity.definition, Definition::Function(_))
            && entity.is_inline_only(self.session.options)
    }

    /// `is_old_style` is for a definition with a list of names.
    pub(super) fn declare_function(&mut self, mut declared: Declared, is_old_style: bool) -> EntityId {
        let Declared { name, storage, .. } = declared;
        let is_file_scope = self.scopes.is_file_scope();
        if storage.intersects(Storage::AUTO | Storage::REGISTER | Storage::THREAD_LOCAL)
            || (storage.contains(Storage::STATIC) && !is_file_scope)
        {
            self.name_error(name, "the function {} cannot have this storage class");
        }
        let (is_inline, is_extern) = (storage.contains(Storage::INLINE), storage.contains(Storage::EXTERN));
        let properties = &mut declared.properties;
        properties.function.set(Attributes::INLINE_HINT, is_inline);
        properties.marks.set(Marks::EXTERNAL_IN_C99, is_file_scope && (!is_inline || is_extern));
        properties.marks.set(Marks::EXTERNAL_IN_GNU89, is_inline && !is_extern);
        self.declare_linked(declared, is_old_style)
    }

    fn declare_static(&mut self, declared: Declared, initializer: Option<Source>) {
        let Declared { name, ty, storage, .. } = declared;
        let is_extern = storage.contains(Storage::EXTERN);
        if storage.intersects(Storage::AUTO | Storage::REGISTER) {
            let is_register_variable = declared.properties.rare.as_ref().is_some_and(|rare| rare.link_name.is_some());
            let message = if is_register_variable {
                "global register variables, such as {}, are not supported"
            } else {
                "{} cannot be 'auto' or 'register' at file scope"
            };
            self.name_error(name, message);
        } else if self.types().is_variable_array(ty) {
            self.name_error(name, "{} is not automatic, so its length must be constant");
        } else if is_extern && self.types().is_variably_modified(ty) {
            self.name_error(name, "{} has linkage, so the lengths in its type must be constant");
        } else if is_extern && initializer.is_some() && !self.scopes.is_file_scope() {
            self.name_error(name, "{} is 'extern' in a block, and cannot be initialised");
        }
        let id = match self.function.as_ref().filter(|_| !is_extern) {
            Some(function) => {
                let id = self.new_entity(name, ty, Linkage::Local(function.entity));
                self.unit.entities[id].marks.set(Marks::THREAD_LOCAL, storage.contains(Storage::THREAD_LOCAL));
                self.give_properties(id, declared.properties, name.span);
                self.bind_new(name, Binding::Entity(id));
                if initializer.is_none() {
                    self.require_complete(name, ty);
                }
                id
            }
            None => self.declare_linked(declared, false),
        };
        let entity = &mut self.unit.entities[id];
        let Some(initializer) = initializer else {
            entity.marks.set(Marks::TENTATIVE, !is_extern || entity.marks.contains(Marks::TENTATIVE));
            return;
        };
        let previous = std::mem::replace(&mut entity.span, name.span);
        if !matches!(entity.definition, Definition::None) {
            self.name_error_after(name, "{} is defined twice", previous);
        }
        self.define_static(id, initializer);
    }

    pub(super) fn define_static(&mut self, id: EntityId, initializer: Source) {
        let &Entity { ty, span, .. } = &self.unit.entities[id];
        let context = Context { wants_constant: true, is_static: true, ..Context::default() };
        let (ty, pieces) = self.within(context, |this| this.initialize(ty, initializer, span));
        let image = self.image(ty, &pieces);
        let entity = &mut self.unit.entities[id];
        (entity.ty, entity.definition) = (ty, Definition::Data(Box::new(image)));
    }

    pub(super) fn require_complete(&mut self, name: Name, ty: Ty) -> bool {
        let is_complete = self.types().is_complete(ty);
        if !is_complete {
            self.type_error(name.span, &self.with_name("{} has the incomplete type {}", name.symbol), &[ty]);
        }
        is_complete
    }

    fn declare_local(
        &mut self,
        Declared { name, mut ty, storage, properties }: Declared,
        initializer: Option<Source>,
        out: &mut Vec<StmtId>,
    ) {
        if storage.contains(Storage::THREAD_LOCAL) {
            self.name_error(name, "{} is thread-local in a block, so it must be 'static' or 'extern'");
        }
        if initializer.is_none() && !self.require_complete(name, ty) {
            ty = Ty::ERROR;
        }
        let mut flags = LocalFlags::empty();
        flags.set(LocalFlags::REGISTER, storage.contains(Storage::REGISTER));
        flags.set(LocalFlags::USED, properties.marks.intersects(Marks::UNUSED | Marks::USED));
        let id = self.new_local(Some(name.symbol), ty, name.span, flags);
        let register = properties.rare.and_then(|rare| rare.link_name).filter(|_| storage.contains(Storage::REGISTER));
        let local = &mut self.unit.locals[id];
        local.align = properties.align.map(|align| align as u32);
        local.register = register.map(|register| self.session.symbols.intern(register.as_bytes()));
        self.bind_new(name, Binding::Local(id, self.function.as_ref().map_or(0, |function| function.label_count)));
        let initializer = initializer.map(|initializer| {
            let (ty, pieces) = self.initialize(ty, initializer, name.span);
            let is_constant = ty.qualifiers == Qualifiers::CONST && self.types().is_arithmetic(ty);
            let constant = pieces
                .last()
                .and_then(|piece| piece.value)
                .filter(|&value| is_constant && self.unit.constant(value).is_some());
            (self.unit.locals[id].ty, self.unit.locals[id].constant) = (ty, constant);
            self.unit.initializers.push(pieces)
        });
        out.push(self.stmt(StmtKind::Declare(id, initializer), name.span));
        if self.types().is_variable_array(ty) {
            self.enter_guard(GuardKind::Array(id), name.span);
        }
        if let Some(cleanup) = properties.cleanup {
            self.unit.locals[id].flags |= LocalFlags::USED;
            let function = self.identifier(cleanup);
            let place = self.node(Node::Local(id), self.unit.locals[id].ty, name.span);
            let address = self.address_of(place, name.span);
            let call = self.call_with(function, &[address], cleanup.span);
            self.enter_guard(GuardKind::Cleanup(call), name.span);
        }
    }

    pub(super) fn static_assert(&mut self, assertion: &StaticAssert) {
        if self.integer_constant(&assertion.condition) == Some(0) {
            let text = assertion.message.as_ref().map(|message| self.narrow_string(message));
            let text = text.map_or(String::new(), |text| format!(": {}", String::from_utf8_lossy(&text)));
            self.error(assertion.condition.span, format!("static assertion failed{text}"));
        }
    }

    /// What can be settled only at the end of the translation unit.
    pub(super) fn finish_entity(&mut self, id: EntityId) {
        let entity = &self.unit.entities[id];
        let (name, mut ty, marks) = (Name { symbol: entity.name, span: entity.span }, entity.ty, entity.marks);
        let (is_internal, is_defined) =
            (entity.linkage == Linkage::Internal, !matches!(entity.definition, Definition::None));
        let rare = entity.rare.as_deref();
        let is_wanted = marks.intersects(Marks::REFERENCED | Marks::UNUSED | Marks::USED)
            || entity.attributes.contains(Attributes::INLINE_HINT)
            || rare.is_some_and(|rare| rare.constructor.or(rare.destructor).is_some());
        if rare.is_some_and(|rare| rare.alias.is_some()) {
            if is_defined {
                self.name_error(name, "{} is an alias, and cannot also be defined");
            }
            return;
        }
        let is_elsewhere = !is_internal && (!is_defined || entity.is_inline_only(self.session.options));
        if is_elsewhere && marks.intersects(Marks::REFERENCED | Marks::IMPLICIT) && self.types().is_function(ty) {
            return self.add_library_attributes(id);
        }
        if marks.contains(Marks::TENTATIVE) && !is_defined {
            if let TypeKind::Array(element, Length::Unknown) = self.types().kind(ty) {
                ty = self.unit.types.array_of(element, Length::Fixed(1));
            }
            if self.unit.entities[id].linkage == Linkage::External || is_internal {
                self.require_complete(name, ty);
            }
            let image = Image { size: self.types().size(ty).unwrap_or(0), ..Image::default() };
            let entity = &mut self.unit.entities[id];
            (entity.ty, entity.definition) = (ty, Definition::Data(Box::new(image)));
        } else {
            self.unit.entities[id].marks.remove(Marks::TENTATIVE);
        }
        if !is_internal || is_wanted || self.session.diagnostics.has_errors() {
            return;
        }
        if !self.types().is_function(ty) {
            if !self.types().base_element(ty).has(Qualifiers::CONST) {
                self.name_warning(Warning::UnusedVariable, name, "unused variable {}");
            }
        } else if is_defined {
            self.name_warning(Warning::UnusedFunction, name, "unused function {}");
        }
    }
}

/// An initializer as written, or the value of one that has been checked.
#[derive(Clone, Copy)]
pub enum Source<'s> {
    Written(&'s Initializer),
    Checked(ExprId),
}
