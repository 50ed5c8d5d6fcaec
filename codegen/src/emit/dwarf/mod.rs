//! DWARF 5: lines and functions, and the variables and types that the front end describes.
//!
//! Every address is a label, so the same sections serve assembly, where inline `asm` leaves offsets unknown. Only the
//! line table differs: there the assembler makes it, from `.loc` directives.

mod files;
mod scopes;
mod types;

use cranelift_entity::EntityRef;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, Expression, FileId, LineProgram, LineString, Range, RangeList, Sections,
    UnitEntryId,
};
use gimli::{DwAt, DwTag, Encoding, LineEncoding, SectionId};
use minicc_ir::Span;
use minicc_ir::debug::{DebugInfo, LocalVariable, SourceFunction, StaticVariable};
use rustc_hash::FxHashMap;

pub(crate) use files::{Position, SourceFiles};
pub(crate) use scopes::{FunctionDebug, Storage};

use super::blobs::Blob;
use super::unwind::DwarfWriter;
use super::{Emitted, ObjectFormat, Place};
use crate::machine::{Label, Symbol};
use crate::{Context, Format};

struct Builder<'a> {
    cx: &'a Context<'a>,
    files: &'a SourceFiles<'a>,
    format: &'a ObjectFormat,
    dwarf: DwarfUnit,
    file_ids: Vec<FileId>,
    /// What gimli's symbol numbers stand for.
    symbols: Vec<Symbol>,
    types: Vec<UnitEntryId>,
}

pub(super) fn sections(cx: &Context, format: &ObjectFormat, functions: &[Emitted]) -> Vec<Blob<'static>> {
    let Some(files) = &cx.files else { return Vec::new() };
    let encoding = Encoding { address_size: format.word_bytes(), format: gimli::Format::Dwarf32, version: 5 };
    let (dwarf, file_ids, symbols, types) = (DwarfUnit::new(encoding), Vec::new(), Vec::new(), Vec::new());
    let mut builder = Builder { cx, files, format, dwarf, file_ids, symbols, types };
    builder.line_table(encoding, functions);
    builder.unit(functions);

    let mut sections = Sections::new(DwarfWriter::new());
    builder.dwarf.write(&mut sections).expect("the unit is well formed");
    let wanted = [SectionId::DebugLine, SectionId::DebugAbbrev, SectionId::DebugRngLists, SectionId::DebugInfo];
    let blob = |id| match id {
        SectionId::DebugLine if cx.options.format == Format::Assembly => DwarfWriter::new().to_blob(id, Place::Section),
        _ => sections
            .get(id)
            .expect("a section of the unit")
            .to_blob(id, |symbol| Place::Symbol(builder.symbols[symbol])),
    };
    wanted.into_iter().map(blob).collect()
}

