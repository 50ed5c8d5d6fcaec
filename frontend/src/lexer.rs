//! Translation phases 1 to 3: bytes to preprocessing tokens.
//!
//! logos recognises the tokens, except that the commonest take a shorter way. Blanks, comments and dead lines are
//! passed over a chunk at a time, and a token that a backslash-newline interrupts is recognised again from a joined copy.

use std::sync::Arc;

use logos::Logos;
use minicc_ir::Span;

use crate::scan::{CHUNK_BYTES, Chunk, find_any};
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

/// The tokens of one line of text that is in no file, each placed at `span`.
pub fn tokenize(text: &[u8], span: Span, symbols: &mut Symbols) -> Vec<Token> {
    let mut lexer = Lexer::new(Arc::new(text.to_vec()), 0, false);
    let tokens = std::iter::repeat_with(|| Token { span, ..lexer.next::<true>(symbols) });
    tokens.take_while(|token| token.kind != Kind::End).collect()
}

const fn is_blank(byte: u8) -> bool {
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
    let mut end = second;
    match text.get(second) {
        Some(b'/') => loop {
            end = find_any(text, end + 1, b"\n");
            if end == text.len() || !is_spliced(text, end) {
                return Comment::EndsAt(end);
            }
        },
        Some(b'*') => loop {
            end = find_any(text, end + 1, b"/");
            if end == text.len() {
                return Comment::Open;
            }
            if without_last_splices(&text[second + 1..end]).ends_with(b"*") {
                return Comment::EndsAt(end + 1);
            }
        },
        _ => Comment::None,
    }
}

fn without_last_splices(mut text: &[u8]) -> &[u8] {
    while text.ends_with(b"\n") && is_spliced(text, text.len() - 1) {
        text = &text[..text.iter().rposition(|&byte| byte == b'\\').unwrap_or(0)];
    }
    text
}

