//! The IR as text: a subset of LLVM's, so that `llc` compiles what is printed and clang's output can be read.

mod asm;
mod ast;
mod lexer;
mod print;
mod read;
mod spelling;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, reason = "generated")]
    grammar,
    "/text/grammar.rs"
);

pub use print::{print_function, print_module};
pub use read::{ReadOptions, read_module};

use crate::Span;
use crate::diagnostic::Diagnostic;

/// The first fault in a text.
#[derive(Clone, Debug)]
pub struct ReadError {
    pub span: Span,
    pub message: String,
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "at offset {}: {}", self.span.start, self.message)
    }
}

impl std::error::Error for ReadError {}

impl From<ReadError> for Diagnostic {
    fn from(error: ReadError) -> Self {
        Diagnostic::error(error.span, error.message)
    }
}

type Result<T> = std::result::Result<T, ReadError>;

fn error<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(ReadError { span, message: message.into() })
}