impl Builder<'_> {
    fn add(&mut self, parent: UnitEntryId, tag: DwTag) -> UnitEntryId {
        self.dwarf.unit.add(parent, tag)
    }

    fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(attribute, value);
    }

    fn set_name(&mut self, entry: UnitEntryId, name: Option<&str>) {
        if let Some(name) = name {
            self.set(entry, gimli::DW_AT_name, AttributeValue::String(name.into()));
        }
    }

    fn set_flag(&mut self, entry: UnitEntryId, attribute: DwAt, holds: bool) {
        if holds {
            self.set(entry, attribute, AttributeValue::FlagPresent);
        }
    }

    fn set_position(&mut self, entry: UnitEntryId, span: Span) {
        let Some(position) = self.files.position(span) else { return };
        let file = match self.cx.options.format {
            Format::Assembly => AttributeValue::Udata(position.assembler_file().into()),
            Format::Object => AttributeValue::FileIndex(Some(self.file_ids[position.file as usize])),
        };
        self.set(entry, gimli::DW_AT_decl_file, file);
        self.set(entry, gimli::DW_AT_decl_line, AttributeValue::Udata(position.line.into()));
    }

    fn address(&mut self, symbol: Symbol) -> Address {
        self.symbols.push(symbol);
        Address::Symbol { symbol: self.symbols.len() - 1, addend: 0 }
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: impl Iterator<Item = [Symbol; 2]>) {
        let ranges: Vec<_> = ranges.map(|ends| ends.map(|end| self.address(end))).collect();
        if let [[begin, end]] = ranges[..] {
            self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(begin));
            self.set(entry, gimli::DW_AT_high_pc, AttributeValue::Address(end));
        } else if !ranges.is_empty() {
            let list = RangeList(ranges.into_iter().map(|[begin, end]| Range::StartEnd { begin, end }).collect());
            let list = self.dwarf.unit.ranges.add(list);
            self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    fn line_table(&mut self, encoding: Encoding, functions: &[Emitted]) {
        let text = |bytes: &Vec<u8>| LineString::String(bytes.clone());
        let lines =
            LineEncoding { minimum_instruction_length: self.format.instruction_unit, ..LineEncoding::default() };
        let mut program =
            LineProgram::new(encoding, lines, text(&self.files.folder), None, text(&self.files.paths[0]), None);
        self.file_ids = self
            .files
            .paths
            .iter()
            .map(|path| program.add_file(text(path), program.default_directory(), None))
            .collect();
        for function in functions {
            let [start, end] = function.debug.extent;
            program.begin_sequence(Some(self.address(Symbol::Label(function.global, start))));
            for line in &function.lines {
                let row = program.row();
                (row.address_offset, row.prologue_end) = (line.offset.into(), line.ends_prologue);
                row.file = self.file_ids[line.position.file as usize];
                (row.line, row.column) = (line.position.line.into(), line.position.column.into());
                program.generate_row();
            }
            program.end_sequence(function.labels[end.0 as usize].into());
        }
        self.dwarf.unit.line_program = program;
    }

    fn unit(&mut self, functions: &[Emitted]) {
        let (root, none) = (self.dwarf.unit.root(), DebugInfo::default());
        let info = self.cx.module.debug.as_ref().unwrap_or(&none);
        let producer = concat!("minicc ", env!("CARGO_PKG_VERSION"));
        self.set(root, gimli::DW_AT_producer, AttributeValue::String(producer.into()));
        self.set(root, gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C11));
        self.set(root, gimli::DW_AT_name, AttributeValue::String(self.files.paths[0].clone()));
        self.set(root, gimli::DW_AT_comp_dir, AttributeValue::String(self.files.folder.clone()));
        self.set_ranges(root, functions.iter().map(|function| in_function(function, function.debug.extent)));
        self.add_types(info);
        let mut entries = FxHashMap::default();
        for function in functions {
            entries.insert(function.global, self.function(function, self.files.function(function.global)));
        }
        for variable in info.statics.iter().filter(|variable| self.cx.symbols[variable.global].is_emitted()) {
            let parent = variable.function.and_then(|function| entries.get(&function).copied());
            self.static_variable(parent.unwrap_or(root), variable);
        }
    }

    fn function(&mut self, function: &Emitted, source: Option<&SourceFunction>) -> UnitEntryId {
        let (entry, symbol) =
            (self.add(self.dwarf.unit.root(), gimli::DW_TAG_subprogram), &self.cx.symbols[function.global]);
        self.set_name(entry, Some(source.map_or(&symbol.name, |source| &source.name)));
        self.set_flag(entry, gimli::DW_AT_external, !symbol.linkage.is_internal());
        self.set_position(entry, source.map_or(symbol.span, |source| source.span));
        self.set_ranges(entry, std::iter::once(in_function(function, function.debug.extent)));
        let mut base = Expression::new();
        base.op(gimli::DW_OP_call_frame_cfa);
        self.set(entry, gimli::DW_AT_frame_base, AttributeValue::Exprloc(base));
        let Some(source) = source else { return entry };
        self.set_type(entry, source.result);
        self.set_flag(entry, gimli::DW_AT_prototyped, source.has_prototype);

        let variables = source.variables.iter().zip(&function.debug.variables);
        for (variable, &(_, storage)) in variables.clone().filter(|(variable, _)| variable.is_parameter) {
            self.local_variable(entry, variable, storage);
        }
        if source.is_variadic {
            self.add(entry, gimli::DW_TAG_unspecified_parameters);
        }
        let mut blocks = vec![entry];
        for scope in function.debug.scopes.iter().skip(1) {
            blocks.push(self.add(blocks[scope.parent], gimli::DW_TAG_lexical_block));
            self.set_ranges(blocks[blocks.len() - 1], scope.ranges.iter().map(|&range| in_function(function, range)));
        }
        for (variable, &(scope, storage)) in variables.filter(|(variable, _)| !variable.is_parameter) {
            self.local_variable(blocks[scope], variable, storage);
        }
        entry
    }

    fn local_variable(&mut self, parent: UnitEntryId, variable: &LocalVariable, storage: Option<Storage>) {
        let entry = self
            .add(parent, if variable.is_parameter { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable });
        self.set_name(entry, Some(&variable.name));
        self.set_position(entry, variable.span);
        self.set_type(entry, Some(variable.ty));
        let Some(Storage { offset, rounding }) = storage else { return };
        let mut location = Expression::new();
        location.op_fbreg(offset + rounding);
        if rounding > 0 {
            location.op_consts(!rounding);
            location.op(gimli::DW_OP_and);
        }
        if variable.is_indirect {
            location.op_deref();
        }
        self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(location));
    }

    fn static_variable(&mut self, parent: UnitEntryId, variable: &StaticVariable) {
        let (entry, symbol) = (self.add(parent, gimli::DW_TAG_variable), &self.cx.symbols[variable.global]);
        self.set_name(entry, Some(&variable.name));
        self.set_position(entry, variable.span);
        self.set_type(entry, Some(variable.ty));
        self.set_flag(entry, gimli::DW_AT_external, !symbol.linkage.is_internal());
        // Without a location, gdb finds a thread-local variable by its symbol.
        if symbol.data().is_some_and(|data| !data.thread_local) {
            let mut location = Expression::new();
            location.op_addr(self.address(Symbol::Global(variable.global)));
            self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(location));
        }
    }

    fn set_type(&mut self, entry: UnitEntryId, ty: Option<minicc_ir::debug::TypeId>) {
        if let Some(ty) = ty {
            self.set(entry, gimli::DW_AT_type, AttributeValue::UnitRef(self.types[ty.index()]));
        }
    }
}

fn in_function(function: &Emitted, range: [Label; 2]) -> [Symbol; 2] {
    range.map(|label| Symbol::Label(function.global, label))
}
