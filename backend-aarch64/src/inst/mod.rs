//! The instructions.

mod encode;
mod immediate;
mod instruction;
mod neon;
mod operand;
mod print;

use minicc_codegen::frame::StackAddress;
use minicc_codegen::machine::{AsmStatement, Callee, Class, Label, Reg, SymbolOffset, Transfer};
use minicc_ir::{Ordering, RmwOp};

pub use immediate::*;
pub use minicc_codegen::machine::FloatImm;
pub use neon::*;
pub use operand::*;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Inst {
    /// With `ZR` for `to`, a compare.
    Alu {
        op: AluOp,
        size: Size,
        to: Reg,
        a: Reg,
        b: Operand,
    },
    Binary {
        op: BinaryOp,
        size: Size,
        to: Reg,
        a: Reg,
        b: Reg,
    },
    Unary {
        op: UnaryOp,
        size: Size,
        to: Reg,
        from: Reg,
    },
    /// `sum ± a * b`
    Multiply {
        op: MultiplyOp,
        size: Size,
        to: Reg,
        a: Reg,
        b: Reg,
        sum: Reg,
    },
    /// Extends a field of `from` and shifts it left. `lsb` or `shift` is zero.
    Field {
        signed: bool,
        size: Size,
        to: Reg,
        from: Reg,
        field: BitField,
    },
    /// `into` with the field in place of its own bits.
    Insert {
        size: Size,
        to: Reg,
        into: Reg,
        from: Reg,
        field: BitField,
    },
    /// `high:low >> lsb`
    Funnel {
        size: Size,
        to: Reg,
        high: Reg,
        low: Reg,
        lsb: u8,
    },
    Select {
        op: SelectOp,
        size: Size,
        to: Reg,
        a: Reg,
        b: Reg,
        cond: Cond,
    },
    /// Compares if `cond` holds, and otherwise sets the flags to `otherwise`.
    CompareIf {
        size: Size,
        a: Reg,
        b: SmallOperand,
        cond: Cond,
        otherwise: u8,
    },
    MoveWide {
        op: WideMove,
        size: Size,
        to: Reg,
        bits: u16,
        chunk: u8,
    },
    /// Between any two registers but those of the classes `Quad` and `General`.
    Copy {
        class: Class,
        to: Reg,
        from: Reg,
    },
    Page {
        to: Reg,
        symbol: SymbolOffset,
        via: Via,
    },
    AddInPage {
        to: Reg,
        page: Reg,
        symbol: SymbolOffset,
        via: Via,
    },
    ThreadPointer {
        to: Reg,
    },

    Load {
        what: Transferred,
        to: Reg,
        address: Address,
    },
    Store {
        what: Transferred,
        from: Reg,
        address: Address,
    },
    LoadPair {
        what: Transferred,
        to: [Reg; 2],
        address: Address,
    },
    StorePair {
        what: Transferred,
        from: [Reg; 2],
        address: Address,
    },
    Ordered {
        op: OrderedOp,
        bytes_log2: u8,
        reg: Reg,
        base: Reg,
    },
    /// `hint` is the `prfop` field.
    Prefetch {
        hint: u8,
        address: Address,
    },
    System(SystemOp),

    FloatBinary {
        op: FloatBinaryOp,
        size: Size,
        to: Reg,
        a: Reg,
        b: Reg,
    },
    FloatUnary {
        op: FloatUnaryOp,
        size: Size,
        to: Reg,
        from: Reg,
    },
    Fused {
        op: FusedOp,
        size: Size,
        to: Reg,
        a: Reg,
        b: Reg,
        sum: Reg,
    },
    /// With `ZR` for `b`, against zero.
    FloatCompare {
        size: Size,
        a: Reg,
        b: Reg,
    },
    FloatCompareIf {
        size: Size,
        a: Reg,
        b: Reg,
        cond: Cond,
        otherwise: u8,
    },
    FloatSelect {
        size: Size,
        to: Reg,
        a: Reg,
        b: Reg,
        cond: Cond,
    },
    FloatMove {
        size: Size,
        to: Reg,
        value: FloatImm,
    },
    Convert {
        op: ConvertOp,
        int: Size,
        float: Size,
        to: Reg,
        from: Reg,
    },
    Fixed {
        op: FixedOp,
        to: Reg,
        from: Reg,
    },
    FillVector {
        to: Reg,
        value: VectorImm,
    },
    Neon(Neon),
    Fields(Box<Fields>),
    SetHighHalf {
        to: Reg,
        into: Reg,
        from: Reg,
    },

    Call {
        callee: Callee,
        regs: Box<Transfer>,
    },
    /// Calls the resolver of a TLS descriptor, whose address is in x1.
    CallResolver(SymbolOffset),
    /// Until `finish`, `stand_in` holds the operands that belong in `SCRATCH`.
    Asm {
        statement: Box<AsmStatement>,
        stand_in: Option<Reg>,
    },

    Jump(Label),
    /// A far one skips over a jump.
    Branch {
        test: Test,
        target: Label,
        is_far: bool,
    },
    JumpTo {
        address: Reg,
        table: Option<u32>,
    },
    Return(Box<Transfer>),
    TailCall {
        callee: Callee,
        regs: Box<Transfer>,
    },
    Unreachable,

    Pseudo(Pseudo),
}

