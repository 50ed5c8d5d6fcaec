//! A module as text for the GNU assembler.

use std::fmt::Arguments;
use std::io::Write;

use cranelift_entity::EntityRef;
use minicc_ir::{Global, Linkage, SymbolKind, Visibility};
use object::elf;

use super::blobs::{Blob, blobs};
use super::names::{plus, quoted, string};
use super::{Emitted, Names, ObjectFormat, Place, SectionKind};
use crate::Context;
use crate::machine::{Machine, Symbol};

const BYTES_PER_LINE: usize = 64;

/// `is_referenced` tells which undefined symbols the module needs.
pub(crate) fn write_assembly<M: Machine>(cx: &Context, functions: &[Emitted], is_referenced: &[bool]) -> Vec<u8> {
    let text = Vec::with_capacity(functions.iter().map(|function| function.bytes.len() + 200).sum::<usize>() + 1000);
    let names = Names { symbols: cx.symbols, function: Global::new(0) };
    let mut out = Writer { cx, format: &M::FORMAT, names, text, section: String::new() };
    write!(out, "{}", (M::STAGES.assembly_header)(cx));
    writeln!(out, "\t.file\t{}", string(cx.module.source_name.as_bytes()));
    if let Some(files) = &cx.files {
        writeln!(out, "\t.file\t0 {} {}", string(&files.folder), string(&files.paths[0]));
        files.paths.iter().zip(1..).for_each(|(path, number)| writeln!(out, "\t.file\t{number} {}", string(path)));
    }
    for text in &cx.module.assembly {
        out.text.extend_from_slice(text);
        out.text.push(b'\n');
    }
    functions.iter().for_each(|function| out.function(function));
    blobs(cx, out.format, functions).iter().for_each(|blob| out.blob(blob));
    for (global, symbol) in &cx.symbols.table {
        let name = names.symbol(Symbol::Global(global));
        match &symbol.kind {
            SymbolKind::Alias(target) => {
                out.binding(global);
                writeln!(out, "\t.set\t{name}, {}", names.symbol(Symbol::Global(*target)));
            }
            SymbolKind::Data(data) if symbol.defined && symbol.linkage == Linkage::Common => {
                out.binding(global);
                writeln!(out, "\t.comm\t{name}, {}, {}", data.size, symbol.align);
            }
            _ if !symbol.is_emitted() && is_referenced[global.index()] => out.binding(global),
            _ => {}
        }
    }
    writeln!(out, "\t.section\t.note.GNU-stack,\"\",%progbits");
    out.text
}

struct Writer<'a> {
    cx: &'a Context<'a>,
    format: &'a ObjectFormat,
    names: Names<'a>,
    text: Vec<u8>,
    section: String,
}

impl Writer<'_> {
    fn write_fmt(&mut self, text: Arguments) {
        self.text.write_fmt(text).expect("a vector takes any text");
    }

    fn enter(&mut self, section: &SectionKind) {
        if self.section == section.name {
            return;
        }
        self.section.clone_from(&section.name);
        if matches!(section.name.as_str(), ".text" | ".data" | ".bss") {
            return writeln!(self, "\t{}", section.name);
        }
        let letters = [
            (elf::SHF_ALLOC, 'a'),
            (elf::SHF_WRITE, 'w'),
            (elf::SHF_EXECINSTR, 'x'),
            (elf::SHF_MERGE, 'M'),
            (elf::SHF_STRINGS, 'S'),
            (elf::SHF_TLS, 'T'),
        ];
        let flags: String = letters.iter().filter(|(flag, _)| section.flags.contains(*flag)).map(|it| it.1).collect();
        let ty = match section.ty {
            elf::SHT_NOBITS => "nobits",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            elf::SHT_NOTE => "note",
            _ => "progbits",
        };
        write!(self, "\t.section\t{},\"{flags}\",%{ty}", quoted(&section.name));
        if section.flags.contains(elf::SHF_MERGE) {
            write!(self, ",{}", section.entry_size);
        }
        writeln!(self);
    }

    fn binding(&mut self, global: Global) {
        let (symbol, name) = (&self.cx.symbols[global], self.names.symbol(Symbol::Global(global)));
        match symbol.linkage {
            Linkage::Weak => writeln!(self, "\t.weak\t{name}"),
            Linkage::External if symbol.defined || matches!(symbol.kind, SymbolKind::Alias(_)) => {
                writeln!(self, "\t.globl\t{name}");
            }
            Linkage::Internal | Linkage::Private => return,
            _ => {}
        }
        match symbol.visibility {
            Visibility::Default => {}
            Visibility::Hidden => writeln!(self, "\t.hidden\t{name}"),
            Visibility::Protected => writeln!(self, "\t.protected\t{name}"),
        }
    }

    fn function(&mut self, function: &Emitted) {
        let (placement, name) = (&self.cx.placement, self.names.symbol(Symbol::Global(function.global)));
        writeln!(self);
        self.enter(&placement.sections[placement.section_of[function.global]]);
        self.binding(function.global);
        writeln!(self, "\t.p2align\t{}\n\t.type\t{name}, %function\n{name}:", function.align_log2);
        self.text.extend_from_slice(&function.bytes);
        writeln!(self, "\t.size\t{name}, .-{name}");
    }

    fn blob(&mut self, blob: &Blob) {
        let names = self.names;
        writeln!(self);
        self.enter(&blob.section);
        if blob.align > 1 {
            writeln!(self, "\t.p2align\t{}", blob.align.trailing_zeros());
        }
        if let Some(symbol) = blob.symbol {
            let name = names.symbol(symbol);
            if let Symbol::Global(global) = symbol
                && self.cx.symbols[global].linkage != Linkage::Private
            {
                self.binding(global);
                writeln!(self, "\t.type\t{name}, %object\n\t.size\t{name}, {}", blob.size);
            }
            writeln!(self, "{name}:");
        }
        let mut at = 0;
        for reference in &blob.references {
            self.bytes(blob, at, reference.offset);
            write!(self, "\t.{}byte\t", reference.size);
            match reference.target {
                Place::Symbol(symbol) => write!(self, "{}", plus(names.symbol(symbol), reference.addend)),
                Place::DebugSection(section) => write!(self, "{}", plus(section.name(), reference.addend)),
                Place::Section(_) => unreachable!("only objects number their sections"),
            }
            if let Some(start) = blob.symbol.filter(|_| reference.is_relative) {
                write!(self, "-{}", names.symbol(start));
            }
            writeln!(self);
            at = reference.offset + u64::from(reference.size);
        }
        self.bytes(blob, at, blob.size);
    }

    fn bytes(&mut self, blob: &Blob, start: u64, end: u64) {
        let stored = |offset: u64| blob.bytes.len().min(offset as usize);
        let bytes = &blob.bytes[stored(start)..stored(end)];
        let bytes = &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let zeros = end - start - bytes.len() as u64;
        if zeros == 1 && blob.section.flags.contains(elf::SHF_STRINGS) {
            return writeln!(self, "\t.asciz\t{}", string(bytes));
        }
        bytes.chunks(BYTES_PER_LINE).for_each(|line| writeln!(self, "\t.ascii\t{}", string(line)));
        if zeros > 0 {
            writeln!(self, "\t.zero\t{zeros}");
        }
    }
}
