//! The stack frame. From the stack pointer up:
//!
//! ```text
//! Outgoing | Near | Spill | Far | saved registers | Incoming
//! ```
//!
//! Small objects are `Near`, where selection knows their offsets and can fold them into loads and stores. Spill slots
//! come next, so that they stay in reach however large the `Far` objects are. In a frame that `is_dynamic`, a base
//! register keeps the value that the stack pointer had after the prologue, and only `Outgoing` follows the stack
//! pointer down. Nothing is aligned beyond the stack's own alignment: `prepare` pads such objects instead.

use cranelift_entity::SecondaryMap;
use minicc_ir::Slot;

use crate::machine::{Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Area {
    /// Offsets are from the stack pointer.
    Outgoing,
    /// Offsets are final: they count the outgoing area.
    #[default]
    Near,
    Spill,
    Far,
    /// Offsets are from the stack pointer at entry.
    Incoming,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct StackAddress {
    pub area: Area,
    pub offset: i64,
}

impl StackAddress {
    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Frame {
    // Known before selection.
    pub slots: SecondaryMap<Slot, StackAddress>,
    /// A multiple of the stack's alignment, as are `near_end`, `spill_bytes` and `far_bytes`.
    pub outgoing_bytes: u64,
    pub near_end: u64,
    pub far_bytes: u64,
    /// How many bytes of parameters are on the stack.
    pub incoming_bytes: u64,
    /// Whether the stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// Whether the function calls `setjmp`, so that no spill slot may be used for a second value.
    pub calls_returns_twice: bool,
    /// Whether the prologue must be at the function's entry.
    pub is_pinned: bool,

    // Known after selection.
    /// Whether it calls anything, tail calls aside.
    pub has_calls: bool,
    pub has_frame_pointer: bool,
    /// For the target: bytes of argument registers that the prologue pushes to join the `Incoming` ones.
    pub pushed_argument_bytes: u64,

    // Known after allocation.
    pub spill_bytes: u64,
    pub saved: RegSet,
    /// The bytes below the saved registers.
    pub body_size: u64,

    // Set by `Stages::finish_frame`.
    /// From the stack pointer after the prologue up to the one at entry.
    pub size: u64,
    pub stack_pointer: Reg,
    /// The stack pointer, unless the frame `is_dynamic`.
    pub base: Reg,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            slots: SecondaryMap::new(),
            outgoing_bytes: 0,
            near_end: 0,
            far_bytes: 0,
            incoming_bytes: 0,
            is_dynamic: false,
            calls_returns_twice: false,
            is_pinned: false,
            has_calls: false,
            has_frame_pointer: false,
            pushed_argument_bytes: 0,
            spill_bytes: 0,
            saved: RegSet::EMPTY,
            body_size: 0,
            size: 0,
            stack_pointer: Reg::PENDING,
            base: Reg::PENDING,
        }
    }
}

impl Frame {
    pub fn is_needed(&self) -> bool {
        self.size > 0
    }

    /// The register and offset of an address, once the frame is finished.
    pub fn resolve(&self, address: StackAddress) -> (Reg, i64) {
        let (reg, start) = match address.area {
            Area::Outgoing => (self.stack_pointer, 0),
            Area::Near => (self.base, 0),
            Area::Spill => (self.base, self.near_end),
            Area::Far => (self.base, self.near_end + self.spill_bytes),
            Area::Incoming => (self.base, self.size),
        };
        (reg, address.offset.wrapping_add(start as i64))
    }
}
