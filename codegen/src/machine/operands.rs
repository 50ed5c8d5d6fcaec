//! Operands that both targets' instructions hold: symbols, labels, and the registers of calls and inline assembly.

use std::sync::Arc;

use minicc_ir::lowered::Routine;
use minicc_ir::{AsmInput, AsmPiece, AsmRegister, Global, InlineAsm, Type};
use smallvec::SmallVec;

use super::{Reg, RegSet, Role};

/// A place in one function's code, or in the data that belongs to it. A block whose address is taken has the number
/// that `Function::label` gives.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Label(pub u32);

impl Label {
    /// In a terminator, until the blocks are laid out.
    pub const PENDING: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Symbol {
    Global(Global),
    Routine(Routine),
    Runtime(Runtime),
    /// A label of that function.
    Label(Global, Label),
    /// The read-only copy of that function's jump table: see `Instruction::table`.
    Table(Global, u32),
}

/// Symbols of the C library and the linker that generated code refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Runtime {
    GlobalOffsetTable,
    ReadThreadPointer,
    ThreadLocalAddress,
    ShortUnwinder,
    LongUnwinder,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Self::GlobalOffsetTable => "_GLOBAL_OFFSET_TABLE_",
            Self::ReadThreadPointer => "__aeabi_read_tp",
            Self::ThreadLocalAddress => "__tls_get_addr",
            Self::ShortUnwinder => "__aeabi_unwind_cpp_pr0",
            Self::LongUnwinder => "__aeabi_unwind_cpp_pr1",
        }
    }
}

/// A number of bytes from a symbol.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SymbolOffset {
    pub symbol: Symbol,
    pub offset: i32,
}

impl From<Symbol> for SymbolOffset {
    fn from(symbol: Symbol) -> Self {
        Self { symbol, offset: 0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Callee {
    Direct(Symbol),
    Indirect(Reg),
}

/// A float with a sign, three bits of exponent and four of fraction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct FloatImm(u8);

impl FloatImm {
    pub fn new(value: f64) -> Option<Self> {
        let bits = value.to_bits();
        let candidate = Self((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u8);
        (candidate.value().to_bits() == bits).then_some(candidate)
    }

    pub fn value(self) -> f64 {
        let bits = u64::from(self.0);
        let exponent_top = if bits & 0x40 == 0 { 0x100 } else { 0xff };
        f64::from_bits(bits >> 7 << 63 | exponent_top << 54 | (bits & 0x3f) << 48)
    }

    pub fn encoding(self) -> u32 {
        self.0.into()
    }
}

/// What a call or a return passes in registers: pairs of a virtual register and a physical one.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Transfer {
    pub uses: SmallVec<[(Reg, Reg); 6]>,
    pub defs: SmallVec<[(Reg, Reg); 2]>,
}

impl Transfer {
    pub fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        self.uses.iter_mut().for_each(|(reg, place)| visit(reg, Role::UseIn(*place)));
        self.defs.iter_mut().for_each(|(reg, place)| visit(reg, Role::DefIn(*place)));
    }
}

/// An `asm` statement with its operands chosen.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct AsmStatement {
    pub source: Arc<InlineAsm>,
    /// In the template's numbering.
    pub operands: Vec<AsmOperand>,
    /// Registers that no operand may be given, and that hold nothing afterwards.
    pub clobbers: RegSet,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum AsmOperand {
    Output {
        reg: Reg,
        ty: Type,
        place: Option<Reg>,
        early: bool,
        tied: Option<Reg>,
    },
    Input {
        reg: Reg,
        ty: Type,
        place: Option<Reg>,
    },
    /// An input that is in that output's register.
    Tied(usize),
    /// The register holds the address.
    Memory(Reg),
    Number(i64),
    Address(SymbolOffset),
}

impl AsmStatement {
    pub fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role)) {
        for operand in &mut self.operands {
            match operand {
                AsmOperand::Output { reg, place, early, tied, .. } => {
                    if let Some(tied) = tied {
                        visit(tied, place.map_or(Role::TiedUse, Role::UseIn));
                    }
                    let free = if *early && tied.is_none() { Role::EarlyDef } else { Role::Def };
                    visit(reg, place.map_or(free, Role::DefIn));
                }
                AsmOperand::Input { reg, place, .. } => visit(reg, place.map_or(Role::Use, Role::UseIn)),
                AsmOperand::Memory(reg) => visit(reg, Role::Use),
                AsmOperand::Tied(_) | AsmOperand::Number(_) | AsmOperand::Address(_) => {}
            }
        }
    }

    /// The most bytes that the text is taken to assemble to, at four a statement and as much again to spare.
    pub fn size(&self) -> u32 {
        let breaks = |piece: &AsmPiece| match piece {
            AsmPiece::Text(text) => text.iter().filter(|byte| matches!(byte, b'\n' | b';')).count() as u32,
            _ => 0,
        };
        if is_blank(&self.source) { 0 } else { 8 * (1 + self.source.template.iter().map(breaks).sum::<u32>()) }
    }
}

/// The registers that a statement's operands ask for by name.
pub fn named_operands(asm: &InlineAsm) -> impl Iterator<Item = &str> {
    let inputs = asm.inputs.iter().filter_map(|input| if let AsmInput::Register(it) = input { Some(it) } else { None });
    let registers = inputs.chain(asm.outputs.iter().map(|output| &output.register));
    registers.filter_map(|register| if let AsmRegister::Named(name) = register { Some(name.as_str()) } else { None })
}

/// Whether the template is only white space.
pub fn is_blank(asm: &InlineAsm) -> bool {
    asm.template.iter().all(|piece| matches!(piece, AsmPiece::Text(text) if text.trim_ascii().is_empty()))
}
