//! The optimiser of minicc.
