//! Operations that legalisation makes for instruction selection. The mid end never sees them.
//!
//! A double word is two operands, or a tuple of two results, with the low word first.

use crate::{BinOp, Cast, FloatOp, FloatPred, IntPred, RmwOp, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Lowered {
    /// → the address of a library function. Only ever the callee of the next instruction.
    Routine(Routine),
    /// `[a_low, a_high, b_low, b_high]` → (low, high)
    WideAdd,
    /// `[a_low, a_high, b_low, b_high]` → (low, high)
    WideSub,
    /// `[a_low, a_high, b_low, b_high]` → `i1`. One of `Ult`, `Uge`, `Slt` and `Sge`, which do not need the zero flag.
    WideCompare(IntPred),
    /// `[float]` → (low, high): the bits of a `double` on Thumb, or of an `fp128`.
    SplitFloat,
    /// `[low, high]` → the float with those bits.
    JoinFloat,

    // The rest are made only for Thumb.
    /// `[a, b]` → (low, high), the whole product of two words.
    WideMul { signed: bool },
    /// `[a, amount]`: a shift by the amount's low byte, in which 32 or more shifts everything out.
    SaturatingShift(BinOp),
    /// `[address]` → (low, high), read atomically, with relaxed ordering.
    WideAtomicLoad,
    /// `[address, expected_low, expected_high, new_low, new_high]` → (low, high), the old value. Relaxed.
    WideCompareExchange,
}

impl Lowered {
    pub fn is_pure(self) -> bool {
        !matches!(self, Self::WideAtomicLoad | Self::WideCompareExchange)
    }
}

/// A function of the C library, libgcc or libatomic that does the work of an operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Routine {
    MemCopy,
    MemMove,
    MemSet,
    /// On Thumb a remainder, and any 64-bit division, returns the quotient and then the remainder.
    Divide(BinOp, Type),
    Float(FloatOp, Type),
    /// For `fp128` the result is to be compared with zero; otherwise it is 1 if the predicate holds and 0 if not.
    Compare(FloatPred, Type),
    Convert {
        cast: Cast,
        from: Type,
        to: Type,
    },
    AtomicLoad(Type),
    AtomicStore(Type),
    AtomicRmw(RmwOp, Type),
    CompareExchange(Type),
}

impl Routine {
    /// Whether it takes and returns floats in core registers whatever the float ABI, as the `__aeabi_` helpers do.
    pub fn uses_core_registers(self) -> bool {
        self.name().starts_with("__aeabi_")
    }

    pub fn name(self) -> &'static str {
        // Each row is for `float`, `double` and `fp128`, or for `i32`, `i64` and `i128`.
        let column = |ty: Type| (ty.bits() / 64) as usize;
        match self {
            Self::MemCopy => "memcpy",
            Self::MemMove => "memmove",
            Self::MemSet => "memset",
            Self::Divide(op, ty) => division_names(op)[column(ty)],
            Self::Float(op, ty) => arithmetic_names(op)[column(ty)],
            Self::Compare(pred, ty) => compare_names(pred)[column(ty)],
            Self::Convert { cast, from, to } => conversion_names(cast)[column(from)][column(to)],
            Self::AtomicLoad(ty) => ["__atomic_load_8", "__atomic_load_16"][column(ty) - 1],
            Self::AtomicStore(ty) => ["__atomic_store_8", "__atomic_store_16"][column(ty) - 1],
            Self::AtomicRmw(op, ty) => atomic_names(op)[column(ty) - 1],
            Self::CompareExchange(ty) => {
                ["__atomic_compare_exchange_8", "__atomic_compare_exchange_16"][column(ty) - 1]
            }
        }
    }
}

fn division_names(op: BinOp) -> [&'static str; 3] {
    match op {
        BinOp::UDiv => ["__aeabi_uidiv", "__aeabi_uldivmod", "__udivti3"],
        BinOp::SDiv => ["__aeabi_idiv", "__aeabi_ldivmod", "__divti3"],
        BinOp::URem => ["__aeabi_uidivmod", "__aeabi_uldivmod", "__umodti3"],
        BinOp::SRem => ["__aeabi_idivmod", "__aeabi_ldivmod", "__modti3"],
        _ => unreachable!("{op:?} is not a division"),
    }
}

