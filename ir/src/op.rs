//! What a value is: a constant, an argument, or the result of an instruction.
//!
//! Flags, poison and undefined behaviour mean what they do in LLVM. Each variant lists its operands.

use bitflags::bitflags;

use crate::lowered::Lowered;
use crate::vector::VectorOp;
use crate::{AsmId, BinOp, Block, CallId, Cast, FloatOp, FloatPred, Global, IntPred, Slot, SwitchId, UnOp, WideId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    // Leaves. They belong to no block, and a function has at most one of each.
    /// The bits of an integer, float or pointer of at most 64 bits, zero-extended.
    Const(u64),
    /// A 128-bit constant: see `Function::wide_bits`.
    WideConst(WideId),
    /// A fixed arbitrary value.
    Undef,
    Param(u32),
    /// The address of a symbol; for a thread-local one, in the current thread.
    Global(Global),
    /// The address of a fixed-size stack object.
    Slot(Slot),
    /// The address of a block that has a label, for `IndirectBr`.
    BlockAddress(Block),

    /// `[one per predecessor]`, in the order of `Function::preds`.
    Phi,
    /// `[a, b]`, both of the result's type.
    Bin(BinOp),
    /// `[a]`
    Un(UnOp),
    /// `[a]`
    Cast(Cast),
    /// `[a, b]`, integers or pointers. Pointers have no sign, since their width is the target's.
    ICmp(IntPred),
    /// `[a, b]`
    FCmp(FloatPred),
    /// One to three floats.
    Float(FloatOp),
    /// `[condition, if_true, if_false]`
    Select,
    /// `[a]`
    Freeze,
    /// `[pointer, bytes]`, the offset being a word.
    PtrAdd,
    /// `[a, b]` → (wrapped result, `i1` overflowed), for `Add`, `Sub` and `Mul`.
    Overflow {
        op: BinOp,
        signed: bool,
    },
    /// `[tuple]`
    Extract(u32),
    /// `[integer]` → a vector of it.
    Splat,
    Vector(VectorOp),

    /// `[address]`
    Load(Access),
    /// `[address, value]`
    Store(Access),
    /// `[to, from, bytes]`. The two ranges are disjoint or the same. The alignment holds for both.
    MemCopy(Access),
    /// `[to, from, bytes]`
    MemMove(Access),
    /// `[to, i8, bytes]`
    MemSet(Access),
    /// `[address, integer]` → the old value.
    AtomicRmw(RmwOp, Access),
    /// `[address, expected, new]` → (the old value, `i1` stored). Never fails spuriously.
    CompareExchange(Access),
    Fence(Ordering),
    /// `[address]`. `locality` is 0 to 3, as for `__builtin_prefetch`.
    Prefetch {
        write: bool,
        locality: u8,
    },

    /// `[callee, arguments…]` → nothing, the one result, or a tuple of several.
    Call(CallId),
    /// `[inputs…]` → nothing, the one output, or a tuple of several.
    Asm(AsmId),

    /// `[bytes]` → stack memory that lasts until the function returns or restores the stack.
    Alloca {
        align_log2: u8,
    },
    StackSave,
    /// `[saved]`
    StackRestore,
    /// `[address of a va_list]`
    VaStart,
    FrameAddress,
    ReturnAddress,

    /// `[i1]`: behaviour is undefined unless it holds.
    Assume,
    /// `[a]` → `i1`, whether optimisation makes `a` a constant. The mid end always replaces it.
    IsConstant,
    /// `[pointer]` → a word, as `__builtin_object_size`. The mid end always replaces it.
    ObjectSize {
        minimum: bool,
    },
    /// → `i32`, the number of variadic arguments of the inlined call. The inliner replaces it.
    VaPackLength,
    /// Stops the program. Followed by `Unreachable`.
    Trap,
    /// Exists only inside a back end.
    Lowered(Lowered),

    // Terminators. Their targets are `Function::succs`, which never names a block twice.
    Br,
    /// `[i1]`, to the first successor if it holds. The probability is that of the first successor.
    CondBr(Option<Probability>),
    /// `[integer of at most 64 bits]`, by default to the first successor.
    Switch(SwitchId),
    /// `[address]`. Its edges cannot be split or redirected.
    IndirectBr,
    /// `[one per result in the signature]`
    Ret,
    Unreachable,
}

