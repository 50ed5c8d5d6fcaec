//! One function's code as text, as bytes, or as a listing.

use std::fmt::Arguments;
use std::io::Write;

use minicc_ir::{AsmPiece, Function, Global, Loc};
use object::elf::RelocationType;

use super::dwarf::FunctionDebug;
use super::lines::{LineRow, LineTracker, source_of};
use super::{Names, ObjectFormat, Place, Relocation};
use crate::code::{Cfi, Code, Item, Offsets, Table};
use crate::machine::{AsmOperand, AsmStatement, Instruction, Label, SymbolOffset, is_blank};
use crate::{Context, Format, ListedLine, Listing};

pub struct Printer<'a> {
    pub names: Names<'a>,
    pub offsets: Offsets<'a>,
    /// The offset of the instruction being printed.
    pub at: u32,
    text: Vec<u8>,
    asm_count: u32,
}

impl<'a> Printer<'a> {
    fn new<I: Instruction>(cx: &Context<'a>, code: &'a Code<I>) -> Self {
        let names = Names { symbols: cx.symbols, function: code.global };
        Self { names, offsets: code.offsets(), at: 0, text: Vec::with_capacity(32 * code.items.len()), asm_count: 0 }
    }

    /// What `write!` calls.
    pub fn write_fmt(&mut self, text: Arguments) {
        self.text.write_fmt(text).expect("a vector takes any text");
    }

    /// Writes an `asm` statement. `register` spells an operand that is in a register, given its modifier.
    pub fn inline_asm(&mut self, asm: &AsmStatement, register: impl Fn(&mut Self, AsmOperand, Option<char>)) {
        if is_blank(&asm.source) {
            return;
        }
        self.asm_count += 1;
        self.text.push(b'\t');
        let (names, unique) = (self.names, self.asm_count);
        for piece in &asm.source.template {
            match *piece {
                AsmPiece::Text(ref text) => self.text.extend_from_slice(text),
                AsmPiece::UniqueNumber => write!(self, "{}{unique:06}", names.function.as_u32() + 1),
                AsmPiece::Operand { index, modifier } => match (asm.operands[index], modifier) {
                    (AsmOperand::Tied(output), _) => register(self, asm.operands[output], modifier),
                    (AsmOperand::Number(number), Some('c')) => write!(self, "{number}"),
                    (AsmOperand::Number(number), Some('n')) => write!(self, "{}", number.wrapping_neg()),
                    (AsmOperand::Address(address), _) => write!(self, "{}", names.address(address)),
                    (operand, _) => register(self, operand, modifier),
                },
            }
        }
        self.text.push(b'\n');
    }

    fn line_row(&mut self, LineRow { position, ends_prologue, .. }: LineRow) {
        let flag = if ends_prologue { " prologue_end" } else { "" };
        writeln!(self, "\t.loc\t{} {} {}{flag}", position.assembler_file(), position.line, position.column);
    }

    fn cfi(&mut self, rule: Cfi) {
        match rule {
            Cfi::Cfa { register, offset } => writeln!(self, "\t.cfi_def_cfa {register}, {offset}"),
            Cfi::CfaOffset(offset) => writeln!(self, "\t.cfi_def_cfa_offset {offset}"),
            Cfi::Saved { register, offset } => writeln!(self, "\t.cfi_offset {register}, {offset}"),
            Cfi::Restored { register } => writeln!(self, "\t.cfi_restore {register}"),
            Cfi::RememberState => writeln!(self, "\t.cfi_remember_state"),
            Cfi::RestoreState => writeln!(self, "\t.cfi_restore_state"),
        }
    }
}

pub struct Encoder<'a> {
    pub offsets: Offsets<'a>,
    out: &'a mut Emitted,
}

impl Encoder<'_> {
    /// The offset of the next byte in the function.
    #[inline]
    pub fn at(&self) -> u32 {
        self.out.bytes.len() as u32
    }

    #[inline]
    pub fn distance(&self, to: Label) -> i64 {
        self.offsets.distance(self.at(), to)
    }

    #[inline]
    pub fn code(&mut self, bytes: &[u8]) {
        self.append(bytes, false);
    }

    /// Data among the instructions, which gets its mapping symbols.
    pub fn data(&mut self, bytes: &[u8]) {
        self.append(bytes, true);
    }

    #[inline]
    fn append(&mut self, bytes: &[u8], is_data: bool) {
        if is_data != (self.out.data_edges.len() % 2 == 1) {
            self.out.data_edges.push(self.at());
        }
        self.out.bytes.extend_from_slice(bytes);
    }

    /// A relocation for the bytes that come next. On a REL target `ObjectFormat::store_addend` writes the addend.
    pub fn relocate(&mut self, kind: RelocationType, to: SymbolOffset) {
        let (offset, target) = (self.at().into(), Place::Symbol(to.symbol));
        self.out.relocations.push(Relocation { offset, kind, target, addend: to.offset.into() });
    }

    /// Whatever `Stages::finish_object` needs to know about the function: see `PlacedFunction`.
    pub fn notes(&mut self) -> &mut Vec<u8> {
        &mut self.out.notes
    }
}

