//! Source text and positions in it.
//!
//! Every reading of a file takes a range in the lower half of one space of offsets. Every macro expansion takes a
//! range in the upper half, laid out like the macro's body, so an offset tells both where a token was spelled and
//! which invocation produced it. The two ends of a span may lie in different ranges: `SourceMap::resolve` brings
//! them back to the text that the user wrote.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

const FIRST_EXPANSION_OFFSET: u32 = 1 << 31;

/// A range of bytes in the source map, where all files share one space of offsets. The default is "nowhere".
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NONE: Self = Self { start: 0, end: 0 };

    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn is_none(self) -> bool {
        self.start == 0
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { start: self.start, end: last.end }
    }

    pub fn starts_in_macro(self) -> bool {
        self.start >= FIRST_EXPANSION_OFFSET
    }
}

/// One reading of a file. A header that is read twice has two ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct FileId(u32);

#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub text: Arc<Vec<u8>>,
    /// The offset of the first byte.
    pub start: u32,
    /// The `#include` that led here, or nowhere.
    pub included_from: Span,
    /// Whether warnings are suppressed, from the start or from the latest of `markers`.
    is_system: bool,
    markers: Vec<LineMarker>,
    line_starts: OnceLock<Vec<u32>>,
}

/// What `#line` or a line marker says about the text from `offset` on.
#[derive(Clone, Debug)]
pub struct LineMarker {
    pub offset: u32,
    pub path: PathBuf,
    pub line: u32,
    pub is_system: bool,
}

/// A position as the user counts it, with `#line` applied. Lines and byte columns start at 1.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location<'a> {
    pub file: FileId,
    pub path: &'a Path,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug)]
struct Expansion {
    start: u32,
    /// Where the macro's body is spelled.
    body: u32,
    invocation: Span,
    /// The invocation in a file that this one is nested in, or itself.
    outermost: Span,
}

/// One step of the way by which a token came out of macros.
#[derive(Clone, Copy, Debug)]
pub struct MacroStep {
    /// The text in the macro's definition.
    pub spelling: Span,
    /// The text, in a file or in another definition, that invoked the macro. It starts with the macro's name.
    pub invocation: Span,
}

#[derive(Debug)]
pub struct SourceMap {
    files: Vec<SourceFile>,
    expansions: Vec<Expansion>,
    expansion_bytes: u32,
}

impl SourceFile {
    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', &self.text).map(|at| at as u32 + 1)).collect()
        })
    }

    /// The physical line, counted from 0, that holds `offset`.
    pub fn line_index(&self, offset: u32) -> usize {
        self.line_starts().partition_point(|&start| start <= offset - self.start) - 1
    }

    /// Where a physical line lies in `text`, with its newline.
    pub fn line_range(&self, index: usize) -> Option<std::ops::Range<usize>> {
        let starts = self.line_starts();
        Some(*starts.get(index)? as usize..starts.get(index + 1).map_or(self.text.len(), |&next| next as usize))
    }

    fn marker(&self, offset: u32) -> Option<&LineMarker> {
        self.markers[..self.markers.partition_point(|marker| marker.offset <= offset)].last()
    }
}

impl Default for SourceMap {
    fn default() -> Self {
        // The C library's headers alone take about this much.
        Self { files: Vec::with_capacity(64), expansions: Vec::with_capacity(4096), expansion_bytes: 0 }
    }
}

impl SourceMap {
    /// Adds a reading of a file, unless that would bring the text to 2 GiB.
    pub fn add_file(
        &mut self,
        path: PathBuf,
        text: Arc<Vec<u8>>,
        included_from: Span,
        is_system: bool,
    ) -> Option<FileId> {
        let start = self.files.last().map_or(1, |last| last.start + last.text.len() as u32 + 1);
        if start as usize + text.len() + 1 >= FIRST_EXPANSION_OFFSET as usize {
            return None;
        }
        let (markers, line_starts) = Default::default();
        self.files.push(SourceFile { path, text, start, included_from, is_system, markers, line_starts });
        Some(FileId(self.files.len() as u32 - 1))
    }

    /// Markers must be added in the order of their offsets.
    pub fn add_line_marker(&mut self, file: FileId, marker: LineMarker) {
        self.files[file.0 as usize].markers.push(marker);
    }

