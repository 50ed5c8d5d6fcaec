//! What the back ends of minicc share.

pub mod legalise;
