//! Long runs of plain numbers in initializers, as in tables and embedded files, become one token each. That spares
//! every number two tokens, a syntax node and several checked ones.

use std::rc::Rc;

use crate::syntax::ListedNumber;
use crate::token::{Kind, Token};

/// How many numbers in a row stay as they are, since a short list is best stored element by element.
const SHORT_RUN: usize = 16;

#[derive(Default)]
pub struct NumberRuns {
    /// The numbers that each `Kind::Numbers` token stands for, with its index.
    runs: Vec<(u32, Rc<Vec<ListedNumber>>)>,
    /// For each open bracket from the outermost initializer list on, whether its commas separate initializers.
    is_list: Vec<bool>,
    /// How many numbers in a row have been seen, and where the next would start.
    streak: (usize, usize),
}

impl NumberRuns {
    pub fn at(&self, position: u32) -> Rc<Vec<ListedNumber>> {
        self.runs.get(self.runs.partition_point(|run| run.0 < position)).map(|run| run.1.clone()).unwrap_or_default()
    }

    /// Whether `before` needs to see tokens other than `{`.
    pub fn is_in_list(&self) -> bool {
        !self.is_list.is_empty()
    }

    /// Looks at a token that is about to be added to `tokens`, and may shorten those.
    #[inline]
    pub fn before(&mut self, kind: Kind, tokens: &mut Vec<Token>) {
        let starts_list = kind == Kind::LeftBrace && tokens.last().is_some_and(|last| last.kind == Kind::Assign);
        match kind {
            _ if !self.is_in_list() && !starts_list => {}
            Kind::LeftParen | Kind::LeftBracket => self.is_list.push(false),
            Kind::LeftBrace => self.is_list.push(match tokens.last().map(|last| last.kind) {
                Some(Kind::LeftBrace | Kind::Comma) => self.is_list.last() == Some(&true),
                previous => previous == Some(Kind::Assign),
            }),
            Kind::RightParen | Kind::RightBracket | Kind::RightBrace => _ = self.is_list.pop(),
            // Commas after it may be operators.
            Kind::Question => self.is_list.last_mut().into_iter().for_each(|is_list| *is_list = false),
            Kind::Comma if self.is_list.last() == Some(&true) => self.end_item(tokens),
            _ => {}
        }
    }

    fn end_item(&mut self, tokens: &mut Vec<Token>) {
        let (length, last) = match tokens[..] {
            [.., Token { kind: Kind::Comma, .. }, last @ Token { kind: Kind::Number, .. }] => (1, last),
            [
                ..,
                Token { kind: Kind::Comma, .. },
                Token { kind: Kind::Minus, .. },
                last @ Token { kind: Kind::Number, .. },
            ] => (2, last),
            _ => return,
        };
        let start = tokens.len() - length;
        let count = if start == self.streak.1 { self.streak.0 + 1 } else { 1 };
        if count > SHORT_RUN {
            tokens.truncate(if count == SHORT_RUN + 1 { start } else { start - 1 });
            if count == SHORT_RUN + 1 {
                self.runs.push((start as u32, Rc::default()));
                tokens.push(Token { kind: Kind::Numbers, ..last });
            }
            let number = ListedNumber { text: last.symbol, start: last.span.start, is_negated: length == 2 };
            self.runs.last_mut().into_iter().for_each(|run| Rc::make_mut(&mut run.1).push(number));
        }
        self.streak = (count, tokens.len() + 1);
    }
}
