//! The preprocessed tokens, made ready for the parser: keywords are told from identifiers, and attributes and
//! pragmas, which may stand almost anywhere, are set aside with their positions.

use std::hint::select_unpredictable;

use cranelift_entity::EntityRef;
use minicc_ir::Span;
use minicc_ir::diagnostic::Warning;

use super::keyword::keyword;
use super::numbers::NumberRuns;
use super::pragmas::Pragmas;
use crate::attribute::{self, AttributeKind};
use crate::preprocess::Preprocessor;
use crate::session::{NESTING_LIMIT, TOKEN_LIMIT};
use crate::symbol::Symbol;
use crate::syntax::Name;
use crate::token::{Kind, Token};

pub struct RawAttribute {
    /// The index of the token that it stands before.
    pub position: u32,
    pub kind: AttributeKind,
    pub name: Name,
    /// Where its arguments start, counted from `Stream::end`.
    pub arguments: u32,
}

#[derive(Default)]
pub struct Stream {
    /// The translation unit, then the arguments of each attribute, each with a `Kind::End` after it.
    pub tokens: Vec<Token>,
    pub end: u32,
    pub attributes: Vec<RawAttribute>,
    pub pragmas: Pragmas,
    pub numbers: NumberRuns,
}

/// What the reader needs to know about every token's kind.
#[derive(Clone, Copy)]
struct Traits {
    /// How many brackets it opens.
    opens: i8,
    /// Whether it just goes into the stream, outside an initializer list.
    is_plain: bool,
}

const TRAITS: [Traits; 256] = {
    use Kind::*;
    let mut traits = [Traits { opens: 0, is_plain: true }; 256];
    let special = Traits { opens: 0, is_plain: false };
    (traits[End as usize], traits[Extension as usize]) = (special, special);
    (traits[Pragma as usize], traits[Attribute as usize]) = (special, special);
    traits[LeftParen as usize].opens = 1;
    traits[LeftBracket as usize] = Traits { opens: 1, ..special };
    traits[LeftBrace as usize] = Traits { opens: 1, ..special };
    traits[RightParen as usize].opens = -1;
    traits[RightBracket as usize].opens = -1;
    traits[RightBrace as usize].opens = -1;
    traits
};

struct Reader<'p, 's, 'a> {
    preprocessor: &'p mut Preprocessor<'s, 'a>,
    stream: Stream,
    arguments: Vec<Token>,
    /// The kind and the usual spelling of each known symbol, and last those of any other.
    keywords: [(Kind, Symbol); Symbol::KNOWN_COUNT + 1],
    /// How many brackets are open.
    depth: usize,
}

impl Stream {
    pub fn read(preprocessor: &mut Preprocessor, main_file_bytes: usize) -> Self {
        let stream =
            Stream { tokens: Vec::with_capacity((main_file_bytes / 4).clamp(1 << 14, 1 << 22)), ..Stream::default() };
        let standard = preprocessor.session.options.standard;
        let keywords = std::array::from_fn(|index| keyword(Symbol::new(index), standard));
        let arguments = vec![Token::end(Span::NONE)];
        let mut reader = Reader { preprocessor, stream, arguments, keywords, depth: 0 };
        reader.read();
        let Reader { mut stream, arguments, .. } = reader;
        stream.end = stream.tokens.len() as u32;
        stream.tokens.extend(arguments);
        stream
    }
}

