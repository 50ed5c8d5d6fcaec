//! The AArch64 back end of minicc.
