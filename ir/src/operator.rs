//! The arithmetic operators and their algebra.

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    /// Shifts by the width or more give poison.
    Shl,
    LShr,
    AShr,
    /// Rotates right by the amount modulo the width.
    RotR,
    UMin,
    UMax,
    SMin,
    SMax,
    /// The upper half of the double-width product.
    UMulHigh,
    SMulHigh,
}

impl BinOp {
    pub fn is_commutative(self) -> bool {
        self.is_associative() || matches!(self, Self::UMulHigh | Self::SMulHigh)
    }

    pub fn is_associative(self) -> bool {
        matches!(self, Self::Add | Self::Mul) || self.is_bitwise() || self.is_min_max()
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::And | Self::Or | Self::Xor)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    pub fn is_min_max(self) -> bool {
        self.picks_first_when().is_some()
    }

    /// For a minimum or maximum, the compare under which the result is the first operand.
    pub fn picks_first_when(self) -> Option<IntPred> {
        match self {
            Self::UMin => Some(IntPred::Ult),
            Self::UMax => Some(IntPred::Ugt),
            Self::SMin => Some(IntPred::Slt),
            Self::SMax => Some(IntPred::Sgt),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum UnOp {
    Abs,
    /// Both counts give the width for zero.
    LeadingZeros,
    TrailingZeros,
    PopCount,
    ByteSwap,
    BitReverse,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cast {
    ZExt,
    SExt,
    Trunc,
    /// To and from a word.
    PtrToInt,
    IntToPtr,
    /// Between an integer and a float of one size.
    Bitcast,
    FpExt,
    FpTrunc,
    FpToSi,
    FpToUi,
    SiToFp,
    UiToFp,
}

impl Cast {
    pub fn extension(signed: bool) -> Self {
        if signed { Self::SExt } else { Self::ZExt }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// As C's `fmin` and `fmax`.
    Min,
    Max,
    CopySign,
    Neg,
    Abs,
    Sqrt,
    /// `a * b + c`, rounded once where the target has a fused multiply-add, and twice elsewhere.
    MulAdd,
}

impl FloatOp {
    pub fn arity(self) -> usize {
        match self {
            Self::Neg | Self::Abs | Self::Sqrt => 1,
            Self::MulAdd => 3,
            _ => 2,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum IntPred {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

impl IntPred {
    /// Holds exactly when `self` does not.
    pub fn inverse(self) -> Self {
        use IntPred::*;
        [Ne, Eq, Uge, Ugt, Ule, Ult, Sge, Sgt, Sle, Slt][self as usize]
    }

    /// The same compare with its operands exchanged.
    pub fn swapped(self) -> Self {
        use IntPred::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][self as usize]
    }

    pub fn with_signedness(self, signed: bool) -> Self {
        use IntPred::*;
        let unsigned = [Eq, Ne, Ult, Ule, Ugt, Uge, Ult, Ule, Ugt, Uge];
        (if signed { [Eq, Ne, Slt, Sle, Sgt, Sge, Slt, Sle, Sgt, Sge] } else { unsigned })[self as usize]
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Self::Eq | Self::Ne)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }

    pub fn is_unsigned(self) -> bool {
        !self.is_equality() && !self.is_signed()
    }

    pub fn is_less(self) -> bool {
        matches!(self, Self::Ult | Self::Ule | Self::Slt | Self::Sle)
    }

    pub fn holds_when_equal(self) -> bool {
        matches!(self, Self::Eq | Self::Ule | Self::Uge | Self::Sle | Self::Sge)
    }
}

/// Each is the set of outcomes for which it holds: equal 1, greater 2, less 4, unordered 8.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FloatPred {
    Oeq = 1,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
}

impl FloatPred {
    pub const ALL: [Self; 14] = {
        use FloatPred::*;
        [Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une]
    };

    pub fn inverse(self) -> Self {
        Self::ALL[14 - self as usize]
    }

    pub fn swapped(self) -> Self {
        let set = self as usize;
        Self::ALL[(set & 9 | (set & 2) << 1 | (set & 4) >> 1) - 1]
    }

    pub fn holds_for(self, outcome: Option<std::cmp::Ordering>) -> bool {
        use std::cmp::Ordering::*;
        let bit = match outcome {
            Some(Equal) => 1,
            Some(Greater) => 2,
            Some(Less) => 4,
            None => 8,
        };
        self as u8 & bit != 0
    }
}
