//! Thumb-2 and VFP instructions.
//!
//! An instruction does not say how long it is: it takes a 16-bit encoding whenever its registers, its condition and
//! `sets_flags` allow one, just as an assembler would. Only branches and literal loads carry their `Reach`.

mod effects;
mod emit;
mod encode;
mod instruction;
mod operand;
mod print;

use minicc_codegen::frame::StackAddress;
use minicc_codegen::machine::{AsmStatement, Callee, Label, Reg, RegSet, Transfer};
use minicc_ir::RmwOp;

pub use emit::{fill_with_nops, resolve_relocation, store_addend};
pub use minicc_codegen::machine::FloatImm;
pub use operand::*;
pub use print::{core_name, register_list};

use crate::unwind::Unwind;

/// How far `b.w` and `bl` reach.
pub const JUMP_REACH: u32 = 1 << 24;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Inst {
    pub op: Op,
    /// Anything but `Always` puts it in an IT block.
    pub cond: Cond,
    /// The `s` suffix. Compares have none.
    pub sets_flags: bool,
    /// Before allocation, the result of a conditional instruction when it does not run.
    pub otherwise: Option<Reg>,
}

impl From<Op> for Inst {
    fn from(op: Op) -> Self {
        Self { op, cond: Cond::Always, sets_flags: false, otherwise: None }
    }
}

minicc_codegen::opcodes! {
    AluOp {
        And "and" 0, Bic "bic" 1, Orr "orr" 2, Orn "orn" 3, Eor "eor" 4,
        Add "add" 8, Adc "adc" 10, Sbc "sbc" 11, Sub "sub" 13, Rsb "rsb" 14,
    }
    MoveOp { Mov "mov" 2, Mvn "mvn" 3, }
    CompareOp { Tst "tst" 0, Cmn "cmn" 8, Cmp "cmp" 13, }
    ExtendOp { Sxth "sxth" 0, Uxth "uxth" 1, Sxtb "sxtb" 4, Uxtb "uxtb" 5, }
    UnaryOp {
        Rev "rev" 0xfa90_f080, Rev16 "rev16" 0xfa90_f090, Rbit "rbit" 0xfa90_f0a0, Revsh "revsh" 0xfa90_f0b0,
        Clz "clz" 0xfab0_f080,
    }
    /// `b` and `t` take the bottom and top halves, as signed numbers.
    ProductOp {
        Mul "mul" 0xfb00_f000, Smmul "smmul" 0xfb50_f000, Sdiv "sdiv" 0xfb90_f0f0, Udiv "udiv" 0xfbb0_f0f0,
        Smulbb "smulbb" 0xfb10_f000, Smulbt "smulbt" 0xfb10_f010, Smultb "smultb" 0xfb10_f020,
        Smultt "smultt" 0xfb10_f030,
    }
    /// Each byte or halfword wraps on its own.
    LaneOp {
        Uadd8 "uadd8" 0xfa80_f040, Uadd16 "uadd16" 0xfa90_f040, Usub8 "usub8" 0xfac0_f040, Usub16 "usub16" 0xfad0_f040,
    }
    AccumulateOp {
        Mla "mla" 0xfb00_0000, Mls "mls" 0xfb00_0010, Smmla "smmla" 0xfb50_0000,
        Smlabb "smlabb" 0xfb10_0000, Smlabt "smlabt" 0xfb10_0010, Smlatb "smlatb" 0xfb10_0020,
        Smlatt "smlatt" 0xfb10_0030,
    }
    LongOp {
        Smull "smull" 0xfb80_0000, Umull "umull" 0xfba0_0000, Smlal "smlal" 0xfbc0_0000, Umlal "umlal" 0xfbe0_0000,
        Umaal "umaal" 0xfbe0_0060,
    }
    FloatUnaryOp {
        Move "vmov" 0xeeb0_0a40, Abs "vabs" 0xeeb0_0ac0, Neg "vneg" 0xeeb1_0a40, Sqrt "vsqrt" 0xeeb1_0ac0,
    }
    /// Those from `Mla` on have an addend.
    FloatBinaryOp {
        Add "vadd" 0xee30_0a00, Sub "vsub" 0xee30_0a40, Mul "vmul" 0xee20_0a00, Nmul "vnmul" 0xee20_0a40,
        Div "vdiv" 0xee80_0a00,
        Mla "vmla" 0xee00_0a00, Mls "vmls" 0xee00_0a40, Nmls "vnmls" 0xee10_0a00,
        Fma "vfma" 0xeea0_0a00, Fms "vfms" 0xeea0_0a40, Fnms "vfnms" 0xee90_0a00,
    }
    ConvertOp {
        SingleToDouble ".f64.f32" 0xeeb7_0ac0, DoubleToSingle ".f32.f64" 0xeeb7_0bc0,
        SignedToSingle ".f32.s32" 0xeeb8_0ac0, UnsignedToSingle ".f32.u32" 0xeeb8_0a40,
        SignedToDouble ".f64.s32" 0xeeb8_0bc0, UnsignedToDouble ".f64.u32" 0xeeb8_0b40,
        SingleToSigned ".s32.f32" 0xeebd_0ac0, SingleToUnsigned ".u32.f32" 0xeebc_0ac0,
        DoubleToSigned ".s32.f64" 0xeebd_0bc0, DoubleToUnsigned ".u32.f64" 0xeebc_0bc0,
    }
    /// Instructions without operands.
    FixedOp {
        Trap "udf\t#254" 0xdefe, ClearExclusive "clrex" 0xf3bf_8f2f,
        InnerBarrier "dmb\tish" 0xf3bf_8f5b, SystemBarrier "dmb\tsy" 0xf3bf_8f5f,
    }
}

