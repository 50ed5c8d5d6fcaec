//! The table of passes.

pub struct Pass {
    /// As in `-fno-NAME`, `--passes=NAME` and `--print-after=NAME`.
    pub name: &'static str,
    pub summary: &'static str,
}

/// Every pass, once.
pub fn passes() -> &'static [&'static Pass] {
    &[]
}
