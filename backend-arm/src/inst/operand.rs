//! Registers, conditions, immediates and addresses.

use minicc_codegen::frame::StackAddress;
pub use minicc_codegen::machine::Cond;
use minicc_codegen::machine::{Label, Reg, Role, SymbolOffset};

pub const R0: Reg = Reg::physical(0);
pub const R7: Reg = Reg::physical(7);
pub const IP: Reg = Reg::physical(12);
pub const SP: Reg = Reg::physical(13);
pub const LR: Reg = Reg::physical(14);
pub const PC: Reg = Reg::physical(15);
/// During selection, the result of an instruction that is there only to set the flags.
pub const UNUSED: Reg = Reg::physical(64);

/// Whether it is one of r0 to r7, which 16-bit encodings can name.
pub fn is_low(reg: Reg) -> bool {
    reg <= R7
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
    pub struct FlagSet: u8 {
        const N = 8;
        const Z = 4;
        const C = 2;
        const V = 1;
        const NZ = 12;
    }
}

impl FlagSet {
    pub fn read_by(cond: Cond) -> Self {
        const BY_PAIR: [FlagSet; 8] = {
            let [n, z, c, v] = [FlagSet::N, FlagSet::Z, FlagSet::C, FlagSet::V];
            [z, c, n, v, c.union(z), n.union(v), n.union(z).union(v), FlagSet::empty()]
        };
        BY_PAIR[cond as usize / 2]
    }
}

/// A constant that a data-processing instruction can hold: a byte at any shift, or repeated.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Imm(u32);

impl Imm {
    pub const ZERO: Self = Self(0);

    pub fn new(value: u32) -> Option<Self> {
        Self::field_for(value).map(|_| Self(value))
    }

    pub const fn byte(value: u8) -> Self {
        Self(value as u32)
    }

    pub fn value(self) -> u32 {
        self.0
    }

    /// The twelve bits of `ThumbExpandImm`.
    pub fn field(self) -> u32 {
        Self::field_for(self.0).expect("checked when it was made")
    }

    fn field_for(value: u32) -> Option<u32> {
        let (low, second) = (value & 0xff, value >> 8 & 0xff);
        let rotation = value.leading_zeros() + 8;
        match value {
            0..=0xff => Some(value),
            _ if value.rotate_left(rotation) <= 0xff => Some(rotation << 7 | value.rotate_left(rotation) & 0x7f),
            _ if value == low * 0x0001_0001 => Some(0x100 | low),
            _ if value == second * 0x0100_0100 => Some(0x200 | second),
            _ if value == low * 0x0101_0101 => Some(0x300 | low),
            _ => None,
        }
    }
}

/// What `addw` adds or `subw` subtracts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Imm12(i16);

impl Imm12 {
    pub fn new(value: i64) -> Option<Self> {
        (-4095..=4095).contains(&value).then_some(Self(value as i16))
    }

    pub fn value(self) -> i32 {
        self.0.into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ShiftKind {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

impl ShiftKind {
    pub fn name(self) -> &'static str {
        ["lsl", "lsr", "asr", "ror"][self as usize]
    }
}

/// A shift by 0 to 31 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Shift {
    kind: ShiftKind,
    amount: u8,
}

impl Shift {
    pub const NONE: Self = Self { kind: ShiftKind::Lsl, amount: 0 };

    /// The amount is taken modulo 32.
    pub fn new(kind: ShiftKind, amount: u32) -> Self {
        if amount.is_multiple_of(32) { Self::NONE } else { Self { kind, amount: (amount % 32) as u8 } }
    }

    pub fn left(amount: u32) -> Self {
        Self::new(ShiftKind::Lsl, amount)
    }

    pub fn kind(self) -> ShiftKind {
        self.kind
    }

    pub fn amount(self) -> u32 {
        self.amount.into()
    }
}

/// The flexible second operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    Imm(Imm),
    Reg(Reg, Shift),
}

impl Operand {
    pub const ZERO: Self = Self::Imm(Imm::ZERO);

    pub const fn byte(value: u8) -> Self {
        Self::Imm(Imm::byte(value))
    }

    pub fn constant(value: u32) -> Option<Self> {
        Imm::new(value).map(Self::Imm)
    }

    /// The register, if it is not shifted.
    pub fn plain(self) -> Option<Reg> {
        if let Self::Reg(reg, Shift::NONE) = self { Some(reg) } else { None }
    }

    pub fn visit(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        if let Self::Reg(reg, _) = self {
            visit(reg, Role::Use);
        }
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg, Shift::NONE)
    }
}

/// What a load or a store moves. A store ignores the sign.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Width {
    Byte,
    SignedByte,
    Half,
    SignedHalf,
    Word,
    Single,
    Double,
}

impl Width {
    pub fn bytes(self) -> u32 {
        [1, 1, 2, 2, 4, 4, 8][self as usize]
    }

    /// How many core registers hold it.
    pub fn words(self) -> usize {
        1 + usize::from(self == Self::Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::SignedByte | Self::SignedHalf)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Single | Self::Double)
    }

    /// Whether `Address::Offset` can hold the offset.
    pub fn reaches(self, offset: i64) -> bool {
        if self.is_float() { is_word_offset(offset) } else { (-255..=4095).contains(&offset) }
    }

    /// Whether `Address::Update` can hold the step.
    pub fn can_update(self, step: i64, is_before: bool) -> bool {
        if self.is_float() { !is_before && step == self.bytes().into() } else { (-255..=255).contains(&step) }
    }
}

/// Whether `ldrd`, `strd`, `vldr` and `vstr` can hold the offset.
pub fn is_word_offset(offset: i64) -> bool {
    offset % 4 == 0 && (-1020..=1020).contains(&offset)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Address {
    Offset(Reg, i32),
    /// The index is shifted left by 0 to 3.
    Indexed(Reg, Reg, u8),
    /// `updated` is `base + step`, and is the address if `is_before`; otherwise `base` is.
    Update {
        base: Reg,
        updated: Reg,
        step: i16,
        is_before: bool,
    },
    /// Until the frame is finished.
    Stack(StackAddress),
}

impl Address {
    pub fn visit(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        match self {
            Self::Offset(base, _) => visit(base, Role::Use),
            Self::Indexed(base, index, _) => [base, index].into_iter().for_each(|reg| visit(reg, Role::Use)),
            Self::Update { base, updated, .. } => {
                visit(base, Role::TiedUse);
                visit(updated, Role::Def);
            }
            Self::Stack(_) => {}
        }
    }
}

/// What the linker makes of a symbol in a word of data.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Reference {
    Absolute,
    /// A thread-local symbol's distance from the thread pointer.
    ThreadOffset,
    // The rest are distances from the program counter.
    Relative,
    /// To the entry of the global offset table that holds the address.
    Got,
    /// To the entry that holds the `ThreadOffset`.
    GotThreadOffset,
    /// To the argument for `__tls_get_addr`.
    GotThreadDescriptor,
}

impl Reference {
    pub fn is_relative(self) -> bool {
        !matches!(self, Self::Absolute | Self::ThreadOffset)
    }
}

/// An entry of a literal pool.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Literal {
    Word(u32),
    /// The low word first.
    DoubleWord([u32; 2]),
    /// A relative reference counts from the `add rd, pc` at the label.
    Symbol(SymbolOffset, Reference, Label),
}

impl Literal {
    pub fn bytes(self) -> u32 {
        if matches!(self, Self::DoubleWord(_)) { 8 } else { 4 }
    }
}
