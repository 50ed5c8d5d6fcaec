//! Passes over the plain declarations of system headers that nothing names, which are most of what a small file includes.

use cranelift_entity::EntityRef;

use super::{Parser, Stream};
use crate::attribute::AttributeKind;
use crate::symbol::sym;
use crate::token::Kind;

/// How many identifiers have each symbol, up to 255.
pub(super) fn count_mentions(stream: &Stream, symbols: usize) -> Vec<u8> {
    let mut mentions = vec![0u8; symbols];
    for token in stream.tokens.iter().filter(|token| token.kind == Kind::Identifier) {
        let count = &mut mentions[token.symbol.index()];
        *count = count.saturating_add(1);
    }
    mentions
}

impl Parser<'_, '_> {
    /// Takes `extern TYPE NAME(...);`, `extern TYPE NAME;` or `typedef TYPE NAME;` if that comes next, and declares nothing that could matter.
    pub(super) fn skip_unused_declaration(&mut self) -> bool {
        let Some(semicolon) = self.end_of_unused_declaration() else { return false };
        let attributes = self.stream.attributes[self.next_attribute..].iter().take_while(|it| it.position <= semicolon);
        let is_skipped = self.unclaimed.is_empty()
            && self.stream.pragmas.renames.is_empty()
            && !attributes.clone().any(|it| matches!(it.kind, AttributeKind::Alias | AttributeKind::WeakRef))
            && self.checker.session.sources.is_in_system_header(self.token(self.at).span.start);
        if is_skipped {
            self.next_attribute += attributes.count();
            self.go_to(semicolon + 1);
        }
        is_skipped
    }

    /// A tag in the result's type would be declared too, and an `asm` label may rename a builtin.
    fn end_of_unused_declaration(&self) -> Option<u32> {
        (self.kind == Kind::Storage && matches!(self.token(self.at).symbol, sym::EXTERN | sym::TYPEDEF))
            .then_some(())?;
        let is_in_type = |&at: &u32| match self.token(at).kind {
            Kind::Identifier => self.is_type[self.token(at).symbol.index()],
            kind => matches!(kind, Kind::TypeWord | Kind::Qualifier | Kind::Star),
        };
        let mut at = (self.at + 1..).find(|at| !is_in_type(at))?;
        let name = self.token(at);
        (name.kind == Kind::Identifier && self.mentions[name.symbol.index()] == 1).then_some(())?;
        if self.token(at + 1).kind != Kind::LeftParen {
            return (self.token(at + 1).kind == Kind::Semicolon).then_some(at + 1);
        }
        let mut depth = 0;
        loop {
            at += 1;
            match self.token(at).kind {
                Kind::LeftParen => depth += 1,
                Kind::RightParen if depth == 1 => {
                    return (self.token(at + 1).kind == Kind::Semicolon).then_some(at + 1);
                }
                Kind::RightParen => depth -= 1,
                Kind::Semicolon | Kind::LeftBrace | Kind::End => return None,
                _ => {}
            }
        }
    }
}
