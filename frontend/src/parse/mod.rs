//! Tokens to syntax trees by recursive descent. They go to the checker one external declaration at a time.
//!
//! A position is the index of a token, and a range of them ends after its last token. Attributes are not among the
//! tokens: each construct claims by position those that no construct inside it has taken.

mod attributes;
mod declaration;
mod declarator;
mod expression;
mod keyword;
mod numbers;
mod pragmas;
mod recover;
mod specifier;
mod statement;
mod stream;
mod unused;

use cranelift_entity::EntityRef;
use minicc_ir::Span;

use self::recover::Wanted;
pub use self::stream::Stream;
use crate::check::Checker;
use crate::session::HEIGHT_LIMIT;
use crate::symbol::{Symbol, sym};
use crate::syntax::{Name, Strings};
use crate::token::{Kind, Token};

/// The parser stands at the token that it could not take.
struct Stuck;

type Parsed<T> = Result<T, Stuck>;

struct Parser<'p, 'a> {
    stream: &'p Stream,
    checker: &'p mut Checker<'a>,
    /// The position and kind of the next token.
    at: u32,
    kind: Kind,
    /// The position after the last token that was taken.
    end: u32,
    /// For each symbol, whether it names a type here.
    is_type: &'p mut [bool],
    /// For each symbol, how many identifiers have it.
    mentions: &'p [u8],
    /// The names whose entry in `is_type` the open scopes have inverted.
    inverted: Vec<Symbol>,
    /// The first attribute that has not been passed, and those passed but not claimed.
    next_attribute: usize,
    unclaimed: Vec<usize>,
    /// The levels of the tree above what is being read, and those that the loops around it have put below.
    height: usize,
    /// Why it is stuck, unless that has been reported and nothing can follow.
    wanted: Option<Wanted>,
}

pub fn parse(mut stream: Stream, checker: &mut Checker) {
    let mut is_type = vec![false; checker.session.symbols.count()];
    for name in [sym::VA_LIST, sym::INT128_T, sym::UINT128_T] {
        is_type[name.index()] = true;
    }
    checker.weak_names.extend(stream.pragmas.weak.iter().map(|(name, _)| name.symbol));
    let (mentions, mut start) = (unused::count_mentions(&stream, is_type.len()), 0);
    while !checker.session.diagnostics.is_full() {
        let mut parser = Parser::new(&stream, &mut is_type, &mentions, checker, start);
        let (Err(Stuck), Some(wanted)) = (parser.unit(&mut start), parser.wanted) else { break };
        parser.undo_declarations(0);
        let at = parser.at;
        if !recover::recover(&mut stream, start, at, wanted, checker) {
            break;
        }
    }
    checker.apply_pragmas(&stream.pragmas.weak, &stream.pragmas.renames);
}

impl<'p, 'a> Parser<'p, 'a> {
    fn new(
        stream: &'p Stream,
        is_type: &'p mut [bool],
        mentions: &'p [u8],
        checker: &'p mut Checker<'a>,
        start: u32,
    ) -> Self {
        let next_attribute = stream.attributes.partition_point(|attribute| attribute.position < start);
        let (at, end, inverted, unclaimed, height, wanted) = Default::default();
        let kind = Kind::End;
        let mut this = Self {
            stream,
            checker,
            at,
            kind,
            end,
            is_type,
            mentions,
            inverted,
            next_attribute,
            unclaimed,
            height,
            wanted,
        };
        this.go_to(start);
        this
    }

    /// Keeps `start` at the start of the current external declaration.
    fn unit(&mut self, start: &mut u32) -> Parsed<()> {
        while self.kind != Kind::End {
            if !self.eat(Kind::Semicolon) && !self.skip_unused_declaration() {
                let external = self.external()?;
                self.checker.external(&external);
            }
            self.inverted.clear();
            *start = self.end;
        }
        Ok(())
    }

