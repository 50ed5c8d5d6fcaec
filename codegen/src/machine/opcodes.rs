//! Tables of operations that differ only in their mnemonics and their fixed bits.

/// Declares enums whose discriminants are bits of the encoding, from rows of a variant, its mnemonic and those bits.
#[macro_export]
macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $mnemonic:literal $bits:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[repr(u32)]
        pub enum $name { $($variant = $bits,)* }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $mnemonic,)* }
            }
        }
    )*};
}
