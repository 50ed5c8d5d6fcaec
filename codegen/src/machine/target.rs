//! What a back end implements.

use std::fmt::Debug;
use std::hash::Hash;

use minicc_ir::costs::Costs;
use minicc_ir::{Extension, Function, Global, Value};

use super::{Class, Label, MachineFunction, Reg, RegSet, RegisterFile, Role};
use crate::Context;
use crate::code::{Code, Offsets};
use crate::emit::{Encoder, ObjectFile, ObjectFormat, Printer};
use crate::frame::{Frame, StackAddress};
use crate::select::Selector;

pub trait Machine: Costs + Sized {
    type Inst: Instruction;
    const FORMAT: ObjectFormat;
    /// How many bytes above the stack pointer may be given to outgoing arguments and `Area::Near`.
    const NEAR_BYTES: u32;
    const STACK_ALIGN: u32;
    /// How many bytes the longest jump reaches, which bounds the size of a function.
    const JUMP_REACH: u32;
    const STAGES: Stages<Self>;
}

/// A target's part in each stage, in the order in which `pipeline` comes to them.
pub struct Stages<M: Machine> {
    /// Whether a branch on `a & b` or `a | b`, both `i1`, is better as two branches.
    pub splits_condition: fn(&Function, Value, Value) -> bool,
    /// Gives the parameters their registers, and emits what the entry block starts with.
    pub select_entry: fn(&mut Selector<M>),
    /// Emits an IR instruction. Not called for phis, `Extract`, or casts that leave the register as it is. A `Switch`
    /// is by now a jump table whose index is a word from 0 to its last case.
    pub select: fn(&mut Selector<M>, Value),
    /// A register for a leaf other than a parameter, `Undef` or a thread-local symbol: see `Selector::recipe`.
    pub select_leaf: fn(&mut Selector<M>, Value) -> Reg,
    /// Emits code that puts the address of a thread-local symbol in the register.
    pub select_thread_local: fn(&mut Selector<M>, Reg, Global),
    /// A register that holds a narrow integer extended to 32 bits.
    pub extended: fn(&mut Selector<M>, Value, Extension) -> Reg,
    /// Improves code that is still in SSA form.
    pub before_allocation: fn(&Context, &mut MachineFunction<M::Inst>),
    pub registers: fn(&Context, &Frame) -> RegisterFile,
    /// Given `saved` and `body_size`, settles both and sets `size`, `base` and `stack_pointer`.
    pub finish_frame: fn(&Context, &mut Frame),
    /// Improves code that has its registers and its frame, before the blocks are put in order. Unless at `-O0`, the
    /// function has been through `layout::tidy`, and must again if its edges change.
    pub after_allocation: fn(&Context, &mut MachineFunction<M::Inst>),
    /// Sets up a frame that `is_needed`. Unless the frame `is_pinned`, this may be anywhere in the function, and must
    /// keep the flags and every allocatable register.
    pub prologue: fn(&Context, &Frame, &mut Code<M::Inst>),
    /// Takes the frame down and ends with the instruction, a `Kind::Return`.
    pub epilogue: fn(&Context, &Frame, M::Inst, &mut Code<M::Inst>),
    /// Resolves stack addresses, expands what is left to expand, sets the alignment, and calls `Code::relax`.
    pub finish: fn(&Context, &Frame, &mut Code<M::Inst>),
    /// The directives that an assembly file starts with.
    pub assembly_header: fn(&Context) -> String,
    /// Adds the target's own sections to an object whose functions and data are in place.
    pub finish_object: fn(&Context, &mut ObjectFile),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Plain,
    /// Plain, but never duplicated, and its `clobbers` are barred to its inputs too: inline assembly.
    Opaque,
    Call,
    // Terminators.
    /// To the only successor.
    Jump,
    /// To the first successor if the condition holds, and otherwise to the second.
    Branch,
    /// Through a jump table.
    Table,
    /// To an address in a register.
    ComputedJump,
    /// A return or a tail call.
    Return,
    /// No code: control never gets here.
    Unreachable,
}

/// What an instruction does with the condition flags.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FlagUse {
    None,
    Reads,
    /// Sets them from its operands and does nothing else.
    Compares,
    Writes,
    ReadsAndWrites,
}

/// What would make an instruction's encoding shorter.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    /// Operands in `RegisterFile::low`.
    pub low: bool,
    /// The `Def` in the register of one of the first so many `Use`s.
    pub reuses: u8,
}

pub trait Instruction: Clone + Eq + Hash + Debug + Send {
    fn kind(&self) -> Kind;

    /// Visits the registers, always in the same order. A terminator defines none, and of terminators only a
    /// `Kind::Return` has operands that are fixed or tied. If `as_copy` reports copies of the stack pointer, whatever
    /// moves it must define it.
    fn operands(&mut self, visit: &mut impl FnMut(&mut Reg, Role));

    /// Units that lose their contents, besides those of the `Def`s.
    fn clobbers(&self) -> RegSet;

    fn flag_use(&self) -> FlagUse;

    /// Whether it only computes registers from registers, without the flags, and so can be moved past anything else.
    fn is_pure(&self) -> bool;

    /// The destination and the source, if it copies a whole register.
    fn as_copy(&self) -> Option<(Reg, Reg)>;

    fn hints(&self) -> Hints {
        Hints::default()
    }

    /// Whether it has a `StackAddress`, or otherwise needs the frame to be there.
    fn uses_frame(&self) -> bool;

    /// The index into `MachineFunction::tables` of a `Kind::Table`.
    fn table(&self) -> Option<u32>;

    /// The allocator's instructions, which leave the flags alone and use no other allocatable register.
    /// Selection uses them too: for arguments on the stack, and to copy an `asm` operand from one bank to the other.
    fn copy(class: Class, to: Reg, from: Reg) -> Self;
    fn spill(class: Class, to: StackAddress, from: Reg) -> Self;
    fn reload(class: Class, to: Reg, from: StackAddress) -> Self;

    fn jump() -> Self;
    fn unreachable() -> Self;

    /// Makes a `Kind::Branch` take the opposite condition.
    fn invert(&mut self);

    /// Gives a jump its label, or a branch the label for when it is taken.
    fn set_target(&mut self, target: Label);

    /// How many bytes it takes at offset `at`. Before `finish`, a guess.
    fn size(&self, at: u32) -> u32;

    /// Whether `size` is the same wherever it is, and `relax` never changes it.
    fn has_fixed_size(&self) -> bool {
        self.kind() != Kind::Branch
    }

    /// Changes to a longer form if what it refers to is out of reach from `at`, and says whether it did.
    fn relax(&mut self, at: u32, offsets: &Offsets) -> bool;

    /// Whether it does nothing but zero- or sign-extend a register.
    fn is_extension(&self) -> bool;

    /// Writes whole lines.
    fn print(&self, out: &mut Printer);

    fn encode(&self, out: &mut Encoder);
}
