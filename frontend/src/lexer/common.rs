//! A short way to the commonest tokens: words, plain numbers, brackets and some operators of one byte.

use minicc_ir::Span;

use super::Lexer;
use super::skip::is_blank;
use crate::scan::{CHUNK_BYTES, Chunk};
use crate::symbol::{Symbols, sym};
use crate::token::{Flags, Kind, Token};

/// What a byte tells about the token that it starts or follows.
#[derive(Clone, Copy)]
struct Clue {
    /// The token that it starts, if that is a word or is this byte alone. `End` is for layout, and `Other` for doubt.
    starts: Kind,
    /// That token is not sure to be over if the next byte's `continues` has one of these bits.
    ends_unless: u8,
    continues: u8,
}

const CLUES: [Clue; 256] = {
    const WORD: u8 = 1;
    const NUMBER: u8 = 2;
    const OPERATOR: u8 = 4;
    let (mut clues, mut byte) = ([Clue { starts: Kind::Other, ends_unless: 0, continues: 0 }; 256], 0);
    while byte < 256 {
        let (starts, ends_unless) = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => (Kind::Identifier, WORD),
            b'0'..=b'9' => (Kind::Number, WORD | NUMBER),
            b'(' => (Kind::LeftParen, 0),
            b')' => (Kind::RightParen, 0),
            b'[' => (Kind::LeftBracket, 0),
            b']' => (Kind::RightBracket, 0),
            b'{' => (Kind::LeftBrace, 0),
            b'}' => (Kind::RightBrace, 0),
            b',' => (Kind::Comma, 0),
            b';' => (Kind::Semicolon, 0),
            b'#' => (Kind::Hash, OPERATOR),
            b'*' => (Kind::Star, OPERATOR),
            b'=' => (Kind::Assign, OPERATOR),
            b'!' => (Kind::Bang, OPERATOR),
            b'&' => (Kind::Amp, OPERATOR),
            b'+' => (Kind::Plus, OPERATOR),
            b'-' => (Kind::Minus, OPERATOR),
            b'\n' | b'/' | b'\\' => (Kind::End, 0),
            other if is_blank(other) => (Kind::End, 0),
            _ => (Kind::Other, 0),
        };
        let continues = match byte as u8 {
            b'\\' => WORD | OPERATOR,
            b'$' | b'\'' | b'"' | 0x80.. => WORD,
            b'+' | b'-' => NUMBER | OPERATOR,
            b'.' => NUMBER,
            b'#' | b'=' | b'&' | b'>' => OPERATOR,
            _ => 0,
        };
        clues[byte] = Clue { starts, ends_unless, continues };
        byte += 1;
    }
    clues
};

pub(super) fn may_start_layout(byte: u8) -> bool {
    CLUES[usize::from(byte)].starts == Kind::End
}

impl Lexer {
    /// The next token if `CLUES` can tell it. Otherwise it may only pass layout, which the next call takes account of.
    #[inline(always)]
    pub fn next_common<const IN_LINE: bool>(&mut self, symbols: &mut Symbols) -> Option<Token> {
        let (mut start, mut flags) = (self.position, self.layout);
        let &[first, second] = self.text.get(start..)?.first_chunk()?;
        let is_spaced = first == b' ';
        start += usize::from(is_spaced);
        flags |= Flags::from_bits_retain(Flags::SPACE_BEFORE.bits() * u16::from(is_spaced));
        let mut clue = CLUES[usize::from(if is_spaced { second } else { first })];
        if clue.starts == Kind::End {
            self.skip_blanks::<IN_LINE>();
            (start, flags) = (self.position, self.layout);
            clue = CLUES[usize::from(*self.text.get(start)?)];
        }
        let window: &[u8; 3 * CHUNK_BYTES + 1] = self.text.get(start..)?.first_chunk()?;
        let ends_at = |length: usize| CLUES[usize::from(window[length])].continues & clue.ends_unless == 0;
        let (length, symbol) = match clue.starts {
            Kind::Identifier | Kind::Number => {
                let word_bytes = |index| u64::from(Chunk::at(window, index * CHUNK_BYTES).word_bytes());
                let length = word_bytes(0).trailing_ones() as usize;
                if length < CHUNK_BYTES {
                    (length, ends_at(length).then(|| symbols.intern_short(Chunk::at(window, 0), length))?)
                } else {
                    let length = CHUNK_BYTES + (word_bytes(1) | word_bytes(2) << CHUNK_BYTES).trailing_ones() as usize;
                    let is_whole = length < 3 * CHUNK_BYTES && ends_at(length);
                    (length, is_whole.then(|| symbols.intern_start(window, length))?)
                }
            }
            Kind::End | Kind::Other => return None,
            _ => (1, ends_at(1).then_some(sym::EMPTY)?),
        };
        (self.position, self.layout) = (start + length, Flags::empty());
        Some(Token { kind: clue.starts, flags, symbol, span: Span::new(self.base + start as u32, self.offset()) })
    }
}

#[test]
fn the_short_way_agrees_with_logos() {
    let mut symbols = Symbols::new();
    for (first, second) in (0..=u8::MAX).flat_map(|first| (0..=u8::MAX).map(move |second| (first, second))) {
        for middle in ["", "e", "abcdefghijklmn_1"] {
            let text = [&[first], middle.as_bytes(), &[second], b"1", &[b' '; 64]].concat();
            let mut lexers = [0; 2].map(|_| Lexer::new(text.clone().into(), 1, true));
            let Some(quick) = lexers[0].next_common::<false>(&mut symbols) else { continue };
            let key = |token: Token| (token.kind, token.flags, token.symbol, token.span);
            assert_eq!(key(quick), key(lexers[1].next_of_any_kind::<false>(&mut symbols)), "{}", text.escape_ascii());
        }
    }
}