impl Op {
    #[inline]
    pub fn is_leaf(self) -> bool {
        use Op::*;
        matches!(self, Const(_) | WideConst(_) | Undef | Param(_) | Global(_) | Slot(_) | BlockAddress(_))
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Br | Op::CondBr(_) | Op::Switch(_) | Op::IndirectBr | Op::Ret | Op::Unreachable)
    }

    /// An instruction whose result depends on its operands alone. A division is pure but may trap.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Bin(_) | Un(_) | Cast(_) | ICmp(_) | FCmp(_) | Float(_) | Select | Freeze | PtrAdd => true,
            Overflow { .. } | Extract(_) | Splat | IsConstant | ObjectSize { .. } => true,
            Vector(op) => !op.touches_memory(),
            Lowered(op) => op.is_pure(),
            _ => false,
        }
    }

    #[inline]
    pub fn access(self) -> Option<Access> {
        use Op::*;
        match self {
            Load(access) | Store(access) | MemCopy(access) | MemMove(access) | MemSet(access) => Some(access),
            AtomicRmw(_, access) | CompareExchange(access) => Some(access),
            _ => None,
        }
    }
}

bitflags! {
    /// Promises about an instruction. A rewrite drops any that it cannot prove again.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Flags: u8 {
        /// `Add`, `Sub`, `Mul`, `Shl`: no signed wrap. `Abs`: poison for the least number.
        /// `Trunc`: the operand is the sign extension of the result.
        const NSW = 1;
        /// `Add`, `Sub`, `Mul`, `Shl`: no unsigned wrap. `Trunc`: the operand is the zero extension of the result.
        const NUW = 2;
        /// Divisions and right shifts: no remainder.
        const EXACT = 4;
        /// `PtrAdd`: the result stays within, or one past, the pointer's object.
        const INBOUNDS = 8;
        /// Float operations, compares and selects: `-ffast-math`.
        const FAST = 16;
        /// `ZExt`: the operand's top bit is clear, so a sign extension gives the same.
        const NNEG = 32;
        /// `Or`: the operands share no set bit, so an addition gives the same.
        const DISJOINT = 64;
    }
}

/// A chance in 65,536ths.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Probability(pub u16);

impl Probability {
    /// What `__builtin_expect` says.
    pub const LIKELY: Self = Self(u16::MAX - 64);
    pub const UNLIKELY: Self = Self::LIKELY.opposite();

    pub fn new(chance: f32) -> Self {
        Self((chance * 65536.0) as u16)
    }

    pub const fn opposite(self) -> Self {
        Self(u16::MAX - self.0)
    }

    pub fn chance(self) -> f32 {
        (f32::from(self.0) + 0.5) / 65536.0
    }
}

/// How an instruction touches memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Access {
    pub align_log2: u8,
    pub volatile: bool,
    pub ordering: Ordering,
    pub class: AliasClass,
    /// The innermost struct member that is, or is an array of, the accessed scalar, numbered across the module.
    /// Different members never overlap. Zero when there is none, or when a union is on the way.
    pub member: u32,
}

impl Access {
    /// An ordinary access that may alias anything.
    pub fn aligned(bytes: u64) -> Self {
        Self { align_log2: bytes.trailing_zeros() as u8, ..Self::default() }
    }

    pub fn align(self) -> u64 {
        1 << self.align_log2
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.volatile && self.ordering == Ordering::NotAtomic
    }

    /// The access to a part that starts `offset` bytes in.
    pub fn at_offset(self, offset: u64) -> Self {
        Self { align_log2: self.align_log2.min(offset.trailing_zeros() as u8), ..self }
    }

    /// Whether C's type rules let the two touch the same bytes.
    #[inline]
    pub fn types_may_alias(self, other: Self) -> bool {
        let classes = self.class == other.class || self.class == AliasClass::Any || other.class == AliasClass::Any;
        classes && (self.member == other.member || self.member == 0 || other.member == 0)
    }

    /// What holds for an access that stands for either.
    pub fn merged(self, other: Self) -> Self {
        Self {
            align_log2: self.align_log2.min(other.align_log2),
            class: if self.class == other.class { self.class } else { AliasClass::Any },
            member: if self.member == other.member { self.member } else { 0 },
            ..self
        }
    }
}

/// The C type of an accessed scalar, signedness aside (C11 6.5p7).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum AliasClass {
    /// Characters, unions, `may_alias` types, whole aggregates, and everything under `-fno-strict-aliasing`.
    #[default]
    Any,
    Bool,
    Short,
    Int,
    Long,
    LongLong,
    Int128,
    Float,
    Double,
    LongDouble,
    Pointer,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    SeqCst,
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease | Self::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::SeqCst)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum RmwOp {
    Exchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Nand,
}
