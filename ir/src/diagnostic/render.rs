//! Shows diagnostics on their source lines, with the trail of macros and includes.

use std::cell::OnceCell;
use std::ops::Range;

use codespan_reporting::diagnostic::{self as report, Label, LabelStyle};
use codespan_reporting::files::{Error, Files, column_index};
use codespan_reporting::term::{self, termcolor::WriteColor};

use super::{Diagnostic, Severity};
use crate::source::{FileId, SourceMap, Span};

/// The most macros that one diagnostic names.
const TRAIL_LIMIT: usize = 6;
/// The most bytes of a line that are shown.
const WINDOW: usize = 400;

pub struct Renderer<'a> {
    sources: &'a SourceMap,
    /// Each file as text, in the order of the ids.
    texts: Vec<(FileId, OnceCell<String>)>,
}

/// A stretch of a file in which `#line` gives one name and one numbering.
#[derive(Clone, Copy, PartialEq)]
pub struct Region<'a> {
    file: FileId,
    path: &'a std::path::Path,
    line_shift: isize,
    /// The part that is shown of a very long line.
    window: Option<(usize, usize)>,
}

impl<'a> Renderer<'a> {
    pub fn new(sources: &'a SourceMap) -> Self {
        Self { sources, texts: sources.files().map(|(id, _)| (id, OnceCell::new())).collect() }
    }

    pub fn render(&self, out: &mut dyn WriteColor, diagnostic: &Diagnostic) -> std::io::Result<()> {
        let severity = match diagnostic.severity {
            Severity::Error => report::Severity::Error,
            Severity::Warning => report::Severity::Warning,
            Severity::Remark => report::Severity::Note,
        };
        let mut report = report::Diagnostic::new(severity).with_message(match diagnostic.warning {
            Some(warning) => format!("{} [-W{}]", diagnostic.message, warning.name()),
            None => diagnostic.message.clone(),
        });
        let own = diagnostic.labels.iter().position(|(span, _)| *span == diagnostic.span);
        let own_text = own.map_or("", |index| &diagnostic.labels[index].1);
        report.labels.extend(self.label(LabelStyle::Primary, diagnostic.span, own_text));
        for (_, (span, text)) in diagnostic.labels.iter().enumerate().filter(|&(index, _)| Some(index) != own) {
            report.labels.extend(self.label(LabelStyle::Secondary, *span, text));
        }
        for step in self.sources.macro_trail(diagnostic.span).take(TRAIL_LIMIT) {
            let text = format!("expanded from macro '{}'", self.word_at(step.invocation.start));
            report.labels.extend(self.label(LabelStyle::Secondary, step.spelling, &text));
        }
        report.notes.clone_from(&diagnostic.notes);
        let includer =
            |offset| self.sources.location(self.sources.file(self.sources.file_at(offset)?).included_from.start);
        let mut including = includer(diagnostic.span.start);
        while let Some(location) = including.filter(|_| report.notes.len() < diagnostic.notes.len() + 2 * TRAIL_LIMIT) {
            report.notes.push(format!("included from {}:{}", location.path.display(), location.line));
            including = includer(self.sources.file(location.file).start);
        }
        term::emit_to_write_style(
            &mut term::StylesWriter::new(out, &term::Styles::default()),
            &term::Config::default(),
            self,
            &report,
        )
        .map_err(|error| match error {
            Error::Io(error) => error,
            other => std::io::Error::other(other),
        })
    }

    /// The diagnostic without colour.
    pub fn render_to_string(&self, diagnostic: &Diagnostic) -> String {
        let mut out = term::termcolor::NoColor::new(Vec::new());
        match self.render(&mut out, diagnostic) {
            Ok(()) => String::from_utf8_lossy(&out.into_inner()).into_owned(),
            Err(_) => diagnostic.message.clone(),
        }
    }

    fn word_at(&self, offset: u32) -> String {
        let Some(file) = self.sources.file_at(offset).map(|id| self.sources.file(id)) else { return String::new() };
        let rest = file.text.get((offset - file.start) as usize..).unwrap_or_default();
        let length =
            rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte > 127).count();
        String::from_utf8_lossy(&rest[..length]).into_owned()
    }

    fn label(&self, style: LabelStyle, span: Span, message: &str) -> Option<Label<Region<'a>>> {
        let (id, span) = self.sources.resolve(span)?;
        let (file, location) = (self.sources.file(id), self.sources.location(span.start)?);
        let (first, text) = (file.line_index(span.start), self.text(id));
        let (start, mut end) =
            (text.floor_char_boundary((span.start - file.start) as usize), (span.end - file.start) as usize);
        let is_long = |index| file.line_range(index).is_some_and(|line| line.len() > WINDOW);
        let window = file.line_range(first).filter(|_| (first..=file.line_index(span.end)).any(is_long)).map(|line| {
            let from = text.floor_char_boundary(start.saturating_sub(WINDOW / 8).max(line.start));
            let to = text.ceil_char_boundary(line.end.min(from + WINDOW / 4));
            end = end.min(to - 1).max(start);
            (from, to)
        });
        let region =
            Region { file: id, path: location.path, line_shift: location.line as isize - first as isize, window };
        Some(Label::new(style, region, start..text.ceil_char_boundary(end)).with_message(message))
    }

    /// The file with a `?` for each byte that is not printable UTF-8, so that offsets keep their meaning.
    fn text(&self, id: FileId) -> &str {
        self.texts[self.texts.partition_point(|entry| entry.0 < id)].1.get_or_init(|| {
            let mut text = String::new();
            for chunk in self.sources.file(id).text.utf8_chunks() {
                let is_hidden = |c: char| c.is_ascii_control() && !c.is_ascii_whitespace();
                text.extend(chunk.valid().chars().map(|c| if is_hidden(c) { '?' } else { c }));
                text.extend(chunk.invalid().iter().map(|_| '?'));
            }
            text
        })
    }
}

impl<'a, 'map: 'a> Files<'a> for Renderer<'map> {
    type FileId = Region<'map>;
    type Name = std::path::Display<'a>;
    type Source = &'a str;

    fn name(&'a self, region: Region<'map>) -> Result<Self::Name, Error> {
        Ok(region.path.display())
    }

    fn source(&'a self, region: Region<'map>) -> Result<&'a str, Error> {
        Ok(self.text(region.file))
    }

    fn line_index(&'a self, region: Region<'map>, byte_index: usize) -> Result<usize, Error> {
        let file = self.sources.file(region.file);
        Ok(file.line_index(file.start + byte_index as u32))
    }

    fn line_number(&'a self, region: Region<'map>, line_index: usize) -> Result<usize, Error> {
        // `#line 0` is allowed, but cannot be shown.
        Ok(line_index.saturating_add_signed(region.line_shift).max(1))
    }

    fn column_number(&'a self, region: Region<'map>, line_index: usize, byte_index: usize) -> Result<usize, Error> {
        let line = self.line_range(Region { window: None, ..region }, line_index)?;
        Ok(column_index(self.text(region.file), line, byte_index) + 1)
    }

    fn line_range(&'a self, region: Region<'map>, line_index: usize) -> Result<Range<usize>, Error> {
        let line = self.sources.file(region.file).line_range(line_index);
        let range = region.window.map(|(from, to)| from..to).or(line);
        range.ok_or(Error::LineTooLarge { given: line_index, max: line_index.saturating_sub(1) })
    }
}
