//! Translation phases 1 to 3: bytes to preprocessing tokens.
//!
//! logos recognises the tokens. Blanks, comments and dead lines are passed over with `memchr`, and a token that a
//! backslash-newline interrupts is recognised again from a joined copy.

use std::sync::Arc;

use logos::Logos;
use memchr::{memchr, memmem};
use minicc_ir::Span;

use crate::symbol::{Symbols, sym};
use crate::token::{Flags, Kind, Token};

/// Phase 1: drops a byte-order mark, makes every line end in `\n` alone, and replaces trigraphs if asked.
pub fn clean(mut text: Vec<u8>, trigraphs: bool) -> Vec<u8> {
    if text.starts_with(b"\xef\xbb\xbf") {
        text.drain(..3);
    }
    let has_trigraphs = trigraphs && memmem::find(&text, b"??").is_some();
    if !has_trigraphs && memchr(b'\r', &text).is_none() {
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

/// A token of that kind and spelling.
#[inline]
pub fn make_token(kind: Kind, spelling: &[u8], span: Span, symbols: &mut Symbols) -> Token {
    let is_plain_punctuator = kind.punctuator().len() == spelling.len();
    Token::new(kind, if is_plain_punctuator { sym::EMPTY } else { symbols.intern(spelling) }, span)
}

/// The tokens of one line of text that is in no file, each placed at `span`.
pub fn tokenize(text: &[u8], span: Span, symbols: &mut Symbols) -> Vec<Token> {
    let mut lexer = Lexer::new(Arc::new(text.to_vec()), 0, false);
    let tokens = std::iter::repeat_with(|| Token { span, ..lexer.next::<true>(symbols) });
    tokens.take_while(|token| token.kind != Kind::End).collect()
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0)
}

/// The position after any backslash-newlines at `at`. As in gcc, blanks may stand between the two.
fn after_splices(text: &[u8], mut at: usize) -> usize {
    while text.get(at) == Some(&b'\\') {
        let next = at + 1 + text[at + 1..].iter().take_while(|&&byte| is_blank(byte)).count();
        if text.get(next) != Some(&b'\n') {
            break;
        }
        at = next + 1;
    }
    at
}

fn is_spliced(text: &[u8], newline: usize) -> bool {
    text[..newline].iter().rfind(|&&byte| !is_blank(byte)) == Some(&b'\\')
}

enum Comment {
    None,
    EndsAt(usize),
    Open,
}

/// The comment, if any, that the `/` at `at` starts. A line comment ends before its newline.
fn comment(text: &[u8], at: usize) -> Comment {
    let second = after_splices(text, at + 1);
    let body = text.get(second + 1..).unwrap_or_default();
    match text.get(second) {
        Some(b'/') => {
            let mut newlines = memchr::memchr_iter(b'\n', body).map(|found| second + 1 + found);
            Comment::EndsAt(newlines.find(|&newline| !is_spliced(text, newline)).unwrap_or(text.len()))
        }
        Some(b'*') => {
            let ends = |&slash: &usize| {
                let mut before = &body[..slash];
                while before.ends_with(b"\n") && is_spliced(before, before.len() - 1) {
                    before = &before[..memchr::memrchr(b'\\', before).unwrap_or(0)];
                }
                before.ends_with(b"*")
            };
            memchr::memchr_iter(b'/', body)
                .find(ends)
                .map_or(Comment::Open, |slash| Comment::EndsAt(second + slash + 2))
        }
        _ => Comment::None,
    }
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
    at_line_start: bool,
    digit_separators: bool,
}

impl Lexer {
    pub fn new(text: Arc<Vec<u8>>, base: u32, digit_separators: bool) -> Self {
        Self { text, base, position: 0, at_line_start: true, digit_separators }
    }

    pub fn offset(&self) -> u32 {
        self.base + self.position as u32
    }

    /// Goes to `offset`, in the middle of a line.
    pub fn seek(&mut self, offset: u32) {
        self.position = (offset - self.base) as usize;
        self.at_line_start = false;
    }

    /// Passes blanks and comments, and newlines too unless `IN_LINE`.
    #[inline]
    fn skip_blanks<const IN_LINE: bool>(&mut self) -> Flags {
        let text = &self.text[..];
        let mut flags = if self.at_line_start { Flags::LINE_START } else { Flags::empty() };
        let mut at = self.position;
        while let Some(&byte) = text.get(at) {
            match byte {
                _ if is_blank(byte) => {
                    flags |= Flags::SPACE_BEFORE;
                    at += 1;
                }
                b'\n' if !IN_LINE => {
                    flags = Flags::LINE_START;
                    at += 1;
                }
                b'/' => {
                    let Comment::EndsAt(end) = comment(text, at) else { break };
                    flags |= Flags::SPACE_BEFORE;
                    at = end;
                }
                b'\\' if after_splices(text, at) > at => at = after_splices(text, at),
                _ => break,
            }
        }
        self.position = at;
        self.at_line_start = flags.contains(Flags::LINE_START);
        flags
    }

    /// Where the next token starts, or nothing at the end of the file.
    pub fn next_offset(&mut self) -> Option<u32> {
        self.skip_blanks::<false>();
        (self.position < self.text.len()).then(|| self.offset())
    }

    /// The next token. With `IN_LINE`, a newline is not passed but gives `Kind::End`.
    #[inline]
    pub fn next<const IN_LINE: bool>(&mut self, symbols: &mut Symbols) -> Token {
        let flags = self.skip_blanks::<IN_LINE>();
        let (start, rest) = (self.offset(), &self.text[self.position..]);
        if rest.first().is_none_or(|&byte| byte == b'\n') {
            return Token::end(Span::new(start, start));
        }
        self.at_line_start = false;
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
        let spelling = &self.text[self.position..self.position + length];
        self.position += length;
        Token { flags, ..make_token(kind, spelling, Span::new(start, start + length as u32), symbols) }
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
        Some(make_token(kind, &joined[..length], Span::new(start, self.offset()), symbols))
    }

    /// The name in `<...>` or `"..."`, if one comes next on the line, with whether it is in angle brackets.
    pub fn header_name(&mut self) -> Option<(Vec<u8>, bool, Span)> {
        self.skip_blanks::<true>();
        let (&open, rest) = self.text[self.position..].split_first()?;
        let close = [(b'<', b'>'), (b'"', b'"')].into_iter().find(|pair| pair.0 == open)?.1;
        let length = memchr::memchr2(close, b'\n', rest).filter(|&length| rest[length] == close)?;
        let start = self.offset();
        self.position += length + 2;
        Some((rest[..length].to_vec(), open == b'<', Span::new(start, self.offset())))
    }

    /// Goes to the newline that ends this logical line, without making tokens.
    pub fn skip_line(&mut self) {
        let text = &self.text[..];
        let mut at = self.position;
        // Quotes matter only on a line that goes on or may have a comment.
        if let Some(newline) = memchr::memchr2(b'\n', b'/', &text[at..]).map(|found| at + found) {
            at = if text[newline] == b'\n' && !is_spliced(text, newline) { newline } else { at };
        }
        self.position = loop {
            let Some(found) = text[at..].iter().position(|byte| matches!(byte, b'\n' | b'/' | b'"' | b'\'')) else {
                break text.len();
            };
            at += found;
            at = match text[at] {
                b'\n' if is_spliced(text, at) => at + 1,
                b'\n' => break at,
                b'/' => match comment(text, at) {
                    Comment::None => at + 1,
                    Comment::EndsAt(end) => end,
                    Comment::Open => break at,
                },
                quote => after_literal(text, at + 1, quote),
            };
        };
        self.at_line_start = false;
    }

    /// Passes lines up to the next directive and its `#`. Gives false at the end of the file.
    pub fn skip_to_directive(&mut self) -> bool {
        loop {
            self.skip_line();
            self.skip_blanks::<false>();
            self.at_line_start = false;
            match self.text[self.position..] {
                [] | [b'/', b'*', ..] => return false,
                [b'#', ..] => self.position += 1,
                [b'%', b':', ..] => self.position += 2,
                [b'/', ..] => {
                    self.position += 1;
                    continue;
                }
                _ => continue,
            }
            return true;
        }
    }
}

/// The position after the closing `quote`, or that of the end of the line if there is none.
fn after_literal(text: &[u8], mut at: usize, quote: u8) -> usize {
    let mut escaped = false;
    loop {
        at = after_splices(text, at);
        match text.get(at) {
            None | Some(b'\n') => return at,
            Some(&byte) if byte == quote && !escaped => return at + 1,
            Some(&byte) => escaped = byte == b'\\' && !escaped,
        }
        at += 1;
    }
}
