//! Syntax errors. The statement or declaration at fault is left out, with its braces kept in balance, and the
//! external declaration around it is parsed again.

use minicc_ir::Span;

use super::Stream;
use crate::check::Checker;
use crate::session::Session;
use crate::token::{Flags, Kind, Token};

/// What the parser needed in place of a token.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Punctuator(Kind),
    Declaration,
    Expression,
    Name,
    Statement,
    String,
    Type,
    While,
}

impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Punctuator(kind) => return write!(f, "'{}'", kind.punctuator()),
            Self::Declaration => "a declaration",
            Self::Expression => "an expression",
            Self::Name => "a name",
            Self::Statement => "a statement",
            Self::String => "a string literal",
            Self::Type => "a type",
            Self::While => "'while'",
        })
    }
}

/// Reports an error at the token `at` of the external declaration at `start`, and gives whether parsing can go on.
#[cold]
pub fn recover(stream: &mut Stream, start: u32, at: u32, wanted: Wanted, checker: &mut Checker) -> bool {
    let tokens = &mut stream.tokens[..stream.end as usize];
    let at = at as usize;
    let previous = tokens[..at].iter().rfind(|token| token.kind != Kind::Skipped).copied();
    let (span, message) = describe(&checker.session, previous, tokens.get(at).copied(), wanted);
    checker.session.error(span, message);
    if at == tokens.len() {
        return false;
    }
    let range = faulty_range(tokens, start as usize, at);
    for token in &mut tokens[range] {
        if token.kind == Kind::Identifier {
            checker.excuse(token.symbol);
        }
        token.kind = Kind::Skipped;
    }
    true
}

fn describe(session: &Session, previous: Option<Token>, found: Option<Token>, wanted: Wanted) -> (Span, String) {
    let text = |token: Token| String::from_utf8_lossy(token.spelling(&session.symbols)).into_owned();
    let after_previous = previous.map_or(Span::NONE, |token| Span::new(token.span.end - 1, token.span.end));
    let Some(found) = found else { return (after_previous, format!("expected {wanted} at the end of the file")) };
    match (found.kind, text(found).as_str()) {
        (Kind::Other, quote @ ("\"" | "'")) => return (found.span, format!("missing terminating {quote} character")),
        (Kind::Other | Kind::Hash | Kind::HashHash, stray) => {
            return (found.span, format!("stray '{}' in the program", stray.escape_debug()));
        }
        _ => {}
    }
    if found.kind == Kind::Identifier && wanted == Wanted::Type {
        return (found.span, unknown_type(&text(found)));
    }
    let starts_line = found.flags.contains(Flags::LINE_START);
    if let Some(name) = previous.filter(|token| token.kind == Kind::Identifier && !starts_line)
        && matches!(found.kind, Kind::Identifier | Kind::Qualifier | Kind::Star)
    {
        return (name.span, unknown_type(&text(name)));
    }
    if wanted == Wanted::Punctuator(Kind::Semicolon) && (starts_line || found.kind == Kind::RightBrace) {
        return (after_previous, format!("expected ';' before '{}'", text(found)));
    }
    (found.span, format!("expected {wanted} before '{}'", text(found)))
}

fn unknown_type(name: &str) -> String {
    match name {
        "_Float16" | "__fp16" | "__bf16" | "_BitInt" | "_Decimal32" | "_Decimal64" | "_Decimal128" | "__float128" => {
            format!("the type '{name}' is not supported")
        }
        "bool" => "unknown type name 'bool'; include <stdbool.h>, or use -std=c23".into(),
        _ => format!("unknown type name '{name}'"),
    }
}

/// The statement or declaration around `tokens[at]`, starting no earlier than `start`. It is never empty.
fn faulty_range(tokens: &[Token], start: usize, at: usize) -> std::ops::Range<usize> {
    // For each brace that is open at `at`, where its latest statement starts.
    let mut starts = vec![start];
    let mut parens = vec![0usize];
    for (index, token) in tokens.iter().enumerate().take(at).skip(start) {
        let depth = starts.len() - 1;
        match token.kind {
            Kind::LeftBrace => {
                starts.push(index + 1);
                parens.push(0);
            }
            Kind::RightBrace if depth > 0 => {
                starts.pop();
                parens.pop();
            }
            Kind::LeftParen => parens[depth] += 1,
            Kind::RightParen => parens[depth] = parens[depth].saturating_sub(1),
            Kind::Semicolon if parens[depth] == 0 => starts[depth] = index + 1,
            _ => {}
        }
    }
    let mut first = starts.pop().unwrap_or(start);
    // With nothing left inside the braces, the fault lies in what they belong to.
    let mut depth = 0;
    if tokens[at].kind == Kind::RightBrace && tokens[first..at].iter().all(|token| token.kind == Kind::Skipped) {
        let Some(outer) = starts.pop() else { return at..at + 1 };
        (first, depth) = (outer, 1);
    }
    let is_in_for = tokens[first..at].iter().any(|token| token.kind == Kind::For) && parens.last() != Some(&0);
    for (index, token) in tokens.iter().enumerate().skip(at) {
        let next = tokens.get(index + 1).map_or(Kind::End, |next| next.kind);
        match token.kind {
            Kind::LeftBrace => depth += 1,
            Kind::RightBrace if depth == 0 => return first..index,
            Kind::RightBrace => depth -= 1,
            _ => {}
        }
        let ends = match token.kind {
            Kind::Semicolon => {
                !is_in_for || tokens.get(index + 1).is_some_and(|next| next.flags.contains(Flags::LINE_START))
            }
            Kind::RightBrace => !matches!(next, Kind::Semicolon | Kind::Comma | Kind::RightParen),
            _ => false,
        };
        if ends && depth == 0 && next != Kind::Else {
            return first..index + 1;
        }
    }
    first..tokens.len()
}
