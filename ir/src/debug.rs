//! Source-level types and variables, for debuggers.

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {}
