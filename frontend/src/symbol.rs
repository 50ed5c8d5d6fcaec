//! Interned spellings of identifiers and literals.

use std::borrow::Cow;
use std::hash::BuildHasher;

use cranelift_entity::entity_impl;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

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
    bytes: Vec<u8>,
    /// Where each symbol starts in `bytes`, and where the last ends.
    starts: Vec<u32>,
}

impl Symbols {
    pub fn new() -> Self {
        let mut starts = Vec::with_capacity(2048);
        starts.push(0);
        let mut symbols = Self { table: HashTable::with_capacity(3000), bytes: Vec::with_capacity(1 << 15), starts };
        for text in sym::TEXTS {
            symbols.intern(text.as_bytes());
        }
        symbols
    }

    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        let hash = FxBuildHasher.hash_one(text);
        match self.table.find(hash, |&symbol| self.bytes(symbol) == text) {
            Some(&symbol) => symbol,
            None => self.add(hash, text),
        }
    }

    fn add(&mut self, hash: u64, text: &[u8]) -> Symbol {
        let Self { table, bytes, starts } = self;
        let symbol = Symbol(starts.len() as u32 - 1);
        bytes.extend_from_slice(text);
        starts.push(bytes.len() as u32);
        table.insert_unique(hash, symbol, |&old| FxBuildHasher.hash_one(spelling(bytes, starts, old)));
        symbol
    }

    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        spelling(&self.bytes, &self.starts, symbol)
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }
}

#[inline]
fn spelling<'a>(bytes: &'a [u8], starts: &[u32], symbol: Symbol) -> &'a [u8] {
    &bytes[starts[symbol.0 as usize] as usize..starts[symbol.0 as usize + 1] as usize]
}