impl AluOp {
    pub fn is_commutative(self) -> bool {
        matches!(self, Self::And | Self::Orr | Self::Eor | Self::Add | Self::Adc)
    }

    pub fn is_logical(self) -> bool {
        (self as u32) < Self::Add as u32
    }
}

impl ExtendOp {
    pub fn new(signed: bool, bits: u32) -> Self {
        [[Self::Uxth, Self::Uxtb], [Self::Sxth, Self::Sxtb]][usize::from(signed)][usize::from(bits == 8)]
    }
}

/// The forms of a branch or a literal load, from the shortest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Reach {
    Narrow,
    Wide,
    /// Out of any one instruction's reach: `finish` puts several in its place.
    Far,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Op {
    Alu {
        op: AluOp,
        rd: Reg,
        rn: Reg,
        operand: Operand,
    },
    /// Shifts by a constant are moves too.
    Move {
        op: MoveOp,
        rd: Reg,
        operand: Operand,
    },
    Compare {
        op: CompareOp,
        rn: Reg,
        operand: Operand,
    },
    AddWide {
        rd: Reg,
        rn: Reg,
        imm: Imm12,
    },
    MoveWide {
        rd: Reg,
        imm: u16,
    },
    MoveTop {
        rd: Reg,
        low: Reg,
        imm: u16,
    },
    Shift {
        kind: ShiftKind,
        rd: Reg,
        rn: Reg,
        rm: Reg,
    },
    /// Takes its byte or half from `rm` rotated right by 0, 8, 16 or 24 bits.
    Extend {
        op: ExtendOp,
        rd: Reg,
        addend: Option<Reg>,
        rm: Reg,
        rotation: u8,
    },
    ExtractField {
        signed: bool,
        rd: Reg,
        rn: Reg,
        lsb: u8,
        width: u8,
    },
    /// `bfi`, or without `rn`, `bfc`.
    InsertField {
        rd: Reg,
        into: Reg,
        rn: Option<Reg>,
        lsb: u8,
        width: u8,
    },
    /// The shift is `Lsl` or `Asr`.
    Saturate {
        signed: bool,
        rd: Reg,
        bits: u8,
        rn: Reg,
        shift: Shift,
    },
    Unary {
        op: UnaryOp,
        rd: Reg,
        rm: Reg,
    },
    Product {
        op: ProductOp,
        rd: Reg,
        rn: Reg,
        rm: Reg,
    },
    Lanes {
        op: LaneOp,
        rd: Reg,
        rn: Reg,
        rm: Reg,
    },
    Accumulate {
        op: AccumulateOp,
        rd: Reg,
        rn: Reg,
        rm: Reg,
        addend: Reg,
    },
    /// The low word comes first in each pair.
    Long {
        op: LongOp,
        results: [Reg; 2],
        rn: Reg,
        rm: Reg,
        addends: Option<[Reg; 2]>,
    },

    /// `may_merge` says that the access is to an aligned word and is not volatile.
    Memory {
        is_load: bool,
        width: Width,
        rt: Reg,
        address: Address,
        may_merge: bool,
    },
    Pair {
        is_load: bool,
        rt: [Reg; 2],
        address: Address,
    },
    /// The 16-bit `ldm` or `stm` of one register, which steps its base. Only after allocation, as are the next two.
    Multiple {
        is_load: bool,
        base: Reg,
        rt: Reg,
    },
    /// Core registers, or a run of D registers.
    Push(RegSet),
    Pop(RegSet),
    /// A `Width::Double` is in two core registers.
    LoadExclusive {
        width: Width,
        rt: [Reg; 2],
        base: Reg,
    },
    StoreExclusive {
        width: Width,
        status: Reg,
        rt: [Reg; 2],
        base: Reg,
    },
    Preload(Address),
    ThreadPointer(Reg),
    Fixed(FixedOp),

    FloatUnary {
        op: FloatUnaryOp,
        double: bool,
        rd: Reg,
        rm: Reg,
    },
    FloatBinary {
        op: FloatBinaryOp,
        double: bool,
        rd: Reg,
        rn: Reg,
        rm: Reg,
        addend: Option<Reg>,
    },
    FloatConstant {
        double: bool,
        rd: Reg,
        imm: FloatImm,
    },
    /// With zero if there is no `rm`. Includes the `vmrs` that copies the flags.
    FloatCompare {
        double: bool,
        rn: Reg,
        rm: Option<Reg>,
    },
    Convert {
        op: ConvertOp,
        rd: Reg,
        rm: Reg,
    },
    MoveSingle {
        to_core: bool,
        core: Reg,
        float: Reg,
    },
    MoveDouble {
        to_core: bool,
        core: [Reg; 2],
        float: Reg,
    },

    /// `place` is the literal's entry in a pool, once there are pools.
    LoadLiteral {
        width: Width,
        rt: Reg,
        literal: Literal,
        place: Label,
        reach: Reach,
    },
    /// The address of a stack object, until the frame is finished.
    StackAddress {
        rd: Reg,
        address: StackAddress,
    },
    /// A loop of exclusive accesses, until the blocks are laid out.
    Atomic(Box<Atomic>),
    /// Moves the stack pointer down to the address, which is below it, touching each page on the way.
    ProbeStack(Reg),
    Asm(Box<AsmStatement>),
    Call(Box<Call>),

    /// Unconditional when `cond` is `Always`.
    Branch {
        cond: Cond,
        target: Label,
        reach: Reach,
    },
    /// `cbz` for `Eq` and `cbnz` for `Ne`. Out of reach, it becomes a compare and a `Branch`.
    BranchOnZero {
        cond: Cond,
        rn: Reg,
        target: Label,
        is_far: bool,
    },
    Table(Box<Table>),
    /// `ldr pc, [base, index, lsl #2]`, from a table of addresses.
    TableLoad {
        base: Reg,
        index: Reg,
        table: u32,
    },
    /// If nothing needs `rm` afterwards, a load of it just before can be the jump.
    ComputedJump {
        rm: Reg,
        is_last_use: bool,
    },
    /// A return, or with a callee, a tail call.
    Exit(Box<Transfer>, Option<Callee>),
    Unreachable,

    /// Bit 3 of `mask` is for the second instruction, as in the encoding.
    IfThen {
        first: Cond,
        mask: u8,
    },
    /// Pads to a multiple of four bytes.
    Align,
    Data(Literal),
    /// No code: a line of the function's entry in `.ARM.exidx`.
    Unwind(Unwind),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Call {
    pub callee: Callee,
    pub transfer: Transfer,
    pub clobbers: RegSet,
}

/// The second register of each pair is only for a `Width::Double`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Atomic {
    /// `None` to compare and exchange, which leaves the flags `Eq` if it stored.
    pub op: Option<RmwOp>,
    pub width: Width,
    pub address: Reg,
    pub operand: [Reg; 2],
    /// Zero-extended.
    pub expected: [Reg; 2],
    pub old: [Reg; 2],
    pub new: Reg,
    pub status: Reg,
}

