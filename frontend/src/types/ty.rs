//! A type as declarations and expressions carry it: an id, with qualifiers and attributes.

use super::TypeId;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct Qualifiers: u8 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
        const ATOMIC = 8;
    }
}

/// A type with its qualifiers and what a typedef adds. Equal values are the same type, but only
/// `Types::are_compatible` can tell that two types differ.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Ty {
    pub id: TypeId,
    pub qualifiers: Qualifiers,
    /// One more than the logarithm of a typedef's `aligned` attribute, or zero; and `MAY_ALIAS`.
    pub(super) attributes: u8,
    /// One more than the index of the typedef that it was written with, or zero.
    pub(super) typedef: u16,
}

pub(super) const MAY_ALIAS: u8 = 0x80;

const fn basic(id: u32) -> Ty {
    Ty { id: TypeId(id), qualifiers: Qualifiers::empty(), attributes: 0, typedef: 0 }
}

/// The integer types are in order of rank, each signed one just before its unsigned partner.
impl Ty {
    /// The type of whatever has been reported as wrong. Nothing more is reported about it.
    pub const ERROR: Ty = basic(0);
    pub const VOID: Ty = basic(1);
    pub const BOOL: Ty = basic(2);
    pub const CHAR: Ty = basic(3);
    pub const SCHAR: Ty = basic(4);
    pub const UCHAR: Ty = basic(5);
    pub const SHORT: Ty = basic(6);
    pub const USHORT: Ty = basic(7);
    pub const INT: Ty = basic(8);
    pub const UINT: Ty = basic(9);
    pub const LONG: Ty = basic(10);
    pub const ULONG: Ty = basic(11);
    pub const LLONG: Ty = basic(12);
    pub const ULLONG: Ty = basic(13);
    pub const INT128: Ty = basic(14);
    pub const UINT128: Ty = basic(15);
    pub const FLOAT: Ty = basic(16);
    pub const DOUBLE: Ty = basic(17);
    pub const LDOUBLE: Ty = basic(18);
    pub const VOID_POINTER: Ty = basic(19);

    pub fn new(id: TypeId) -> Self {
        basic(id.0)
    }

    pub fn is(self, other: Ty) -> bool {
        self.id == other.id
    }

    pub fn is_error(self) -> bool {
        self.is(Self::ERROR)
    }

    pub fn is_void(self) -> bool {
        self.is(Self::VOID)
    }

    pub fn has(self, qualifiers: Qualifiers) -> bool {
        self.qualifiers.intersects(qualifiers)
    }

    pub fn unqualified(self) -> Self {
        Self { qualifiers: Qualifiers::empty(), ..self }
    }

    /// With more qualifiers. `Types::qualified` also handles arrays.
    pub fn with(self, qualifiers: Qualifiers) -> Self {
        Self { qualifiers: self.qualifiers | qualifiers, ..self }
    }

    pub fn aligned(self, align: u64) -> Self {
        Self { attributes: self.attributes & MAY_ALIAS | (align.trailing_zeros() as u8 + 1), ..self }
    }

    pub fn with_may_alias(self) -> Self {
        Self { attributes: self.attributes | MAY_ALIAS, ..self }
    }

    /// The unsigned partner of a basic integer type from `signed char` up.
    pub fn to_unsigned(self) -> Self {
        basic(self.id.0 | 1)
    }

    pub fn to_signed(self) -> Self {
        basic(self.id.0 & !1)
    }
}
