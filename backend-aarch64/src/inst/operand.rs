//! The parts that instructions are made of.

use minicc_codegen::frame::StackAddress;
pub use minicc_codegen::machine::Cond;
use minicc_codegen::machine::{Class, Reg, Role, SymbolOffset};
use minicc_ir::Type;

use super::{BitMask, Imm12};

pub const SP: Reg = Reg::physical(31);
pub const ZR: Reg = Reg::physical(64);
/// Never allocated. The expansions in `finish` and the prologue use it freely.
pub const SCRATCH: Reg = Reg::physical(16);
/// Holds the target of an indirect tail call, since the epilogue leaves it alone.
pub const TAIL_TARGET: Reg = Reg::physical(17);
/// Stands for the stack pointer in a frame that has `alloca`s.
pub const FRAME_BASE: Reg = Reg::physical(19);
pub const FP: Reg = Reg::physical(29);
pub const LR: Reg = Reg::physical(30);

/// The width of a general register's operation, or of a float's: `W` is then `s` and `X` is `d`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Size {
    W,
    X,
}

impl Size {
    pub fn of(ty: Type) -> Self {
        if ty.bits() > 32 { Self::X } else { Self::W }
    }

    pub fn bits(self) -> u32 {
        32 << self as u32
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Extend {
    Uxtb,
    Uxth,
    Uxtw,
    /// No extension.
    Uxtx,
    Sxtb,
    Sxth,
    Sxtw,
}

impl Extend {
    pub fn from_bits(bits: u32, signed: bool) -> Option<Self> {
        let choices = if signed { [Self::Sxtb, Self::Sxth, Self::Sxtw] } else { [Self::Uxtb, Self::Uxth, Self::Uxtw] };
        [8, 16, 32].iter().position(|&each| each == bits).map(|at| choices[at])
    }
}

/// The second source of an `Inst::Alu`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operand {
    /// Only for additions and subtractions, as is `Extended`.
    Imm(Imm12),
    Extended(Reg, Extend, u8),
    /// Only for logic.
    Mask(BitMask),
    Shifted(Reg, Shift, u8),
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Shifted(reg, Shift::Lsl, 0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum AluOp {
    Add,
    Adds,
    Sub,
    Subs,
    And,
    Orr,
    Eor,
    Ands,
    // These invert their second source, which must be a register.
    Bic,
    Orn,
    Eon,
    Bics,
}

impl AluOp {
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Adds | Self::Sub | Self::Subs)
    }

    pub fn sets_flags(self) -> bool {
        self.setting_flags() == Some(self)
    }

    pub fn setting_flags(self) -> Option<Self> {
        match self {
            Self::Add | Self::Adds => Some(Self::Adds),
            Self::Sub | Self::Subs => Some(Self::Subs),
            Self::And | Self::Ands => Some(Self::Ands),
            Self::Bic | Self::Bics => Some(Self::Bics),
            Self::Orr | Self::Eor | Self::Orn | Self::Eon => None,
        }
    }
}

/// What a load or a store moves.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Transferred {
    pub bytes_log2: u8,
    pub is_float: bool,
    /// For a load, the width to which it extends by sign.
    pub signed: Option<Size>,
    /// Never to be merged with another access or moved past one.
    pub is_volatile: bool,
}

impl Transferred {
    pub fn of(ty: Type) -> Self {
        let bytes_log2 = ty.bits().div_ceil(8).ilog2() as u8;
        Self { bytes_log2, is_float: Class::of(ty) != Class::General, signed: None, is_volatile: false }
    }

    pub fn whole(class: Class) -> Self {
        Self::of([Type::I64, Type::F32, Type::F64, Type::V16I8][class as usize])
    }

    pub fn bytes(self) -> i64 {
        1 << self.bytes_log2
    }

    /// Whether the offset fits the usual form, which is unsigned and scaled.
    pub fn scales(self, offset: i64) -> bool {
        offset % self.bytes() == 0 && (0..4096 * self.bytes()).contains(&offset)
    }

    pub fn reaches(self, offset: i64) -> bool {
        self.scales(offset) || fits_unscaled(offset)
    }

    pub fn pair_reaches(self, offset: i64) -> bool {
        self.bytes_log2 >= 2 && offset % self.bytes() == 0 && (-64..64).contains(&(offset / self.bytes()))
    }
}

/// The range of `ldur` and of a writeback.
pub fn fits_unscaled(offset: i64) -> bool {
    (-256..256).contains(&offset)
}

/// Which bits of a symbol's address, or of what stands for it, an instruction takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Via {
    Direct,
    Got,
    /// The GOT entry with its offset from the thread pointer.
    InitialExec,
    Descriptor,
    /// Its offset from the thread pointer, in two parts.
    LocalExecHigh,
    LocalExecLow,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Address {
    Offset(Reg, i32),
    Indexed {
        base: Reg,
        index: Reg,
        extend: Extend,
        is_scaled: bool,
    },
    /// The register holds the symbol's page.
    InPage(Reg, SymbolOffset, Via),
    /// `moved` is the same register as `base` once both are physical.
    Writeback {
        base: Reg,
        moved: Reg,
        step: i16,
        is_pre_indexed: bool,
    },
    Stack(StackAddress),
}

impl Address {
    pub(super) fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        match self {
            Self::Offset(base, _) | Self::InPage(base, ..) => visit(base, Role::Use),
            Self::Indexed { base, index, .. } => [base, index].into_iter().for_each(|reg| visit(reg, Role::Use)),
            Self::Writeback { base, moved, .. } => {
                visit(base, Role::TiedUse);
                visit(moved, Role::Def);
            }
            Self::Stack(_) => {}
        }
    }
}

