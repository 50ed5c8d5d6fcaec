//! What the command line says about the language and its environment.

use std::ffi::OsString;
use std::path::PathBuf;

use minicc_ir::{OptLevel, RelocationModel, Target};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Edition {
    C89,
    C99,
    C11,
    C17,
    C23,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Standard {
    pub edition: Edition,
    pub gnu: bool,
}

impl Default for Standard {
    fn default() -> Self {
        Self { edition: Edition::C17, gnu: true }
    }
}

impl Standard {
    /// The standard that `-std=NAME` names.
    pub fn from_name(name: &str) -> Option<Self> {
        let year = ["gnu", "c", "iso9899:"].into_iter().find_map(|prefix| name.strip_prefix(prefix))?;
        let edition = match year {
            "89" | "90" | "1990" | "199409" => Edition::C89,
            "99" | "9x" | "1999" | "199x" => Edition::C99,
            "11" | "1x" | "2011" => Edition::C11,
            "17" | "18" | "2017" | "2018" => Edition::C17,
            "23" | "2x" | "2024" => Edition::C23,
            _ => return None,
        };
        Some(Self { edition, gnu: name.starts_with("gnu") })
    }
}

/// A `-D` or `-U` option, with its argument as given: `NAME`, `NAME=BODY` or `NAME(x)=BODY`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum MacroOption {
    Define(OsString),
    Undefine(OsString),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum InputKind {
    #[default]
    C,
    /// A `.i` file: no macros are predefined or expanded.
    Preprocessed,
    /// A `.S` file, which can only be preprocessed.
    AssemblerWithCpp,
}

/// `-ffp-contract=`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum FpContract {
    Off,
    /// Within one expression.
    #[default]
    On,
    Fast,
}

/// `-fvisibility=`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum DefaultVisibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// `-fstack-protector` and its kin.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum StackProtector {
    #[default]
    Off,
    /// Functions with `alloca` or a character array of at least 8 bytes.
    Basic,
    /// Functions with any array, or any local whose address is taken.
    Strong,
    All,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub target: Target,
    pub standard: Standard,
    pub input_kind: InputKind,
    pub opt_level: OptLevel,
    pub relocation_model: RelocationModel,

    /// In the order of the command line.
    pub macros: Vec<MacroOption>,
    /// Off with `-undef`.
    pub predefine_macros: bool,
    /// `-iquote`.
    pub quote_folders: Vec<PathBuf>,
    /// `-I`.
    pub include_folders: Vec<PathBuf>,
    /// `-isystem`.
    pub system_folders: Vec<PathBuf>,
    /// `-idirafter`.
    pub after_folders: Vec<PathBuf>,
    /// Off with `-nostdinc`.
    pub standard_includes: bool,
    pub sysroot: Option<PathBuf>,
    /// `-include`.
    pub forced_includes: Vec<PathBuf>,
    /// `-ffile-prefix-map=OLD=NEW` and `-fmacro-prefix-map=OLD=NEW`, for `__FILE__`.
    pub macro_prefix_map: Vec<(PathBuf, PathBuf)>,
    /// Off with `-P`.
    pub line_markers: bool,
    /// `-dM`: preprocessing gives the macros defined at the end, in place of the text.
    pub dump_macros: bool,
    /// `-pthread`.
    pub pthread: bool,
    /// `-trigraphs`. The strict standards before C23 have them anyway.
    pub trigraphs: bool,

    pub wrapv: bool,
    pub strict_aliasing: bool,
    pub fp_contract: FpContract,
    pub fast_math: bool,
    /// Whether `sqrt` must set `errno`. Off with `-fno-math-errno` and `-ffast-math`.
    pub math_errno: bool,
    pub signed_char: bool,
    pub short_enums: bool,
    pub freestanding: bool,
    /// Off with `-fno-builtin`. `freestanding` also turns builtins off.
    pub builtins: bool,
    /// The names from `-fno-builtin-NAME`.
    pub disabled_builtins: Vec<String>,
    /// `-fcommon`.
    pub common: bool,
    pub visibility: DefaultVisibility,
    /// `-fgnu89-inline`. C89 has it anyway.
    pub gnu89_inline: bool,
    pub debug_info: bool,
    pub stack_protector: StackProtector,
}

impl Options {
    /// The defaults of the target's GNU compiler.
    pub fn new(target: Target) -> Self {
        let is_linux = target.os == minicc_ir::target::Os::Linux;
        Self {
            target,
            standard: Standard::default(),
            input_kind: InputKind::C,
            opt_level: OptLevel::O0,
            relocation_model: if is_linux { RelocationModel::Pie } else { RelocationModel::Static },
            macros: Vec::new(),
            predefine_macros: true,
            quote_folders: Vec::new(),
            include_folders: Vec::new(),
            system_folders: Vec::new(),
            after_folders: Vec::new(),
            standard_includes: true,
            sysroot: None,
            forced_includes: Vec::new(),
            macro_prefix_map: Vec::new(),
            line_markers: true,
            dump_macros: false,
            pthread: false,
            trigraphs: false,
            wrapv: false,
            strict_aliasing: true,
            fp_contract: FpContract::On,
            fast_math: false,
            math_errno: true,
            signed_char: false,
            short_enums: !is_linux,
            freestanding: false,
            builtins: true,
            disabled_builtins: Vec::new(),
            common: false,
            visibility: DefaultVisibility::Default,
            gnu89_inline: false,
            debug_info: false,
            stack_protector: StackProtector::Off,
        }
    }

    pub(crate) fn has_gnu89_inline(&self) -> bool {
        self.gnu89_inline || self.standard.edition == Edition::C89
    }
}
