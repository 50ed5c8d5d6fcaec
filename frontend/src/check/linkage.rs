//! Functions and static objects across their declarations (C11 6.2.2 and 6.9.2).

use minicc_ir::Attributes;
use minicc_ir::diagnostic::Warning;

use super::Checker;
use super::declaration::Declared;
use super::scope::Binding;
use crate::syntax::{Name, Storage};
use crate::tree::*;
use crate::types::{Length, Qualifiers, Ty, TypeKind};

impl Checker<'_> {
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
    pub(super) fn declare_linked(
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
        let own = self.scopes.own(name.symbol).map(|entry| entry.binding);
        if !matches!(own, Some(Binding::Entity(old)) if old == id) {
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
        entity.has_gnu_inline(self.session.options)
            && matches!(entity.definition, Definition::Function(_))
            && entity.is_inline_only(self.session.options)
    }

    /// What can be settled only at the end of the translation unit.
    pub(super) fn finish_entity(&mut self, id: EntityId) {
        let entity = &self.unit.entities[id];
        let (name, mut ty, marks) = (Name { symbol: entity.name, span: entity.span }, entity.ty, entity.marks);
        let (is_internal, is_defined) =
            (entity.linkage == Linkage::Internal, !matches!(entity.definition, Definition::None));

        let is_wanted = marks.intersects(Marks::REFERENCED | Marks::UNUSED | Marks::USED)
            || entity.attributes.contains(Attributes::INLINE_HINT)
            || entity.runs_itself();
        if entity.rare.as_ref().is_some_and(|rare| rare.alias.is_some()) {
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

    /// `#pragma weak` and `#pragma redefine_extname`.
    pub fn apply_pragmas(&mut self, weak: &[(Name, Option<Name>)], renames: &[(Name, Name)]) {
        for &(name, target) in weak {
            let aliased = target.and_then(|target| self.linked[target.symbol].expand());
            let declared = self.linked[name.symbol].expand();
            let Some(id) =
                declared.or_else(|| Some(self.new_linked(name, self.unit.entities[aliased?].ty, Linkage::External)))
            else {
                continue;
            };
            let entity = &mut self.unit.entities[id];

            if let Some(target) = target {
                entity.rare.get_or_insert_default().alias = Some((target.symbol, target.span));
            }
        }
        for &(old, new) in renames {
            if let Some(id) = self.linked[old.symbol].expand() {
                self.unit.entities[id].rare.get_or_insert_default().link_name = Some(self.session.name(new.symbol));
            }
        }
    }
}
