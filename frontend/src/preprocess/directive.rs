//! Directives (C11 6.10).

use minicc_ir::Span;
use minicc_ir::diagnostic::Warning;
use minicc_ir::source::LineMarker;

use super::Preprocessor;
use super::define::Macro;
use super::files::path_from_bytes;
use crate::InputKind;
use crate::literal::string_bytes;
use crate::symbol::{Symbol, sym};
use crate::token::{Flags, Kind, Token, spell};

pub struct Conditional {
    pub span: Span,
    was_taken: bool,
    has_else: bool,
    /// The macro whose absence it tests, while it may still prove to enclose its whole file.
    guard: Option<Symbol>,
}

impl Preprocessor<'_, '_> {
    /// Carries out the directive after `hash`, and perhaps those that follow. Gives any token left in the text.
    pub(super) fn directives(&mut self, mut hash: Token) -> Option<Token> {
        loop {
            if self.lexer.eat_define() {
                self.define();
            } else if let Some(token) = self.directive(hash) {
                return Some(token);
            }
            hash = Token { flags: Flags::LINE_START, ..Token::new(Kind::Hash, sym::EMPTY, self.lexer.plain_hash()?) };
        }
    }

    #[inline(never)]
    fn directive(&mut self, hash: Token) -> Option<Token> {
        let name = self.next_in_line();
        let span = hash.span.to(name.span);
        let input = self.session.options.input_kind;
        match (name.kind, name.symbol) {
            (Kind::End, _) => {}
            (Kind::Number, _) if input != InputKind::AssemblerWithCpp => self.line(span, Some(name)),
            (_, sym::LINE) => self.line(span, None),
            (_, sym::DEFINE) => self.define(),
            (_, sym::UNDEF) if input == InputKind::Preprocessed => self.lexer.skip_line(),
            (_, sym::UNDEF) => {
                if let Some(name) = self.macro_name() {
                    self.macros[name.symbol].meaning = Macro::None;
                    self.end_line();
                }
            }
            (_, sym::INCLUDE | sym::INCLUDE_NEXT) => self.include(span, name.symbol == sym::INCLUDE_NEXT),
            (_, sym::IF | sym::IFDEF | sym::IFNDEF) => {
                let (was_taken, guard) = self.condition(name);
                let is_first = self.open_files.last().is_some_and(|file| file.first_token == Some(hash.span.start));
                self.conditionals.push(Conditional {
                    span,
                    was_taken,
                    has_else: false,
                    guard: guard.filter(|_| is_first),
                });
                if !was_taken {
                    self.skip_groups();
                }
            }
            (_, sym::ELIF | sym::ELIFDEF | sym::ELIFNDEF | sym::ELSE | sym::ENDIF) => {
                if !self.next_group(name) {
                    self.skip_groups();
                }
            }
            (_, sym::ERROR | sym::WARNING) => {
                let mut line = vec![name];
                self.read_line(&mut line);
                let message = format!("#{}", String::from_utf8_lossy(&spell(&line, &self.session.symbols)));
                match name.symbol {
                    sym::ERROR => self.session.error(span, message),
                    _ => self.session.warn(Warning::Cpp, span, message),
                }
            }
            (_, sym::PRAGMA) => {
                let mut line = Vec::new();
                self.read_line(&mut line);
                return self.pragma(&line, span);
            }
            (_, sym::IDENT | sym::SCCS) => self.lexer.skip_line(),
            // In assembly it is a comment, or an operand.
            _ if input == InputKind::AssemblerWithCpp => {
                self.lexer.seek(hash.span.end);
                return Some(hash);
            }
            _ => {
                let name = String::from_utf8_lossy(name.spelling(&self.session.symbols)).into_owned();
                self.session.error(span, format!("unknown or unsupported directive '#{name}'"));
                self.lexer.skip_line();
            }
        }
        None
    }

    #[inline]
    pub(super) fn next_in_line(&mut self) -> Token {
        self.lexer.next_common::<true>(&mut self.session.symbols).unwrap_or_else(|| self.next_rare_in_line())
    }

    #[inline]
    fn next_rare_in_line(&mut self) -> Token {
        let token = self.lexer.next_of_any_kind::<true>(&mut self.session.symbols);
        if token.kind == Kind::OpenComment {
            self.stop(token.span, "unterminated comment");
            return Token::end(token.span);
        }
        token
    }

    pub(super) fn read_line(&mut self, out: &mut Vec<Token>) {
        loop {
            while let Some(token) = self.lexer.next_common::<true>(&mut self.session.symbols) {
                out.push(token);
            }
            match self.next_rare_in_line() {
                Token { kind: Kind::End, .. } => return,
                token => out.push(token),
            }
        }
    }

    pub(super) fn end_line(&mut self) {
        if self.lexer.is_at_newline() {
            return;
        }
        let token = self.next_in_line();
        if token.kind != Kind::End {
            self.session.warn(Warning::ExtraTokens, token.span, "extra tokens at the end of the directive");
            self.lexer.skip_line();
        }
    }

