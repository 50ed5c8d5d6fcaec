//! Stand-ins for entry points that have not landed. Delete each module, and its `use` lines, when its crate has them.

pub mod minicc_frontend {
    pub use ::minicc_frontend::*;
    use minicc_ir::{Module, diagnostic::Diagnostics, source::SourceMap};
    pub fn preprocess(_: Input, _: &Options, _: &mut SourceMap, _: &mut Diagnostics) -> Option<Output<Vec<u8>>> {
        panic!("no preprocessor yet")
    }
    pub fn compile(_: Input, _: &Options, _: &mut SourceMap, _: &mut Diagnostics) -> Option<Output<Module>> {
        panic!("no front end yet")
    }
    pub fn include_folders(_: &Options) -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}

pub mod minicc_backend_aarch64 {
    use super::minicc_codegen;
    use minicc_ir::costs::{AddressMode, Costs};
    use minicc_ir::{Module, Type, diagnostic::Diagnostic};
    pub fn compile(_: &mut Module, _: &minicc_codegen::Options) -> Result<minicc_codegen::Output, Vec<Diagnostic>> {
        panic!("no back end yet")
    }
    pub fn costs() -> &'static dyn Costs {
        &Rough
    }
    struct Rough;
    impl Costs for Rough {
        fn general_registers(&self) -> usize {
            28
        }
        fn is_legal_address(&self, ty: Type, mode: AddressMode) -> bool {
            match mode {
                AddressMode::Offset(bytes) | AddressMode::PostIncrement(bytes) => (-256..256).contains(&bytes),
                AddressMode::Indexed { shift, .. } => shift == 0 || 8 << shift == ty.bits(),
            }
        }
        fn is_legal_add_immediate(&self, value: i64) -> bool {
            value.unsigned_abs() < 4096
        }
        fn add_extends_operand(&self, _: Type, shift: u32) -> bool {
            shift <= 4
        }
        fn compare_extends_operand(&self, _: Type) -> bool {
            true
        }
        fn widest_move(&self) -> Type {
            Type::V128
        }
    }
}

pub mod minicc_backend_arm {
    pub use super::minicc_backend_aarch64::{compile, costs};
}

pub mod minicc_codegen {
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

    pub fn needs_assembler(_: &Module) -> bool {
        false
    }
}
