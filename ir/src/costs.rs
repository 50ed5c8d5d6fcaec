//! What the mid end may ask about a target's instructions. Each back end gives the answers.

use crate::{Extension, Type};

/// `base + (extend(index) << shift)`, or `base + offset`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AddressMode {
    Offset(i64),
    /// `extension` is that of a 32-bit index to a 64-bit word.
    Indexed {
        shift: u32,
        extension: Option<Extension>,
    },
    /// The access is at the base, which then moves on by this much.
    PostIncrement(i64),
}

pub trait Costs: Sync {
    /// How many general registers hold values.
    fn general_registers(&self) -> usize;

    /// Whether one load or store of `ty` can use the mode.
    fn is_legal_address(&self, ty: Type, mode: AddressMode) -> bool;

    /// Whether one instruction adds the constant to a register, or compares a register with it.
    fn is_legal_add_immediate(&self, value: i64) -> bool;

    /// Whether an addition takes an operand that is extended from `from` and then shifted left, at no cost.
    fn add_extends_operand(&self, from: Type, shift: u32) -> bool;

    /// Whether a subtraction, or a compare, takes such an operand unshifted.
    fn compare_extends_operand(&self, from: Type) -> bool;

    /// The widest type that one load or store moves at any alignment.
    fn widest_move(&self) -> Type;
}
