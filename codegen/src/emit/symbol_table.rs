//! An object's symbol table, and what each relocation names.

use std::borrow::Cow;

use minicc_ir::{Global, Linkage, SymbolKind, Visibility};
use object::elf::{self, RelocationType, SymbolBind, SymbolSection, SymbolType};
use rustc_hash::FxHashMap;

use super::names::linker_name;
use super::{ObjectFile, ObjectFormat, Place, Relocation};
use crate::Context;
use crate::machine::Symbol;

pub(super) struct Entry<'a> {
    pub name: Cow<'a, str>,
    pub bind: SymbolBind,
    pub ty: SymbolType,
    pub visibility: Visibility,
    pub section: Option<usize>,
    /// For a symbol in no section.
    pub special: SymbolSection,
    pub value: u64,
    pub size: u64,
}

impl<'a> Entry<'a> {
    fn local(name: impl Into<Cow<'a, str>>, ty: SymbolType, section: Option<usize>, value: u64) -> Self {
        let (name, bind, visibility) = (name.into(), elf::STB_LOCAL, Visibility::Default);
        Self { name, bind, ty, visibility, section, special: elf::SHN_UNDEF, value, size: 0 }
    }
}

/// The symbols in order of need. Entry `n` is the symbol of section `n`.
pub(super) struct SymbolTable<'a> {
    cx: &'a Context<'a>,
    format: &'a ObjectFormat,
    pub entries: Vec<Entry<'a>>,
    known: FxHashMap<Symbol, usize>,
    /// Several routines may have one name.
    routines: FxHashMap<Cow<'a, str>, usize>,
}

impl<'a> SymbolTable<'a> {
    pub fn new(cx: &'a Context<'a>, format: &'a ObjectFormat, object: &ObjectFile) -> Self {
        let sections = (0..object.sections.len()).map(|index| Entry::local("", elf::STT_SECTION, Some(index), 0));
        let (known, routines) = Default::default();
        let mut this = Self { cx, format, entries: sections.collect(), known, routines };
        let file = Entry::local(cx.module.source_name.as_str(), elf::STT_FILE, None, 0);
        this.entries.push(Entry { special: elf::SHN_ABS, ..file });
        for (index, section) in object.sections.iter().enumerate() {
            this.entries.extend(section.mappings.iter().map(|&(offset, is_code)| {
                Entry::local(if is_code { format.code_symbol } else { "$d" }, elf::STT_NOTYPE, Some(index), offset)
            }));
        }
        for (global, symbol) in &cx.symbols.table {
            if (symbol.is_emitted() || matches!(symbol.kind, SymbolKind::Alias(_)))
                && symbol.linkage != Linkage::Private
            {
                this.entry(object, Symbol::Global(global));
            }
        }
        this
    }

    fn entry(&mut self, object: &ObjectFile, symbol: Symbol) -> usize {
        if let Some(&index) = self.known.get(&symbol) {
            return index;
        }
        let symbols = self.cx.symbols;
        let name = linker_name(symbols, symbol);
        let found = object.find(self.cx, Place::Symbol(symbol));
        let mut entry =
            Entry::local(name, elf::STT_NOTYPE, found.map(|it| it.section), found.map_or(0, |it| it.offset));
        match symbol {
            Symbol::Global(global) => {
                entry.size = found.map_or(0, |found| found.size);
                self.describe(global, &mut entry);
            }
            Symbol::Routine(_) | Symbol::Runtime(_) => {
                if let Some(&index) = self.routines.get(&entry.name) {
                    return index;
                }
                // The module may declare or define it too.
                let own = symbols.table.iter().rfind(|(_, symbol)| symbol.name == entry.name);
                let index = own.map(|(global, _)| self.entry(object, Symbol::Global(global)));
                self.routines.insert(entry.name.clone(), index.unwrap_or(self.entries.len()));
                if let Some(index) = index {
                    return index;
                }
                entry.bind = elf::STB_GLOBAL;
            }
            Symbol::Label(..) | Symbol::Table(..) => {}
        }
        self.known.insert(symbol, self.entries.len());
        self.entries.push(entry);
        self.entries.len() - 1
    }

    fn describe(&self, global: Global, entry: &mut Entry) {
        let symbol = &self.cx.symbols[global];
        match symbol.linkage {
            Linkage::Internal | Linkage::Private if entry.section.is_some() => {}
            Linkage::Weak => (entry.bind, entry.visibility) = (elf::STB_WEAK, symbol.visibility),
            _ => (entry.bind, entry.visibility) = (elf::STB_GLOBAL, symbol.visibility),
        }
        match self.cx.symbols[self.cx.resolve_alias(global)].data() {
            Some(data) if data.thread_local => entry.ty = elf::STT_TLS,
            Some(data) if symbol.linkage == Linkage::Common && symbol.defined => {
                (entry.ty, entry.special) = (elf::STT_OBJECT, elf::SHN_COMMON);
                (entry.value, entry.size) = (symbol.align, data.size);
            }
            _ if entry.section.is_none() => {}
            Some(_) => entry.ty = elf::STT_OBJECT,
            None => (entry.ty, entry.value) = (elf::STT_FUNC, entry.value | u64::from(self.format.code_bit)),
        }
    }

    /// The entry and the addend that a relocation is written with, unless it can be applied here and now.
    fn bind(&mut self, object: &mut ObjectFile, section: usize, relocation: Relocation) -> Option<(usize, i64)> {
        let Relocation { offset, kind, target, addend } = relocation;
        let (is_local, is_function) = match target {
            Place::Symbol(Symbol::Global(global)) => {
                let data = self.cx.symbols[self.cx.resolve_alias(global)].data();
                (self.cx.symbols[global].linkage.is_internal(), data.is_none())
            }
            _ => (true, false),
        };
        let found = object.find(self.cx, target).filter(|_| is_local);
        if let Some(found) = found.filter(|found| found.section == section) {
            let place = &mut object.sections[section].bytes[offset as usize..];
            if (self.format.resolve)(kind, place, found.offset as i64 + addend - offset as i64) {
                return None;
            }
        }
        let can_use_section = |index: usize| {
            // The linker moves each string of a merged section on its own, and finds it by the symbol.
            let flags = object.sections[index].kind.flags;
            let moves = flags.contains(elf::SHF_TLS) || flags.contains(elf::SHF_MERGE) && addend != 0;
            !(moves || (self.format.keeps_symbol)(kind) || is_function && self.format.code_bit != 0)
        };
        Some(match (target, found) {
            (Place::Symbol(symbol), _) if !found.is_some_and(|found| can_use_section(found.section)) => {
                (self.entry(object, symbol), addend)
            }
            (_, found) => found.map(|found| (found.section, found.offset as i64 + addend)).expect("a missing section"),
        })
    }
}

/// A relocation's offset, kind, entry and addend.
type Bound = (u64, RelocationType, usize, i64);

pub(super) fn bind_relocations(table: &mut SymbolTable, object: &mut ObjectFile, section: usize) -> Vec<Bound> {
    let relocations = std::mem::take(&mut object.sections[section].relocations);
    let bind = |relocation: Relocation| {
        let (entry, addend) = table.bind(object, section, relocation)?;
        if let Some(store) = table.format.store_addend {
            store(relocation.kind, &mut object.sections[section].bytes[relocation.offset as usize..], addend);
        }
        Some((relocation.offset, relocation.kind, entry, addend))
    };
    relocations.into_iter().filter_map(bind).collect()
}
