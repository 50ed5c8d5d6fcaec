//! A module as sections and relocations, before it is written as ELF.

use cranelift_entity::SecondaryMap;
use minicc_ir::Global;
use object::elf::{self, FileFlags, RelocationType, SectionFlags};
use rustc_hash::FxHashMap;

use super::blobs::{Blob, blobs};
use super::{Emitted, ObjectFormat, SectionKind, unwind};
use crate::Context;
use crate::machine::{Machine, Symbol};

/// What a relocation refers to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Symbol(Symbol),
    /// The start of one of `ObjectFile::sections`.
    Section(usize),
    DebugSection(gimli::SectionId),
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationType,
    pub target: Place,
    pub addend: i64,
}

pub struct Section {
    pub kind: SectionKind,
    pub align: u64,
    /// The index of the section for `sh_link`.
    pub link: Option<usize>,
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The size of a section that has no bytes in the file.
    pub(super) reserved: u64,
    /// Where code starts (`true`) and where data does.
    pub(super) mappings: Vec<(u64, bool)>,
}

impl Section {
    pub fn size(&self) -> u64 {
        self.reserved + self.bytes.len() as u64
    }

    /// Adds `size` bytes that start with `bytes`, and gives their offset.
    fn append(&mut self, bytes: &[u8], size: u64, align: u64) -> u64 {
        self.align = self.align.max(align);
        let start = self.size().next_multiple_of(align);
        if self.kind.ty == elf::SHT_NOBITS {
            self.reserved = start + size;
        } else {
            self.bytes.resize(start as usize, 0);
            self.bytes.extend_from_slice(bytes);
            self.bytes.resize((start + size) as usize, 0);
        }
        start
    }

    fn align_code(&mut self, format: &ObjectFormat, align: u64) {
        let end = self.bytes.len();
        self.append(&[], 0, align);
        (format.fill_code)(&mut self.bytes[end..]);
    }

    fn map(&mut self, offset: u64, is_code: bool) {
        if self.mappings.last().is_none_or(|last| last.1 != is_code) {
            self.mappings.push((offset, is_code));
        }
    }
}

pub struct PlacedFunction<'a> {
    pub global: Global,
    pub section: usize,
    pub offset: u64,
    pub size: u64,
    /// See `Encoder::notes`.
    pub notes: &'a [u8],
    pub(super) emitted: &'a Emitted,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Definition {
    pub section: usize,
    pub offset: u64,
    pub size: u64,
}

pub struct ObjectFile<'a> {
    pub flags: FileFlags,
    pub sections: Vec<Section>,
    pub functions: Vec<PlacedFunction<'a>>,
    by_name: FxHashMap<String, usize>,
    globals: SecondaryMap<Global, Option<Definition>>,
    labels: SecondaryMap<Global, &'a [u32]>,
    tables: FxHashMap<Symbol, Definition>,
}

impl<'a> ObjectFile<'a> {
    /// The index of the section with that name, which is added if it is new.
    pub fn section(&mut self, kind: &SectionKind) -> usize {
        self.by_name.get(&kind.name).copied().unwrap_or_else(|| {
            self.by_name.insert(kind.name.clone(), self.sections.len());
            let (bytes, relocations, mappings) = Default::default();
            let kind = kind.clone();
            self.sections.push(Section { kind, align: 1, link: None, bytes, relocations, reserved: 0, mappings });
            self.sections.len() - 1
        })
    }

    fn add_function(&mut self, cx: &Context, format: &ObjectFormat, emitted: &'a Emitted) {
        let global = emitted.global;
        let index = self.section(&cx.placement.sections[cx.placement.section_of[global]]);
        let (section, size) = (&mut self.sections[index], emitted.bytes.len() as u64);
        section.align_code(format, 1 << emitted.align_log2);
        let offset = section.append(&emitted.bytes, size, 1);
        section
            .relocations
            .extend(emitted.relocations.iter().map(|it| Relocation { offset: offset + it.offset, ..*it }));
        section.map(offset, true);
        for (count, &edge) in emitted.data_edges.iter().enumerate() {
            section.map(offset + u64::from(edge), count % 2 == 1);
        }
        self.globals[global] = Some(Definition { section: index, offset, size });
        self.labels[global] = &emitted.labels;
        self.functions.push(PlacedFunction { global, section: index, offset, size, notes: &emitted.notes, emitted });
    }

    pub(super) fn add_blob(&mut self, format: &ObjectFormat, blob: &Blob) {
        let index = self.section(&blob.section);
        let section = &mut self.sections[index];
        let start = section.append(&blob.bytes, blob.size, blob.align);
        if section.kind.flags.contains(elf::SHF_EXECINSTR) {
            section.map(start, false);
        }
        section.relocations.extend(blob.references.iter().map(|reference| {
            let (kind, bias) = match (reference.is_relative, reference.size) {
                (true, _) => (format.relative_32, reference.offset as i64),
                (false, 4) => (format.absolute_32, 0),
                (false, _) => (format.absolute_word, 0),
            };
            let (offset, addend) = (start + reference.offset, reference.addend + bias);
            Relocation { offset, kind, target: reference.target, addend }
        }));
        let definition = Definition { section: index, offset: start, size: blob.size };
        match blob.symbol {
            Some(Symbol::Global(global)) => self.globals[global] = Some(definition),
            table => self.tables.extend(table.map(|table| (table, definition))),
        }
    }

    /// Where a place is, if it is in this object.
    pub(super) fn find(&self, cx: &Context, place: Place) -> Option<Definition> {
        match place {
            Place::Section(section) => Some(Definition { section, offset: 0, size: 0 }),
            Place::DebugSection(id) => self.find(cx, Place::Section(self.by_name[id.name()])),
            Place::Symbol(Symbol::Global(global)) => self.globals[cx.resolve_alias(global)],
            Place::Symbol(Symbol::Label(global, label)) => self.globals[global].map(|function| {
                let offset = function.offset + u64::from(self.labels[global][label.0 as usize]);
                Definition { offset, size: 0, ..function }
            }),
            Place::Symbol(symbol) => self.tables.get(&symbol).copied(),
        }
    }
}

pub(crate) fn write_object<M: Machine>(cx: &Context, functions: &[Emitted]) -> Result<Vec<u8>, String> {
    let (sections, placed, by_name, globals, labels, tables) = Default::default();
    let mut object = ObjectFile { flags: FileFlags(0), sections, functions: placed, by_name, globals, labels, tables };
    functions.iter().for_each(|function| object.add_function(cx, &M::FORMAT, function));
    if M::FORMAT.pads_code_sections {
        object.sections.iter_mut().for_each(|section| section.align_code(&M::FORMAT, section.align));
    }
    blobs(cx, &M::FORMAT, functions).iter().for_each(|blob| object.add_blob(&M::FORMAT, blob));
    if M::FORMAT.has_eh_frame || cx.options.debug_info {
        unwind::add_frame_section(&M::FORMAT, &mut object).map_err(|error| error.to_string())?;
    }
    object.section(&SectionKind::new(".note.GNU-stack", elf::SHT_PROGBITS, SectionFlags(0)));
    (M::STAGES.finish_object)(cx, &mut object);
    super::elf::write(cx, &M::FORMAT, object).map_err(|error| error.to_string())
}
