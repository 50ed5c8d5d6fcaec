//! The values of number, character and string literals (C11 6.4.4 and 6.4.5).

use minicc_ir::diagnostic::Warning;

use crate::lexer::universal_character;
use crate::session::Session;
use crate::token::Token;

pub struct Integer {
    pub value: u64,
    pub is_decimal: bool,
    pub is_unsigned: bool,
    /// The number of `l`s in the suffix.
    pub longs: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FloatSuffix {
    None,
    Float,
    Long,
}

pub enum Number<'a> {
    Integer(Integer),
    /// The text without its suffix.
    Float(&'a str, FloatSuffix),
}

pub fn number(text: &[u8]) -> Result<Number<'_>, String> {
    let (radix, start) = match text {
        [b'0'..=b'9'] => {
            return Ok(Number::Integer(Integer {
                value: (text[0] - b'0').into(),
                is_decimal: true,
                is_unsigned: false,
                longs: 0,
            }));
        }
        [b'0', b'x' | b'X', next, ..] if next.is_ascii_hexdigit() || *next == b'.' => (16, 2),
        [b'0', b'b' | b'B', b'0' | b'1', ..] => (2, 2),
        [b'0', ..] => (8, 0),
        _ => (10, 0),
    };
    let digits_end = |from: usize, hex: bool| {
        from + text[from..]
            .iter()
            .take_while(|byte| if hex { byte.is_ascii_hexdigit() } else { byte.is_ascii_digit() })
            .count()
    };
    let mut end = digits_end(start, radix == 16);
    let exponent = if radix == 16 { b'p' } else { b'e' };
    let is_exponent = |at: usize| text.get(at).is_some_and(|byte| byte.to_ascii_lowercase() == exponent);
    if radix == 2 || (text.get(end) != Some(&b'.') && !is_exponent(end)) {
        return integer(&text[start..end], radix, &text[end..]).map(Number::Integer);
    }
    if text[end] == b'.' {
        end = digits_end(end + 1, radix == 16);
    }
    if end == start + 1 && text[start] == b'.' {
        return Err("the floating constant has no digits".into());
    }
    if is_exponent(end) {
        let digits = end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
        end = digits_end(digits, false);
        if end == digits {
            return Err("the exponent has no digits".into());
        }
    } else if radix == 16 {
        return Err("a hexadecimal floating constant needs an exponent".into());
    }
    let suffix = match &text[end..] {
        b"" | b"d" | b"D" | b"f64" | b"F64" | b"f32x" | b"F32x" => FloatSuffix::None,
        b"f" | b"F" | b"f32" | b"F32" => FloatSuffix::Float,
        b"l" | b"L" => FloatSuffix::Long,
        other => return Err(bad_suffix(other, "floating")),
    };
    Ok(Number::Float(std::str::from_utf8(&text[..end]).unwrap_or_default(), suffix))
}

fn integer(digits: &[u8], radix: u32, suffix: &[u8]) -> Result<Integer, String> {
    let mut value = 0u64;
    for &digit in digits {
        let digit = char::from(digit);
        let digit =
            digit.to_digit(radix).ok_or_else(|| format!("invalid digit '{digit}' in a base-{radix} constant"))?;
        let next = value.checked_mul(radix.into()).and_then(|value| value.checked_add(digit.into()));
        value = next.ok_or("the integer constant is too large for any type")?;
    }
    let (is_unsigned, rest) = match suffix {
        [b'u' | b'U', rest @ ..] | [rest @ .., b'u' | b'U'] => (true, rest),
        _ => (false, suffix),
    };
    match rest {
        b"" | b"l" | b"L" | b"ll" | b"LL" => {
            Ok(Integer { value, is_decimal: radix == 10, is_unsigned, longs: rest.len() as u8 })
        }
        _ => Err(bad_suffix(suffix, "integer")),
    }
}

fn bad_suffix(suffix: &[u8], what: &str) -> String {
    let suffix = String::from_utf8_lossy(suffix);
    if matches!(suffix.to_ascii_lowercase().trim_matches(['f', 'l', 'u']), "i" | "j") {
        return "imaginary constants (_Complex arithmetic) are not supported".into();
    }
    format!("invalid suffix '{suffix}' on the {what} constant")
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Encoding {
    Plain,
    Utf8,
    Utf16,
    Utf32,
    Wide,
}

impl Encoding {
    /// The encoding that a literal's prefix asks for.
    pub fn of(spelling: &[u8]) -> Self {
        match spelling {
            [b'u', b'8', ..] => Self::Utf8,
            [b'u', ..] => Self::Utf16,
            [b'U', ..] => Self::Utf32,
            [b'L', ..] => Self::Wide,
            _ => Self::Plain,
        }
    }

    pub fn unit_bytes(self) -> usize {
        match self {
            Self::Plain | Self::Utf8 => 1,
            Self::Utf16 => 2,
            Self::Utf32 | Self::Wide => 4,
        }
    }

    fn push_unit(self, unit: u32, out: &mut Vec<u8>) {
        out.extend_from_slice(&unit.to_le_bytes()[..self.unit_bytes()]);
    }

    fn push_char(self, letter: char, out: &mut Vec<u8>) {
        match self.unit_bytes() {
            1 => out.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes()),
            2 => letter.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| self.push_unit(unit.into(), out)),
            _ => self.push_unit(letter.into(), out),
        }
    }

    fn push_text(self, text: &[u8], out: &mut Vec<u8>) {
        if self.unit_bytes() == 1 {
            return out.extend_from_slice(text);
        }
        for chunk in text.utf8_chunks() {
            chunk.valid().chars().for_each(|letter| self.push_char(letter, out));
            chunk.invalid().iter().for_each(|&byte| self.push_unit(byte.into(), out));
        }
    }
}

