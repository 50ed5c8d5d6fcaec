//! Gives the attributes that the stream has set aside to the constructs that they belong to.

use super::{Parsed, Parser};
use crate::attribute::AttributeKind;
use crate::syntax::{Attribute, Expr, ExprKind};
use crate::token::Kind;

impl Parser<'_, '_> {
    /// Takes the attributes before the tokens from `first` to `last` that no inner construct has taken.
    #[inline]
    pub(super) fn claim(&mut self, first: u32, last: u32) -> Vec<Attribute> {
        let is_passed = self.stream.attributes.get(self.next_attribute).is_some_and(|next| next.position <= last);
        if is_passed || !self.unclaimed.is_empty() { self.claim_passed(first, last) } else { Vec::new() }
    }

    #[inline(never)]
    fn claim_passed(&mut self, first: u32, last: u32) -> Vec<Attribute> {
        let stream = self.stream;
        if first > stream.end {
            // This construct is itself in an attribute's arguments.
            return Vec::new();
        }
        while stream.attributes.get(self.next_attribute).is_some_and(|next| next.position <= last) {
            self.unclaimed.push(self.next_attribute);
            self.next_attribute += 1;
        }
        let count_before =
            |position| self.unclaimed.partition_point(|&index| stream.attributes[index].position < position);
        let range = count_before(first.min(last + 1))..count_before(last + 1);
        let claimed: Vec<_> = self.unclaimed.drain(range).map(|index| &stream.attributes[index]).collect();
        let resumed = self.end;
        let parsed = claimed.into_iter().map(|raw| {
            self.go_to(stream.end + raw.arguments);
            let arguments = self.attribute_arguments().unwrap_or_else(|_| {
                self.checker.session.error(raw.name.span, "expected expressions as the attribute's arguments");
                Vec::new()
            });
            Attribute { kind: raw.kind, name: raw.name, arguments }
        });
        let attributes = parsed.collect();
        self.go_to(resumed);
        attributes
    }

    fn attribute_arguments(&mut self) -> Parsed<Vec<Expr>> {
        let mut arguments = Vec::new();
        while self.kind != Kind::End {
            // A word such as the `byte` of `mode(byte)` may happen to name a type.
            if self.kind == Kind::Identifier && matches!(self.second().kind, Kind::Comma | Kind::End) {
                arguments.push(self.leaf(|word| ExprKind::Name(word.symbol)));
            } else {
                arguments.push(self.assignment()?);
            }
            if self.kind != Kind::End {
                self.expect(Kind::Comma)?;
            }
        }
        Ok(arguments)
    }

    /// Whether `unused` stands anywhere from `start` to the next token. It is left to be claimed.
    pub(super) fn is_marked_unused(&self, start: u32) -> bool {
        let attributes = &self.stream.attributes[self.stream.attributes.partition_point(|it| it.position < start)..];
        attributes.iter().take_while(|it| it.position <= self.end).any(|it| it.kind == AttributeKind::Unused)
    }
}
