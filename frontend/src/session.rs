//! What every phase of the front end shares, and the limits they enforce.

use minicc_ir::Span;
use minicc_ir::diagnostic::{Diagnostic, Diagnostics, Warning};
use minicc_ir::source::SourceMap;

use crate::Options;
use crate::symbol::{Symbol, Symbols};

/// Brackets, declarators and macro calls.
pub const NESTING_LIMIT: usize = 2048;
/// The height of a syntax tree, where each operator of a flat expression and each `else if` adds a level.
pub const HEIGHT_LIMIT: usize = 250_000;
pub const INCLUDE_DEPTH_LIMIT: usize = 200;
/// The tokens handled while one macro invocation in a file is expanded.
pub const EXPANSION_LIMIT: usize = 1 << 24;
/// The tokens of a translation unit.
pub const TOKEN_LIMIT: usize = 50_000_000;

pub struct Session<'a> {
    pub options: &'a Options,
    pub sources: &'a mut SourceMap,
    pub diagnostics: &'a mut Diagnostics,
    pub symbols: Symbols,
    /// As the options say, unless the source asks for less.
    pub strict_aliasing: bool,
    pub wrapv: bool,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, sources: &'a mut SourceMap, diagnostics: &'a mut Diagnostics) -> Self {
        let Options { strict_aliasing, wrapv, .. } = *options;
        Self { options, sources, diagnostics, symbols: Symbols::new(), strict_aliasing, wrapv }
    }

    #[cold]
    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.diagnostics.report(self.sources, diagnostic);
    }

    #[cold]
    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span, message));
    }

    #[cold]
    pub fn warn(&mut self, warning: Warning, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::warning(warning, span, message));
    }

    /// Heeds the text of an `optimize` attribute or pragma. What makes more programs valid is safe for the whole unit.
    pub fn relax(&mut self, text: Symbol) {
        let text = self.symbols.text(text);
        self.strict_aliasing &= !text.contains("no-strict-aliasing");
        self.wrapv |= text.contains("wrapv") || text.contains("no-strict-overflow");
    }

    /// The symbol's text, for a message.
    pub fn name(&self, symbol: Symbol) -> String {
        self.symbols.text(symbol).into_owned()
    }
}
