//! What a pass did, or chose not to do, at a place in the source.

use crate::{Global, Loc};

#[derive(Clone, Debug)]
pub struct Remark {
    pub pass: &'static str,
    pub function: Global,
    pub loc: Loc,
    pub outcome: Outcome,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Outcome {
    /// An extension is gone.
    Removed,
    /// An extension became part of a load, an address or another operand.
    Folded,
    /// An extension now runs somewhere cheaper.
    Moved,
    /// An extension stays.
    Kept,
    /// Some other transformation was made.
    Applied,
    /// Some other transformation was considered and not made.
    Missed,
}

impl Outcome {
    /// Whether `-Rpass-missed` shows it, rather than `-Rpass`.
    pub fn is_missed(self) -> bool {
        matches!(self, Self::Kept | Self::Missed)
    }
}
