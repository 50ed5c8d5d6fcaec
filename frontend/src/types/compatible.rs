//! Compatible and composite types (C11 6.2.7).

use smallvec::SmallVec;

use super::{Length, Prototype, PrototypeId, Ty, TypeKind, Types};

impl Types {
    pub fn are_compatible(&self, a: Ty, b: Ty) -> bool {
        a.qualifiers == b.qualifiers && self.are_compatible_unqualified(a, b)
    }

    pub fn are_compatible_unqualified(&self, a: Ty, b: Ty) -> bool {
        a.is(b)
            || match (self.kind(a), self.kind(b)) {
                (TypeKind::Error, _) | (_, TypeKind::Error) => true,
                (TypeKind::Pointer(a), TypeKind::Pointer(b)) => self.are_compatible(a, b),
                (TypeKind::Array(a, m), TypeKind::Array(b, n)) => lengths_agree(m, n) && self.are_compatible(a, b),
                (TypeKind::Function(a), TypeKind::Function(b)) => {
                    self.prototypes_agree(&self.prototypes[a], &self.prototypes[b])
                }
                (TypeKind::Enum(_), TypeKind::Integer) | (TypeKind::Integer, TypeKind::Enum(_)) => {
                    self.underlying(a) == self.underlying(b)
                }
                _ => false,
            }
    }

    /// As `are_compatible_unqualified`, where the qualifiers of an array's elements do not count either.
    pub fn are_alike(&self, a: Ty, b: Ty) -> bool {
        match (self.kind(a), self.kind(b)) {
            (TypeKind::Array(a, m), TypeKind::Array(b, n)) => lengths_agree(m, n) && self.are_alike(a, b),
            _ => self.are_compatible_unqualified(a, b),
        }
    }

    /// C11 6.7.6.3p15.
    fn prototypes_agree(&self, a: &Prototype, b: &Prototype) -> bool {
        let is_as_promoted = |prototype: &Prototype| {
            let is_unchanged = |&ty: &Ty| self.are_compatible_unqualified(ty, self.promoted_argument(ty));
            !prototype.is_variadic && prototype.parameters.iter().all(is_unchanged)
        };
        self.are_compatible_unqualified(a.result, b.result)
            && match (a.has_prototype, b.has_prototype) {
                (true, true) => {
                    (a.is_variadic, a.parameters.len()) == (b.is_variadic, b.parameters.len())
                        && a.parameters.iter().zip(&*b.parameters).all(|(&a, &b)| self.parameters_agree(a, b))
                }
                (true, false) => is_as_promoted(a),
                (false, true) => is_as_promoted(b),
                (false, false) => true,
            }
    }

    fn parameters_agree(&self, a: Ty, b: Ty) -> bool {
        let is_member = |union: Ty, member: Ty| {
            self.record(union).is_some_and(|record| record.is_transparent)
                && self.fields_of(union).any(|id| self.are_compatible_unqualified(self.fields[id].ty, member))
        };
        self.are_compatible_unqualified(a, b) || is_member(a, b) || is_member(b, a)
    }

    /// The composite of two compatible types.
    pub fn composite(&mut self, a: Ty, b: Ty) -> Ty {
        match (self.kind(a), self.kind(b)) {
            _ if a.is(b) => a,
            (TypeKind::Pointer(x), TypeKind::Pointer(y)) => {
                let pointee = self.composite(x, y);
                if pointee == x { a } else { self.pointer_to(pointee).with(a.qualifiers) }
            }
            (TypeKind::Array(x, m), TypeKind::Array(y, n)) => {
                let length = if m == Length::Unknown || matches!(n, Length::Fixed(_)) { n } else { m };
                let element = self.composite(x, y);
                if (element, length) == (x, m) { a } else { self.array_of(element, length) }
            }
            (TypeKind::Function(x), TypeKind::Function(y)) if self.prototypes[x].has_prototype => {
                self.composite_function(x, y).unwrap_or(a)
            }
            (TypeKind::Function(x), TypeKind::Function(y)) => self.composite_function(y, x).unwrap_or(b),
            _ => a,
        }
    }

    /// Gives nothing if `other` adds nothing to `own`.
    fn composite_function(&mut self, own: PrototypeId, other: PrototypeId) -> Option<Ty> {
        let (own, other) = (self.prototypes[own].clone(), self.prototypes[other].clone());
        let result = self.composite(own.result, other.result);
        let parameter = |(index, &ty)| other.parameters.get(index).map_or(ty, |&other| self.composite(ty, other));
        let parameters: SmallVec<[Ty; 8]> = own.parameters.iter().enumerate().map(parameter).collect();
        let is_new = result != own.result || parameters[..] != own.parameters[..];
        is_new.then(|| self.function(Prototype { result, parameters: parameters[..].into(), ..own }))
    }
}

fn lengths_agree(a: Length, b: Length) -> bool {
    !matches!((a, b), (Length::Fixed(a), Length::Fixed(b)) if a != b)
}
