//! Operations on 128-bit vectors.
//!
//! They are apart from the scalar operations so that no scalar rule can take one for its own. None has flags, and none
//! makes poison, so lanes that hold nothing of interest may be computed on freely.

use crate::{BinOp, Cast, FloatOp, FloatPred, IntPred, Type, UnOp};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum VectorOp {
    /// `[a, b]`: addition, subtraction, multiplication, a bitwise operation, a minimum or a maximum.
    Bin(BinOp),
    /// `[a, b]`, read as signed or as unsigned.
    Exact { op: ExactOp, signed: bool },
    /// `[a]`, by at least one and less than the width.
    Shift(BinOp, u8),
    /// `[a]`
    Un(UnOp),
    /// `[a, b]` → all ones in the lanes where it holds.
    Compare(IntPred),
    /// `[a, b]` → the same, as integers.
    FloatCompare(FloatPred),
    /// One to three vectors of floats.
    Float(FloatOp),
    /// `[a]`, between integers and floats of one size. A float that is out of range saturates.
    Convert(Cast),
    /// `[a]` → half of its lanes, extended to twice the width.
    Widen { signed: bool, high: bool },
    /// `[a]` → the sums of neighbouring lanes, at twice the width.
    AddPairs { signed: bool },
    /// `[a, b]`
    Shuffle(Shuffle),
    /// `[table, indices]`, both of bytes. An index past the table gives zero.
    Lookup,
    /// `[a]` → the same bits as another type of vector.
    Reinterpret,
    /// `[i32 or i64]` → it in the first lane, and zeros.
    FromScalar,
    /// `[a]` → that lane.
    Lane(u8),
    /// `[a]` → the sum, minimum or maximum of its lanes.
    Reduce(BinOp),
    /// `[address]` → a tuple with one vector for each field of consecutive records.
    LoadFields { count: u8, ty: Type },
    /// `[address, two to four vectors]`: the reverse.
    StoreFields,
}

/// Arithmetic that is done as if the lanes had no limit to their width.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ExactOp {
    SaturatingAdd,
    SaturatingSub,
    /// `|a - b|`, as an unsigned number.
    Distance,
    /// `(a + b) >> 1`
    Average,
    /// `(a + b + 1) >> 1`
    RoundedAverage,
    /// Shifts left by the signed low byte of `b`, and so right if that is negative.
    Shift,
}

/// A choice among the lanes of two vectors, which are numbered from the first's into the second's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Shuffle {
    /// A half of each, in turns.
    Zip { high: bool },
    /// Every other lane.
    Unzip { odd: bool },
    /// Consecutive lanes, from this one on.
    Slide(u8),
    /// The first's, backwards.
    Reverse,
}

impl Shuffle {
    /// Those that there are for vectors of so many lanes.
    pub fn all(lanes: u32) -> impl Iterator<Item = Self> {
        let halves = [false, true].into_iter().flat_map(|it| [Self::Zip { high: it }, Self::Unzip { odd: it }]);
        halves.chain([Self::Reverse]).chain((1..lanes as u8).map(Self::Slide))
    }

    /// Where a lane of the result comes from.
    pub fn source(self, lanes: u32, lane: u32) -> u32 {
        match self {
            Self::Zip { high } => lane % 2 * lanes + lane / 2 + u32::from(high) * lanes / 2,
            Self::Unzip { odd } => 2 * lane + u32::from(odd),
            Self::Slide(first) => u32::from(first) + lane,
            Self::Reverse => lanes - 1 - lane,
        }
    }
}

impl VectorOp {
    pub fn touches_memory(self) -> bool {
        matches!(self, Self::LoadFields { .. } | Self::StoreFields)
    }