    /// Records that the macro body at `body` is expanded, and gives the offset that now stands for `body.start`.
    /// Gives nothing once the offsets have run out.
    #[inline]
    pub fn add_expansion(&mut self, body: Span, invocation: Span) -> Option<u32> {
        let start = FIRST_EXPANSION_OFFSET + self.expansion_bytes;
        self.expansion_bytes = start.checked_add(body.end - body.start + 1)? - FIRST_EXPANSION_OFFSET;
        let outermost = Span::new(self.file_start(invocation.start), self.file_end(invocation.end));
        self.expansions.push(Expansion { start, body: body.start, invocation, outermost });
        Some(start)
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    /// The reading that was added as number `index`, from 0.
    pub fn nth_file(&self, index: usize) -> Option<(FileId, &SourceFile)> {
        Some((FileId(index as u32), self.files.get(index)?))
    }

    pub fn files(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        (0..).map(FileId).zip(&self.files)
    }

    #[inline]
    fn expansion(&self, offset: u32) -> Option<&Expansion> {
        if offset < FIRST_EXPANSION_OFFSET {
            return None;
        }
        if let Some(last) = self.expansions.last().filter(|last| last.start <= offset) {
            return Some(last);
        }
        // While preprocessing, the expansion asked about is nearly always a recent one, so the search widens from there.
        let mut count = 4;
        let last = |count: usize| &self.expansions[self.expansions.len().saturating_sub(count)..];
        while count < self.expansions.len() && last(count)[0].start > offset {
            count *= 8;
        }
        let recent = last(count);
        recent[..recent.partition_point(|expansion| expansion.start <= offset)].last()
    }

    /// `offset`, or the start of the invocation in a file that produced it.
    #[inline]
    pub fn file_start(&self, offset: u32) -> u32 {
        self.expansion(offset).map_or(offset, |expansion| expansion.outermost.start)
    }

    #[inline]
    fn file_end(&self, offset: u32) -> u32 {
        self.expansion(offset).map_or(offset, |expansion| expansion.outermost.end)
    }

    /// The file in which `offset`, or the invocation that produced it, lies.
    pub fn file_at(&self, offset: u32) -> Option<FileId> {
        let offset = self.file_start(offset);
        let index = self.files.partition_point(|file| file.start <= offset).checked_sub(1)?;
        Some(FileId(index as u32))
    }

    /// The text of one file that `span` stands for: what comes out of a macro stands for the whole invocation.
    pub fn resolve(&self, span: Span) -> Option<(FileId, Span)> {
        let id = self.file_at(span.start)?;
        let file = self.file(id);
        let file_end = file.start + file.text.len() as u32;
        let (start, end) = (self.file_start(span.start).min(file_end), self.file_end(span.end));
        Some((id, Span::new(start, if (start..=file_end).contains(&end) { end } else { start })))
    }

    /// The text that `span` resolves to.
    pub fn text(&self, span: Span) -> &[u8] {
        self.resolve(span).map_or(&[], |(id, span)| {
            let file = self.file(id);
            &file.text[(span.start - file.start) as usize..(span.end - file.start) as usize]
        })
    }

    /// The whole line, without its newline, on which `offset` lies.
    pub fn line_text(&self, offset: u32) -> &[u8] {
        let Some((id, span)) = self.resolve(Span::new(offset, offset)) else { return &[] };
        let file = self.file(id);
        file.line_range(file.line_index(span.start)).map_or(&[], |range| file.text[range].trim_ascii_end())
    }

    pub fn location(&self, offset: u32) -> Option<Location<'_>> {
        let (id, Span { start: offset, .. }) = self.resolve(Span::new(offset, offset))?;
        let file = self.file(id);
        let index = file.line_index(offset);
        let column = offset - file.start - file.line_starts()[index] + 1;
        let (path, line) = match file.marker(offset) {
            Some(marker) => (&marker.path, marker.line.wrapping_add((index - file.line_index(marker.offset)) as u32)),
            None => (&file.path, index as u32 + 1),
        };
        Some(Location { file: id, path, line, column })
    }

    /// Whether the text at `offset` was written in a system header, even if only as the body of a macro.
    pub fn is_spelled_in_system_header(&self, offset: u32) -> bool {
        self.is_in_system_header(self.spelling(offset)) || self.is_in_system_header(offset)
    }

    /// Whether `offset`, or the invocation that produced it, lies in a system header.
    pub fn is_in_system_header(&self, offset: u32) -> bool {
        self.file_at(offset).is_some_and(|id| {
            let file = self.file(id);
            file.marker(self.file_start(offset)).map_or(file.is_system, |marker| marker.is_system)
        })
    }

    fn spelling(&self, offset: u32) -> u32 {
        self.expansion(offset).map_or(offset, |expansion| expansion.body + (offset - expansion.start))
    }

    fn spelled_span(&self, span: Span) -> Span {
        let owner = |offset| self.expansion(offset).map(|expansion| expansion.start);
        let start = self.spelling(span.start);
        Span::new(start, if owner(span.start) == owner(span.end) { self.spelling(span.end) } else { start })
    }

    /// The macros that the start of `span` came out of, innermost first.
    pub fn macro_trail(&self, mut span: Span) -> impl Iterator<Item = MacroStep> {
        std::iter::from_fn(move || {
            let invocation = self.expansion(span.start)?.invocation;
            let spelling = self.spelled_span(std::mem::replace(&mut span, invocation));
            Some(MacroStep { spelling, invocation: self.spelled_span(invocation) })
        })
    }
}
