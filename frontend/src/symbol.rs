//! Interned spellings of identifiers and literals.

use std::borrow::Cow;
use std::hash::BuildHasher;

use cranelift_entity::entity_impl;
use rustc_hash::FxBuildHasher;

use crate::scan::{CHUNK_BYTES, Chunk};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
#[repr(transparent)]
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

/// An open-addressed table, at most half full. Most spellings fit in their key, so that the usual search is one
/// multiplication and one comparison. Equal spellings have one symbol, but for long numbers: see `is_left_out`.
pub struct Symbols {
    /// As many as a power of two.
    slots: Vec<Symbol>,
    keys: Vec<Key>,
    /// The texts that do not fit in their keys.
    long_texts: Vec<u8>,
    /// How many symbols are in no slot.
    left_out: usize,
}

const FREE: Symbol = Symbol(u32::MAX);
/// With more symbols than this, the table outgrows the processor's cache.
const CACHED_SYMBOLS: usize = 1 << 15;

/// Its last byte is the length of a short text, which the others hold. For a long text it is `LONG`, and the first
/// three words are its hash, start and length.
#[derive(Clone, Copy, PartialEq)]
struct Key([u8; CHUNK_BYTES]);

const LONG: u8 = u8::MAX;

impl Key {
    #[inline(always)]
    fn short(text: Chunk, length: usize) -> Self {
        Self((text.prefix(length) | (length as u128) << 120).to_le_bytes())
    }

    fn long(hash: u32, start: usize, length: usize) -> Self {
        Self(
            (u128::from(hash) | (start as u128) << 32 | (length as u128) << 64 | u128::from(LONG) << 120).to_le_bytes(),
        )
    }

    fn word(self, index: u32) -> usize {
        (u128::from_le_bytes(self.0) >> (32 * index)) as u32 as usize
    }

    fn is_long(self) -> bool {
        self.0[CHUNK_BYTES - 1] == LONG
    }

    #[inline(always)]
    fn short_hash(self) -> usize {
        // The halves of a full product mix every bit of both factors. The constants are digits of pi.
        let bits = u128::from_le_bytes(self.0) ^ 0xa409_3822_299f_31d1_243f_6a88_85a3_08d3;
        let product = (bits >> 64) * u128::from(bits as u64);
        (product ^ product >> 64) as usize
    }
}

impl Symbols {
    pub fn new() -> Self {
        let (keys, long_texts) = (Vec::with_capacity(4096), Vec::with_capacity(1 << 15));
        let mut symbols = Self { slots: vec![FREE; 1 << 14], keys, long_texts, left_out: 0 };
        for text in sym::TEXTS {
            symbols.intern(text.as_bytes());
        }
        symbols
    }

    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        self.intern_start(text, text.len())
    }

    /// The symbol of the first `length` bytes of `text`.
    #[inline]
    pub fn intern_start(&mut self, text: &[u8], length: usize) -> Symbol {
        if length < CHUNK_BYTES {
            self.intern_short(Chunk::at(text, 0), length)
        } else {
            self.intern_long(&text[..length])
        }
    }

    /// The symbol of the first `length` bytes of `text`, which must not be all of them.
    #[inline(always)]
    pub fn intern_short(&mut self, text: Chunk, length: usize) -> Symbol {
        let key = Key::short(text, length);
        if Self::is_left_out(self.keys.len(), key.0[0], length) {
            return self.leave_out(u128::from_le_bytes(key.0));
        }
        match self.search(key.short_hash(), |old| old == key) {
            Ok(symbol) => symbol,
            Err(slot) => self.add(slot, u128::from_le_bytes(key.0)),
        }
    }

    #[inline(never)]
    fn intern_long(&mut self, text: &[u8]) -> Symbol {
        if Self::is_left_out(self.keys.len(), text[0], text.len()) {
            let key = self.keep_long(0, text);
            return self.leave_out(u128::from_le_bytes(key.0));
        }
        let hash = FxBuildHasher.hash_one(text) as u32;
        let is_same = |old: Key| old.word(0) == hash as usize && old.is_long() && self.long_text(old) == text;
        self.search(hash as usize, is_same).unwrap_or_else(|slot| {
            let key = self.keep_long(hash, text);
            self.add(slot, u128::from_le_bytes(key.0))
        })
    }

    fn keep_long(&mut self, hash: u32, text: &[u8]) -> Key {
        self.long_texts.extend_from_slice(text);
        Key::long(hash, self.long_texts.len() - text.len(), text.len())
    }

    /// Whether a text, as symbol number `index`, is not searched for. A large table of data has millions of different
    /// numbers, and each would miss the cache.
    #[inline(always)]
    fn is_left_out(index: usize, first_byte: u8, length: usize) -> bool {
        index > CACHED_SYMBOLS && length > 4 && first_byte.is_ascii_digit()
    }

    #[inline(never)]
    fn leave_out(&mut self, key: u128) -> Symbol {
        self.left_out += 1;
        self.keys.push(Key(key.to_le_bytes()));
        Symbol(self.keys.len() as u32 - 1)
    }

    /// Gives the symbol, or else the free slot where it belongs.
    #[inline(always)]
    fn search(&self, mut slot: usize, is_same: impl Fn(Key) -> bool) -> Result<Symbol, usize> {
        loop {
            slot &= self.slots.len() - 1;
            let symbol = self.slots[slot];
            if is_same(*self.keys.get(symbol.0 as usize).ok_or(slot)?) {
                return Ok(symbol);
            }
            slot += 1;
        }
    }

    /// The key comes as a number, which is passed in registers.
    #[inline(never)]
    fn add(&mut self, slot: usize, key: u128) -> Symbol {
        let symbol = Symbol(self.keys.len() as u32);
        self.slots[slot] = symbol;
        self.keys.push(Key(key.to_le_bytes()));
        if 2 * (self.keys.len() - self.left_out) > self.slots.len() {
            self.grow();
        }
        symbol
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![FREE; 2 * self.slots.len()];
        for (index, key) in self.keys.iter().enumerate() {
            let text = self.bytes(Symbol(index as u32));
            if !text.first().is_some_and(|&first| Self::is_left_out(index, first, text.len()))
                && let Err(slot) = self.search(if key.is_long() { key.word(0) } else { key.short_hash() }, |_| false)
            {
                self.slots[slot] = Symbol(index as u32);
            }
        }
    }

    fn long_text(&self, key: Key) -> &[u8] {
        &self.long_texts[key.word(1)..][..key.word(2)]
    }

    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        let key = &self.keys[symbol.0 as usize];
        key.0.get(..key.0[CHUNK_BYTES - 1].into()).unwrap_or_else(|| self.long_text(*key))
    }

    pub fn count(&self) -> usize {
        self.keys.len()
    }

    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }
}

#[test]
fn a_large_table_keeps_every_text_and_one_symbol_for_each_name() {
    let texts = |index| {
        [format!("n{index}"), format!("{index}"), format!("{index:#020x}"), format!("name_of_some_length{index}")]
    };
    let (mut symbols, texts) = (Symbols::new(), (0..4 * CACHED_SYMBOLS).flat_map(texts).collect::<Vec<_>>());
    let interned: Vec<_> = texts.iter().map(|text| symbols.intern(text.as_bytes())).collect();
    for (text, symbol) in texts.iter().zip(interned) {
        assert_eq!(symbols.text(symbol), *text);
        assert!(!text.starts_with('n') || symbols.intern(text.as_bytes()) == symbol, "{text}");
    }
}
