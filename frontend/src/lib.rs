//! The C front end of minicc.

mod options;

use std::path::PathBuf;

pub use options::{DefaultVisibility, Edition, FpContract, InputKind, MacroOption, Options, StackProtector, Standard};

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
}

/// What a translation unit gave, and the files it included, each once and in the order they were first read.
#[derive(Debug)]
pub struct Output<T> {
    pub product: T,
    pub dependencies: Vec<Dependency>,
}
