//! Macro definitions (C11 6.10.3).

use std::cell::OnceCell;
use std::rc::Rc;

use cranelift_entity::EntityRef;
use minicc_ir::Span;
use minicc_ir::diagnostic::{Diagnostic, Warning};

use super::Preprocessor;
use super::builtin_macros::BuiltinMacro;
use crate::InputKind;
use crate::lexer::Lexer;
use crate::symbol::{Symbol, sym};
use crate::token::{Flags, Kind, Token, spell};

pub enum Macro {
    Builtin(BuiltinMacro),
    /// Most macros of system headers are never used, so their definitions are read at their first use.
    Defined {
        name: Span,
        definition: OnceCell<Definition>,
    },
}

#[derive(Default)]
pub struct Definition {
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Symbol>>,
    pub is_variadic: bool,
    pub body: Vec<Token>,
    /// Whether the body is just copied: it has no parameters and no `##`.
    pub is_plain: bool,
}

impl Definition {
    fn is_same_as(&self, other: &Self) -> bool {
        let key = |token: &Token| (token.kind, token.symbol, token.is_spaced());
        (&self.parameters, self.is_variadic) == (&other.parameters, other.is_variadic)
            && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}

impl Preprocessor<'_, '_> {
    pub(super) fn define(&mut self, name: Token) {
        if name.symbol == sym::DEFINED {
            self.session.error(name.span, "'defined' cannot be the name of a macro");
            return self.lexer.skip_line();
        }
        let definition = OnceCell::new();
        if self.is_in_system_header() {
            self.lexer.skip_line();
        } else {
            let new = definition.get_or_init(|| self.read_definition());
            self.check_redefinition(name, new);
        }
        self.macros[name.symbol].definition = Some(Rc::new(Macro::Defined { name: name.span, definition }));
    }

    fn check_redefinition(&mut self, name: Token, new: &Definition) {
        let Some(old) = self.macros[name.symbol].definition.clone() else { return };
        let old_name = match &*old {
            Macro::Builtin(_) => Span::NONE,
            Macro::Defined { name, definition } if self.definition(*name, definition).is_same_as(new) => return,
            Macro::Defined { name, .. } => *name,
        };
        let message = format!("'{}' is redefined", self.session.name(name.symbol));
        let warning = Diagnostic::warning(Warning::MacroRedefined, name.span, message);
        self.session.report(warning.with_label(old_name, "the previous definition"));
    }

    /// The definition of the macro whose name is defined at `name`.
    pub(super) fn definition<'m>(&mut self, name: Span, definition: &'m OnceCell<Definition>) -> &'m Definition {
        definition.get_or_init(|| {
            let Some(file) = self.session.sources.file_at(name.start) else { return Definition::default() };
            let mut lexer = self.lexer_for(file);
            lexer.seek(name.end);
            let resumed: Lexer = std::mem::replace(&mut self.lexer, lexer);
            let definition = self.read_definition();
            self.lexer = resumed;
            definition
        })
    }

    /// Reads the rest of a `#define` line.
    fn read_definition(&mut self) -> Definition {
        let mut definition = Definition::default();
        let mut line = self.take_buffer();
        self.read_line(&mut line);
        let mut body = &line[..];
        if body.first().is_some_and(|open| open.kind == Kind::LeftParen && !open.is_spaced()) {
            match read_parameters(body, &mut definition) {
                Ok(rest) => body = rest,
                Err((span, message)) => {
                    self.session.error(span, message);
                    return Definition::default();
                }
            }
        }
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        definition.body.extend(body.iter().map(
            |&token| match parameters.iter().position(|&name| token.is_word(name)) {
                Some(position) => Token { kind: Kind::Parameter, symbol: Symbol::number(position), ..token },
                None => token,
            },
        ));
        self.return_buffer(line);
        if let Some(first) = definition.body.first_mut() {
            first.flags = Flags::empty();
        }
        let is_special =
            |token: &Token| matches!(token.kind, Kind::Parameter | Kind::HashHash) || token.is_word(sym::VA_OPT);
        definition.is_plain = !definition.body.iter().any(is_special);
        if let Err((span, message)) = check_body(&definition, self.session.options.input_kind) {
            self.session.error(span, message);
            definition.body.clear();
        }
        definition
    }

    /// Every macro as a `#define` line, in the order of their names.
    pub(super) fn dump_macros(&mut self) -> Vec<u8> {
        let defined = self.macros.iter().filter_map(|(name, slot)| Some((name, slot.definition.clone()?)));
        let mut lines = Vec::new();
        for (symbol, entry) in defined.collect::<Vec<_>>() {
            let Macro::Defined { name, definition } = &*entry else { continue };
            let definition = self.definition(*name, definition);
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

/// Reads the parameter list that `line` starts with, and gives what follows it.
fn read_parameters<'t>(line: &'t [Token], definition: &mut Definition) -> Result<&'t [Token], Fault> {
    let close = line.iter().position(|token| token.kind == Kind::RightParen);
    let close = close.ok_or((line[0].span, "the macro's parameter list has no ')'"))?;
    let mut parameters = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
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
        if !seen.insert(name) {
            return Err((span, "duplicate macro parameter"));
        }
        parameters.push(name);
    }
    definition.parameters = Some(parameters);
    Ok(&line[close + 1..])
}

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
