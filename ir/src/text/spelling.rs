//! The words that the printer and the reader share.

use std::fmt::Write;

use crate::vector::{ExactOp, VectorOp};
use crate::{
    AliasClass, Attributes, BinOp, Cast, Extension, Flags, FloatOp, FloatPred, IntPred, Linkage, Ordering, RmwOp, Type,
    UnOp, Visibility,
};

/// Where a value has several spellings, the first is printed.
pub struct Spellings<T: 'static>(pub &'static [(T, &'static str)]);

impl<T: Copy + PartialEq> Spellings<T> {
    pub fn word(&self, value: T) -> Option<&'static str> {
        self.0.iter().find(|entry| entry.0 == value).map(|entry| entry.1)
    }

    /// The spelling, or nothing for a value that goes without saying.
    pub fn of(&self, value: T) -> &'static str {
        self.word(value).unwrap_or("")
    }

    pub fn parse(&self, word: &str) -> Option<T> {
        self.0.iter().find(|entry| entry.1 == word).map(|entry| entry.0)
    }
}

macro_rules! spellings {
    ($($(#[$doc:meta])* $name:ident: $ty:ident { $($variant:ident $word:literal)* })*) => {$(
        $(#[$doc])*
        pub const $name: Spellings<$ty> = Spellings(&[$(($ty::$variant, $word)),*]);
    )*};
}

spellings! {
    TYPES: Type {
        I32 "i32" Ptr "ptr" I64 "i64" I8 "i8" I1 "i1" I16 "i16" I128 "i128" F32 "float" F64 "double" F128 "fp128"
        V16I8 "<16 x i8>" V8I16 "<8 x i16>" V4I32 "<4 x i32>" V2I64 "<2 x i64>" V4F32 "<4 x float>" V2F64 "<2 x double>"
        Void "void"
    }
    /// As in the names of intrinsics.
    TYPE_SUFFIXES: Type {
        I1 "i1" I8 "i8" I16 "i16" I32 "i32" I64 "i64" I128 "i128" F32 "f32" F64 "f64" F128 "f128" Ptr "p0"
        V16I8 "v16i8" V8I16 "v8i16" V4I32 "v4i32" V2I64 "v2i64" V4F32 "v4f32" V2F64 "v2f64"
    }
    BINARY: BinOp {
        Add "add" Sub "sub" Mul "mul" UDiv "udiv" SDiv "sdiv" URem "urem" SRem "srem" And "and" Or "or" Xor "xor"
        Shl "shl" LShr "lshr" AShr "ashr"
    }
    BINARY_INTRINSICS: BinOp { UMin "umin" UMax "umax" SMin "smin" SMax "smax" }
    UNARY_INTRINSICS: UnOp {
        Abs "abs" LeadingZeros "ctlz" TrailingZeros "cttz" PopCount "ctpop" ByteSwap "bswap" BitReverse "bitreverse"
    }
    FLOAT: FloatOp { Add "fadd" Sub "fsub" Mul "fmul" Div "fdiv" Neg "fneg" }
    FLOAT_INTRINSICS: FloatOp { Min "minnum" Max "maxnum" CopySign "copysign" Abs "fabs" Sqrt "sqrt" MulAdd "fmuladd" }
    CASTS: Cast {
        ZExt "zext" SExt "sext" Trunc "trunc" PtrToInt "ptrtoint" PtrToInt "ptrtoaddr" IntToPtr "inttoptr"
        Bitcast "bitcast" FpExt "fpext" FpTrunc "fptrunc" FpToSi "fptosi" FpToUi "fptoui" SiToFp "sitofp" UiToFp "uitofp"
    }
    INT_PREDICATES: IntPred { Eq "eq" Ne "ne" Ult "ult" Ule "ule" Ugt "ugt" Uge "uge" Slt "slt" Sle "sle" Sgt "sgt" Sge "sge" }
    FLOAT_PREDICATES: FloatPred {
        Oeq "oeq" Ogt "ogt" Oge "oge" Olt "olt" Ole "ole" One "one" Ord "ord" Uno "uno" Ueq "ueq" Ugt "ugt" Uge "uge"
        Ult "ult" Ule "ule" Une "une"
    }
    FLAGS: Flags { NUW "nuw" NSW "nsw" EXACT "exact" INBOUNDS "inbounds" FAST "fast" NNEG "nneg" DISJOINT "disjoint" }
    ORDERINGS: Ordering {
        Relaxed "monotonic" Relaxed "unordered" Acquire "acquire" Release "release" AcquireRelease "acq_rel" SeqCst "seq_cst"
    }
    ATOMIC_OPERATIONS: RmwOp { Exchange "xchg" Add "add" Sub "sub" And "and" Or "or" Xor "xor" Nand "nand" }
    EXTENSIONS: Extension { Zero "zeroext" Sign "signext" }
    LINKAGES: Linkage {
        Internal "internal" Private "private" Weak "weak" Weak "extern_weak" Weak "weak_odr" Weak "linkonce"
        Weak "linkonce_odr" Common "common" AvailableExternally "available_externally"
    }
    VISIBILITIES: Visibility { Hidden "hidden" Protected "protected" }
    /// The quoted ones are minicc's own, which LLVM passes over.
    ATTRIBUTES: Attributes {
        NO_RETURN "noreturn" NO_INLINE "noinline" ALWAYS_INLINE "alwaysinline" INLINE_HINT "inlinehint" COLD "cold"
        RETURNS_TWICE "returns_twice" NO_STACK_PROTECTOR "\"no-stack-protector\"" BUILTIN "\"c-library\""
    }
    /// The names that clang gives to the scalar types in its alias metadata.
    ALIAS_CLASSES: AliasClass {
        Bool "_Bool" Short "short" Int "int" Long "long" LongLong "long long" Int128 "__int128" Float "float"
        Double "double" LongDouble "long double" Pointer "any pointer"
    }
}

pub const VECTOR_INTRINSICS: Spellings<VectorOp> = Spellings(&[
    (VectorOp::Exact { op: ExactOp::SaturatingAdd, signed: false }, "uadd.sat"),
    (VectorOp::Exact { op: ExactOp::SaturatingAdd, signed: true }, "sadd.sat"),
    (VectorOp::Exact { op: ExactOp::SaturatingSub, signed: false }, "usub.sat"),
    (VectorOp::Exact { op: ExactOp::SaturatingSub, signed: true }, "ssub.sat"),
    (VectorOp::Exact { op: ExactOp::Distance, signed: false }, "aarch64.neon.uabd"),
    (VectorOp::Exact { op: ExactOp::Distance, signed: true }, "aarch64.neon.sabd"),
    (VectorOp::Exact { op: ExactOp::Average, signed: false }, "aarch64.neon.uhadd"),
    (VectorOp::Exact { op: ExactOp::Average, signed: true }, "aarch64.neon.shadd"),
    (VectorOp::Exact { op: ExactOp::RoundedAverage, signed: false }, "aarch64.neon.urhadd"),
    (VectorOp::Exact { op: ExactOp::RoundedAverage, signed: true }, "aarch64.neon.srhadd"),
    (VectorOp::Exact { op: ExactOp::Shift, signed: false }, "aarch64.neon.ushl"),
    (VectorOp::Exact { op: ExactOp::Shift, signed: true }, "aarch64.neon.sshl"),
    (VectorOp::Reduce(BinOp::Add), "vector.reduce.add"),
    (VectorOp::Reduce(BinOp::UMin), "vector.reduce.umin"),
    (VectorOp::Reduce(BinOp::UMax), "vector.reduce.umax"),
    (VectorOp::Reduce(BinOp::SMin), "vector.reduce.smin"),
    (VectorOp::Reduce(BinOp::SMax), "vector.reduce.smax"),
    (VectorOp::AddPairs { signed: false }, "aarch64.neon.uaddlp"),
    (VectorOp::AddPairs { signed: true }, "aarch64.neon.saddlp"),
    (VectorOp::Convert(Cast::FpToUi), "fptoui.sat"),
    (VectorOp::Convert(Cast::FpToSi), "fptosi.sat"),
    (VectorOp::Lookup, "aarch64.neon.tbl1"),
]);

/// The number of fields follows each.
pub const LOAD_FIELDS: &str = "aarch64.neon.ld";
pub const STORE_FIELDS: &str = "aarch64.neon.st";
pub const FORWARDS_VARIADICS: &str = "\"forwards-variadics\"";
pub const VA_PACK_LENGTH: &str = "minicc.va_pack_length";

/// A string in quotes.
pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    text.push('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

/// The bytes that the text between two quotes stands for.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, length) = match *text {
            [] => return bytes,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                ((high << 4 | low) as u8, 3)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
}

/// A name after its `%` or `@`, in quotes if it needs them.
pub fn identifier(sigil: char, name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._$-".contains(c);
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_plain) {
        format!("{sigil}{name}")
    } else {
        format!("{sigil}{}", quote(name.as_bytes()))
    }
}