/// A jump through a table that follows it in the code.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Table {
    pub index: Reg,
    pub number: u32,
    /// Where the instruction is, once it is laid out.
    pub start: Label,
    pub entries: u32,
    pub form: TableForm,
    /// Targets that an entry cannot reach, in order. Each has a branch after the table.
    pub relays: Vec<Label>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum TableForm {
    Bytes,
    Halves,
    /// `add pc, index` into a row of wide branches. The index is in bytes.
    Branches,
}

impl Inst {
    pub fn alu(op: AluOp, rd: Reg, rn: Reg, operand: impl Into<Operand>) -> Self {
        match (op, operand.into()) {
            (AluOp::Rsb, Operand::Reg(rm, Shift::NONE)) => Self::alu(AluOp::Sub, rd, rm, rn),
            (_, operand) => Op::Alu { op, rd, rn, operand }.into(),
        }
    }

    pub fn mov(rd: Reg, operand: impl Into<Operand>) -> Self {
        Op::Move { op: MoveOp::Mov, rd, operand: operand.into() }.into()
    }

    pub fn compare(op: CompareOp, rn: Reg, operand: impl Into<Operand>) -> Self {
        Op::Compare { op, rn, operand: operand.into() }.into()
    }

    pub fn load(width: Width, rt: Reg, address: Address) -> Self {
        Op::Memory { is_load: true, width, rt, address, may_merge: width == Width::Word }.into()
    }

