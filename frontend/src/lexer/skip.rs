//! What is passed without making tokens: blanks, spliced lines, comments, and the lines of dead groups.

use super::Lexer;
use crate::scan::{Chunk, find_any};
use crate::token::Flags;

pub(super) const fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c | 0)
}

/// The position after any backslash-newlines at `at`. As in gcc, blanks may stand between the two.
pub(super) fn after_splices(text: &[u8], mut at: usize) -> usize {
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

pub(super) enum Comment {
    None,
    EndsAt(usize),
    Open,
}

/// The comment, if any, that the `/` at `at` starts. A line comment ends before its newline.
pub(super) fn comment(text: &[u8], at: usize) -> Comment {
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

/// The position after the literal whose opening quote is at `start`, or that of the end of the line if it has no end.
/// With `digit_separators`, a quote inside a number opens nothing, and the rest of the number is passed.
fn after_literal(text: &[u8], start: usize, digit_separators: bool) -> usize {
    let (quote, mut at, mut escaped) = (text[start], start + 1, false);
    if digit_separators && quote == b'\'' {
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.".contains(byte);
        let word = &text[start - text[..start].iter().rev().take_while(is_in_word).count()..start];
        if matches!(word, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) {
            return at + text[at..].iter().take_while(|byte| is_in_word(byte) || **byte == quote).count();
        }
    }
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

impl Lexer {
    /// Passes blanks and comments, and newlines too unless `IN_LINE`.
    #[inline(never)]
    pub(super) fn skip_blanks<const IN_LINE: bool>(&mut self) {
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
                Some(_) => after_literal(text, at, self.digit_separators),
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
                _ => after_literal(text, at, self.digit_separators),
            };
        };
        (self.position, self.layout) = (at, Flags::empty());
        is_found
    }
}
