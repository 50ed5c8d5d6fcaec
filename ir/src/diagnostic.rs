//! Errors, warnings and remarks, and how they are shown.

mod render;
mod warning;

use std::collections::BTreeMap;

pub use codespan_reporting::term::termcolor;
pub use render::Renderer;
pub use warning::{Level, Warning, WarningOptions};

use crate::source::{SourceMap, Span};

/// Errors past this many are dropped, and the front end stops.
const ERROR_LIMIT: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    /// May be `Span::NONE`.
    pub span: Span,
    /// The option that controls this diagnostic.
    pub warning: Option<Warning>,
    /// Remarks on pieces of source. One on `span` itself is shown under the carets.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
}

impl Diagnostic {
    fn new(severity: Severity, warning: Option<Warning>, span: Span, message: String) -> Self {
        Self { severity, message, span, warning, labels: Vec::new(), notes: Vec::new() }
    }

    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, None, span, message.into())
    }

    pub fn warning(warning: Warning, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, Some(warning), span, message.into())
    }

    pub fn remark(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Remark, None, span, message.into())
    }

    pub fn with_label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push((span, message.into()));
        self
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

/// Collects the diagnostics of one translation unit, and decides which warnings are shown or become errors.
#[derive(Debug)]
pub struct Diagnostics {
    /// The command line's settings, then those made by each `#pragma GCC diagnostic`.
    settings: Vec<WarningOptions>,
    current: usize,
    pushed: Vec<usize>,
    /// The settings in force from each file offset on.
    changes: BTreeMap<u32, usize>,
    reported: Vec<Diagnostic>,
    errors: usize,
}

impl Default for Diagnostics {
    fn default() -> Self {
        Self::new(WarningOptions::default())
    }
}

impl Diagnostics {
    pub fn new(options: WarningOptions) -> Self {
        let (pushed, changes, reported) = Default::default();
        Self { settings: vec![options], current: 0, pushed, changes, reported, errors: 0 }
    }

    /// Accepts what C89 code is full of, unless the command line says otherwise.
    pub fn relax_for_c89(&mut self) {
        self.settings[0].relax_for_c89();
    }

    /// What becomes of `warning` at `span`, given the command line, the pragmas and system headers.
    pub fn level(&self, sources: &SourceMap, warning: Warning, span: Span) -> Level {
        let change = self.changes.range(..=sources.file_start(span.start)).next_back();
        let level = self.settings[change.map_or(0, |(_, &index)| index)].level(warning);
        let is_suppressed = || match warning {
            Warning::Cpp => false,
            _ if warning.is_error_by_default() => sources.is_in_system_header(span.start),
            _ => sources.is_spelled_in_system_header(span.start),
        };
        if level == Level::Ignored || is_suppressed() { Level::Ignored } else { level }
    }

    /// Whether `warning` is on at any position, and so worth looking for.
    pub fn may_report(&self, warning: Warning) -> bool {
        self.settings.iter().any(|settings| settings.level(warning) != Level::Ignored)
    }

    pub fn report(&mut self, sources: &SourceMap, mut diagnostic: Diagnostic) {
        match diagnostic.warning.map(|warning| self.level(sources, warning, diagnostic.span)) {
            Some(Level::Ignored) => return,
            Some(Level::Error) => diagnostic.severity = Severity::Error,
            Some(Level::Warning) | None => {}
        }
        if self.is_full() {
            return;
        }
        self.errors += usize::from(diagnostic.severity == Severity::Error);
        if self.is_full() {
            diagnostic.notes.push(format!("stopping after {ERROR_LIMIT} errors"));
        }
        self.reported.push(diagnostic);
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether so many errors were reported that work should stop.
    pub fn is_full(&self) -> bool {
        self.errors >= ERROR_LIMIT
    }

    /// Hands over what was reported since the last call. `has_errors` still remembers it.
    pub fn take(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.reported)
    }

    /// Says that reading goes on at the file offset `offset`, with the settings now in force.
    pub fn continue_at(&mut self, offset: u32) {
        if self.settings.len() > 1 {
            self.changes.insert(offset, self.current);
        }
    }

    /// `#pragma GCC diagnostic push`.
    pub fn push_settings(&mut self) {
        self.pushed.push(self.current);
    }

    /// `#pragma GCC diagnostic pop`.
    pub fn pop_settings(&mut self, offset: u32) {
        self.current = self.pushed.pop().unwrap_or(0);
        self.continue_at(offset);
    }

    /// `#pragma GCC diagnostic LEVEL "-WNAME"`.
    pub fn set_level(&mut self, offset: u32, name: &str, level: Level) {
        let mut settings = self.settings[self.current].clone();
        settings.set_level(name, level);
        self.current = self.settings.len();
        self.settings.push(settings);
        self.continue_at(offset);
    }
}
