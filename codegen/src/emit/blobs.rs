//! Everything but code that a module's sections hold: variables, jump tables, lists of constructors, DWARF.

use std::borrow::Cow;

use minicc_ir::{Global, RelocationModel};
use object::elf;

use super::{Emitted, ObjectFormat, Place, SectionKind};
use crate::Context;
use crate::code::TableStorage;
use crate::machine::{Label, Symbol};

pub(super) struct Blob<'a> {
    pub section: Cow<'a, SectionKind>,
    pub symbol: Option<Symbol>,
    pub align: u64,
    pub size: u64,
    /// The first bytes; the rest are zero.
    pub bytes: Cow<'a, [u8]>,
    /// In order of offset.
    pub references: Vec<Reference>,
}

/// An address in a blob.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reference {
    pub offset: u64,
    pub size: u8,
    pub target: Place,
    pub addend: i64,
    /// Whether the address of the blob itself is subtracted.
    pub is_relative: bool,
}

impl Blob<'_> {
    /// Addresses and nothing else.
    fn of_addresses(section: SectionKind, size: u8, targets: impl Iterator<Item = (Symbol, i64, bool)>) -> Self {
        let reference = |(index, (symbol, addend, is_relative))| {
            let offset = index as u64 * u64::from(size);
            Reference { offset, size, target: Place::Symbol(symbol), addend, is_relative }
        };
        let references: Vec<_> = targets.enumerate().map(reference).collect();
        let (align, size) = (size.into(), references.len() as u64 * u64::from(size));
        Self { section: Cow::Owned(section), symbol: None, align, size, bytes: Cow::default(), references }
    }
}

pub(super) fn blobs<'a>(cx: &'a Context, format: &ObjectFormat, functions: &[Emitted]) -> Vec<Blob<'a>> {
    let mut blobs = Vec::new();
    functions.iter().for_each(|function| jump_tables(cx, format, function, &mut blobs));
    blobs.extend(cx.placement.data.iter().map(|&(global, align)| variable(cx, format, global, align)));
    for (name, ty, list) in [
        (".init_array", elf::SHT_INIT_ARRAY, &cx.module.constructors),
        (".fini_array", elf::SHT_FINI_ARRAY, &cx.module.destructors),
    ] {
        for &(priority, function) in list {
            let name = if priority == u16::MAX { name.into() } else { format!("{name}.{priority:05}") };
            let section = SectionKind::new(name, ty, elf::SHF_ALLOC | elf::SHF_WRITE);
            let entry = (Symbol::Global(function), 0, false);
            blobs.push(Blob::of_addresses(section, format.word_bytes(), std::iter::once(entry)));
        }
    }
    blobs.extend(super::dwarf::sections(cx, format, functions));
    blobs
}

fn variable<'a>(cx: &'a Context, format: &ObjectFormat, global: Global, align: u64) -> Blob<'a> {
    let data = cx.symbols[global].data().expect("only data is placed");
    let references = data.relocations.iter().map(|relocation| {
        let (symbol, bit) = match relocation.label {
            Some(label) => (Symbol::Label(relocation.target, Label(label)), format.code_bit),
            None => (Symbol::Global(relocation.target), 0),
        };
        let (target, addend) = (Place::Symbol(symbol), relocation.addend + i64::from(bit));
        Reference { offset: relocation.offset, size: format.word_bytes(), target, addend, is_relative: false }
    });
    Blob {
        section: Cow::Borrowed(&cx.placement.sections[cx.placement.section_of[global]]),
        symbol: Some(Symbol::Global(global)),
        align,
        size: data.size,
        bytes: Cow::Borrowed(&data.bytes),
        references: references.collect(),
    }
}

fn jump_tables(cx: &Context, format: &ObjectFormat, function: &Emitted, blobs: &mut Vec<Blob>) {
    let owner = cx.options.function_sections.then_some(cx.symbols[function.global].name.as_str());
    for (table, index) in function.tables.iter().zip(0..).filter(|(table, _)| table.storage != TableStorage::Inline) {
        let is_relative = table.storage == TableStorage::Relative;
        let section = SectionKind::read_only(!is_relative && cx.symbols.relocation != RelocationModel::Static, owner);
        let entry = |&label| (Symbol::Label(function.global, label), format.code_bit.into(), is_relative);
        let size = if is_relative { 4 } else { format.word_bytes() };
        let symbol = Some(Symbol::Table(function.global, index));
        blobs.push(Blob { symbol, ..Blob::of_addresses(section, size, table.targets.iter().map(entry)) });
    }
}