    /// Whether it can take these operands and give that result. Little that NEON lacks is allowed.
    pub fn accepts(self, args: &[Type], ty: Type) -> bool {
        let Some(&first) = args.first() else { return false };
        let (bits, is_int, is_float) = (first.lane().bits(), first.is_int_vector(), first.is_float_vector());
        let are_alike = |count: usize| args.len() == count && args.iter().all(|&arg| arg == first);
        let is_uniform = |count: usize| are_alike(count) && ty == first;
        match self {
            Self::Bin(op) => {
                let at_any_width = matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul) || op.is_bitwise();
                is_int && is_uniform(2) && (at_any_width || bits < 64 && op.is_min_max())
            }
            Self::Exact { op, .. } => {
                let at_any_width = matches!(op, ExactOp::SaturatingAdd | ExactOp::SaturatingSub | ExactOp::Shift);
                is_int && is_uniform(2) && (at_any_width || bits < 64)
            }
            Self::Shift(op, amount) => is_int && is_uniform(1) && op.is_shift() && (1..bits).contains(&amount.into()),
            Self::Un(op) => {
                let has_width = match op {
                    UnOp::Abs => true,
                    UnOp::LeadingZeros => bits < 64,
                    UnOp::PopCount | UnOp::BitReverse => bits == 8,
                    UnOp::ByteSwap => bits > 8,
                    UnOp::TrailingZeros => false,
                };
                is_int && is_uniform(1) && has_width
            }
            Self::Compare(pred) => is_int && is_uniform(2) && pred != IntPred::Ne,
            Self::FloatCompare(pred) => {
                let is_direct = matches!(pred, FloatPred::Oeq | FloatPred::Ogt | FloatPred::Oge);
                is_float && are_alike(2) && ty == Type::int_vector(bits) && is_direct
            }
            Self::Float(op) => is_float && is_uniform(op.arity()) && op != FloatOp::CopySign,
            Self::Convert(cast) => {
                let has_kinds = match cast {
                    Cast::SiToFp | Cast::UiToFp => is_int && ty.is_float_vector(),
                    Cast::FpToSi | Cast::FpToUi => is_float && ty.is_int_vector(),
                    _ => false,
                };
                are_alike(1) && has_kinds && ty.lane().bits() == bits
            }
            Self::Widen { .. } | Self::AddPairs { .. } => {
                is_int && are_alike(1) && bits < 64 && ty == Type::int_vector(2 * bits)
            }
            Self::Shuffle(shuffle) => is_int && is_uniform(2) && Shuffle::all(ty.lanes()).any(|it| it == shuffle),
            Self::Lookup => ty == Type::V16I8 && is_uniform(2),
            Self::Reinterpret => are_alike(1) && first.is_vector() && ty.is_vector(),
            Self::FromScalar => matches!(args, [Type::I32 | Type::I64]) && ty == Type::int_vector(first.bits()),
            Self::Lane(lane) => is_int && are_alike(1) && ty == first.lane() && u32::from(lane) < first.lanes(),
            Self::Reduce(op) => {
                is_int && are_alike(1) && ty == first.lane() && bits < 64 && (op == BinOp::Add || op.is_min_max())
            }
            Self::LoadFields { count, ty: field } => {
                args == [Type::Ptr] && ty == Type::Tuple && field.is_int_vector() && (2..=4).contains(&count)
            }
            Self::StoreFields => {
                let has_fields = (3..=5).contains(&args.len()) && args[1].is_int_vector();
                first == Type::Ptr && ty == Type::Void && has_fields && args[2..].iter().all(|&arg| arg == args[1])
            }
        }
    }
}

/// The bits of a vector with these lanes. Lanes that are not given are zero.
pub fn from_lanes(ty: Type, lanes: impl IntoIterator<Item = u64>) -> u128 {
    let placed = |(lane, index): (u64, u32)| u128::from(lane & ty.lane().mask()) << (index * ty.lane().bits());
    lanes.into_iter().zip(0..ty.lanes()).map(placed).sum()
}

/// The bits of a vector with one value in every lane.
pub fn splat(ty: Type, lane: u64) -> u128 {
    from_lanes(ty, std::iter::repeat(lane))
}

pub fn lane(ty: Type, bits: u128, index: u32) -> u64 {
    (bits >> (index * ty.lane().bits())) as u64 & ty.lane().mask()
}

/// The value that every lane has, if they agree.
pub fn as_splat(ty: Type, bits: u128) -> Option<u64> {
    Some(lane(ty, bits, 0)).filter(|&first| splat(ty, first) == bits)
}
