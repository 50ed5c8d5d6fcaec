//! `.eh_frame` and `.debug_frame`, and the writer by which gimli's sections keep their relocations.

use gimli::write::{
    self, Address, CallFrameInstruction, CommonInformationEntry, DebugFrame, EhFrame, EndianVec, FrameDescriptionEntry,
    FrameTable, RelocateWriter, RelocationTarget,
};
use gimli::{Encoding, LittleEndian, Register, SectionId};
use object::elf::{self, SectionFlags};

use super::blobs::{Blob, Reference};
use super::{ObjectFile, ObjectFormat, Place, SectionKind};
use crate::code::Cfi;

#[derive(Clone)]
pub(super) struct DwarfWriter {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
}

impl RelocateWriter for DwarfWriter {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

impl DwarfWriter {
    pub fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    /// `place` tells what each of gimli's symbol numbers stands for.
    pub fn to_blob(&self, id: SectionId, place: impl Fn(usize) -> Place) -> Blob<'static> {
        let reference = |relocation: &write::Relocation| {
            let target = match relocation.target {
                RelocationTarget::Symbol(symbol) => place(symbol),
                RelocationTarget::Section(section) => Place::DebugSection(section),
            };
            let (offset, is_relative) = (relocation.offset as u64, relocation.eh_pe.is_some());
            // gimli's distance is from the place itself, and a blob's is from its start.
            let addend = relocation.addend - if is_relative { offset as i64 } else { 0 };
            Reference { offset, size: relocation.size, target, addend, is_relative }
        };
        let mut references: Vec<_> = self.relocations.iter().map(reference).collect();
        references.sort_by_key(|reference| reference.offset);
        let flags = if id == SectionId::EhFrame { elf::SHF_ALLOC } else { SectionFlags(0) };
        let section = std::borrow::Cow::Owned(SectionKind::new(id.name(), elf::SHT_PROGBITS, flags));
        let bytes = self.bytes.slice().to_vec();
        Blob { section, symbol: None, align: 1, size: bytes.len() as u64, bytes: bytes.into(), references }
    }
}

pub(super) fn add_frame_section(format: &ObjectFormat, object: &mut ObjectFile) -> write::Result<()> {
    if object.functions.is_empty() {
        return Ok(());
    }
    let word = format.word_bytes();
    let encoding = Encoding { address_size: word, format: gimli::Format::Dwarf32, version: 1 };
    let link = Register(format.dwarf_link_register);
    let mut common = CommonInformationEntry::new(encoding, format.instruction_unit, -(word as i8), link);
    if format.has_eh_frame {
        common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    }
    common.add_instruction(CallFrameInstruction::Cfa(Register(format.dwarf_stack_pointer), 0));
    let mut table = FrameTable::default();
    let common = table.add_cie(common);
    for function in &object.functions {
        let start = Address::Symbol { symbol: function.section, addend: function.offset as i64 };
        let mut entry = FrameDescriptionEntry::new(start, function.size as u32);
        function.emitted.cfi.iter().for_each(|&(offset, rule)| entry.add_instruction(offset, instruction(rule)));
        table.add_fde(common, entry);
    }
    let blob = if format.has_eh_frame {
        let mut section = EhFrame(DwarfWriter::new());
        table.write_eh_frame(&mut section)?;
        section.0.to_blob(SectionId::EhFrame, Place::Section)
    } else {
        let mut section = DebugFrame(DwarfWriter::new());
        table.write_debug_frame(&mut section)?;
        section.0.to_blob(SectionId::DebugFrame, Place::Section)
    };
    object.add_blob(format, &Blob { align: word.into(), ..blob });
    Ok(())
}

fn instruction(rule: Cfi) -> CallFrameInstruction {
    match rule {
        Cfi::Cfa { register, offset } => CallFrameInstruction::Cfa(Register(register), offset as i32),
        Cfi::CfaOffset(offset) => CallFrameInstruction::CfaOffset(offset as i32),
        Cfi::Saved { register, offset } => CallFrameInstruction::Offset(Register(register), offset),
        Cfi::Restored { register } => CallFrameInstruction::Restore(Register(register)),
        Cfi::RememberState => CallFrameInstruction::RememberState,
        Cfi::RestoreState => CallFrameInstruction::RestoreState,
    }
}
