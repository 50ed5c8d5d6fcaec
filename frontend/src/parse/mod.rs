//! Tokens to syntax trees, which go to the checker one external declaration at a time.

mod build;
mod numbers;
mod recover;
mod stream;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, reason = "generated")]
    grammar,
    "/parse/grammar.rs"
);

use std::cell::Cell;

use cranelift_entity::EntityRef;
use lalrpop_util::ParseError;

use self::build::{Builder, MissingSemicolon};
pub use self::stream::Stream;
use crate::check::Checker;
use crate::symbol::sym;
use crate::syntax::Expr;
use crate::token::{Kind, Token};

/// What an identifier means in the innermost scope.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    NeverType,
    Type,
    /// Not a type here, but one somewhere before.
    Variable,
}

type Error = ParseError<u32, Kind, MissingSemicolon>;

pub fn parse(mut stream: Stream, checker: &mut Checker) {
    let meanings = vec![Cell::new(Meaning::NeverType); checker.session.symbols.count()];
    for name in [sym::VA_LIST, sym::INT128_T, sym::UINT128_T] {
        meanings[name.index()].set(Meaning::Type);
    }
    let mut start = 0;
    while !checker.session.diagnostics.is_full() {
        let mut builder = Builder::new(&stream, &meanings, checker, start);
        let Err(error) = run(&mut builder, Kind::StartUnit, start..stream.end) else { break };
        start = builder.abandon();
        if !recover::recover(&mut stream, start, error, checker) {
            break;
        }
    }
    checker.apply_pragmas(&stream.pragmas.weak, &stream.pragmas.renames);
}

fn run(builder: &mut Builder, goal: Kind, range: std::ops::Range<u32>) -> Result<Option<Expr>, Error> {
    let tokens = &builder.stream.tokens[..range.end as usize];
    let feed = Feed { tokens, meanings: builder.meanings, position: range.start, due: Some(goal) };
    grammar::StartParser::new().parse(builder, feed)
}

/// The grammar's terminals.
struct Feed<'b> {
    tokens: &'b [Token],
    meanings: &'b [Cell<Meaning>],
    position: u32,
    /// The goal that comes first, or `Name` if the last token is still to be classified.
    due: Option<Kind>,
}

impl Iterator for Feed<'_> {
    type Item = Result<(u32, Kind, u32), MissingSemicolon>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let meaning = |token: &Token| self.meanings[token.symbol.index()].get();
        match self.due.take() {
            Some(Kind::Name) => {
                let is_type = meaning(&self.tokens[self.position as usize - 1]) == Meaning::Type;
                let kind = if is_type { Kind::IsType } else { Kind::IsVariable };
                return Some(Ok((self.position - 1, kind, self.position)));
            }
            Some(goal) => return Some(Ok((self.position, goal, self.position))),
            None => {}
        }
        loop {
            let token = self.tokens.get(self.position as usize)?;
            self.position += 1;
            let kind = match token.kind {
                Kind::Skipped => continue,
                Kind::Identifier if meaning(token) != Meaning::NeverType => *self.due.insert(Kind::Name),
                kind if kind.is_only_infix() => Kind::Infix,
                kind => kind,
            };
            return Some(Ok((self.position - 1, kind, self.position)));
        }
    }
}
