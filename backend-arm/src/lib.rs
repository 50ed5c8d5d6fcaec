//! The Thumb-2 back end of minicc.