/// A function that is ready to go into the output.
pub(crate) struct Emitted {
    pub(super) global: Global,
    /// Its lines of assembly or its machine code.
    pub(super) bytes: Vec<u8>,
    pub(super) align_log2: u8,
    pub(super) tables: Vec<Table>,
    pub(super) labels: Vec<u32>,
    pub(super) debug: FunctionDebug,
    // The rest is only for objects.
    pub(super) relocations: Vec<Relocation>,
    /// The offsets at which code turns to data and back.
    pub(super) data_edges: Vec<u32>,
    pub(super) cfi: Vec<(u32, Cfi)>,
    pub(super) lines: Vec<LineRow>,
    pub(super) notes: Vec<u8>,
}

pub(crate) fn emit_function<I: Instruction>(
    cx: &Context,
    format: &ObjectFormat,
    func: &Function,
    mut code: Code<I>,
    debug: FunctionDebug,
) -> Emitted {
    let mut out = Emitted {
        global: code.global,
        bytes: Vec::new(),
        align_log2: code.align_log2.max(cx.symbols[code.global].align.trailing_zeros() as u8),
        tables: Vec::new(),
        labels: Vec::new(),
        debug,
        relocations: Vec::new(),
        data_edges: Vec::new(),
        cfi: Vec::new(),
        lines: Vec::new(),
        notes: Vec::new(),
    };
    match cx.options.format {
        Format::Assembly => out.bytes = print(cx, format, func, &code),
        Format::Object => encode(cx, func, &code, &mut out),
    }
    (out.tables, out.labels) = (std::mem::take(&mut code.tables), std::mem::take(&mut code.labels));
    out
}

fn print<I: Instruction>(cx: &Context, format: &ObjectFormat, func: &Function, code: &Code<I>) -> Vec<u8> {
    let mut out = Printer::new(cx, code);
    let has_cfi = format.has_eh_frame || cx.options.debug_info;
    let (mut lines, first_row) = LineTracker::new(cx, func, code.global).unzip();
    let mut quoted_line = None;
    first_row.into_iter().for_each(|row| out.line_row(row));
    if has_cfi {
        writeln!(out, "\t.cfi_startproc");
    }
    for item in &code.items {
        if let Some(sources) = cx.options.sources.filter(|_| cx.options.verbose_asm)
            && let Some(span) = source_of(func, item, out.at)
            && let Some(place) = sources.location(span.start)
            && quoted_line.replace((place.file, place.line)) != Some((place.file, place.line))
        {
            let text = String::from_utf8_lossy(sources.line_text(span.start).trim_ascii());
            let line = format!("{}:{}: {text}", place.path.display(), place.line).replace(char::is_control, " ");
            writeln!(out, "\t{} {line}", format.comment);
        }
        if let Some(row) = lines.as_mut().and_then(|lines| lines.row(item, out.at)) {
            out.line_row(row);
        }
        match item {
            Item::Inst(inst, _) => {
                inst.print(&mut out);
                out.at += inst.size(out.at);
            }
            Item::Label(label) => {
                let name = out.names.label(*label);
                writeln!(out, "{name}:");
            }
            Item::Cfi(rule) if has_cfi => out.cfi(*rule),
            _ => {}
        }
    }
    if has_cfi {
        writeln!(out, "\t.cfi_endproc");
    }
    out.text
}

fn encode<I: Instruction>(cx: &Context, func: &Function, code: &Code<I>, out: &mut Emitted) {
    let (mut lines, first_row) = LineTracker::new(cx, func, code.global).unzip();
    out.lines.extend(first_row);
    out.bytes.reserve(code.size as usize);
    let mut encoder = Encoder { offsets: code.offsets(), out };
    for item in &code.items {
        let at = encoder.at();
        if let Some(lines) = &mut lines {
            encoder.out.lines.extend(lines.row(item, at));
        }
        match item {
            Item::Inst(inst, _) => {
                inst.encode(&mut encoder);
                debug_assert_eq!(encoder.at() - at, inst.size(at), "the size of {inst:?}");
            }
            Item::Cfi(rule) => encoder.out.cfi.push((at, *rule)),
            _ => {}
        }
    }
}

pub(crate) fn list_function<I: Instruction>(cx: &Context, func: &Function, code: &Code<I>) -> Listing {
    let mut printer = Printer::new(cx, code);
    let mut lines = Vec::new();
    let (mut frequency, mut loop_depth) = (1.0, 0);
    for item in &code.items {
        let (origin, is_extension) = match item {
            Item::Block { frequency: runs, loop_depth: depth } => {
                (frequency, loop_depth) = (*runs, *depth);
                continue;
            }
            Item::Label(label) => {
                let name = printer.names.label(*label);
                writeln!(printer, "{name}:");
                (None, false)
            }
            Item::Inst(inst, origin) => {
                inst.print(&mut printer);
                printer.at += inst.size(printer.at);
                (origin.expand(), inst.is_extension())
            }
            Item::Cfi(_) => continue,
        };
        let loc = origin.map_or(Loc::default(), |origin| func.loc(origin));
        for line in String::from_utf8_lossy(&printer.text).lines() {
            let text = line.trim_start().to_owned();
            lines.push(ListedLine { text, origin, loc, loop_depth, frequency, is_extension });
        }
        printer.text.clear();
    }
    Listing { function: code.global, lines }
}
