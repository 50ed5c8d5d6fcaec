//! What a back end is asked for, and what it gives back.

use std::path::PathBuf;
use std::time::Duration;

use minicc_ir::source::SourceMap;
use minicc_ir::{Global, Loc, Module, OptLevel, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub format: Format,
    pub level: OptLevel,
    pub function_sections: bool,
    pub data_sections: bool,
    pub frame_pointer: FramePointer,
    pub stack_protector: StackProtector,
    pub stack_clash_protection: bool,
    /// Needed by `verbose_asm` and `debug_info`.
    pub sources: Option<&'a SourceMap>,
    /// Puts source lines in the assembly as comments.
    pub verbose_asm: bool,
    /// Writes DWARF: lines and functions, and the variables and types that `Module::debug` describes.
    pub debug_info: bool,
    /// Old and new beginnings of the paths in debug information. The last that matches counts.
    pub debug_prefix_map: &'a [(PathBuf, PathBuf)],
    /// Fills in `Output::listings`.
    pub listings: bool,
    /// Verifies the legalised IR and every register allocation, and panics at a fault.
    pub verify: bool,
    /// Fills in `Output::timings`.
    pub time: bool,
    /// Lets a large module use rayon's pool. The output is the same either way.
    pub parallel: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Format {
    #[default]
    Assembly,
    /// An ELF object. Not for a module that `needs_assembler`.
    Object,
}

/// Which functions keep a chain of frame records.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum FramePointer {
    #[default]
    Omit,
    NonLeaf,
    All,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum StackProtector {
    #[default]
    None,
    /// Functions with `alloca` or a character array of 8 bytes or more.
    Basic,
    /// Functions with any object on the stack.
    Strong,
    All,
}

#[derive(Debug, Default)]
pub struct Output {
    pub bytes: Vec<u8>,
    pub listings: Vec<Listing>,
    /// The time of each stage, summed over functions and threads.
    pub timings: Vec<(&'static str, Duration)>,
}

/// A function's final code.
#[derive(Clone, Debug)]
pub struct Listing {
    pub function: Global,
    pub lines: Vec<ListedLine>,
}

#[derive(Clone, Debug)]
pub struct ListedLine {
    /// A label with its colon, or one instruction, as in the assembly but without indentation.
    pub text: String,
    /// The instruction of the function's body, as the back end leaves it in the module, that this comes from.
    /// Values that were there before keep their ids.
    pub origin: Option<Value>,
    pub loc: Loc,
    pub loop_depth: u32,
    /// How often it is expected to run per call of the function.
    pub frequency: f32,
    /// Whether it does nothing but zero- or sign-extend a register.
    pub is_extension: bool,
}

/// Whether the module has assembly text of the user's, which only the system's assembler can turn into an object.
pub fn needs_assembler(module: &Module) -> bool {
    let has_text = |(global, func): (Global, &minicc_ir::Function)| {
        module.symbols[global].is_emitted() && func.asms.values().any(|asm| !crate::machine::is_blank(asm))
    };
    module.assembly.iter().any(|text| !text.trim_ascii().is_empty()) || module.functions().any(has_text)
}
