//! Writing a module out, as assembly text or as an ELF object.
//!
//! Both forms are made from the same three things, so that they cannot drift apart: each function's `Emitted` code,
//! the `Placement` of symbols in sections, and the `Blob`s of data.

mod assembly;
mod blobs;
mod dwarf;
mod elf;
mod function;
mod lines;
mod names;
mod object_file;
mod placement;
mod symbol_table;
mod unwind;

use object::elf::{Machine, RelocationType};

pub(crate) use assembly::write_assembly;
pub(crate) use dwarf::{FunctionDebug, SourceFiles};
pub(crate) use function::{Emitted, emit_function, list_function};
pub use function::{Encoder, Printer};
pub use names::Names;
pub(crate) use object_file::write_object;
pub use object_file::{ObjectFile, Place, PlacedFunction, Relocation, Section};
pub(crate) use placement::Placement;
pub use placement::SectionKind;

/// How a target's objects and assembly differ from another's.
pub struct ObjectFormat {
    pub machine: Machine,
    pub is_64: bool,
    /// What starts a comment in assembly.
    pub comment: &'static str,
    /// The mapping symbol for instructions.
    pub code_symbol: &'static str,
    /// Added to the address of a function, or of a block in initialised data.
    pub code_bit: u8,
    /// The relocations for data. `word` is as wide as a pointer.
    pub absolute_word: RelocationType,
    pub absolute_32: RelocationType,
    pub relative_32: RelocationType,
    /// For a REL target, writes an addend into the place that a relocation applies to. `None` for RELA.
    pub store_addend: Option<fn(RelocationType, &mut [u8], i64)>,
    /// Whether a relocation must name a local symbol itself, and not its section and an offset.
    pub keeps_symbol: fn(RelocationType) -> bool,
    /// Patches in the distance, addend included, from the place to a local symbol of the same section, and says
    /// whether that leaves nothing for the linker.
    pub resolve: fn(RelocationType, &mut [u8], i64) -> bool,
    /// Fills a gap in a code section with instructions that do nothing.
    pub fill_code: fn(&mut [u8]),
    /// Whether a code section's size is rounded up to its alignment, as the GNU assembler does for this target.
    pub pads_code_sections: bool,
    /// Whether unwinding uses `.eh_frame`. If not, the rules go to `.debug_frame`, and only with debug information.
    pub has_eh_frame: bool,
    /// The size of the shortest instruction.
    pub instruction_unit: u8,
    pub dwarf_stack_pointer: u16,
    pub dwarf_link_register: u16,
}

impl ObjectFormat {
    pub fn word_bytes(&self) -> u8 {
        if self.is_64 { 8 } else { 4 }
    }
}