impl Reader<'_, '_, '_> {
    /// Tells keywords and counts brackets. A branch for either would be mispredicted at every other token.
    #[inline(always)]
    fn classify(&mut self, mut token: Token) -> Token {
        let (kind, symbol) = self.keywords[token.symbol.index().min(Symbol::KNOWN_COUNT)];
        let is_keyword = (token.kind == Kind::Identifier) & (kind != Kind::Identifier);
        token.kind = select_unpredictable(is_keyword, kind, token.kind);
        token.symbol = select_unpredictable(is_keyword, symbol, token.symbol);
        self.depth = self.depth.saturating_add_signed(TRAITS[token.kind as usize].opens.into());
        if self.depth > NESTING_LIMIT {
            self.exceed(token.span, "brackets are nested deeper", NESTING_LIMIT, "");
        }
        token
    }

    #[cold]
    fn exceed(&mut self, span: Span, what: &str, limit: usize, unit: &str) {
        self.preprocessor.stop(span, format!("{what} than the limit of {limit}{unit}"));
    }

    #[inline(never)]
    extern "C-unwind" fn next(&mut self) -> Token {
        let token = self.preprocessor.next_plain().unwrap_or_else(|| self.preprocessor.next());
        self.classify(token)
    }

    #[inline(never)]
    fn read(&mut self) {
        let mut count = 0;
        loop {
            // With one copy of `accept` for both, every token would go through memory.
            let goes_on = match self.preprocessor.next_plain() {
                Some(token) => self.accept(token),
                None => {
                    let token = self.preprocessor.next();
                    self.accept(token)
                }
            };
            count += 1;
            if !goes_on {
                return;
            } else if count == TOKEN_LIMIT {
                let span = self.stream.tokens.last().map_or(Span::NONE, |last| last.span);
                self.exceed(span, "the translation unit has more", TOKEN_LIMIT, " tokens");
            }
        }
    }

    /// Gives false at the end of the input.
    #[inline(always)]
    fn accept(&mut self, token: Token) -> bool {
        let Token { kind, flags, symbol, span } = self.classify(token);
        if TRAITS[kind as usize].is_plain & !self.stream.numbers.is_in_list() {
            self.stream.tokens.push(Token { kind, flags, symbol, span });
        } else if kind != Kind::End {
            self.add(Token { kind, flags, symbol, span });
        }
        kind != Kind::End
    }

    #[inline(never)]
    extern "C-unwind" fn add(&mut self, token: Token) {
        match (token.kind, self.stream.tokens.last()) {
            (Kind::Extension, _) => {}
            (Kind::Pragma, _) => {
                let position = self.stream.tokens.len() as u32;
                self.stream.pragmas.read(token, position, self.depth > 0, self.preprocessor.session)
            }
            (Kind::Attribute, _) => {
                if self.expect([Kind::LeftParen; 2], token) && self.attributes(Kind::RightParen, token) {
                    self.expect([Kind::RightParen], token);
                }
            }
            (Kind::LeftBracket, Some(Token { kind: Kind::LeftBracket, .. })) => {
                self.stream.tokens.pop();
                self.stream.numbers.before(Kind::RightBracket, &mut self.stream.tokens);
                if self.attributes(Kind::RightBracket, token) {
                    self.expect([Kind::RightBracket], token);
                }
            }
            (kind, _) => {
                self.stream.numbers.before(kind, &mut self.stream.tokens);
                self.stream.tokens.push(token);
            }
        }
    }

    fn expect<const N: usize>(&mut self, kinds: [Kind; N], start: Token) -> bool {
        kinds.into_iter().all(|kind| self.next().kind == kind) || self.malformed(start)
    }

    fn malformed(&mut self, start: Token) -> bool {
        self.preprocessor
            .stop(start.span, "expected an attribute list, as __attribute__((a, b(...))) or [[a, b(...)]]");
        false
    }

    /// Reads attributes up to and with `close`.
    fn attributes(&mut self, close: Kind, start: Token) -> bool {
        loop {
            let mut name = self.preprocessor.next();
            let mut after = name;
            if name.kind == Kind::Identifier {
                let mut is_foreign = false;
                after = self.next();
                if after.kind == Kind::Colon && self.next().kind == Kind::Colon {
                    is_foreign = attribute::bare(self.preprocessor.session.symbols.bytes(name.symbol)) != b"gnu";
                    name = self.preprocessor.next();
                    after = self.next();
                }
                let first = self.arguments.len();
                if after.kind == Kind::LeftParen {
                    self.read_arguments();
                    after = self.next();
                }
                self.add_attribute(Name { symbol: name.symbol, span: name.span }, first, is_foreign);
            } else if name.kind == close {
                self.depth = self.depth.saturating_sub(1);
            }
            if after.kind != Kind::Comma {
                return after.kind == close || self.malformed(start);
            }
        }
    }

    fn read_arguments(&mut self) {
        let depth = self.depth;
        loop {
            let token = self.next();
            if self.depth < depth || token.kind == Kind::End {
                return;
            }
            self.arguments.extend((token.kind != Kind::Extension).then_some(token));
        }
    }

    fn add_attribute(&mut self, name: Name, first_argument: usize, is_foreign: bool) {
        let session = &mut *self.preprocessor.session;
        match attribute::kind(session.symbols.bytes(name.symbol)).filter(|_| !is_foreign) {
            None => session.warn(
                Warning::Attributes,
                name.span,
                format!("the attribute '{}' is ignored", session.name(name.symbol)),
            ),
            Some(AttributeKind::Hint) => {}
            Some(AttributeKind::Optimize) => {
                self.arguments[first_argument..].iter().for_each(|token| session.relax(token.symbol))
            }
            Some(AttributeKind::Refused(feature)) => session.error(name.span, format!("{feature} are not supported")),
            Some(kind) => {
                // Positions must not go back, even where tokens have been taken off the end.
                let position =
                    self.stream.attributes.last().map_or(0, |last| last.position).max(self.stream.tokens.len() as u32);
                let arguments = first_argument as u32;
                self.arguments.push(Token::end(name.span));
                return self.stream.attributes.push(RawAttribute { position, kind, name, arguments });
            }
        }
        self.arguments.truncate(first_argument);
    }
}