    #[inline]
    fn token(&self, position: u32) -> &'p Token {
        &self.stream.tokens[position as usize]
    }

    /// The first position from this one on whose token has not been left out.
    #[inline]
    fn unskipped(&self, mut position: u32) -> u32 {
        while self.token(position).kind == Kind::Skipped {
            position += 1;
        }
        position
    }

    #[inline]
    fn go_to(&mut self, position: u32) {
        (self.end, self.at) = (position, self.unskipped(position));
        self.kind = self.token(self.at).kind;
    }

    /// Takes the next token, which must not be `Kind::End`.
    #[inline]
    fn advance(&mut self) -> &'p Token {
        let token = self.token(self.at);
        self.go_to(self.at + 1);
        token
    }

    /// The token after the next, which must not be `Kind::End`.
    #[inline]
    fn second(&self) -> &'p Token {
        self.token(self.unskipped(self.at + 1))
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        let is_next = self.kind == kind;
        if is_next {
            self.go_to(self.at + 1);
        }
        is_next
    }

    #[inline]
    fn expect(&mut self, punctuator: Kind) -> Parsed<()> {
        if self.eat(punctuator) { Ok(()) } else { self.fail(Wanted::Punctuator(punctuator)) }
    }

    #[cold]
    fn fail<T>(&mut self, wanted: Wanted) -> Parsed<T> {
        self.wanted = Some(wanted);
        Err(Stuck)
    }

    /// From the token at `start` to the last that was taken.
    #[inline]
    fn span_from(&self, start: u32) -> Span {
        self.token(start).span.to(self.token(self.end.max(start + 1) - 1).span)
    }

    /// Counts a level of the tree. One taller than the limit could not be walked, or even dropped.
    #[inline]
    fn grow(&mut self) -> Parsed<()> {
        self.height += 1;
        if self.height <= HEIGHT_LIMIT {
            return Ok(());
        }
        self.checker.too_deep(self.token(self.at).span);
        self.wanted = None;
        Err(Stuck)
    }

    /// Reads something that lies a level further down.
    #[inline]
    fn below<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let height = self.height;
        let result = self.grow().and_then(|()| read(self));
        self.height = height;
        result
    }

    /// What follows a token of that kind, if one comes next.
    #[inline]
    fn after<T>(&mut self, kind: Kind, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        if self.eat(kind) { read(self).map(Some) } else { Ok(None) }
    }

    /// Something that may be left out, and the punctuator that ends it.
    #[inline]
    fn up_to<T>(&mut self, end: Kind, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        let item = if self.kind == end { None } else { Some(read(self)?) };
        self.expect(end).map(|()| item)
    }

    #[inline]
    fn parenthesised<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Kind::LeftParen)?;
        let item = read(self)?;
        self.expect(Kind::RightParen).map(|()| item)
    }

    /// One or more, with commas between.
    #[inline]
    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(read(self)?);
            if !self.eat(Kind::Comma) {
                return Ok(items);
            }
        }
    }

    /// One or more, with commas between and perhaps after them, and then `}`.
    fn list_to_brace<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(read(self)?);
            if !self.eat(Kind::Comma) || self.kind == Kind::RightBrace {
                return self.expect(Kind::RightBrace).map(|()| items);
            }
        }
    }

    /// Takes a `}`, or gives false if more can come before one.
    fn ends_braces(&mut self) -> Parsed<bool> {
        match self.kind {
            Kind::RightBrace | Kind::End => self.expect(Kind::RightBrace).map(|()| true),
            _ => Ok(false),
        }
    }

    #[inline]
    fn name(&mut self) -> Parsed<Name> {
        if self.kind != Kind::Identifier {
            return self.fail(Wanted::Name);
        }
        let &Token { symbol, span, .. } = self.advance();
        Ok(Name { symbol, span })
    }

    /// Whether a name and a colon come next.
    fn is_at_label(&self) -> bool {
        self.kind == Kind::Identifier && self.second().kind == Kind::Colon
    }

    fn strings(&mut self) -> Parsed<Strings> {
        let strings: Strings = std::iter::from_fn(|| (self.kind == Kind::String).then(|| *self.advance())).collect();
        if strings.is_empty() { self.fail(Wanted::String) } else { Ok(strings) }
    }

    #[inline]
    fn is_variable_name(&self, token: &Token) -> bool {
        token.kind == Kind::Identifier && !self.is_type[token.symbol.index()]
    }

    /// Reads something whose declarations end with it.
    #[inline]
    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = self.inverted.len();
        let result = read(self);
        self.undo_declarations(outer);
        result
    }

    #[inline]
    fn undo_declarations(&mut self, kept: usize) {
        while let Some(name) = (self.inverted.len() > kept).then(|| self.inverted.pop()).flatten() {
            self.is_type[name.index()] ^= true;
        }
    }

    fn declare(&mut self, name: Option<Name>, is_typedef: bool) {
        if let Some(name) = name.filter(|name| self.is_type[name.symbol.index()] != is_typedef) {
            self.is_type[name.symbol.index()] = is_typedef;
            self.inverted.push(name.symbol);
        }
    }
}