/// Appends the little-endian code units of a character or string literal, without a terminator.
pub fn decode(session: &mut Session, token: Token, encoding: Encoding, out: &mut Vec<u8>) {
    let spelling = session.symbols.bytes(token.symbol);
    let opening = spelling.iter().position(|byte| matches!(byte, b'"' | b'\'')).unwrap_or(0);
    let mut rest = spelling.get(opening + 1..spelling.len() - 1).unwrap_or_default();
    let (mut error, mut unknown) = (None, None);
    while let Some(backslash) = rest.iter().position(|&byte| byte == b'\\') {
        encoding.push_text(&rest[..backslash], out);
        rest = &rest[backslash..];
        let (radix, start, most) = match rest.get(1).copied().unwrap_or(b'\\') {
            b'0'..=b'7' => (8, 1, 3),
            b'x' => (16, 2, usize::MAX),
            b'u' | b'U' => {
                let (letter, length) = universal_character(rest).unwrap_or_else(|| {
                    error = Some("invalid universal character name");
                    ('?', 2)
                });
                encoding.push_char(letter, out);
                rest = &rest[length..];
                continue;
            }
            letter => {
                let named = b"abfnrtveE\\'\"?({[%".iter().position(|&name| name == letter);
                unknown = unknown.or(named.is_none().then_some(letter));
                let unit = named.and_then(|index| b"\x07\x08\x0c\n\r\t\x0b\x1b\x1b".get(index)).unwrap_or(&letter);
                encoding.push_unit((*unit).into(), out);
                rest = rest.get(2..).unwrap_or_default();
                continue;
            }
        };
        let digits = rest[start..].iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        let (count, value) = digits.fold((0, 0u64), |(count, value), digit| {
            (count + 1, value.saturating_mul(radix.into()).saturating_add(digit.into()))
        });
        if count == 0 {
            error = Some("\\x has no hexadecimal digits after it");
        } else if value >> (8 * encoding.unit_bytes()) != 0 {
            error = Some("the escape sequence is out of range");
        }
        encoding.push_unit(value as u32, out);
        rest = &rest[start + count..];
    }
    encoding.push_text(rest, out);
    if let Some(message) = error {
        session.error(token.span, message);
    } else if let Some(letter) = unknown {
        let message = format!("unknown escape sequence '\\{}'", letter.escape_ascii());
        session.warn(Warning::UnknownEscapeSequence, token.span, message);
    }
}

/// The bytes of an ordinary string literal.
pub fn string_bytes(session: &mut Session, token: Token) -> Vec<u8> {
    let mut bytes = Vec::new();
    decode(session, token, Encoding::Plain, &mut bytes);
    bytes
}

/// `text` as a string literal.
pub fn quote(text: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in text {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            ..b' ' => quoted.extend(format!("\\{byte:03o}").bytes()),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}

/// The value of a character constant.
pub fn character(session: &mut Session, token: Token) -> (i64, Encoding) {
    let encoding = Encoding::of(session.symbols.bytes(token.symbol));
    let mut bytes = Vec::new();
    decode(session, token, encoding, &mut bytes);
    let value = match bytes[..] {
        [] => {
            session.error(token.span, "empty character constant");
            0
        }
        [byte] if encoding == Encoding::Plain && session.options.signed_char => (byte as i8).into(),
        [_, _, ..] if encoding == Encoding::Plain => {
            session.warn(Warning::Multichar, token.span, "multi-character character constant");
            bytes.iter().fold(0i32, |value, &byte| value << 8 | i32::from(byte)).into()
        }
        _ => {
            if bytes.len() > encoding.unit_bytes() {
                session.error(token.span, "the character constant does not fit its type");
            }
            bytes[..encoding.unit_bytes()].iter().rev().fold(0, |value, &byte| value << 8 | i64::from(byte))
        }
    };
    (value, encoding)
}
