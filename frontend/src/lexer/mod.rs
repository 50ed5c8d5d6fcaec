//! Translation phases 1 to 3: bytes to preprocessing tokens.
//!
//! logos recognises the tokens, except that the commonest take a shorter way. A token that a backslash-newline
//! interrupts is recognised again from a joined copy.

mod common;
mod directive;
mod skip;

use std::sync::Arc;

use logos::Logos;
use minicc_ir::Span;

use self::skip::{Comment, after_splices, comment};
use crate::symbol::{Symbols, sym};
use crate::token::{Flags, Kind, Token};

/// Phase 1: drops a byte-order mark, makes every line end in `\n` alone, and replaces trigraphs if asked.
pub fn clean(mut text: Vec<u8>, trigraphs: bool) -> Vec<u8> {
    if text.starts_with(b"\xef\xbb\xbf") {
        text.drain(..3);
    }
    let has_trigraphs = trigraphs && text.windows(2).any(|pair| pair == b"??");
    if !has_trigraphs && text.iter().fold(true, |is_clean, &byte| is_clean & (byte != b'\r')) {
        return text;
    }
    let trigraph = |last| b"=/'()!<>-".iter().position(|&byte| byte == last).map(|index| b"#\\^[]|{}~"[index]);
    let mut cleaned = Vec::with_capacity(text.len());
    let mut rest = &text[..];
    loop {
        let (byte, length) = match *rest {
            [] => return cleaned,
            [b'\r', b'\n', ..] => (b'\n', 2),
            [b'\r', ..] => (b'\n', 1),
            [b'?', b'?', last, ..] if has_trigraphs => trigraph(last).map_or((b'?', 1), |byte| (byte, 3)),
            [byte, ..] => (byte, 1),
        };
        cleaned.push(byte);
        rest = &rest[length..];
    }
}

/// The kind and length of the token that `text` starts with.
#[inline]
pub fn first_token(text: &[u8]) -> (Kind, usize) {
    let mut lexer = Kind::lexer(text);
    match lexer.next() {
        Some(Ok(kind)) => (kind, lexer.span().end),
        _ => (Kind::Other, 1),
    }
}

/// A token of that kind, spelled by the first `length` bytes of `text`.
#[inline]
pub fn make_token(kind: Kind, text: &[u8], length: usize, span: Span, symbols: &mut Symbols) -> Token {
    let is_plain_punctuator = kind.punctuator().len() == length;
    let symbol = if is_plain_punctuator { sym::EMPTY } else { symbols.intern_start(text, length) };
    Token::new(kind, symbol, span)
}

/// The tokens of one line of text that is in no file, each placed at `span`.
pub fn tokenize(text: &[u8], span: Span, symbols: &mut Symbols) -> Vec<Token> {
    let mut lexer = Lexer::new(Arc::new(text.to_vec()), 0, false);
    let tokens = std::iter::repeat_with(|| Token { span, ..lexer.next::<true>(symbols) });
    tokens.take_while(|token| token.kind != Kind::End).collect()
}

/// The character that a universal character name at the start of `text` stands for, and the name's length.
pub fn universal_character(text: &[u8]) -> Option<(char, usize)> {
    let digits = match text {
        [b'\\', b'u', rest @ ..] => rest.get(..4)?,
        [b'\\', b'U', rest @ ..] => rest.get(..8)?,
        _ => return None,
    };
    let value = digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)?))?;
    Some((char::from_u32(value)?, digits.len() + 2))
}

#[derive(Clone)]
pub struct Lexer {
    text: Arc<Vec<u8>>,
    /// The offset of the text in the source map.
    base: u32,
    position: usize,
    /// That of the next token, from what has been passed so far.
    layout: Flags,
    digit_separators: bool,
}

impl Lexer {
    pub fn new(text: Arc<Vec<u8>>, base: u32, digit_separators: bool) -> Self {
        Self { text, base, position: 0, layout: Flags::LINE_START, digit_separators }
    }

