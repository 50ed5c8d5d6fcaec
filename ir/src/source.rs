//! Source text and positions in it.

/// A range of bytes in the source map, where all files share one space of offsets. The default is "nowhere".
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}
