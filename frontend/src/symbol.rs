//! Interned spellings of identifiers and literals.

use std::borrow::Cow;
use std::hash::BuildHasher;

use cranelift_entity::entity_impl;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::scan::{CHUNK_BYTES, Chunk};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Symbol(u32);
entity_impl!(Symbol, "symbol");

macro_rules! known_symbols {
    ($($name:ident $text:literal)*) => {
        /// The symbols that the compiler knows by name. They have the lowest numbers.
        pub mod sym {
            use super::Symbol;

            #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "named after the constants")]
            enum Index { $($name,)* }

            $(pub const $name: Symbol = Symbol(Index::$name as u32);)*
            pub(super) const TEXTS: &[&str] = &[$($text,)*];
        }
    };
}

known_symbols! {
    EMPTY ""
    // Keywords
    ALIGNAS "_Alignas" ALIGNOF "_Alignof" ASM "__asm__" ATOMIC "_Atomic" ATTRIBUTE "__attribute__" AUTO "auto"
    AUTO_TYPE "__auto_type" BOOL "_Bool" BREAK "break" CASE "case" CHAR "char" COMPLEX "_Complex" CONST "const"
    CONTINUE "continue" DEFAULT "default" DO "do" DOUBLE "double" ELSE "else" ENUM "enum" EXTENSION "__extension__"
    EXTERN "extern" FLOAT "float" FOR "for" GENERIC "_Generic" GOTO "goto" IF "if" IMAG "__imag__" INLINE "__inline__"
    INT "int" INT128 "__int128" LABEL "__label__" LONG "long" NORETURN "_Noreturn" REAL "__real__" REGISTER "register"
    RESTRICT "__restrict__" RETURN "return" SHORT "short" SIGNED "signed" SIZEOF "sizeof" STATIC "static"
    STATIC_ASSERT "_Static_assert" STRUCT "struct" SWITCH "switch" THREAD_LOCAL "_Thread_local" TYPEDEF "typedef"
    TYPEOF "__typeof__" TYPEOF_UNQUAL "__typeof_unqual__" UNION "union" UNSIGNED "unsigned" VOID "void"
    VOLATILE "volatile" WHILE "while" OFFSETOF "__builtin_offsetof" VA_ARG "__builtin_va_arg"
    TYPES_COMPATIBLE "__builtin_types_compatible_p"
    // Other spellings of keywords
    ALIGNAS_2 "alignas" ALIGNOF_2 "alignof" ALIGNOF_3 "__alignof" ALIGNOF_4 "__alignof__" ASM_2 "asm" ASM_3 "__asm"
    ATTRIBUTE_2 "__attribute" BOOL_2 "bool" COMPLEX_2 "__complex" COMPLEX_3 "__complex__" CONST_2 "__const"
    CONST_3 "__const__" IMAG_2 "__imag" INLINE_2 "inline" INLINE_3 "__inline" REAL_2 "__real" RESTRICT_2 "restrict"
    RESTRICT_3 "__restrict" SIGNED_2 "__signed" SIGNED_3 "__signed__" STATIC_ASSERT_2 "static_assert"
    THREAD_LOCAL_2 "thread_local" THREAD_LOCAL_3 "__thread" TYPEOF_2 "typeof" TYPEOF_3 "__typeof"
    TYPEOF_UNQUAL_2 "typeof_unqual" VOLATILE_2 "__volatile" VOLATILE_3 "__volatile__"
    // Predeclared names
    TRUE "true" FALSE "false" NULLPTR "nullptr" FUNC "__func__" FUNCTION "__FUNCTION__"
    PRETTY_FUNCTION "__PRETTY_FUNCTION__" VA_LIST "__builtin_va_list" INT128_T "__int128_t" UINT128_T "__uint128_t"
    MAIN "main"
    // The preprocessor
    DEFINE "define" DEFINED "defined" ELIF "elif" ELIFDEF "elifdef" ELIFNDEF "elifndef" ENDIF "endif" ERROR "error"
    IDENT "ident" IFDEF "ifdef" IFNDEF "ifndef" INCLUDE "include" INCLUDE_NEXT "include_next" LINE "line"
    PRAGMA "pragma" SCCS "sccs" UNDEF "undef" WARNING "warning" VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__"
    ZERO "0" ONE "1"
}

