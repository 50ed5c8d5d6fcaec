//! The condition codes, which AArch64 and Thumb have in common.

use minicc_ir::{FloatPred, IntPred};

/// In the order of their encodings.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cond {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
    /// Has no inverse.
    Always,
}

use Cond::*;

impl Cond {
    pub fn of(pred: IntPred) -> Self {
        [Eq, Ne, Lo, Ls, Hi, Hs, Lt, Le, Gt, Ge][pred as usize]
    }

    /// After a float compare, which sets C and V for unordered operands.
    pub fn of_float(pred: FloatPred) -> Self {
        match pred {
            FloatPred::Oeq => Eq,
            FloatPred::Ogt => Gt,
            FloatPred::Oge => Ge,
            FloatPred::Olt => Mi,
            FloatPred::Ole => Ls,
            FloatPred::Ord => Vc,
            FloatPred::One | FloatPred::Ueq => unreachable!("legalisation makes two compares of {pred:?}"),
            _ => Self::of_float(pred.inverse()).inverse(),
        }
    }

    pub fn inverse(self) -> Self {
        [Ne, Eq, Lo, Hs, Pl, Mi, Vc, Vs, Ls, Hi, Lt, Ge, Le, Gt][self as usize]
    }

    pub fn inverse_if(self, inverts: bool) -> Self {
        if inverts { self.inverse() } else { self }
    }

    /// The same test of a compare whose operands are exchanged.
    pub fn swapped(self) -> Option<Self> {
        let swapped = [Eq, Ne, Ls, Hi, Always, Always, Always, Always, Lo, Hs, Le, Gt, Lt, Ge, Always][self as usize];
        (swapped != Always).then_some(swapped)
    }

    /// Flags, as N, Z, C and V from bit 3 down, under which it holds.
    pub fn satisfying_flags(self) -> u8 {
        [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4, 0][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""][self as usize]
    }
}

impl std::fmt::Display for Cond {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
