//! The parts of directives that are read as bytes: header names, and what need not become a token to be known.

use minicc_ir::Span;

use super::Lexer;
use crate::scan::{Chunk, find_any};
use crate::token::Flags;

impl Lexer {
    /// Reads the `#` of a directive, if that plainly comes next.
    #[inline]
    pub fn plain_hash(&mut self) -> Option<Span> {
        match self.text[self.position..] {
            [b'\n', b'#', ..] => (self.position, self.layout) = (self.position + 1, Flags::LINE_START),
            _ => self.skip_blanks::<false>(),
        }
        let is_hash = matches!(self.text[self.position..], [b'#', b' ' | b'a'..=b'z', ..]);
        (is_hash && self.layout.contains(Flags::LINE_START)).then(|| {
            (self.position, self.layout) = (self.position + 1, Flags::empty());
            Span::new(self.offset() - 1, self.offset())
        })
    }

    /// Reads the word `define`, if that plainly comes next. Most directives have no other name.
    #[inline]
    pub fn eat_define(&mut self) -> bool {
        let start = self.after_spaces();
        let is_next = matches!(self.text[start..], [b'd', b'e', b'f', b'i', b'n', b'e', b' ' | b'\t', ..]);
        if is_next {
            self.position = start + "define".len();
        }
        is_next
    }

    /// Whether the name of a directive that comes next may start with `if`, `el` or `en`.
    pub fn may_be_at_conditional(&self) -> bool {
        !matches!(self.text[self.after_spaces()..], [b'd' | b'u', ..] | [b'i', b'n', ..])
    }

    #[inline]
    fn after_spaces(&self) -> usize {
        self.position + Chunk::at(&self.text, self.position).among(b" ").trailing_ones() as usize
    }

    pub fn may_be_at_left_paren(&self) -> bool {
        matches!(self.text.get(self.position), Some(b'(' | b'\\'))
    }

    pub fn is_at_newline(&self) -> bool {
        self.text.get(self.position) == Some(&b'\n')
    }

    /// The name in `<...>` or `"..."`, if one comes next on the line, with whether it is in angle brackets.
    pub fn header_name(&mut self) -> Option<(Vec<u8>, bool, Span)> {
        self.skip_blanks::<true>();
        let (&open, rest) = self.text[self.position..].split_first()?;
        let close = [(b'<', b'>'), (b'"', b'"')].into_iter().find(|pair| pair.0 == open)?.1;
        let length = Some(find_any(rest, 0, &[close, b'\n'])).filter(|&length| rest.get(length) == Some(&close))?;
        let start = self.offset();
        (self.position, self.layout) = (self.position + length + 2, Flags::empty());
        Some((rest[..length].to_vec(), open == b'<', Span::new(start, self.offset())))
    }
}