impl Symbol {
    pub const KNOWN_COUNT: usize = sym::TEXTS.len();

    /// A number in a symbol's place, for tokens that have no spelling of their own.
    pub fn number(number: usize) -> Self {
        Self(number as u32)
    }
}

pub struct Symbols {
    table: HashTable<Symbol>,
    spellings: Vec<Spelling>,
    /// The whole text of each symbol that is longer than a head.
    long_texts: Vec<u8>,
}

/// Most spellings fit in their head, and are hashed and compared with no loop.
struct Spelling {
    /// The first bytes, and then zeros.
    head: [u8; CHUNK_BYTES],
    length: u32,
    /// Its place in `long_texts`.
    start: u32,
}

impl Spelling {
    #[inline]
    fn bytes<'s>(&'s self, long_texts: &'s [u8]) -> &'s [u8] {
        let length = self.length as usize;
        self.head.get(..length).unwrap_or_else(|| &long_texts[self.start as usize..][..length])
    }
}

#[inline(always)]
fn hash(head: u128, text: &[u8]) -> u64 {
    let tail = if text.len() > CHUNK_BYTES { FxBuildHasher.hash_one(&text[CHUNK_BYTES..]) } else { 0 };
    // The halves of a full product mix every bit of both factors. The constants are digits of pi.
    let (low, high) = (head as u64 ^ 0x243f_6a88_85a3_08d3, (head >> 64) as u64 ^ 0xa409_3822_299f_31d1);
    let product = u128::from(low) * u128::from(high);
    product as u64 ^ (product >> 64) as u64 ^ tail
}

impl Symbols {
    pub fn new() -> Self {
        let (spellings, long_texts) = (Vec::with_capacity(4096), Vec::with_capacity(1 << 15));
        let mut symbols = Self { table: HashTable::with_capacity(7000), spellings, long_texts };
        for text in sym::TEXTS {
            symbols.intern(text.as_bytes());
        }
        symbols
    }

    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        self.intern_from(Chunk::at(text, 0), text)
    }

    /// As `intern`, for text that starts where `first` does.
    #[inline(always)]
    pub fn intern_from(&mut self, first: Chunk, text: &[u8]) -> Symbol {
        let head = first.prefix(text.len());
        let is_same = |symbol: &Symbol| {
            let old = &self.spellings[symbol.0 as usize];
            (u128::from_le_bytes(old.head), old.length as usize) == (head, text.len())
                && (text.len() <= CHUNK_BYTES || old.bytes(&self.long_texts) == text)
        };
        let hash = hash(head, text);
        self.table.find(hash, is_same).copied().unwrap_or_else(|| self.add(hash, head, text))
    }

    #[inline(never)]
    fn add(&mut self, own_hash: u64, head: u128, text: &[u8]) -> Symbol {
        let Self { table, spellings, long_texts } = self;
        let symbol = Symbol(spellings.len() as u32);
        spellings.push(Spelling {
            head: head.to_le_bytes(),
            length: text.len() as u32,
            start: long_texts.len() as u32,
        });
        if text.len() > CHUNK_BYTES {
            long_texts.extend_from_slice(text);
        }
        table.insert_unique(own_hash, symbol, |old| {
            let old = &spellings[old.0 as usize];
            hash(u128::from_le_bytes(old.head), old.bytes(long_texts))
        });
        symbol
    }

    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        self.spellings[symbol.0 as usize].bytes(&self.long_texts)
    }

    pub fn count(&self) -> usize {
        self.spellings.len()
    }

    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }
}
