//! Macro definitions (C11 6.10.3).

use std::rc::Rc;

use cranelift_entity::EntityRef;
use minicc_ir::Span;
use minicc_ir::diagnostic::{Diagnostic, Warning};

use super::Preprocessor;
use super::builtin_macros::BuiltinMacro;
use crate::InputKind;
use crate::lexer::Lexer;
use crate::symbol::{Symbol, Symbols, sym};
use crate::token::{Flags, Kind, Token, spell};

#[derive(Clone, Copy, Default)]
pub enum Macro {
    #[default]
    None,
    Builtin(BuiltinMacro),
    /// Most macros of headers are never used, so a definition is read at its first use. It follows this name.
    Unread(Span),
    /// An index into `Preprocessor::definitions`.
    Read(u32),
}

#[derive(Default)]
pub struct Definition {
    pub name: Span,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Symbol>>,
    pub is_variadic: bool,
    pub body: Vec<Token>,
    /// Whether the body has `#`, `##` or `__VA_OPT__`.
    pub has_operators: bool,
}

impl Definition {
    fn is_same_as(&self, other: &Self, symbols: &Symbols) -> bool {
        let key = |token: &Token| match token.kind {
            Kind::Number => (token.kind, sym::EMPTY, symbols.bytes(token.symbol), token.is_spaced()),
            _ => (token.kind, token.symbol, &[][..], token.is_spaced()),
        };
        (&self.parameters, self.is_variadic) == (&other.parameters, other.is_variadic)
            && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}

impl Preprocessor<'_, '_> {
    pub(super) fn define(&mut self) {
        if self.session.options.input_kind == InputKind::Preprocessed {
            return self.lexer.skip_line();
        }
        let Some(name) = self.macro_name() else { return };
        if name.symbol == sym::DEFINED {
            self.session.error(name.span, "'defined' cannot be the name of a macro");
            return self.lexer.skip_line();
        }
        if name.symbol.index() >= self.macros.keys().len() {
            self.macros.resize(name.symbol.index() + 256);
        }
        if self.is_in_system_header() {
            self.lexer.skip_line();
        } else if self.is_defined(name.symbol) || !self.skip_faultless_definition() {
            self.lexer.seek(name.span.end);
            let new = self.read_definition(name.span);
            self.check_redefinition(name, &new);
            return self.keep(name.symbol, new);
        }
        self.macros[name.symbol].meaning = Macro::Unread(name.span);
    }

    /// Passes the rest of a `#define` line, unless it may deserve an error.
    fn skip_faultless_definition(&mut self) -> bool {
        if self.lexer.may_be_at_left_paren() {
            let (mut line, mut definition) = (self.take_buffer(), Definition::default());
            while line.last().is_none_or(|last| !matches!(last.kind, Kind::RightParen | Kind::End)) {
                line.push(self.next_in_line());
            }
            let is_list = line[0].kind == Kind::LeftParen && self.read_parameters(&line, &mut definition).is_ok();
            self.forget_parameters(&definition);
            self.return_buffer(line);
            if self.is_stopped || !is_list || definition.is_variadic {
                return self.is_stopped;
            }
        }
        !self.lexer.pass_line()
    }

    fn keep(&mut self, name: Symbol, definition: Definition) {
        self.macros[name].meaning = Macro::Read(self.definitions.len() as u32);
        self.definitions.push(Rc::new(definition));
    }

    fn check_redefinition(&mut self, name: Token, new: &Definition) {
        let old = self.definition(name.symbol);
        if !self.is_defined(name.symbol) || old.as_ref().is_some_and(|old| old.is_same_as(new, &self.session.symbols)) {
            return;
        }
        let message = format!("'{}' is redefined", self.session.name(name.symbol));
        let warning = Diagnostic::warning(Warning::MacroRedefined, name.span, message);
        self.session.report(warning.with_label(old.map_or(Span::NONE, |old| old.name), "the previous definition"));
    }

    /// Gives nothing for a built-in macro.
    #[inline]
    pub(super) fn definition(&mut self, name: Symbol) -> Option<Rc<Definition>> {
        if let Macro::Unread(span) = self.macros[name].meaning {
            self.read_deferred(name, span);
        }
        let Macro::Read(index) = self.macros[name].meaning else { return None };
        Some(self.definitions[index as usize].clone())
    }

    #[inline(never)]
    fn read_deferred(&mut self, name: Symbol, span: Span) {
        let Some(file) = self.session.sources.file_at(span.start) else { return };
        let mut lexer = self.lexer_for(file);
        lexer.seek(span.end);
        let resumed: Lexer = std::mem::replace(&mut self.lexer, lexer);
        let definition = self.read_definition(span);
        self.lexer = resumed;
        self.keep(name, definition);
    }

