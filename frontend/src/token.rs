//! Tokens, from the lexer to the parser.

use logos::Logos;
use minicc_ir::Span;

use crate::symbol::{Symbol, Symbols, sym};

#[derive(Logos, Clone, Copy, PartialEq, Eq, Debug)]
#[logos(utf8 = false)]
#[repr(u16)]
#[rustfmt::skip]
pub enum Kind {
    #[regex(br"[A-Za-z_$\x80-\xff][A-Za-z0-9_$\x80-\xff]*")] Identifier,
    #[regex(br"\.?[0-9]([eEpP][+-]|[A-Za-z0-9_.])*")] Number,
    #[regex(br"(L|u|U|u8)?'([^'\\\n]|\\[^\n])*'")] Character,
    #[regex(br#"(L|u|U|u8)?"([^"\\\n]|\\[^\n])*""#)] String,

    #[token("(")] LeftParen, #[token(")")] RightParen,
    #[token("[")] #[token("<:")] LeftBracket, #[token("]")] #[token(":>")] RightBracket,
    #[token("{")] #[token("<%")] LeftBrace, #[token("}")] #[token("%>")] RightBrace,
    #[token("#")] #[token("%:")] Hash, #[token("##")] #[token("%:%:")] HashHash,
    #[token(".")] Dot, #[token("->")] Arrow, #[token("...")] Ellipsis, #[token("?")] Question,
    #[token(":")] Colon, #[token(";")] Semicolon, #[token(",")] Comma,
    #[token("++")] PlusPlus, #[token("--")] MinusMinus, #[token("~")] Tilde, #[token("!")] Bang,
    #[token("&")] Amp, #[token("&&")] AmpAmp, #[token("*")] Star, #[token("+")] Plus, #[token("-")] Minus,
    #[token("=")] Assign,
    #[token("/")] Slash, #[token("%")] Percent, #[token("<<")] ShiftLeft, #[token(">>")] ShiftRight,
    #[token("<")] Less, #[token(">")] Greater, #[token("<=")] LessEqual, #[token(">=")] GreaterEqual,
    #[token("==")] Equal, #[token("!=")] NotEqual, #[token("^")] Caret, #[token("|")] Pipe, #[token("||")] PipePipe,
    #[token("*=")] StarAssign, #[token("/=")] SlashAssign, #[token("%=")] PercentAssign, #[token("+=")] PlusAssign,
    #[token("-=")] MinusAssign, #[token("<<=")] ShiftLeftAssign, #[token(">>=")] ShiftRightAssign,
    #[token("&=")] AmpAssign, #[token("^=")] CaretAssign, #[token("|=")] PipeAssign,

    /// A byte that starts no token.
    Other,
    /// A comment that never ends.
    OpenComment,
    /// The end of a file, a directive or a macro argument.
    End,
    /// A pragma for later phases, whose symbol is its text.
    Pragma,
    /// In a macro's body, a parameter, whose symbol is its position.
    Parameter,
    /// An empty operand of `##`.
    Placemarker,

    // Keywords, which are identifiers until preprocessing is over. Where several share a kind, the symbol tells.
    Alignas, Alignof, Asm, Attribute, Break, Case, Continue, Default, Do, Else, Enum, Extension, For, Generic, Goto,
    If, Label, Offsetof, PartOfComplex, Qualifier, Record, Return, Sizeof, StaticAssert, Storage, Switch, TypeWord,
    Typeof, TypesCompatible, VaArg, While,
    /// A run of numbers in an initializer, with the commas between them.
    Numbers,
    /// Left out after a syntax error.
    Skipped,
}

impl Kind {
    /// The spelling of a punctuator.
    #[rustfmt::skip]
    pub fn punctuator(self) -> &'static str {
        const SPELLINGS: [&str; 48] = [
            "(", ")", "[", "]", "{", "}", "#", "##", ".", "->", "...", "?", ":", ";", ",", "++", "--", "~", "!", "&",
            "&&", "*", "+", "-", "=", "/", "%", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "^", "|", "||", "*=",
            "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=",
        ];
        SPELLINGS.get((self as usize).wrapping_sub(Self::LeftParen as usize)).copied().unwrap_or_default()
    }

    /// How tightly a binary operator binds, where 2 is `?:` and 1 is assignment.
    pub fn precedence(self) -> Option<u8> {
        Some(match self {
            Self::Star | Self::Slash | Self::Percent => 12,
            Self::Plus | Self::Minus => 11,
            Self::ShiftLeft | Self::ShiftRight => 10,
            Self::Less | Self::Greater | Self::LessEqual | Self::GreaterEqual => 9,
            Self::Equal | Self::NotEqual => 8,
            Self::Amp => 7,
            Self::Caret => 6,
            Self::Pipe => 5,
            Self::AmpAmp => 4,
            Self::PipePipe => 3,
            Self::Question => 2,
            Self::Assign | Self::StarAssign | Self::SlashAssign | Self::PercentAssign | Self::PlusAssign => 1,
            Self::MinusAssign | Self::ShiftLeftAssign | Self::ShiftRightAssign => 1,
            Self::AmpAssign | Self::CaretAssign | Self::PipeAssign => 1,
            _ => return None,
        })
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    #[repr(transparent)]
    pub struct Flags: u16 {
        const SPACE_BEFORE = 1;
        const LINE_START = 2;
        /// Named a macro while that macro was being expanded, and so is never expanded (C11 6.10.3.4).
        const PAINTED = 4;
        const LAYOUT = Self::SPACE_BEFORE.bits() | Self::LINE_START.bits();
    }
}

/// The busiest functions that take or give one are `extern "C-unwind"`, which passes it in two registers. Rust's own
/// convention goes through memory, where reading it whole just after a field was written stalls the processor.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Token {
    pub kind: Kind,
    pub flags: Flags,
    /// Empty for a punctuator, unless it is a digraph.
    pub symbol: Symbol,
    pub span: Span,
}

impl Token {
    pub fn new(kind: Kind, symbol: Symbol, span: Span) -> Self {
        Self { kind, flags: Flags::empty(), symbol, span }
    }

    pub fn end(span: Span) -> Self {
        Self::new(Kind::End, sym::EMPTY, span)
    }

    pub fn is_word(self, symbol: Symbol) -> bool {
        self.kind == Kind::Identifier && self.symbol == symbol
    }

    pub fn is_spaced(self) -> bool {
        self.flags.intersects(Flags::LAYOUT)
    }

    pub fn spelling(self, symbols: &Symbols) -> &[u8] {
        if self.symbol == sym::EMPTY { self.kind.punctuator().as_bytes() } else { symbols.bytes(self.symbol) }
    }
}

/// The tokens' text, with one space wherever they had any.
pub fn spell(tokens: &[Token], symbols: &Symbols) -> Vec<u8> {
    let mut text = Vec::new();
    for token in tokens {
        if token.is_spaced() && !text.is_empty() {
            text.push(b' ');
        }
        text.extend_from_slice(token.spelling(symbols));
    }
    text
}
