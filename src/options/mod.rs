//! What a command line asks for.

mod flags;
mod parse;
mod target;

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use minicc_codegen::FramePointer;
use minicc_ir::diagnostic::WarningOptions;
use minicc_ir::{RelocationModel, Target};

use crate::error::{Error, Result};
use crate::output::is_standard_stream;

pub use target::gnu_target_flags;

/// Where the work stops, earliest first. Of several, the earliest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Action {
    /// `-M` and `-MM`.
    Dependencies,
    Preprocess,
    /// `-fsyntax-only`.
    Check,
    Assembly,
    Object,
    #[default]
    Link,
    Run,
    Explain,
}

/// A question that is answered in place of any compiling.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Query {
    Help,
    Version,
    BareVersion,
    Machine,
    /// A `-print-…` flag about the libraries and tools, which the cross gcc knows.
    ForGcc(OsString),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Language {
    C,
    PreprocessedC,
    Assembly,
    AssemblyWithCpp,
    Ir,
}

impl Language {
    /// Any other file is for the linker.
    pub fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "h" => Some(Self::C),
            "i" => Some(Self::PreprocessedC),
            "s" => Some(Self::Assembly),
            "S" | "sx" => Some(Self::AssemblyWithCpp),
            "ll" => Some(Self::Ir),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    /// `-` is standard input.
    pub path: PathBuf,
    pub language: Language,
}

impl Source {
    pub(crate) fn read(&self) -> Result<minicc_frontend::Input> {
        let (path, text) = if is_standard_stream(&self.path) {
            let mut text = Vec::new();
            (Path::new("<stdin>"), std::io::stdin().read_to_end(&mut text).map(|_| text))
        } else {
            (self.path.as_path(), std::fs::read(&self.path))
        };
        Ok(minicc_frontend::Input { path: path.into(), text: text.map_err(|error| Error::io("read", path, error))? })
    }

    /// Its name in the current folder, with another extension.
    pub(crate) fn renamed(&self, extension: &str) -> PathBuf {
        Path::new(self.path.file_name().unwrap_or_default()).with_extension(extension)
    }
}

/// Something whose place on the command line matters to the linker.
#[derive(Clone, Debug)]
pub enum Input {
    Source(Source),
    LinkerFile(PathBuf),
    LinkerFlag(OsString),
}

#[derive(Clone, Debug, Default)]
pub struct DependencyOptions {
    /// `-MD` and `-MMD`: a rule is written beside the other output.
    pub as_side_effect: bool,
    pub system_headers: bool,
    pub file: Option<PathBuf>,
    /// As make reads them.
    pub targets: Vec<Vec<u8>>,
    pub phony_targets: bool,
}

/// What shows the compiler's workings. None of it changes the code.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// Names of passes, or `all`.
    pub print_after: Vec<String>,
    pub print_changed: bool,
    /// Limits both of those to the functions with these names.
    pub functions: Vec<String>,
    /// Patterns for the passes whose remarks are shown.
    pub remarks: Vec<regex_lite::Regex>,
    pub missed_remarks: Vec<regex_lite::Regex>,
    pub time_report: bool,
    pub verbose_asm: bool,
    pub verify: bool,
}

/// What `minicc explain` gives in place of its plain report.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct ExplainOptions {
    pub json: bool,
    pub diff: bool,
    pub html: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub action: Action,
    pub query: Option<Query>,
    pub inputs: Vec<Input>,
    /// Files that flags name, and that no output may replace: response files, linker scripts and specs.
    pub flag_files: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub emit_llvm: bool,
    pub verbose: bool,
    pub jobs: Option<usize>,
    /// Left to the terminal when not given.
    pub colour: Option<bool>,
    pub dependencies: DependencyOptions,
    pub warnings: WarningOptions,
    pub inspection: Inspection,
    pub explain: ExplainOptions,

    /// Also has the target, the level and the relocation model, for every stage.
    pub frontend: minicc_frontend::Options,
    /// Whether the command line names the target, which then overrides the triple of IR text.
    pub names_target: bool,
    /// What the command line asks for, in place of the target's default.
    pub relocation: Option<RelocationModel>,

    pub disabled_passes: Vec<String>,
    pub only_passes: Option<Vec<String>>,
    pub bisect_limit: Option<usize>,

    pub function_sections: bool,
    pub data_sections: bool,
    pub frame_pointer: FramePointer,
    pub stack_clash_protection: bool,
    pub debug_prefix_map: Vec<(PathBuf, PathBuf)>,

    /// For every run of the cross gcc, and for those that assemble.
    pub tool_flags: Vec<OsString>,
    pub assembler_flags: Vec<OsString>,
    /// What follows `--` in `minicc run`.
    pub program_arguments: Vec<OsString>,
}

impl Default for Options {
    fn default() -> Self {
        Self::new(Target::AARCH64_LINUX)
    }
}

impl Options {
    /// The options of an empty command line.
    pub fn new(target: Target) -> Self {
        Self {
            action: Action::default(),
            query: None,
            inputs: Vec::new(),
            flag_files: Vec::new(),
            output: None,
            emit_llvm: false,
            verbose: false,
            jobs: None,
            colour: None,
            dependencies: DependencyOptions::default(),
            warnings: WarningOptions::default(),
            inspection: Inspection::default(),
            explain: ExplainOptions::default(),
            frontend: minicc_frontend::Options::new(target),
            names_target: false,
            relocation: None,
            disabled_passes: Vec::new(),
            only_passes: None,
            bisect_limit: None,
            function_sections: false,
            data_sections: false,
            frame_pointer: FramePointer::default(),
            stack_clash_protection: false,
            debug_prefix_map: Vec::new(),
            tool_flags: Vec::new(),
            assembler_flags: Vec::new(),
            program_arguments: Vec::new(),
        }
    }

    pub fn target(&self) -> Target {
        self.frontend.target
    }

    fn set_pass(&mut self, name: &str, on: bool) {
        self.disabled_passes.retain(|pass| pass != name);
        self.disabled_passes.extend((!on).then(|| name.into()));
    }

    pub(crate) fn relocation_for(&self, target: Target) -> RelocationModel {
        self.relocation.unwrap_or_else(|| minicc_frontend::Options::new(target).relocation_model)
    }

    pub(crate) fn for_target(&self, target: Target) -> Self {
        Self { frontend: minicc_frontend::Options { target, ..self.frontend.clone() }, ..self.clone() }
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs.iter().filter_map(|input| if let Input::Source(source) = input { Some(source) } else { None })
    }

    /// Every file that the command line names as an input.
    pub fn input_files(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Source(Source { path, .. }) | Input::LinkerFile(path) => Some(path.as_path()),
            Input::LinkerFlag(_) => None,
        })
    }
}
