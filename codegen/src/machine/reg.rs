//! Registers, sets of them, and the part that each plays in an instruction.
//!
//! A physical register is named by its first *unit*. Units 0 to 31 are the general bank and 32 to 63 the float bank.
//! A register is one unit, except that on Thumb a D register is the two units of its S registers.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not, Sub};

pub const FIRST_FLOAT_UNIT: u8 = 32;
const FIRST_VIRTUAL: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u32);

impl Reg {
    /// Stands for the result of a `Recipe`, and for a register that is yet to be filled in.
    pub const PENDING: Self = Self(FIRST_VIRTUAL - 1);

    /// Numbers from 64 to 126 are for registers outside every set, such as a zero register.
    pub const fn physical(unit: u8) -> Self {
        Self(unit as u32)
    }

    pub const fn float(unit: u8) -> Self {
        Self::physical(FIRST_FLOAT_UNIT + unit)
    }

    pub(crate) fn virtual_number(index: usize) -> Self {
        Self(FIRST_VIRTUAL + index as u32)
    }

    #[inline]
    pub fn is_virtual(self) -> bool {
        self.0 >= FIRST_VIRTUAL
    }

    /// A virtual register's place in `MachineFunction::virtuals`.
    #[inline]
    pub fn index(self) -> usize {
        (self.0 - FIRST_VIRTUAL) as usize
    }

    #[inline]
    pub fn unit(self) -> u8 {
        debug_assert!(!self.is_virtual());
        self.0 as u8
    }

    /// A physical register's unit within its bank.
    #[inline]
    pub fn number(self) -> u32 {
        u32::from(self.unit() % FIRST_FLOAT_UNIT)
    }

    pub fn is_float(self) -> bool {
        (32..64).contains(&self.0)
    }
}

impl std::fmt::Debug for Reg {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_virtual() { write!(f, "%{}", self.index()) } else { write!(f, "u{}", self.0) }
    }
}

/// What a virtual register holds. A general one is always copied and spilled whole.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Class {
    General,
    Single,
    Double,
    /// 128 bits, of which no register keeps all across a call.
    Quad,
}

impl Class {
    pub fn of(ty: minicc_ir::Type) -> Self {
        use minicc_ir::Type;
        match ty {
            Type::F32 => Self::Single,
            Type::F64 => Self::Double,
            _ if ty == Type::F128 || ty.is_vector() => Self::Quad,
            _ => Self::General,
        }
    }

    /// The index of its bank in `RegSet::BANKS`.
    #[inline]
    pub fn bank(self) -> usize {
        usize::from(self != Self::General)
    }
}

/// A set of units.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct RegSet(pub u64);

impl RegSet {
    pub const EMPTY: Self = Self(0);
    pub const GENERAL: Self = Self(u32::MAX as u64);
    pub const FLOAT: Self = Self(!Self::GENERAL.0);
    pub const BANKS: [Self; 2] = [Self::GENERAL, Self::FLOAT];

    /// The units from `first` to `last`, both included.
    pub const fn range(first: u8, last: u8) -> Self {
        Self(u64::MAX << first & u64::MAX >> (63 - last))
    }

    /// A physical register's first unit, or nothing for one outside every set.
    #[inline]
    pub const fn of(reg: Reg) -> Self {
        Self(if reg.0 < 64 { 1 << reg.0 } else { 0 })
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.intersects(Self::of(reg))
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros()))
    }

    /// In rising order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = Reg> + Clone {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }

    /// This set's share of `other` if it has one, and otherwise all of it.
    #[inline]
    pub fn preferring(self, other: Self) -> Self {
        if self.intersects(other) { self & other } else { self }
    }
}

impl BitOr for RegSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for RegSet {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for RegSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for RegSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl Not for RegSet {
    type Output = Self;
    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// What an instruction does with a register. The allocator ignores operands that are physical already, which must
/// therefore be registers that it does not allocate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    Use,
    /// Read from this physical register.
    UseIn(Reg),
    /// Read from the register of the `Def` that is visited next.
    TiedUse,
    Def,
    /// Written before the last use has been read.
    EarlyDef,
    /// Written to this physical register.
    DefIn(Reg),
}

impl Role {
    #[inline]
    pub fn is_def(self) -> bool {
        matches!(self, Self::Def | Self::EarlyDef | Self::DefIn(_))
    }
}

/// The registers that one function may use.
#[derive(Clone, Copy, Debug)]
pub struct RegisterFile {
    pub allocatable: RegSet,
    /// Those that the prologue must save if they are written, the link register included.
    pub callee_saved: RegSet,
    pub link: Reg,
    /// Whether one instruction saves any number of them, so that only the first has a cost.
    pub saves_together: bool,
    /// Those that carry arguments, and so are better left to values that are passed.
    pub arguments: RegSet,
    /// Those that give shorter encodings: see `Hints`.
    pub low: RegSet,
    /// Whether a `Class::Double` takes an aligned pair of units.
    pub pairs_doubles: bool,
    pub word_bytes: u32,
}

impl RegisterFile {
    /// How many units a register of the class takes.
    #[inline]
    pub fn width(&self, class: Class) -> u32 {
        1 + u32::from(self.pairs_doubles && class == Class::Double)
    }

    #[inline]
    pub fn units(&self, class: Class, reg: Reg) -> RegSet {
        RegSet(RegSet::of(reg).0 * u64::from(2 * self.width(class) - 1))
    }

    /// The registers of the class that have no unit in `taken`.
    #[inline]
    pub fn free(&self, class: Class, taken: RegSet) -> RegSet {
        const EVEN: u64 = u64::MAX / 3;
        let free = (self.allocatable - taken) & RegSet::BANKS[class.bank()];
        if self.width(class) == 2 { RegSet(free.0 & free.0 >> 1 & EVEN) } else { free }
    }

    pub fn spill_bytes(&self, class: Class) -> u32 {
        match class {
            Class::General => self.word_bytes,
            Class::Single => 4,
            Class::Double => 8,
            Class::Quad => 16,
        }
    }
}