/// What a conditional branch looks at.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Test {
    Flags(Cond),
    Register { size: Size, reg: Reg, is_nonzero: bool },
    Bit { reg: Reg, bit: u8, is_set: bool },
}

impl Test {
    pub fn inverse(self) -> Self {
        match self {
            Self::Flags(cond) => Self::Flags(cond.inverse()),
            Self::Register { size, reg, is_nonzero } => Self::Register { size, reg, is_nonzero: !is_nonzero },
            Self::Bit { reg, bit, is_set } => Self::Bit { reg, bit, is_set: !is_set },
        }
    }

    /// How many bits of distance, in instructions, its branch has.
    pub fn distance_bits(self) -> u32 {
        if matches!(self, Self::Bit { .. }) { 14 } else { 19 }
    }
}

// The bits are those of the instruction in its smallest size, with every register 0.
minicc_codegen::opcodes! {
    BinaryOp {
        Udiv "udiv" 0x1ac0_0800,
        Sdiv "sdiv" 0x1ac0_0c00,
        Lsl "lsl" 0x1ac0_2000,
        Lsr "lsr" 0x1ac0_2400,
        Asr "asr" 0x1ac0_2800,
        Ror "ror" 0x1ac0_2c00,
        Adc "adc" 0x1a00_0000,
        Sbc "sbc" 0x5a00_0000,
        Sbcs "sbcs" 0x7a00_0000,
        Smulh "smulh" 0x1b40_7c00,
        Umulh "umulh" 0x1bc0_7c00,
    }
    UnaryOp {
        Rbit "rbit" 0x5ac0_0000,
        Rev16 "rev16" 0x5ac0_0400,
        Rev "rev" 0x5ac0_0800,
        Clz "clz" 0x5ac0_1000,
    }
    /// The last four multiply two W registers into an X register.
    MultiplyOp {
        Madd "madd" 0x1b00_0000,
        Msub "msub" 0x1b00_8000,
        Smaddl "smaddl" 0x1b20_0000,
        Smsubl "smsubl" 0x1b20_8000,
        Umaddl "umaddl" 0x1ba0_0000,
        Umsubl "umsubl" 0x1ba0_8000,
    }
    /// What is done to the second source when the condition fails.
    SelectOp {
        Csel "csel" 0x1a80_0000,
        Csinc "csinc" 0x1a80_0400,
        Csinv "csinv" 0x5a80_0000,
        Csneg "csneg" 0x5a80_0400,
    }
    FloatBinaryOp {
        Mul "fmul" 0x1e20_0800,
        Div "fdiv" 0x1e20_1800,
        Add "fadd" 0x1e20_2800,
        Sub "fsub" 0x1e20_3800,
        Max "fmaxnm" 0x1e20_6800,
        Min "fminnm" 0x1e20_7800,
        NegatedMul "fnmul" 0x1e20_8800,
    }
    FloatUnaryOp {
        Mov "fmov" 0x1e20_4000,
        Abs "fabs" 0x1e20_c000,
        Neg "fneg" 0x1e21_4000,
        Sqrt "fsqrt" 0x1e21_c000,
    }
    FusedOp {
        Madd "fmadd" 0x1f00_0000,
        Msub "fmsub" 0x1f00_8000,
        Nmadd "fnmadd" 0x1f20_0000,
        Nmsub "fnmsub" 0x1f20_8000,
    }
    /// Between a general register and a float one.
    ConvertOp {
        FromSigned "scvtf" 0x1e22_0000,
        FromUnsigned "ucvtf" 0x1e23_0000,
        FromBits "fmov" 0x1e27_0000,
        ToSigned "fcvtzs" 0x1e38_0000,
        ToUnsigned "fcvtzu" 0x1e39_0000,
        ToBits "fmov" 0x1e26_0000,
    }
    /// Instructions of one form each. In the text, `D` stands for the result's number and `N` for the source's.
    FixedOp {
        Widen "fcvt\tdD, sN" 0x1e22_c000,
        Narrow "fcvt\tsD, dN" 0x1e62_4000,
        MoveVector "mov\tvD.16b, vN.16b" 0x4ea0_1c00,
        CountBits "cnt\tvD.8b, vN.8b" 0x0e20_5800,
        SumBytes "addv\tbD, vN.8b" 0x0e31_b800,
        FromHighHalf "fmov\txD, vN.d[1]" 0x9eae_0000,
    }
    SystemOp {
        Trap "brk\t#0x3e8" 0xd420_7d00,
        Barrier "dmb\tish" 0xd503_3bbf,
        LoadBarrier "dmb\tishld" 0xd503_39bf,
    }
    /// Accesses that order memory, or claim it. `StoreExclusive` and its kin put their status in `SCRATCH`.
    OrderedOp {
        LoadAcquire "ldar" 0x08df_fc00,
        LoadExclusive "ldxr" 0x085f_7c00,
        LoadAcquireExclusive "ldaxr" 0x085f_fc00,
        StoreRelease "stlr" 0x089f_fc00,
        StoreExclusive "stxr" 0x0810_7c00,
        StoreReleaseExclusive "stlxr" 0x0810_fc00,
    }
}

impl MultiplyOp {
    pub fn is_long(self) -> bool {
        !matches!(self, Self::Madd | Self::Msub)
    }
}

impl ConvertOp {
    pub fn gives_float(self) -> bool {
        matches!(self, Self::FromSigned | Self::FromUnsigned | Self::FromBits)
    }
}

impl OrderedOp {
    pub fn is_load(self) -> bool {
        matches!(self, Self::LoadAcquire | Self::LoadExclusive | Self::LoadAcquireExclusive)
    }
}
