//! The ids of everything in a module.

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

entities! {
    /// A leaf or an instruction, and its result.
    Value "v",
    /// A basic block, of an IR function or of any other `Graph`.
    Block "b",
    /// A symbol of the module.
    Global "g",
    /// A fixed-size stack object.
    Slot "slot",
    /// A variable of the source program.
    Variable "var",
    /// A call that was inlined.
    InlineSite "site",
    CallId "call",
    AsmId "asm",
    SwitchId "switch",
    WideId "wide",
    Loop "loop",
}
