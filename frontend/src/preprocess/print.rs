//! Preprocessed text, as `-E` prints it.

use minicc_ir::source::{FileId, SourceMap};

use super::Preprocessor;
use crate::InputKind;
use crate::lexer::first_token;
use crate::literal::quote;
use crate::session::TOKEN_LIMIT;
use crate::token::{Flags, Kind, Token};

/// A gap of more lines than this is bridged by a line marker.
const LONGEST_GAP: u32 = 8;

struct Printer {
    out: Vec<u8>,
    line_markers: bool,
    /// The file being printed, after those that include it.
    files: Vec<FileId>,
    path: std::path::PathBuf,
    line: u32,
    /// How many readings of files have been looked at for markers.
    announced: usize,
}

pub fn print(preprocessor: &mut Preprocessor) -> Vec<u8> {
    let options = preprocessor.session.options;
    let mut printer = Printer {
        out: Vec::new(),
        line_markers: options.line_markers,
        files: Vec::new(),
        path: "".into(),
        line: 0,
        announced: 0,
    };
    if let Some(main) = preprocessor.open_files.first() {
        let sources = &*preprocessor.session.sources;
        printer.go_to(sources, sources.file(main.id).start);
    }
    let mut previous = Token::end(Default::default());
    let mut previous_start = 0;
    for count in 0.. {
        let token = preprocessor.next();
        if count == TOKEN_LIMIT {
            preprocessor
                .stop(token.span, format!("the translation unit has more than the limit of {TOKEN_LIMIT} tokens"));
        }
        if token.kind == Kind::End {
            break;
        }
        let session = &*preprocessor.session;
        let spelling = token.spelling(&session.symbols);
        if token.kind == Kind::Pragma {
            printer.go_to(session.sources, token.span.start);
            printer.out.extend_from_slice(b"#pragma ");
        } else if token.flags.contains(Flags::LINE_START) || previous.kind == Kind::Pragma {
            let column = printer.go_to(session.sources, token.span.start);
            // A `#` that is no directive must not look like one.
            let is_hash = token.kind == Kind::Hash && options.input_kind != InputKind::AssemblerWithCpp;
            printer.out.resize(printer.out.len() + (column - 1).clamp(is_hash.into(), 200) as usize, b' ');
        } else if token.is_spaced()
            || (previous.span.end != token.span.start || token.span.starts_in_macro())
                && would_join(&printer.out[previous_start..], spelling, options.input_kind)
        {
            printer.out.push(b' ');
        }
        (previous, previous_start) = (token, printer.out.len());
        printer.out.extend_from_slice(spelling);
    }
    printer.announce_files(preprocessor.session.sources);
    printer.end_line();
    if options.dump_macros { preprocessor.dump_macros() } else { printer.out }
}

/// Whether two tokens written with no space between them might be read back otherwise.
fn would_join(left: &[u8], right: &[u8], input: InputKind) -> bool {
    let (Some(&last), Some(&first)) = (left.last(), right.first()) else { return false };
    match (last, first) {
        (b'(' | b')' | b',' | b';' | b'"', _) | (_, b'(' | b')' | b',' | b';') => false,
        (b'.', _) | (_, b'.') if input == InputKind::AssemblerWithCpp => false,
        (b'/', b'/' | b'*') | (b'.', b'.') | (b':', b'%') => true,
        _ => first_token(&[left, right].concat()).1 != left.len(),
    }
}

impl Printer {
    fn end_line(&mut self) {
        if self.out.last().is_some_and(|&last| last != b'\n') {
            self.out.push(b'\n');
            self.line = self.line.wrapping_add(1);
        }
    }

    /// Prints markers even for headers with nothing but directives, since tools such as ccache learn of them that way.
    fn announce_files(&mut self, sources: &SourceMap) {
        while let Some((id, file)) = sources.nth_file(self.announced).filter(|_| self.line_markers) {
            self.announced += 1;
            if !file.included_from.is_none() {
                self.end_line();
                self.change_file(sources, id, file.start);
            }
        }
    }

    /// Starts a line that is read back as the line of `offset`, and gives the column of `offset`.
    fn go_to(&mut self, sources: &SourceMap, offset: u32) -> u32 {
        self.end_line();
        self.announce_files(sources);
        let Some(location) = sources.location(offset) else { return 1 };
        if !self.line_markers {
            return location.column;
        }
        if self.files.last() != Some(&location.file) {
            self.change_file(sources, location.file, offset);
        }
        match location.line.checked_sub(self.line) {
            Some(gap @ ..=LONGEST_GAP) if location.path.as_os_str() == self.path => {
                self.out.resize(self.out.len() + gap as usize, b'\n');
                self.line = location.line;
            }
            _ => self.marker(sources, offset, ""),
        }
        location.column
    }

    /// Prints the markers that leave and enter files on the way to `offset` in `file`.
    fn change_file(&mut self, sources: &SourceMap, file: FileId, offset: u32) {
        let includer = |&(file, _): &(FileId, u32)| {
            let offset = sources.file(file).included_from.start;
            Some((sources.file_at(offset)?, offset))
        };
        let mut chain: Vec<_> = std::iter::successors(Some((file, offset)), includer).collect();
        chain.reverse();
        let shared = self.files.iter().zip(&chain).take_while(|(open, entry)| **open == entry.0).count();
        while self.files.len() > shared {
            let left = self.files.pop().map_or(0, |left| sources.file(left).included_from.start);
            self.marker(sources, left, " 2");
        }
        for (depth, &(file, _)) in chain.iter().enumerate().skip(shared) {
            let entered = sources.file(file);
            self.marker(sources, entered.included_from.start, "");
            self.marker(sources, entered.start, if depth == 0 { "" } else { " 1" });
            self.files.push(file);
        }
    }

    fn marker(&mut self, sources: &SourceMap, offset: u32, flag: &str) {
        let Some(location) = sources.location(offset) else { return };
        if flag.is_empty() && (self.line, self.path.as_path()) == (location.line, location.path) {
            return;
        }
        self.out.extend(format!("# {} ", location.line).bytes());
        self.out.extend(quote(location.path.as_os_str().as_encoded_bytes()));
        self.out.extend(flag.bytes().chain(if sources.is_in_system_header(offset) { " 3\n" } else { "\n" }.bytes()));
        (self.path, self.line) = (location.path.into(), location.line);
    }
}
