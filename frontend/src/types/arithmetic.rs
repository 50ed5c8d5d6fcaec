//! The ranges of the arithmetic types, and the conversions that operators apply to them (C11 6.3.1).

use super::{Ty, TypeKind, Types};

impl Types {
    /// The basic type that an arithmetic type is or, for an enumeration, is compatible with.
    pub fn underlying(&self, ty: Ty) -> Ty {
        if let TypeKind::Enum(id) = self.kind(ty) { self.enums[id].integer } else { Ty::new(ty.id) }
    }

    /// The integer promotions (C11 6.3.1.1).
    pub fn promoted(&self, ty: Ty) -> Ty {
        match self.kind(ty) {
            TypeKind::Integer if ty.id >= Ty::INT.id => ty.unqualified(),
            TypeKind::Integer | TypeKind::Enum(_) => Ty::new(self.underlying(ty).id.max(Ty::INT.id)),
            _ => ty.unqualified(),
        }
    }

    /// The default argument promotions (C11 6.5.2.2p6).
    pub fn promoted_argument(&self, ty: Ty) -> Ty {
        if ty.is(Ty::FLOAT) { Ty::DOUBLE } else { self.promoted(ty) }
    }

    /// The usual arithmetic conversions (C11 6.3.1.8).
    pub fn common(&self, a: Ty, b: Ty) -> Ty {
        let (a, b) = (self.promoted(a), self.promoted(b));
        let (low, high) = if a.id > b.id { (b, a) } else { (a, b) };
        let loses_values = self.is_integer(high) && !self.is_signed(low) && self.size(low) == self.size(high);
        if loses_values && self.is_signed(high) { high.to_unsigned() } else { high }
    }

    /// The first integer type of that size.
    pub fn integer_of_size(&self, bytes: u64, is_signed: bool) -> Option<Ty> {
        let widest = if self.target.is_aarch64() { Ty::INT128 } else { Ty::LLONG };
        let signed = [Ty::SCHAR, Ty::SHORT, Ty::INT, Ty::LONG, Ty::LLONG, widest];
        let ty = signed.into_iter().find(|&ty| self.size(ty) == Some(bytes))?;
        Some(if is_signed { ty } else { ty.to_unsigned() })
    }

    pub fn ptrdiff(&self) -> Ty {
        if self.target.is_aarch64() { Ty::LONG } else { Ty::INT }
    }

    pub fn size_type(&self) -> Ty {
        self.ptrdiff().to_unsigned()
    }

    /// `value` wrapped to an integer or pointer type. The values of `unsigned __int128` from 2^127 on are negative.
    pub fn wrap(&self, ty: Ty, value: i128) -> i128 {
        let unused = 128 - self.bits(ty).max(1);
        if self.is_signed(ty) { value << unused >> unused } else { ((value as u128) << unused >> unused) as i128 }
    }

    pub fn holds(&self, ty: Ty, value: i128) -> bool {
        self.wrap(ty, value) == value && (value >= 0 || self.is_signed(ty))
    }
}