/// What `finish` turns into several instructions.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Pseudo {
    Constant {
        to: Reg,
        bits: u64,
    },
    FloatConstant {
        size: Size,
        to: Reg,
        bits: u64,
    },
    Vector {
        to: Reg,
        halves: [u64; 2],
    },
    /// What the symbol stands for by way of `via`: its address, or its offset from the thread pointer.
    Symbol {
        to: Reg,
        symbol: SymbolOffset,
        via: Via,
    },
    StackAddress {
        to: Reg,
        address: StackAddress,
    },
    /// The offset from the thread pointer of a variable in any module.
    ThreadOffset {
        to: Reg,
        symbol: SymbolOffset,
    },
    /// Moves the stack pointer down to `bottom`, touching every page on the way.
    ProbeDownTo {
        bottom: Reg,
    },
    ReturnAddress {
        to: Reg,
    },
    Modify {
        op: RmwOp,
        atomic: Atomic,
        old: Reg,
        new: Reg,
        operand: Reg,
    },
    /// Leaves `eq` in the flags if it stored.
    CompareExchange {
        atomic: Atomic,
        old: Reg,
        expected: Reg,
        new: Reg,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Atomic {
    pub base: Reg,
    pub bytes_log2: u8,
    pub ordering: Ordering,
}

/// `width` bits from `lsb` up in the source, and from `shift` up in the result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct BitField {
    pub lsb: u8,
    pub width: u8,
    pub shift: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum SmallOperand {
    Reg(Reg),
    /// From -31 to 31.
    Imm(i8),
}

impl Inst {
    pub fn alu(op: AluOp, size: Size, to: Reg, a: Reg, b: impl Into<Operand>) -> Self {
        Self::Alu { op, size, to, a, b: b.into() }
    }

    /// `to = a + value`, if one instruction can do that.
    pub fn add_immediate(size: Size, to: Reg, a: Reg, value: i64) -> Option<Self> {
        let op = if value < 0 { AluOp::Sub } else { AluOp::Add };
        Some(Self::alu(op, size, to, a, Operand::Imm(Imm12::new(value.unsigned_abs())?)))
    }

    pub fn branch(test: Test, target: Label) -> Self {
        Self::Branch { test, target, is_far: false }
    }

    pub fn address_mut(&mut self) -> Option<&mut Address> {
        match self {
            Self::Load { address, .. } | Self::Store { address, .. } | Self::Prefetch { address, .. } => Some(address),
            Self::LoadPair { address, .. } | Self::StorePair { address, .. } => Some(address),
            _ => None,
        }
    }
}