    /// Reads the rest of a `#define` line.
    fn read_definition(&mut self, name: Span) -> Definition {
        let mut definition = Definition { name, ..Definition::default() };
        let mut line = self.take_buffer();
        self.read_line(&mut line);
        let body = match line.first() {
            Some(open) if open.kind == Kind::LeftParen && !open.is_spaced() => {
                self.read_parameters(&line, &mut definition)
            }
            _ => Ok(&line[..]),
        };
        let with_parameters = |&token: &Token| match self.parameter_positions[token.symbol].expand() {
            Some(position) => Token { kind: Kind::Parameter, symbol: position, ..token },
            None => token,
        };
        definition.body = body.unwrap_or_default().iter().map(with_parameters).collect();
        let fault = body.err();
        self.forget_parameters(&definition);
        self.return_buffer(line);
        if let Some(first) = definition.body.first_mut() {
            first.flags = Flags::empty();
        }
        let is_operator =
            |token: &Token| matches!(token.kind, Kind::Hash | Kind::HashHash) || token.symbol == sym::VA_OPT;
        definition.has_operators = definition.body.iter().any(is_operator);
        if let Some((span, message)) = fault {
            self.session.error(span, message);
            return Definition { name, ..Definition::default() };
        }
        if definition.has_operators
            && let Err((span, message)) = check_body(&definition, self.session.options.input_kind)
        {
            self.session.error(span, message);
            definition.body.clear();
        }
        definition
    }

    /// Reads the parameter list that `line` starts with, and gives what follows it.
    fn read_parameters<'t>(&mut self, line: &'t [Token], definition: &mut Definition) -> Result<&'t [Token], Fault> {
        let close = line.iter().position(|token| token.kind == Kind::RightParen);
        let close = close.ok_or((line[0].span, "the macro's parameter list has no ')'"))?;
        let parameters = definition.parameters.insert(Vec::new());
        for tokens in line[1..close].split(|token| token.kind == Kind::Comma).filter(|_| close > 1) {
            let span = tokens.first().unwrap_or(&line[close]).span;
            if definition.is_variadic {
                return Err((span, "'...' must be the macro's last parameter"));
            }
            definition.is_variadic = tokens.last().is_some_and(|last| last.kind == Kind::Ellipsis);
            let name = match tokens[..tokens.len() - usize::from(definition.is_variadic)] {
                [] if definition.is_variadic => sym::VA_ARGS,
                [name] if name.kind == Kind::Identifier => name.symbol,
                _ => return Err((span, "expected the name of a macro parameter")),
            };
            if self.parameter_positions[name].is_some() {
                return Err((span, "duplicate macro parameter"));
            }
            self.parameter_positions[name] = Symbol::number(parameters.len()).into();
            parameters.push(name);
        }
        Ok(&line[close + 1..])
    }

    fn forget_parameters(&mut self, definition: &Definition) {
        for &name in definition.parameters.iter().flatten() {
            self.parameter_positions[name] = None.into();
        }
    }

    /// Every macro as a `#define` line, in the order of their names.
    pub(super) fn dump_macros(&mut self) -> Vec<u8> {
        let mut lines = Vec::new();
        for symbol in self.macros.keys() {
            let Some(definition) = self.definition(symbol) else { continue };
            let symbols = &self.session.symbols;
            let mut line = [b"#define ", symbols.bytes(symbol)].concat();
            let parameters = definition.parameters.as_deref().unwrap_or_default();
            if definition.parameters.is_some() {
                let text = |&name| if name == sym::VA_ARGS { &[][..] } else { symbols.bytes(name) };
                line.push(b'(');
                line.extend(parameters.iter().map(text).collect::<Vec<_>>().join(&b','));
                line.extend(if definition.is_variadic { "...)" } else { ")" }.bytes());
            }
            let named = |&token: &Token| match token.kind {
                Kind::Parameter => Token { symbol: parameters[token.symbol.index()], ..token },
                _ => token,
            };
            line.push(b' ');
            line.extend(spell(&definition.body.iter().map(named).collect::<Vec<_>>(), symbols));
            line.push(b'\n');
            lines.push(line);
        }
        lines.sort();
        lines.concat()
    }
}

type Fault = (Span, &'static str);

/// The position of the `)` that matches the `(` which `tokens` starts with.
pub fn matching_paren(tokens: &[Token]) -> Option<usize> {
    tokens.first().filter(|open| open.kind == Kind::LeftParen)?;
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += i32::from(token.kind == Kind::LeftParen) - i32::from(token.kind == Kind::RightParen);
        depth == 0
    })
}

fn check_body(definition: &Definition, input: InputKind) -> Result<(), Fault> {
    let check_ends =
        |body: &[Token]| match body.first().into_iter().chain(body.last()).find(|it| it.kind == Kind::HashHash) {
            Some(paste) => Err((paste.span, "'##' needs a token on each side")),
            None => Ok(()),
        };
    let body = &definition.body[..];
    check_ends(body)?;
    let is_option = |token: &Token| definition.is_variadic && token.is_word(sym::VA_OPT);
    for (index, token) in body.iter().enumerate().filter(|_| definition.parameters.is_some()) {
        let rest = &body[index + 1..];
        let is_operand = |next: &Token| next.kind == Kind::Parameter || is_option(next);
        if token.kind == Kind::Hash && !rest.first().is_some_and(is_operand) && input != InputKind::AssemblerWithCpp {
            return Err((token.span, "'#' must be followed by a macro parameter"));
        }
        if is_option(token) {
            let content =
                &rest[1.min(rest.len())..matching_paren(rest).ok_or((token.span, "__VA_OPT__ needs '(' and ')'"))?];
            check_ends(content)?;
            if content.iter().any(is_option) {
                return Err((token.span, "__VA_OPT__ cannot be nested"));
            }
        }
    }
    Ok(())
}
