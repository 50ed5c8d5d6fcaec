//! Entering and leaving files (C11 6.10.2).

use std::path::PathBuf;

use minicc_ir::Span;
use minicc_ir::source::FileId;
use minicc_ir::target::Os;

use super::files::{Found, library_folders, path_from_bytes};
use super::{OpenFile, Preprocessor};
use crate::lexer::Lexer;
use crate::session::INCLUDE_DEPTH_LIMIT;
use crate::symbol::Symbol;
use crate::token::{Kind, Token, spell};
use crate::{Dependency, Edition};

/// Whether the text starts with a UTF-16 or UTF-32 byte-order mark, or with ASCII in such an encoding.
fn is_wide_text(text: &[u8]) -> bool {
    matches!(
        text,
        [0xff, 0xfe, ..]
            | [0xfe, 0xff, ..]
            | [0, 0, 0xfe, 0xff, ..]
            | [1..=127, 0, 1..=127, 0, ..]
            | [0, 1..=127, 0, 1..=127, ..]
    )
}

impl Preprocessor<'_, '_> {
    pub(super) fn is_in_system_header(&self) -> bool {
        self.open_files.last().is_some_and(|file| file.found.is_system)
    }

    pub(super) fn lexer_for(&self, id: FileId) -> Lexer {
        let file = self.session.sources.file(id);
        Lexer::new(file.text.clone(), file.start, self.session.options.standard.edition == Edition::C23)
    }

    pub(super) fn set_guard(&mut self, guard: Symbol) {
        if let Some(file) = self.open_files.last() {
            self.files.contents[file.found.contents].guard = Some(guard);
        }
    }

    pub(super) fn set_once(&mut self) {
        if let Some(file) = self.open_files.last() {
            self.files.contents[file.found.contents].is_once = true;
        }
    }

    pub(super) fn enter_text(&mut self, path: PathBuf, text: Vec<u8>, is_system: bool) {
        let contents = self.files.add(text, None);
        self.enter(Found { path, contents, folder: None, is_system }, Span::NONE);
    }

    fn enter(&mut self, found: Found, from: Span) {
        let text = self.files.contents[found.contents].text.clone();
        if is_wide_text(&text) {
            return self
                .stop(from, format!("'{}' is encoded as UTF-16 or UTF-32; save it as UTF-8", found.path.display()));
        }
        let Some(id) = self.session.sources.add_file(found.path.clone(), text, from, found.is_system) else {
            return self.stop(from, "the translation unit is larger than the limit of 2 GiB");
        };
        if self.is_stopped {
            return;
        }
        let mut lexer = self.lexer_for(id);
        self.session.diagnostics.continue_at(lexer.offset());
        let (outer_conditionals, first_token) = (self.conditionals.len(), lexer.next_offset());
        self.open_files.push(OpenFile { id, found, outer_conditionals, first_token });
        self.suspended.push(std::mem::replace(&mut self.lexer, lexer));
    }

    /// Goes back to the including file. Gives false at the end of the input.
    pub(super) fn leave_file(&mut self) -> bool {
        let Some(file) = self.open_files.last().filter(|_| !self.is_stopped) else { return false };
        for open in self.conditionals.split_off(file.outer_conditionals) {
            self.session.error(open.span, "the conditional has no #endif");
        }
        let Some(lexer) = self.suspended.pop().filter(|_| self.open_files.len() > 1) else { return false };
        self.open_files.pop();
        self.session.diagnostics.continue_at(lexer.offset());
        self.lexer = lexer;
        true
    }

    /// The header name that `tokens` spell, at once or when expanded, and whether it is in angle brackets.
    pub(super) fn header_from_tokens(&mut self, tokens: &[Token], span: Span) -> Option<(Vec<u8>, bool)> {
        let mut expanded = Vec::new();
        match tokens.first() {
            Some(first) if first.kind == Kind::Identifier => self.expand_alone(tokens, &mut expanded),
            _ => expanded.extend_from_slice(tokens),
        }
        match spell(&expanded, &self.session.symbols)[..] {
            [open @ b'"', ref name @ .., b'"'] | [open @ b'<', ref name @ .., b'>'] => {
                Some((name.to_vec(), open == b'<'))
            }
            _ => {
                self.session.error(span, "expected a header name, as \"FILE\" or <FILE>");
                None
            }
        }
    }

    pub(super) fn find_header(&mut self, name: &[u8], is_angled: bool, is_next: bool, span: Span) -> Option<Found> {
        let includer = &self.open_files.last()?.found;
        let (beside, first_folder) = match includer.folder {
            Some(folder) if is_next => (None, folder + 1),
            _ if is_angled => (None, self.files.first_angled),
            _ => (Some(includer).filter(|_| !is_next), 0),
        };
        self.files.find(&path_from_bytes(name.to_vec()), beside, first_folder).unwrap_or_else(|message| {
            self.stop(span, message);
            None
        })
    }

    pub(super) fn include(&mut self, directive: Span, is_next: bool) {
        let (name, is_angled, span) = if let Some(header) = self.lexer.header_name() {
            self.end_line();
            header
        } else {
            let mut line = Vec::new();
            self.read_line(&mut line);
            let span = line.last().map_or(directive, |last| line[0].span.to(last.span));
            let Some((name, is_angled)) = self.header_from_tokens(&line, span) else { return };
            (name, is_angled, span)
        };
        let Some(mut found) = self.find_header(&name, is_angled, is_next, span) else {
            return self.stop(span, self.missing_header(&String::from_utf8_lossy(&name)));
        };
        found.is_system |= self.is_in_system_header();
        let contents = &mut self.files.contents[found.contents];
        if let Some(identity) = contents.unlisted.take() {
            self.files.dependencies.push(Dependency { path: found.path.clone(), is_system: found.is_system, identity });
        }
        let (is_once, guard) = (contents.is_once, contents.guard);
        if is_once || guard.is_some_and(|guard| self.is_defined(guard)) {
            return;
        }
        if self.open_files.len() > INCLUDE_DEPTH_LIMIT {
            return self.stop(span, format!("#include is nested deeper than the limit of {INCLUDE_DEPTH_LIMIT}"));
        }
        self.enter(found, span);
    }

    fn missing_header(&self, name: &str) -> String {
        let options = self.session.options;
        if matches!(name, "arm_neon.h" | "arm_sve.h" | "arm_mve.h" | "arm_acle.h") {
            return format!("NEON and other Arm intrinsics (<{name}>) are not supported");
        }
        let is_standard =
            "assert ctype errno inttypes locale math setjmp signal stdio stdlib strings time unistd wchar"
                .split(' ')
                .any(|stem| name.strip_suffix(".h") == Some(stem));
        if !is_standard || !options.standard_includes || !library_folders(options).is_empty() {
            return format!("'{name}' file not found");
        }
        let package = match options.target.os {
            Os::BareMetal => "libnewlib-arm-none-eabi",
            Os::Linux if options.target.is_aarch64() => "libc6-dev-arm64-cross",
            Os::Linux => "libc6-dev-armhf-cross",
        };
        format!("'{name}' file not found: the target has no C library; install the Debian package {package}")
    }
}
