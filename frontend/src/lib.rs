//! The C front end of minicc.
//!
//! `preprocess` gives tokens; `parse` makes syntax trees of them; `check` turns each into the typed `tree`; and
//! `lower` builds SSA from that. The later phases recurse over the source's structure, so they need a large stack:
//! 1 GiB is enough for any input within the limits in `session`.

mod attribute;
mod check;
mod lexer;
mod literal;
mod lower;
mod options;
mod parse;
mod preprocess;
mod scan;
mod session;
mod symbol;
mod syntax;
mod token;
mod tree;
mod types;

use std::path::PathBuf;

use minicc_ir::Module;
use minicc_ir::diagnostic::Diagnostics;
use minicc_ir::source::SourceMap;

use self::check::Checker;
pub use self::options::{
    DefaultVisibility, Edition, FpContract, InputKind, MacroOption, Options, StackProtector, Standard,
};
use self::preprocess::Preprocessor;
pub use self::preprocess::include_folders;
use self::session::Session;

/// The main file of a translation unit.
#[derive(Clone, Debug)]
pub struct Input {
    /// The name for messages and `__FILE__`. `#include "..."` looks in its folder first.
    pub path: PathBuf,
    pub text: Vec<u8>,
}

/// A file on disk that was included.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Dependency {
    pub path: PathBuf,
    pub is_system: bool,
    /// Its device and inode.
    pub identity: (u64, u64),
}

/// What a translation unit gave, and the files it included, each once and in the order they were first read.
#[derive(Debug)]
pub struct Output<T> {
    pub product: T,
    pub dependencies: Vec<Dependency>,
}

/// The preprocessed text, or nothing if errors were reported.
pub fn preprocess(
    input: Input,
    options: &Options,
    sources: &mut SourceMap,
    diagnostics: &mut Diagnostics,
) -> Option<Output<Vec<u8>>> {
    let mut session = Session::new(options, sources, diagnostics);
    let mut preprocessor = Preprocessor::new(&mut session, input);
    let product = preprocess::print(&mut preprocessor);
    let (dependencies, _) = preprocessor.finish();
    (!diagnostics.has_errors()).then_some(Output { product, dependencies })
}

/// The translation unit as IR, or nothing if errors were reported.
pub fn compile(
    input: Input,
    options: &Options,
    sources: &mut SourceMap,
    diagnostics: &mut Diagnostics,
) -> Option<Output<Module>> {
    if options.standard.edition == Edition::C89 {
        diagnostics.relax_for_c89();
    }
    let (source_name, bytes) = (input.path.to_string_lossy().into_owned(), input.text.len());
    let mut session = Session::new(options, sources, diagnostics);
    let mut preprocessor = Preprocessor::new(&mut session, input);
    let stream = parse::Stream::read(&mut preprocessor, bytes);
    let (dependencies, is_whole) = preprocessor.finish();
    if !is_whole {
        return None;
    }
    let mut checker = Checker::new(session, stream.tokens.len());
    parse::parse(stream, &mut checker);
    let (mut session, unit) = checker.finish();
    if session.diagnostics.has_errors() {
        return None;
    }
    let product = lower::lower(&mut session, &unit, source_name);
    (!diagnostics.has_errors()).then_some(Output { product, dependencies })
}
