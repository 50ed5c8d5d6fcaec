//! How symbols, labels and strings are spelled.

use std::borrow::Cow;
use std::fmt::{self, Display};

use minicc_ir::{Global, Linkage, Symbols};

use crate::machine::{Label, Symbol, SymbolOffset};

/// Spells symbols for the assembler, and the labels of one function.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) function: Global,
}

impl<'a> Names<'a> {
    pub fn label(self, label: Label) -> impl Display + use<'a> {
        self.symbol(Symbol::Label(self.function, label))
    }

    pub fn symbol(self, symbol: Symbol) -> impl Display + use<'a> {
        fmt::from_fn(move |f| match symbol {
            Symbol::Label(function, label) => write!(f, ".L{}_{}", function.as_u32(), label.0),
            _ => quoted(&linker_name(self.symbols, symbol)).fmt(f),
        })
    }

    pub fn address(self, address: SymbolOffset) -> impl Display + use<'a> {
        plus(self.symbol(address.symbol), address.offset.into())
    }
}

pub(super) fn linker_name(symbols: &Symbols, symbol: Symbol) -> Cow<'_, str> {
    match symbol {
        Symbol::Global(global) if symbols[global].linkage == Linkage::Private => {
            format!(".L{}", symbols[global].name).into()
        }
        Symbol::Global(global) => symbols[global].name.as_str().into(),
        Symbol::Routine(routine) => routine.name().into(),
        Symbol::Runtime(runtime) => runtime.name().into(),
        Symbol::Label(function, label) => format!(".L{}_{}", function.as_u32(), label.0).into(),
        Symbol::Table(function, table) => format!(".L{}_table{table}", function.as_u32()).into(),
    }
}

pub(super) fn plus(name: impl Display, offset: i64) -> impl Display {
    fmt::from_fn(move |f| if offset == 0 { name.fmt(f) } else { write!(f, "{name}{offset:+}") })
}

/// The name of a symbol or a section, in quotes unless the assembler takes it as it is.
pub(super) fn quoted(name: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.');
        if name.bytes().all(is_plain) && !name.starts_with(|first: char| first.is_ascii_digit()) && name != "." {
            return f.write_str(name);
        }
        write!(f, "\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
    })
}

/// Any bytes as a string for the assembler.
pub(super) fn string(bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| {
        let mut text = String::with_capacity(4 * bytes.len() + 2);
        text.push('"');
        for &byte in bytes {
            match byte {
                b'"' => text.push_str("\\\""),
                b'\\' => text.push_str("\\\\"),
                b'\n' => text.push_str("\\n"),
                b' '..=b'~' => text.push(byte.into()),
                _ => {
                    text.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)].map(char::from))
                }
            }
        }
        text.push('"');
        f.write_str(&text)
    })
}