/// Whether nothing but blanks lies before `at` in its logical line, or after the position `bare_until` in that line.
fn starts_line(text: &[u8], mut at: usize, bare_until: usize) -> bool {
    while at != bare_until {
        at = match without_last_splices(&text[..at]) {
            joined if joined.len() < at => joined.len(),
            [.., last] if is_blank(*last) => at - 1,
            before => return before.ends_with(b"\n"),
        };
    }
    true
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

    pub fn is_at_newline(&self) -> bool {
        self.text.get(self.position) == Some(&b'\n')
    }

    pub fn may_be_at_left_paren(&self) -> bool {
        matches!(self.text.get(self.position), Some(b'(' | b'\\'))
    }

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

    #[inline]
    fn after_spaces(&self) -> usize {
        self.position + Chunk::at(&self.text, self.position).among(b" ").trailing_ones() as usize
    }

    /// Whether the name of a directive that comes next may start with `if`, `el` or `en`.
    pub fn may_be_at_conditional(&self) -> bool {
        !matches!(self.text[self.after_spaces()..], [b'd' | b'u', ..] | [b'i', b'n', ..])
    }

    /// Goes to `offset`, in the middle of a line.
    pub fn seek(&mut self, offset: u32) {
        self.position = (offset - self.base) as usize;
        self.layout = Flags::empty();
    }

    /// Passes blanks and comments, and newlines too unless `IN_LINE`.
    #[inline(never)]
    fn skip_blanks<const IN_LINE: bool>(&mut self) {
        let text = &self.text[..];
        let (mut at, mut flags) = (self.position, self.layout);
        while let Some(&byte) = text.get(at) {
            match byte {
                b'\n' if !IN_LINE => {
                    flags = Flags::LINE_START;
                    at += 1;
                }
                _ if is_blank(byte) => {
                    flags |= Flags::SPACE_BEFORE;
                    at += 1 + Chunk::at(text, at + 1).among(b" \t").trailing_ones() as usize;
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
        (self.position, self.layout) = (at, flags);
    }

    /// Where the next token starts, or nothing at the end of the file.
    pub fn next_offset(&mut self) -> Option<u32> {
        self.skip_blanks::<false>();
        (self.position < self.text.len()).then(|| self.offset())
    }

    /// The next token. With `IN_LINE`, a newline is not passed but gives `Kind::End`.
    #[inline(always)]
    pub fn next<const IN_LINE: bool>(&mut self, symbols: &mut Symbols) -> Token {
        self.next_common::<IN_LINE>(symbols).unwrap_or_else(|| self.next_of_any_kind::<IN_LINE>(symbols))
    }

    /// The next token if `CLUES` can tell it. Otherwise it may only pass layout, which the next call takes account of.
    #[inline(always)]
    pub fn next_common<const IN_LINE: bool>(&mut self, symbols: &mut Symbols) -> Option<Token> {
        let (mut start, mut flags) = (self.position, self.layout);
        let &[first, second] = self.text.get(start..)?.first_chunk()?;
        let is_spaced = first == b' ';
        start += usize::from(is_spaced);
        flags |= Flags::from_bits_retain(Flags::SPACE_BEFORE.bits() * u8::from(is_spaced));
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

    #[inline(never)]
    pub fn next_of_any_kind<const IN_LINE: bool>(&mut self, symbols: &mut Symbols) -> Token {
        if self.text.get(self.position).is_some_and(|&byte| CLUES[usize::from(byte)].starts == Kind::End) {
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

    /// Goes to the newline that ends this logical line, without making tokens. Gives whether there may be a `#` in it.
    pub fn pass_line(&mut self) -> bool {
        let text = &self.text[..];
        let (mut at, mut may_have_hash) = (self.position, false);
        self.position = loop {
            at = find_any(text, at, b"\n/\"'#%");
            at = match text.get(at) {
                Some(b'\n') if is_spliced(text, at) => at + 1,
                None | Some(b'\n') => break at,
                Some(b'/') => match comment(text, at) {
                    Comment::None => at + 1,
                    Comment::EndsAt(end) => end,
                    Comment::Open => break at,
                },
                Some(b'#' | b'%') => {
                    may_have_hash = true;
                    at + 1
                }
                Some(&quote) => after_literal(text, at + 1, quote),
            };
        };
        self.layout = Flags::empty();
        may_have_hash
    }

    pub fn skip_line(&mut self) {
        self.pass_line();
    }

    /// Passes the rest of this line and others, up to the next directive and its `#`. Gives false at the end of the
    /// file, or at a comment that has no end.
    pub fn skip_to_directive(&mut self) -> bool {
        let text = &self.text[..];
        // The end of the last comment that had no token before it in its line.
        let (mut at, mut bare_until) = (self.position, usize::MAX);
        let is_found = loop {
            at = find_any(text, at, b"/\"'#%");
            at = match text[at..] {
                [] => break false,
                [b'/', ..] => match comment(text, at) {
                    Comment::None => at + 1,
                    Comment::EndsAt(end) if starts_line(text, at, bare_until) => {
                        bare_until = end;
                        end
                    }
                    Comment::EndsAt(end) => end,
                    Comment::Open => break false,
                },
                [first @ b'#', ..] | [first @ b'%', b':', ..] if starts_line(text, at, bare_until) => {
                    at += if first == b'#' { 1 } else { 2 };
                    break true;
                }
                [b'#' | b'%', ..] => at + 1,
                [quote, ..] => after_literal(text, at + 1, quote),
            };
        };
        (self.position, self.layout) = (at, Flags::empty());
        is_found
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

#[test]
fn the_short_way_agrees_with_logos() {
    let mut symbols = Symbols::new();
    for (first, second) in (0..=u8::MAX).flat_map(|first| (0..=u8::MAX).map(move |second| (first, second))) {
        for middle in ["", "e", "abcdefghijklmn_1"] {
            let text = [&[first], middle.as_bytes(), &[second], b"1", &[b' '; 64]].concat();
            let mut lexers = [0; 2].map(|_| Lexer::new(Arc::new(text.clone()), 1, true));
            let Some(quick) = lexers[0].next_common::<false>(&mut symbols) else { continue };
            let key = |token: Token| (token.kind, token.flags, token.symbol, token.span);
            assert_eq!(key(quick), key(lexers[1].next_of_any_kind::<false>(&mut symbols)), "{}", text.escape_ascii());
        }
    }
}
