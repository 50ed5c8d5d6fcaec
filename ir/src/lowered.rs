//! Operations that legalisation makes for instruction selection. The mid end never sees them.

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Lowered {}

impl Lowered {
    pub fn is_pure(self) -> bool {
        match self {}
    }
}
