//! Which builtin a name stands for, and how many arguments that takes.

use minicc_ir::{BinOp, UnOp};

use super::atomic::{self, AtomicBuiltin};
use super::float::{self, FloatBuiltin};
use super::library;
use crate::tree::*;
use crate::types::Ty;

#[derive(Clone, Copy)]
pub enum Bits {
    Count(UnOp),
    Reorder(UnOp),
    FirstSet,
    Parity,
    RedundantSigns,
    Abs,
    Rotate { is_left: bool },
}

#[derive(Clone, Copy)]
pub enum Builtin {
    /// On the unsigned type of that many bytes, where zero stands for `long`.
    Bits(Bits, u64),
    Float(FloatBuiltin, Ty),
    Atomic(AtomicBuiltin),
    /// With the type of the operands, unless it is generic.
    Overflow(BinOp, Option<Ty>),
    /// `__builtin_add_overflow_p` and its kin.
    WouldOverflow(BinOp),
    /// `memcpy`, `memmove` and `memset`.
    Memory(Intrinsic),
    MemoryChecked(Intrinsic),
    CopyToEnd,
    Length,
    CompareStrings,
    Alloca,
    AlignedAlloca,
    Expect,
    ExpectWithProbability,
    Assume,
    AssumeAligned,
    Identity,
    Stop(Intrinsic),
    Prefetch,
    ConstantP,
    ObjectSize,
    ChooseExpr,
    ClassifyType,
    Frame(Intrinsic),
    VaStart,
    VaEnd,
    VaCopy,
    VaPack(Intrinsic),
    Line,
    File,
    Function,
    /// Just a call of the library.
    Library,
}

/// The builtins that the C library's own names stand for too.
pub fn standard(name: &str) -> Option<Builtin> {
    Some(match name {
        "memcpy" => Builtin::Memory(Intrinsic::MemCopy),
        "memmove" => Builtin::Memory(Intrinsic::MemMove),
        "memset" => Builtin::Memory(Intrinsic::MemSet),
        "mempcpy" => Builtin::CopyToEnd,
        "strlen" => Builtin::Length,
        "strcmp" => Builtin::CompareStrings,
        "alloca" => Builtin::Alloca,
        "abs" => Builtin::Bits(Bits::Abs, 4),
        "labs" => Builtin::Bits(Bits::Abs, 0),
        "llabs" => Builtin::Bits(Bits::Abs, 8),
        _ => return float::standard(name).map(|(builtin, ty)| Builtin::Float(builtin, ty)),
    })
}

fn bits(name: &str) -> Option<Builtin> {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if let Ok(width @ (8 | 16 | 32 | 64)) = name[stem.len()..].parse::<u64>() {
        let operation = match stem {
            "bswap" if width > 8 => Bits::Reorder(UnOp::ByteSwap),
            "bitreverse" => Bits::Reorder(UnOp::BitReverse),
            "rotateleft" | "rotateright" => Bits::Rotate { is_left: stem == "rotateleft" },
            _ => return None,
        };
        return Some(Builtin::Bits(operation, width / 8));
    }
    let stem = name.trim_end_matches('l');
    let operation = match stem {
        "clz" => Bits::Count(UnOp::LeadingZeros),
        "ctz" => Bits::Count(UnOp::TrailingZeros),
        "popcount" => Bits::Count(UnOp::PopCount),
        "ffs" => Bits::FirstSet,
        "parity" => Bits::Parity,
        "clrsb" => Bits::RedundantSigns,
        _ => return None,
    };
    Some(Builtin::Bits(operation, *[4, 0, 8].get(name.len() - stem.len())?))
}

