//! The pragmas that the preprocessor itself carries out (C11 6.10.6 and 6.10.9).

use minicc_ir::Span;
use minicc_ir::diagnostic::{Level, Warning};

use super::Preprocessor;
use crate::lexer::tokenize;
use crate::literal::string_bytes;
use crate::token::{Kind, Token, spell};

impl Preprocessor<'_, '_> {
    /// Carries out a pragma that concerns the preprocessor. Gives a token for one that later phases or `-E` need.
    pub(super) fn pragma(&mut self, line: &[Token], span: Span) -> Option<Token> {
        let word = |index: usize| line.get(index).map_or(String::new(), |token| self.session.name(token.symbol));
        let words = [word(0), word(1), word(2)];
        // The strings of other pragmas need not be valid.
        let takes_string = matches!(words[0].as_str(), "GCC" | "clang" | "push_macro" | "pop_macro");
        let string = line.iter().find(|token| takes_string && token.kind == Kind::String);
        let string = string.map(|&token| string_bytes(self.session, token)).unwrap_or_default();
        let text = String::from_utf8_lossy(&string);
        let place = self.session.sources.resolve(span).map_or(span, |(_, place)| place);
        match words.each_ref().map(String::as_str) {
            ["once", ..] => self.set_once(),
            ["GCC" | "clang", "system_header", _] => self.mark_next_line(None, None, true),
            ["GCC", "error", _] => self.session.error(span, text),
            ["GCC", "warning", _] => self.session.warn(Warning::Cpp, span, text),
            ["push_macro", ..] => {
                let name = self.session.symbols.intern(&string);
                self.saved_macros.push((name, self.macros[name].meaning));
            }
            ["pop_macro", ..] => {
                let name = self.session.symbols.intern(&string);
                if let Some(index) = self.saved_macros.iter().rposition(|saved| saved.0 == name) {
                    self.macros[name].meaning = self.saved_macros.remove(index).1;
                }
            }
            other => {
                if let ["GCC" | "clang", "diagnostic", action] = other {
                    self.diagnostic_pragma(action, text.trim_start_matches("-W"), place);
                }
                let text = spell(line, &self.session.symbols);
                return Some(Token::new(Kind::Pragma, self.session.symbols.intern(&text), span));
            }
        }
        None
    }

    fn diagnostic_pragma(&mut self, action: &str, name: &str, place: Span) {
        let diagnostics = &mut *self.session.diagnostics;
        match action {
            "push" => diagnostics.push_settings(),
            // In a macro, the settings hold to the end of the invocation.
            "pop" => diagnostics.pop_settings(place.end),
            "ignored" => diagnostics.set_level(place.start, name, Level::Ignored),
            "warning" => diagnostics.set_level(place.start, name, Level::Warning),
            "error" => diagnostics.set_level(place.start, name, Level::Error),
            _ => self.session.warn(Warning::Pragmas, place, "expected push, pop, ignored, warning or error"),
        }
    }

    /// `_Pragma`.
    pub(super) fn pragma_operator(&mut self, name: Token, operand: &[Token]) {
        let mut expanded = Vec::new();
        self.expand_alone(operand, &mut expanded);
        let [Token { kind: Kind::String, symbol, .. }] = expanded[..] else {
            return self.session.error(name.span, "_Pragma takes one string literal");
        };
        let spelling = self.session.symbols.bytes(symbol);
        let mut bytes =
            spelling[..spelling.len() - 1].iter().copied().skip_while(|&byte| byte != b'"').skip(1).peekable();
        let mut text = Vec::new();
        while let Some(byte) = bytes.next() {
            text.push(bytes.next_if(|next| byte == b'\\' && matches!(next, b'"' | b'\\')).unwrap_or(byte));
        }
        let tokens = tokenize(&text, name.span, &mut self.session.symbols);
        if let Some(pragma) = self.pragma(&tokens, name.span) {
            self.pending.push(pragma);
        }
    }
}
