//! An `ObjectFile` as the bytes of a relocatable ELF file: its symbol table, and what each relocation names.

use std::borrow::Cow;

use minicc_ir::{Global, Linkage, SymbolKind, Visibility};
use object::Endianness;
use object::elf::{self, RelocationType, SymbolBind, SymbolInfo, SymbolOther, SymbolSection, SymbolType};
use object::write::elf::{FileHeader, Rel, SectionHeader, Sym, Writer};
use rustc_hash::FxHashMap;

use super::names::linker_name;
use super::object_file::resolve_alias;
use super::{ObjectFile, ObjectFormat, Place, Relocation};
use crate::Context;
use crate::machine::Symbol;

struct Entry<'a> {
    name: Cow<'a, str>,
    bind: SymbolBind,
    ty: SymbolType,
    visibility: Visibility,
    section: Option<usize>,
    /// For a symbol in no section.
    special: SymbolSection,
    value: u64,
    size: u64,
}

impl<'a> Entry<'a> {
    fn local(name: impl Into<Cow<'a, str>>, ty: SymbolType, section: Option<usize>, value: u64) -> Self {
        let (name, bind, visibility) = (name.into(), elf::STB_LOCAL, Visibility::Default);
        Self { name, bind, ty, visibility, section, special: elf::SHN_UNDEF, value, size: 0 }
    }
}

/// The symbols in order of need. Entry `n` is the symbol of section `n`.
struct SymbolTable<'a> {
    cx: &'a Context<'a>,
    format: &'a ObjectFormat,
    entries: Vec<Entry<'a>>,
    known: FxHashMap<Symbol, usize>,
    /// The module's external symbols, made when a library routine is first looked for among them.
    externals: Option<FxHashMap<&'a str, Global>>,
    routines: FxHashMap<Cow<'a, str>, usize>,
}

impl<'a> SymbolTable<'a> {
    fn new(cx: &'a Context<'a>, format: &'a ObjectFormat, object: &ObjectFile) -> Self {
        let sections = (0..object.sections.len()).map(|index| Entry::local("", elf::STT_SECTION, Some(index), 0));
        let (known, externals, routines) = Default::default();
        let mut this = Self { cx, format, entries: sections.collect(), known, externals, routines };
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
                let all = || symbols.table.iter().map(|(global, symbol)| (symbol.name.as_str(), global)).collect();
                if let Some(&global) = self.externals.get_or_insert_with(all).get(&*entry.name) {
                    return self.entry(object, Symbol::Global(global));
                }
                let index = *self.routines.entry(entry.name.clone()).or_insert(self.entries.len());
                if index < self.entries.len() {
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
        match self.cx.symbols[resolve_alias(self.cx, global)].data() {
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
                let data = self.cx.symbols[resolve_alias(self.cx, global)].data();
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

type Bound = (u64, RelocationType, usize, i64);

fn bind_relocations(table: &mut SymbolTable, object: &mut ObjectFile, section: usize) -> Vec<Bound> {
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

pub(super) fn write(cx: &Context, format: &ObjectFormat, mut object: ObjectFile) -> object::write::Result<Vec<u8>> {
    let mut table = SymbolTable::new(cx, format, &object);
    let bound: Vec<_> = (0..object.sections.len()).map(|at| bind_relocations(&mut table, &mut object, at)).collect();
    let (entries, sections, is_rela) = (&table.entries, &object.sections, format.store_addend.is_none());
    let prefix = if is_rela { ".rela" } else { ".rel" };
    let relocation_names: Vec<_> = sections.iter().map(|section| format!("{prefix}{}", section.kind.name)).collect();
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by_key(|&at| (entries[at].bind != elf::STB_LOCAL, entries[at].ty != elf::STT_FILE));

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, format.is_64, &mut bytes);
    writer.reserve_file_header();
    let mut plans = Vec::with_capacity(sections.len());
    for ((section, relocations), relocation_name) in sections.iter().zip(&bound).zip(&relocation_names) {
        let (index, name) = (writer.reserve_section_index(), writer.add_section_name(section.kind.name.as_bytes()));
        let relocation_name = (!relocations.is_empty()).then(|| {
            writer.reserve_section_index();
            writer.add_section_name(relocation_name.as_bytes())
        });
        plans.push((index, name, relocation_name, writer.reserve(section.bytes.len() as u64, section.align.min(64))));
    }
    writer.reserve_null_symbol_index();
    let (mut numbers, mut names) = (vec![0; entries.len()], vec![None; entries.len()]);
    for &at in &order {
        numbers[at] = writer.reserve_symbol_index(entries[at].section.map(|section| plans[section].0)).0;
        names[at] = (!entries[at].name.is_empty()).then(|| writer.add_string(entries[at].name.as_bytes()));
    }
    let symtab = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab()?;
    let reserve = |list: &Vec<_>| if list.is_empty() { 0 } else { writer.reserve_relocations(list.len(), is_rela) };
    let relocation_offsets: Vec<_> = bound.iter().map(reserve).collect();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    let (e_machine, e_flags) = (format.machine, object.flags);
    let os_abi = elf::ELFOSABI_NONE;
    writer.write_file_header(&FileHeader {
        os_abi,
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine,
        e_entry: 0,
        e_flags,
    })?;
    for (section, plan) in sections.iter().zip(&plans).filter(|(section, _)| !section.bytes.is_empty()) {
        writer.pad_until(plan.3);
        writer.write(&section.bytes);
    }
    writer.write_null_symbol();
    for &at in &order {
        let entry = &entries[at];
        let visibility = match entry.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        writer.write_symbol(&Sym {
            section: entry.section.map(|section| plans[section].0.0),
            st_name: writer.string_offset(names[at]),
            st_info: SymbolInfo::new(entry.bind, entry.ty),
            st_other: SymbolOther(0).with_visibility(visibility),
            st_shndx: entry.special,
            st_value: entry.value,
            st_size: entry.size,
        });
    }
    writer.write_symtab_shndx();
    writer.write_strtab();
    for list in bound.iter().filter(|list| !list.is_empty()) {
        writer.write_align_relocation();
        for &(r_offset, r_type, entry, r_addend) in list {
            writer.write_relocation(is_rela, &Rel { r_offset, r_sym: numbers[entry], r_type, r_addend });
        }
    }
    writer.write_shstrtab();

    writer.write_null_section_header();
    for (at, (section, &(index, name, relocation_name, offset))) in sections.iter().zip(&plans).enumerate() {
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(Some(name)),
            sh_type: section.kind.ty,
            sh_flags: section.kind.flags,
            sh_addr: 0,
            sh_offset: offset,
            sh_size: section.size(),
            sh_link: section.link.map_or(0, |link| plans[link].0.0),
            sh_info: 0,
            sh_addralign: section.align,
            sh_entsize: section.kind.entry_size,
        });
        if let Some(name) = relocation_name {
            writer.write_relocation_section_header(
                name,
                index,
                symtab,
                relocation_offsets[at],
                bound[at].len(),
                is_rela,
            );
        }
    }
    writer.write_symtab_section_header(1 + entries.iter().filter(|entry| entry.bind == elf::STB_LOCAL).count() as u32);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