    pub fn offset(&self) -> u32 {
        self.base + self.position as u32
    }

    /// Goes to `offset`, in the middle of a line.
    pub fn seek(&mut self, offset: u32) {
        self.position = (offset - self.base) as usize;
        self.layout = Flags::empty();
    }

    /// The next token. With `IN_LINE`, a newline is not passed but gives `Kind::End`.
    #[inline(always)]
    pub fn next<const IN_LINE: bool>(&mut self, symbols: &mut Symbols) -> Token {
        self.next_common::<IN_LINE>(symbols).unwrap_or_else(|| self.next_of_any_kind::<IN_LINE>(symbols))
    }

    #[inline(never)]
    pub extern "C-unwind" fn next_of_any_kind<const IN_LINE: bool>(&mut self, symbols: &mut Symbols) -> Token {
        if self.text.get(self.position).is_some_and(|&byte| common::may_start_layout(byte)) {
            self.skip_blanks::<IN_LINE>();
        }
        let (start, rest) = (self.offset(), &self.text[self.position..]);
        if rest.first().is_none_or(|&byte| byte == b'\n') {
            return Token::end(Span::new(start, start));
        }
        let flags = std::mem::take(&mut self.layout);
        let (kind, length) = first_token(rest);
        let is_irregular = matches!(
            (kind, rest.get(length)),
            (Kind::Other | Kind::Slash, _)
                | (_, Some(b'\\'))
                | (Kind::Dot, Some(b'.'))
                | (Kind::Identifier | Kind::Number, Some(b'\'' | b'"'))
        );
        if is_irregular && let Some(token) = self.irregular_token(kind, length, symbols) {
            return Token { flags, ..token };
        }
        let rest = &self.text[self.position..];
        self.position += length;
        Token { flags, ..make_token(kind, rest, length, Span::new(start, start + length as u32), symbols) }
    }

    /// An open comment, or a token with a splice, a universal character name or a digit separator in it.
    #[inline(never)]
    fn irregular_token(&mut self, kind: Kind, length: usize, symbols: &mut Symbols) -> Option<Token> {
        let (text, start) = (&self.text[..], self.offset());
        if kind == Kind::Slash && matches!(comment(text, self.position), Comment::Open) {
            self.position = text.len();
            return Some(Token::new(Kind::OpenComment, sym::EMPTY, Span::new(start, start + 2)));
        }
        if kind == Kind::Slash && text.get(self.position + length) != Some(&b'\\') {
            return None;
        }
        // `joined` has the text that could belong to the token, and `ends` where each byte of it ends in the file.
        let (mut joined, mut ends) = (Vec::new(), Vec::new());
        let (mut at, mut quote, mut escaped) = (self.position, None, false);
        let mut window = 16;
        let (kind, length) = loop {
            while let Some(&byte) =
                text.get(at).filter(|&&byte| byte != b'\n' && (quote.is_some() || joined.len() < window))
            {
                let next = text.get(at + 1).copied().unwrap_or(0);
                if let Some((letter, length)) =
                    universal_character(&text[at..]).filter(|it| quote.is_none() && it.0 > '\u{9f}')
                {
                    joined.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
                    at += length;
                } else if byte == b'\'' && self.digit_separators && kind == Kind::Number && next.is_ascii_alphanumeric()
                {
                    at += 1;
                } else {
                    if quote == Some(byte) && !escaped {
                        quote = None;
                    } else if quote.is_none() && matches!(byte, b'"' | b'\'') && joined.len() <= 2 {
                        quote = Some(byte);
                    }
                    escaped = byte == b'\\' && !escaped;
                    joined.push(byte);
                    at += 1;
                }
                ends.resize(joined.len(), at);
                at = after_splices(text, at);
            }
            let (kind, length) = first_token(&joined);
            if length + 4 <= joined.len() || joined.len() < window {
                break (kind, length);
            }
            window = 2 * joined.len();
        };
        self.position = ends[length - 1];
        Some(make_token(kind, &joined, length, Span::new(start, self.offset()), symbols))
    }
}
