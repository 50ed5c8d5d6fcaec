//! Errors, warnings and remarks, and how they are shown.
