//! Declarations of typedefs, objects and functions (C11 6.7).

use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Attributes, Span};

use super::attributes::Properties;
use super::scope::Binding;
use super::{Checker, Context};
use crate::symbol::Symbol;
use crate::syntax::{self, Declaration, Declarator, Initializer, Name, StaticAssert, Storage, TypeWords};
use crate::tree::*;
use crate::types::{Qualifiers, Ty};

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

    pub(super) fn conflicting_types(&mut self, name: Name, new: Ty, old: Ty, previous: Span) {
        let message = self.describe(&self.with_name("conflicting types for {}: {}", name.symbol), &[new]);
        let label = self.describe("declared here as {}", &[old]);
        self.session.report(Diagnostic::error(name.span, message).with_label(previous, label));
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
}

/// An initializer as written, or the value of one that has been checked.
#[derive(Clone, Copy)]
pub enum Source<'s> {
    Written(&'s Initializer),
    Checked(ExprId),
}