    #[inline]
    pub(super) fn macro_name(&mut self) -> Option<Token> {
        let name = self.next_in_line();
        if name.kind != Kind::Identifier {
            self.session.error(name.span, "expected the name of a macro");
            self.lexer.skip_line();
            return None;
        }
        Some(name)
    }

    /// Whether the group of an `#if`, `#elif` or their kin is taken, and the macro if it tests just for one's absence.
    fn condition(&mut self, directive: Token) -> (bool, Option<Symbol>) {
        if matches!(directive.symbol, sym::IF | sym::ELIF) {
            let mut line = self.take_buffer();
            self.read_line(&mut line);
            let guard = match line[..] {
                [not, defined, name] | [not, defined, Token { kind: Kind::LeftParen, .. }, name, _] => {
                    (not.kind == Kind::Bang && defined.is_word(sym::DEFINED)).then_some(name.symbol)
                }
                _ => None,
            };
            let is_taken = self.evaluate(&line, directive.span);
            self.return_buffer(line);
            return (is_taken, guard);
        }
        let Some(name) = self.macro_name() else { return (false, None) };
        self.end_line();
        let is_negated = matches!(directive.symbol, sym::IFNDEF | sym::ELIFNDEF);
        (self.is_defined(name.symbol) != is_negated, is_negated.then_some(name.symbol))
    }

    /// Carries out an `#elif`, `#else` or `#endif`, and gives whether the text after it is read.
    fn next_group(&mut self, directive: Token) -> bool {
        let outer = self.open_files.last().map_or(0, |file| file.outer_conditionals);
        let Some(mut open) = (self.conditionals.len() > outer).then(|| self.conditionals.pop()).flatten() else {
            let message = format!("#{} without #if", self.session.name(directive.symbol));
            self.session.error(directive.span, message);
            self.lexer.skip_line();
            return true;
        };
        if directive.symbol == sym::ENDIF {
            self.end_line();
            if let Some(guard) = open.guard.filter(|_| self.lexer.next_offset().is_none()) {
                self.set_guard(guard);
            }
            return true;
        }
        if open.has_else {
            let message = format!("#{} after #else", self.session.name(directive.symbol));
            self.session.error(directive.span, message);
        }
        open.has_else = directive.symbol == sym::ELSE;
        if open.has_else {
            self.end_line();
        }
        let is_taken = !open.was_taken && (open.has_else || self.condition(directive).0);
        self.conditionals.push(Conditional { was_taken: open.was_taken || is_taken, guard: None, ..open });
        is_taken
    }

    /// Passes the text up to the next group of the innermost conditional that is taken, or up to its end.
    fn skip_groups(&mut self) {
        let mut depth = 0usize;
        while self.lexer.skip_to_directive() {
            if !self.lexer.may_be_at_conditional() {
                continue;
            }
            let name = self.next_in_line();
            match name.symbol {
                sym::IF | sym::IFDEF | sym::IFNDEF => depth += 1,
                sym::ENDIF if depth > 0 => depth -= 1,
                sym::ELIF | sym::ELIFDEF | sym::ELIFNDEF | sym::ELSE | sym::ENDIF
                    if depth == 0 && self.next_group(name) =>
                {
                    return;
                }
                _ => {}
            }
        }
    }

    /// `#line`, or with `number` a line marker: `# 12 "file" 3`.
    fn line(&mut self, span: Span, number: Option<Token>) {
        let (mut written, mut line) = (Vec::from_iter(number), Vec::new());
        self.read_line(&mut written);
        self.expand_alone(&written, &mut line);
        let symbols = &self.session.symbols;
        let value =
            line.first().filter(|first| first.kind == Kind::Number).and_then(|it| symbols.text(it.symbol).parse().ok());
        let (Some(value), None | Some(Kind::String)) = (value, line.get(1).map(|name| name.kind)) else {
            return self.session.error(span, "expected a line number, and optionally a file name in quotes");
        };
        let is_system = match number {
            Some(_) if line.len() > 1 => line[2..].iter().any(|flag| flag.spelling(symbols) == b"3"),
            _ => self.is_in_system_header(),
        };
        let path = line.get(1).map(|&name| path_from_bytes(string_bytes(self.session, name)));
        self.mark_next_line(Some(value), path, is_system);
    }

    pub(super) fn mark_next_line(&mut self, line: Option<u32>, path: Option<std::path::PathBuf>, is_system: bool) {
        let (sources, offset) = (&mut *self.session.sources, self.lexer.offset());
        let (Some(file), Some(here)) = (self.open_files.last_mut(), sources.location(offset)) else { return };
        let (line, path) = (line.unwrap_or(here.line.wrapping_add(1)), path.unwrap_or_else(|| here.path.into()));
        sources.add_line_marker(file.id, LineMarker { offset: offset + 1, path, line, is_system });
        file.found.is_system = is_system;
    }
}