fn arithmetic_names(op: FloatOp) -> [&'static str; 3] {
    match op {
        FloatOp::Add => ["__aeabi_fadd", "__aeabi_dadd", "__addtf3"],
        FloatOp::Sub => ["__aeabi_fsub", "__aeabi_dsub", "__subtf3"],
        FloatOp::Mul => ["__aeabi_fmul", "__aeabi_dmul", "__multf3"],
        FloatOp::Div => ["__aeabi_fdiv", "__aeabi_ddiv", "__divtf3"],
        FloatOp::Min => ["fminf", "fmin", "fminl"],
        FloatOp::Max => ["fmaxf", "fmax", "fmaxl"],
        FloatOp::Sqrt => ["sqrtf", "sqrt", "sqrtl"],
        _ => unreachable!("{op:?} is expanded in line"),
    }
}

fn compare_names(pred: FloatPred) -> [&'static str; 3] {
    match pred {
        FloatPred::Oeq => ["__aeabi_fcmpeq", "__aeabi_dcmpeq", "__eqtf2"],
        FloatPred::Ogt => ["__aeabi_fcmpgt", "__aeabi_dcmpgt", "__gttf2"],
        FloatPred::Oge => ["__aeabi_fcmpge", "__aeabi_dcmpge", "__getf2"],
        FloatPred::Olt => ["__aeabi_fcmplt", "__aeabi_dcmplt", "__lttf2"],
        FloatPred::Ole => ["__aeabi_fcmple", "__aeabi_dcmple", "__letf2"],
        FloatPred::Uno => ["__aeabi_fcmpun", "__aeabi_dcmpun", "__unordtf2"],
        _ => unreachable!("{pred:?} is made of other compares"),
    }
}

/// By operand type, then by result type.
fn conversion_names(cast: Cast) -> [[&'static str; 3]; 3] {
    match cast {
        Cast::FpToSi => [
            ["__aeabi_f2iz", "__aeabi_f2lz", "__fixsfti"],
            ["__aeabi_d2iz", "__aeabi_d2lz", "__fixdfti"],
            ["__fixtfsi", "__fixtfdi", "__fixtfti"],
        ],
        Cast::FpToUi => [
            ["__aeabi_f2uiz", "__aeabi_f2ulz", "__fixunssfti"],
            ["__aeabi_d2uiz", "__aeabi_d2ulz", "__fixunsdfti"],
            ["__fixunstfsi", "__fixunstfdi", "__fixunstfti"],
        ],
        Cast::SiToFp => [
            ["__aeabi_i2f", "__aeabi_i2d", "__floatsitf"],
            ["__aeabi_l2f", "__aeabi_l2d", "__floatditf"],
            ["__floattisf", "__floattidf", "__floattitf"],
        ],
        Cast::UiToFp => [
            ["__aeabi_ui2f", "__aeabi_ui2d", "__floatunsitf"],
            ["__aeabi_ul2f", "__aeabi_ul2d", "__floatunditf"],
            ["__floatuntisf", "__floatuntidf", "__floatuntitf"],
        ],
        Cast::FpExt | Cast::FpTrunc => [
            ["", "__aeabi_f2d", "__extendsftf2"],
            ["__aeabi_d2f", "", "__extenddftf2"],
            ["__trunctfsf2", "__trunctfdf2", ""],
        ],
        _ => unreachable!("{cast:?} needs no routine"),
    }
}

fn atomic_names(op: RmwOp) -> [&'static str; 2] {
    match op {
        RmwOp::Exchange => ["__atomic_exchange_8", "__atomic_exchange_16"],
        RmwOp::Add => ["__atomic_fetch_add_8", "__atomic_fetch_add_16"],
        RmwOp::Sub => ["__atomic_fetch_sub_8", "__atomic_fetch_sub_16"],
        RmwOp::And => ["__atomic_fetch_and_8", "__atomic_fetch_and_16"],
        RmwOp::Or => ["__atomic_fetch_or_8", "__atomic_fetch_or_16"],
        RmwOp::Xor => ["__atomic_fetch_xor_8", "__atomic_fetch_xor_16"],
        RmwOp::Nand => ["__atomic_fetch_nand_8", "__atomic_fetch_nand_16"],
    }
}