fn overflow(name: &str) -> Option<Builtin> {
    let operator = |text: &str| {
        [("add", BinOp::Add), ("sub", BinOp::Sub), ("mul", BinOp::Mul)]
            .into_iter()
            .find(|it| it.0 == text)
            .map(|it| it.1)
    };
    if let Some(stem) = name.strip_suffix("_overflow_p") {
        return operator(stem).map(Builtin::WouldOverflow);
    }
    let stem = name.strip_suffix("_overflow")?;
    if let Some(op) = operator(stem) {
        return Some(Builtin::Overflow(op, None));
    }
    let (sign, rest) = stem.split_at_checked(1)?;
    let (op, size) = rest.split_at_checked(3)?;
    let ty = [("", Ty::INT), ("l", Ty::LONG), ("ll", Ty::LLONG)].into_iter().find(|it| it.0 == size)?.1;
    let ty = [("s", ty), ("u", ty.to_unsigned())].into_iter().find(|it| it.0 == sign)?.1;
    Some(Builtin::Overflow(operator(op)?, Some(ty)))
}

pub fn lookup(name: &str) -> Option<Builtin> {
    let Some(name) = name.strip_prefix("__builtin_") else { return atomic::lookup(name).map(Builtin::Atomic) };
    Some(match name {
        "__memcpy_chk" => Builtin::MemoryChecked(Intrinsic::MemCopy),
        "__memmove_chk" => Builtin::MemoryChecked(Intrinsic::MemMove),
        "__memset_chk" => Builtin::MemoryChecked(Intrinsic::MemSet),
        "alloca_with_align" => Builtin::AlignedAlloca,
        "expect" => Builtin::Expect,
        "expect_with_probability" => Builtin::ExpectWithProbability,
        "assume" => Builtin::Assume,
        "assume_aligned" => Builtin::AssumeAligned,
        "unpredictable" | "extract_return_addr" => Builtin::Identity,
        "unreachable" => Builtin::Stop(Intrinsic::Unreachable),
        "trap" => Builtin::Stop(Intrinsic::Trap),
        "prefetch" => Builtin::Prefetch,
        "constant_p" => Builtin::ConstantP,
        "object_size" | "dynamic_object_size" => Builtin::ObjectSize,
        "choose_expr" => Builtin::ChooseExpr,
        "classify_type" => Builtin::ClassifyType,
        "frame_address" => Builtin::Frame(Intrinsic::FrameAddress),
        "return_address" => Builtin::Frame(Intrinsic::ReturnAddress),
        "va_start" | "c23_va_start" => Builtin::VaStart,
        "va_end" => Builtin::VaEnd,
        "va_copy" => Builtin::VaCopy,
        "va_arg_pack" => Builtin::VaPack(Intrinsic::VaPack),
        "va_arg_pack_len" => Builtin::VaPack(Intrinsic::VaPackLength),
        "LINE" => Builtin::Line,
        "FILE" => Builtin::File,
        "FUNCTION" => Builtin::Function,
        _ => standard(name)
            .or_else(|| bits(name))
            .or_else(|| overflow(name))
            .or_else(|| float::lookup(name).map(|(builtin, ty)| Builtin::Float(builtin, ty)))
            .or_else(|| library::is_known(name).then_some(Builtin::Library))?,
    })
}

/// The answer of `__has_builtin`.
pub fn has_builtin(name: &str) -> bool {
    let is_keyword = matches!(name, "__builtin_offsetof" | "__builtin_va_arg" | "__builtin_types_compatible_p");
    is_keyword || lookup(name).is_some() || library::is_known(name)
}

impl Builtin {
    pub fn arity(self) -> std::ops::RangeInclusive<usize> {
        use Builtin::*;
        let exactly = match self {
            Library => return 0..=usize::MAX,
            Prefetch => return 1..=3,
            AssumeAligned => return 2..=3,
            VaStart => return 1..=2,
            Atomic(builtin) => return builtin.arity(),
            Float(builtin, _) => builtin.arity(),
            Stop(_) | VaPack(_) | Line | File | Function => 0,
            Bits(self::Bits::Rotate { .. }, _) | CompareStrings | AlignedAlloca | Expect | ObjectSize | VaCopy => 2,
            Bits(..) | Length | Alloca | Assume | Identity | ConstantP | ClassifyType | Frame(_) | VaEnd => 1,
            Overflow(..) | WouldOverflow(_) | Memory(_) | CopyToEnd | ExpectWithProbability | ChooseExpr => 3,
            MemoryChecked(_) => 4,
        };
        exactly..=exactly
    }
}
