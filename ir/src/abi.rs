//! The calling conventions: where each parameter and result goes.
