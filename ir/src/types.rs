//! The types of SSA values.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub enum Type {
    #[default]
    Void,
    I1,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    F128,
    Ptr,
    /// Vectors, on AArch64. `<16 x i8>` also serves block moves.
    V16I8,
    V8I16,
    V4I32,
    V2I64,
    V4F32,
    V2F64,
    /// Several results, which only `Op::Extract` may use.
    Tuple,
}

impl Type {
    /// The integer type of that width.
    pub fn int(bits: u32) -> Option<Self> {
        [Self::I1, Self::I8, Self::I16, Self::I32, Self::I64, Self::I128].into_iter().find(|ty| ty.bits() == bits)
    }

    /// A pointer counts as 64 bits on every target; `Target::size_of` gives its size in memory.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void | Self::Tuple => 0,
            Self::I1 => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
            Self::I128 | Self::F128 => 128,
            Self::V16I8 | Self::V8I16 | Self::V4I32 | Self::V2I64 | Self::V4F32 | Self::V2F64 => 128,
        }
    }

    #[inline]
    pub fn is_int(self) -> bool {
        (Self::I1..=Self::I128).contains(&self)
    }

    /// An integer of at most 64 bits: the kind that analyses and rewrites reason about.
    #[inline]
    pub fn is_small_int(self) -> bool {
        (Self::I1..=Self::I64).contains(&self)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::F128)
    }

    /// The vector of integers of 8 to 64 bits.
    pub fn int_vector(lane_bits: u32) -> Self {
        [Self::V16I8, Self::V8I16, Self::V4I32, Self::V2I64][lane_bits.ilog2() as usize - 3]
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        (Self::V16I8..=Self::V2F64).contains(&self)
    }

    pub fn is_int_vector(self) -> bool {
        (Self::V16I8..=Self::V2I64).contains(&self)
    }

    pub fn is_float_vector(self) -> bool {
        matches!(self, Self::V4F32 | Self::V2F64)
    }

    /// The type of a vector's lanes, and any other type itself.
    pub fn lane(self) -> Self {
        match self {
            Self::V16I8 => Self::I8,
            Self::V8I16 => Self::I16,
            Self::V4I32 => Self::I32,
            Self::V2I64 => Self::I64,
            Self::V4F32 => Self::F32,
            Self::V2F64 => Self::F64,
            scalar => scalar,
        }
    }

    pub fn lanes(self) -> u32 {
        if self.is_vector() { 128 / self.lane().bits() } else { 1 }
    }

    /// All of the type's bits, up to 64.
    #[inline]
    pub const fn mask(self) -> u64 {
        // A table is quicker than a shift, and this is the commonest question about a type.
        match self {
            Self::Void | Self::Tuple => 0,
            Self::I1 => 1,
            Self::I8 => 0xff,
            Self::I16 => 0xffff,
            Self::I32 | Self::F32 => 0xffff_ffff,
            _ => u64::MAX,
        }
    }

    /// The top bit of a type of 1 to 64 bits.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.mask() ^ (self.mask() >> 1)
    }

    /// `bits` read as a signed number of this type, of 1 to 64 bits.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }
}

/// A mask of the lowest `count` bits.
#[inline]
pub const fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}
