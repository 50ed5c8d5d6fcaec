//! The tokens of LLVM IR.

use logos::Logos;

use super::ast::{Attribute, Key};
use super::{Result, error};
use crate::Span;

/// How deep brackets and named types may nest.
pub const NESTING_LIMIT: usize = 1000;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(utf8 = false)]
#[logos(skip br"[ \t\r\n\x0c]+|\xEF\xBB\xBF")]
#[logos(skip(br";[^\n]*", allow_greedy = true))]
#[logos(subpattern name = br#"[-a-zA-Z$._0-9]+|"[^"]*""#)]
enum Lexeme {
    #[regex(br"[%@$](?&name)|![-a-zA-Z$._0-9]+|#[a-z_0-9]+")]
    Name,
    #[regex(br"(?&name):")]
    Label,
    #[regex(br"[a-zA-Z_][a-zA-Z_0-9]*")]
    Word,
    #[regex(br"-?[0-9]+")]
    Integer,
    #[regex(br"[-+]?[0-9]+\.[0-9]*([eE][-+]?[0-9]+)?|0x[A-Z]?[0-9A-Fa-f]+")]
    Float,
    #[regex(br#"c?"[^"]*""#)]
    String,
    #[regex(br"[(\[{<]|<\{")]
    Open,
    #[regex(br"[)\]}>]")]
    Close,
    #[regex(br"[=,*!]|\.\.\.")]
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub enum Token<'a> {
    /// A keyword or a punctuation mark that the grammar names.
    Fixed(&'a str),
    /// Any other word, with what follows it in parentheses.
    Word(Attribute<'a>),
    TypeName(&'a str),
    Binary(&'a str),
    Cast(&'a str),
    /// An opcode that takes a list of typed operands.
    Listing(&'a str),
    Local(Key<'a>),
    Global(Key<'a>),
    Metadata(&'a str),
    AttributeGroup(u32),
    /// These four are followed by `=`, which they include. That is what tells where one item ends.
    LocalDefinition(Key<'a>),
    GlobalDefinition(Key<'a>),
    MetadataDefinition(&'a str),
    ComdatDefinition,
    /// `!DILocation(…)` and its kin.
    DebugNode,
    /// `#dbg_value(…)` and its kin.
    DebugRecord,
    Label(Key<'a>),
    Integer(i128),
    Float(&'a str),
    /// With its quotes.
    String(&'a [u8]),
    Characters(&'a [u8]),
}

pub struct Lexer<'a> {
    lexemes: logos::Lexer<'a, Lexeme>,
    base: u32,
    depth: usize,
}

impl<'a> Lexer<'a> {
    /// `base` is the offset of the text's first byte in spans.
    pub fn new(text: &'a [u8], base: u32) -> Self {
        Self { lexemes: Lexeme::lexer(text), base, depth: 0 }
    }

    fn span(&self) -> Span {
        let range = self.lexemes.span();
        Span::new(self.base + range.start as u32, self.base + range.end as u32)
    }

    fn token(&mut self, lexeme: Lexeme) -> Result<Token<'a>> {
        let text = self.lexemes.slice();
        Ok(match lexeme {
            Lexeme::Name => self.name(text)?,
            Lexeme::Label => Token::Label(key(&text[..text.len() - 1])),
            Lexeme::Word => self.word(ascii(text))?,
            Lexeme::Integer => match ascii(text).parse().or_else(|_| ascii(text).parse().map(u128::cast_signed)) {
                Ok(number) => Token::Integer(number),
                Err(_) => return error(self.span(), "this number does not fit in 128 bits"),
            },
            Lexeme::Float => Token::Float(ascii(text)),
            Lexeme::String if text[0] == b'c' => Token::Characters(&text[2..text.len() - 1]),
            Lexeme::String => Token::String(text),
            Lexeme::Open if self.depth >= NESTING_LIMIT => {
                return error(self.span(), format!("brackets are nested more than {NESTING_LIMIT} deep"));
            }
            Lexeme::Open => {
                self.depth += text.len();
                Token::Fixed(ascii(text))
            }
            Lexeme::Close | Lexeme::Punctuation => {
                self.depth = self.depth.saturating_sub(usize::from(lexeme == Lexeme::Close));
                Token::Fixed(ascii(text))
            }
        })
    }

    fn name(&mut self, text: &'a [u8]) -> Result<Token<'a>> {
        let (sigil, name) = (text[0], &text[1..]);
        Ok(match sigil {
            b'%' if self.eat_equals() => Token::LocalDefinition(key(name)),
            b'%' => Token::Local(key(name)),
            b'@' if self.eat_equals() => Token::GlobalDefinition(key(name)),
            b'@' => Token::Global(key(name)),
            b'$' if self.eat_equals() => Token::ComdatDefinition,
            b'!' if self.eat_equals() => Token::MetadataDefinition(ascii(name)),
            b'!' if self.eat_parentheses()?.is_some() => Token::DebugNode,
            b'!' => Token::Metadata(ascii(name)),
            b'#' if let Key::Number(number) = key(name) => Token::AttributeGroup(number),
            b'#' if self.eat_parentheses()?.is_some() => Token::DebugRecord,
            _ => return error(self.span(), "this is not a name in LLVM IR"),
        })
    }

    fn word(&mut self, word: &'a str) -> Result<Token<'a>> {
        let is_integer_type = word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
        Ok(match word {
            _ if is_integer_type => Token::TypeName(word),
            "ptr" | "float" | "double" | "fp128" | "half" | "bfloat" | "x86_fp80" | "ppc_fp128" => {
                Token::TypeName(word)
            }
            "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "and" | "or" | "xor" | "shl" | "lshr"
            | "ashr" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "icmp" | "fcmp" => Token::Binary(word),
            "zext" | "sext" | "trunc" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "fpext" | "fptrunc"
            | "fptosi" | "fptoui" | "sitofp" | "uitofp" => Token::Cast(word),
            "select" | "store" | "freeze" | "fneg" | "cmpxchg" | "extractvalue" | "insertvalue" | "insertelement"
            | "extractelement" | "shufflevector" => Token::Listing(word),
            "musttail" | "notail" => Token::Fixed("tail"),
            "poison" => Token::Fixed("undef"),
            "align" | "alias" | "alloca" | "asm" | "atomicrmw" | "attributes" | "blockaddress" | "br" | "byval"
            | "call" | "constant" | "declare" | "define" | "false" | "fence" | "getelementptr" | "global"
            | "indirectbr" | "label" | "load" | "metadata" | "module" | "null" | "opaque" | "phi" | "ret"
            | "source_filename" | "splat" | "sret" | "switch" | "tail" | "target" | "to" | "true" | "type"
            | "undef" | "unreachable" | "void" | "x" | "zeroinitializer" => Token::Fixed(word),
            "addrspace" | "addrspacecast" | "callbr" | "ifunc" | "inalloca" | "inreg" | "invoke" | "landingpad"
            | "naked" | "nest" | "personality" | "preallocated" | "prefix" | "prologue" | "resume" | "swifterror"
            | "swiftself" | "va_arg" | "vscale" => return error(self.span(), format!("`{word}` is not supported")),
            _ => Token::Word(Attribute::Word(word, self.eat_parentheses()?.unwrap_or(""))),
        })
    }

    fn eat_equals(&mut self) -> bool {
        let rest = self.lexemes.remainder();
        let after = rest.trim_ascii_start().strip_prefix(b"=");
        after.inspect(|after| self.lexemes.bump(rest.len() - after.len())).is_some()
    }

    /// Takes a parenthesised text that comes straight after the token, and returns its inside.
    fn eat_parentheses(&mut self) -> Result<Option<&'a str>> {
        let rest = self.lexemes.remainder();
        if !rest.starts_with(b"(") {
            return Ok(None);
        }
        let (mut depth, mut in_string) = (0, false);
        for (index, &byte) in rest.iter().enumerate() {
            match byte {
                b'"' => in_string = !in_string,
                b'(' if !in_string => depth += 1,
                b')' if !in_string => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                self.lexemes.bump(index + 1);
                return Ok(Some(ascii(&rest[1..index])));
            }
        }
        error(self.span(), "the parenthesis after this is never closed")
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Result<(u32, Token<'a>, u32)>;

    fn next(&mut self) -> Option<Self::Item> {
        let token = match self.lexemes.next()? {
            Ok(lexeme) => self.token(lexeme),
            Err(()) if self.lexemes.slice().contains(&b'"') => error(self.span(), "this string is never closed"),
            Err(()) => error(self.span(), "this character is not part of LLVM IR text"),
        };
        Some(token.map(|token| (self.span().start, token, self.span().end)))
    }
}

/// Text that only matters if it is ASCII.
pub fn ascii(text: &[u8]) -> &str {
    str::from_utf8(text).unwrap_or("")
}

fn key(name: &[u8]) -> Key<'_> {
    match name {
        [b'"', inside @ .., b'"'] => Key::Text(inside),
        [b'0'..=b'9', ..] if let Ok(number) = ascii(name).parse() => Key::Number(number),
        _ => Key::Text(name),
    }
}
