//! Scopes (C11 6.2.1): a stack of the declarations in force, and for each name the place of its innermost one.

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
    pub name: Symbol,
    /// The place of the entry that this one hides.
    hidden: u32,
}

pub struct Scopes {
    /// The first stands for every name that is not declared.
    entries: Vec<Entry>,
    ordinary: SecondaryMap<Symbol, u32>,
    tags: SecondaryMap<Symbol, u32>,
    /// Where each open scope starts in `entries`, but for that of the file.
    starts: Vec<usize>,
}

impl Scopes {
    pub fn new(symbols: usize) -> Self {
        let (mut entries, mut ordinary) = (Vec::with_capacity(symbols / 4), SecondaryMap::new());
        entries.push(Entry::default());
        ordinary.resize(symbols);
        Self { entries, tags: ordinary.clone(), ordinary, starts: Vec::new() }
    }

    pub fn is_file_scope(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn open(&mut self) {
        self.starts.push(self.entries.len());
    }

    pub fn close(&mut self) {
        let start = self.starts.pop().unwrap_or(self.entries.len());
        for entry in self.entries[start..].iter().rev() {
            let table = if let Binding::Tag(_) = entry.binding { &mut self.tags } else { &mut self.ordinary };
            table[entry.name] = entry.hidden;
        }
        self.entries.truncate(start);
    }

    fn innermost_start(&self) -> usize {
        self.starts.last().copied().unwrap_or(1)
    }

    /// What the innermost scope declares.
    pub fn declared(&self) -> &[Entry] {
        &self.entries[self.innermost_start()..]
    }

    pub fn bind(&mut self, name: Symbol, binding: Binding, span: Span) {
        let table = if let Binding::Tag(_) = binding { &mut self.tags } else { &mut self.ordinary };
        let hidden = std::mem::replace(&mut table[name], self.entries.len() as u32);
        self.entries.push(Entry { binding, span, name, hidden });
    }

    #[inline]
    pub fn lookup(&self, name: Symbol) -> Binding {
        self.entries[self.ordinary[name] as usize].binding
    }

    /// The declaration of `name` in the innermost scope itself.
    pub fn own(&self, name: Symbol) -> Option<Entry> {
        let place = self.ordinary[name] as usize;
        (place >= self.innermost_start()).then(|| self.entries[place])
    }

    /// The type that a tag names, and whether the innermost scope declares it.
    pub fn tag(&self, name: Symbol) -> Option<(Ty, bool)> {
        let place = self.tags[name] as usize;
        let Binding::Tag(ty) = self.entries[place].binding else { return None };
        Some((ty, place >= self.innermost_start()))
    }
}

impl Checker<'_> {
    /// Runs `check` in a scope that declares no variables, or only the parameters of a prototype.
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.open();
        let result = check(self);
        self.scopes.close();
        result
    }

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
        for entry in self.scopes.declared() {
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
                unused.push((Name { symbol: entry.name, span: entry.span }, is_parameter));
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
