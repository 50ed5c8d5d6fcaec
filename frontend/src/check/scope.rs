//! Scopes (C11 6.2.1): each name's current meaning in an array, and a log to undo when a scope ends.

use cranelift_entity::SecondaryMap;
use minicc_ir::Span;
use minicc_ir::diagnostic::Warning;

use super::Checker;
use crate::symbol::Symbol;
use crate::syntax::Name;
use crate::tree::{EntityId, ExprId, Linkage, Local, LocalFlags, LocalId, Marks};
use crate::types::Ty;

#[derive(Clone, Copy, Default)]
pub enum Binding {
    #[default]
    None,
    /// With the function's count of labels at its declaration.
    Local(LocalId, u32),
    Entity(EntityId),
    Typedef(Ty),
    Enumerator(ExprId),
    Tag(Ty),
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub binding: Binding,
    pub span: Span,
    depth: u32,
}

pub struct Scopes {
    ordinary: SecondaryMap<Symbol, Entry>,
    tags: SecondaryMap<Symbol, Entry>,
    /// What each declaration in a block or a parameter list has hidden, and whether it is a tag.
    hidden: Vec<(Symbol, bool, Entry)>,
    /// Where each open scope starts in `hidden`.
    starts: Vec<usize>,
}

impl Scopes {
    pub fn new(symbols: usize) -> Self {
        let mut ordinary = SecondaryMap::new();
        ordinary.resize(symbols);
        Self { ordinary, tags: SecondaryMap::new(), hidden: Vec::new(), starts: Vec::new() }
    }

    pub fn is_file_scope(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn open(&mut self) {
        self.starts.push(self.hidden.len());
    }

    pub fn close(&mut self) {
        for (name, is_tag, entry) in self.hidden.drain(self.starts.pop().unwrap_or(0)..).rev() {
            (if is_tag { &mut self.tags } else { &mut self.ordinary })[name] = entry;
        }
    }

    /// What the innermost scope declares.
    pub fn declared(&self) -> impl Iterator<Item = (Symbol, Entry)> {
        let hidden = &self.hidden[self.starts.last().copied().unwrap_or(0)..];
        hidden.iter().map(|&(name, is_tag, _)| (name, if is_tag { self.tags[name] } else { self.ordinary[name] }))
    }

    pub fn bind(&mut self, name: Symbol, binding: Binding, span: Span) {
        let is_tag = matches!(binding, Binding::Tag(_));
        let table = if is_tag { &mut self.tags } else { &mut self.ordinary };
        let old = std::mem::replace(&mut table[name], Entry { binding, span, depth: self.starts.len() as u32 });
        if !self.starts.is_empty() {
            self.hidden.push((name, is_tag, old));
        }
    }

    #[inline]
    pub fn lookup(&self, name: Symbol) -> Binding {
        self.ordinary[name].binding
    }

    /// The declaration of `name` in the innermost scope itself.
    pub fn own(&self, name: Symbol) -> Option<Entry> {
        Some(self.ordinary[name]).filter(|entry| self.is_own(entry))
    }

    /// The type that a tag names, and whether the innermost scope declares it.
    pub fn tag(&self, name: Symbol) -> Option<(Ty, bool)> {
        let entry = &self.tags[name];
        if let Binding::Tag(ty) = entry.binding { Some((ty, self.is_own(entry))) } else { None }
    }

    fn is_own(&self, entry: &Entry) -> bool {
        entry.depth as usize == self.starts.len() && !matches!(entry.binding, Binding::None)
    }
}

impl Checker<'_> {
    /// Declares a name that cannot be declared twice in one scope.
    pub(super) fn bind_new(&mut self, name: Name, binding: Binding) {
        if let Some(old) = self.scopes.own(name.symbol) {
            self.name_error_after(name, "{} is declared twice", old.span);
        }
        self.scopes.bind(name.symbol, binding, name.span);
    }

    pub(super) fn new_local(&mut self, name: Option<Symbol>, ty: Ty, span: Span, flags: LocalFlags) -> LocalId {
        let scope = self.function.as_ref().map_or(Span::NONE, |function| function.block);
        let (align, constant, register, assignments) = Default::default();
        self.unit.locals.push(Local { name, ty, span, flags, align, constant, register, scope, assignments })
    }

    pub(super) fn temporary(&mut self, ty: Ty, span: Span) -> LocalId {
        self.new_local(None, ty, span, LocalFlags::ASSIGNED)
    }

    /// Ends a scope inside a function.
    pub(super) fn close_block_scope(&mut self) {
        let labels = self.function.as_ref().map_or(0, |function| function.label_count);
        let mut unused = Vec::new();
        for (symbol, entry) in self.scopes.declared() {
            let (is_used, is_parameter) = match entry.binding {
                Binding::Local(id, labels_before) => {
                    let flags = &mut self.unit.locals[id].flags;
                    let is_parameter = flags.contains(LocalFlags::PARAMETER);
                    flags.set(LocalFlags::BYPASSED, labels != labels_before && !is_parameter);
                    (flags.contains(LocalFlags::USED), is_parameter)
                }
                Binding::Entity(id) if matches!(self.unit.entities[id].linkage, Linkage::Local(_)) => {
                    (self.unit.entities[id].marks.intersects(Marks::REFERENCED | Marks::UNUSED | Marks::USED), false)
                }
                _ => continue,
            };
            if !is_used && self.excused.is_empty() {
                unused.push((Name { symbol, span: entry.span }, is_parameter));
            }
        }
        self.scopes.close();
        for (name, is_parameter) in unused {
            match is_parameter {
                true => self.name_warning(Warning::UnusedParameter, name, "unused parameter {}"),
                false => self.name_warning(Warning::UnusedVariable, name, "unused variable {}"),
            }
        }
    }
}