    pub fn store(width: Width, rt: Reg, address: Address) -> Self {
        Op::Memory { is_load: false, width, rt, address, may_merge: width == Width::Word }.into()
    }

    pub fn literal(width: Width, rt: Reg, literal: Literal) -> Self {
        Op::LoadLiteral { width, rt, literal, place: Label::PENDING, reach: Reach::Narrow }.into()
    }

    pub fn branch(cond: Cond, target: Label) -> Self {
        Op::Branch { cond, target, reach: Reach::Narrow }.into()
    }

    /// The one instruction that makes the constant without a literal, if there is one.
    pub fn short_constant(rd: Reg, value: u32) -> Option<Self> {
        let with = |op, value| Some(Op::Move { op, rd, operand: Operand::constant(value)? });
        let wide = || Some(Op::MoveWide { rd, imm: value.try_into().ok()? });
        with(MoveOp::Mov, value).or_else(|| with(MoveOp::Mvn, !value)).or_else(wide).map(Self::from)
    }

    pub fn constant(rd: Reg, value: u32) -> Self {
        Self::short_constant(rd, value).unwrap_or_else(|| Self::literal(Width::Word, rd, Literal::Word(value)))
    }

    /// The one instruction that adds the constant, if there is one.
    pub fn add_constant(rd: Reg, rn: Reg, value: i32) -> Option<Self> {
        let with = |op, value: i32| Some(Self::alu(op, rd, rn, Operand::constant(value as u32)?));
        let (add, subtract) = (with(AluOp::Add, value), with(AluOp::Sub, value.wrapping_neg()));
        let wide = || Some(Op::AddWide { rd, rn, imm: Imm12::new(value.into())? }.into());
        if value < 0 { subtract.or(add) } else { add.or(subtract) }.or_else(wide)
    }

    pub fn setting_flags(self) -> Self {
        Self { sets_flags: true, ..self }
    }

    pub fn when(self, cond: Cond) -> Self {
        Self { cond, ..self }
    }

    pub fn is_conditional(&self) -> bool {
        self.cond != Cond::Always
    }
}
