//! What the back ends of minicc share.
