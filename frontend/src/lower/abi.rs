//! How values of C types become IR parameters and results: stages A and B of AAPCS64 6.8.2 and AAPCS 6.5.
//! `minicc_ir::abi` gives those their registers.

use minicc_ir::{Extension, Param, Role, Signature, Type};

use crate::tree::{Body, Unit};
use crate::types::{Length, Prototype, Qualifiers, Ty, TypeKind, Types};

/// On Thumb, larger aggregates are copied by the back end and not loaded word by word.
const LARGEST_FLATTENED: u64 = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Nothing,
    Scalar,
    /// The aggregate's bytes as `count` values of one type.
    Pieces {
        ty: Type,
        count: u8,
        align: u8,
    },
    /// The address of a copy, or for a result the address to write it to.
    Indirect,
    ByValue {
        align: u32,
    },
}

/// The type and number of the members of a homogeneous floating-point aggregate. An empty one has no type.
fn homogeneous(types: &Types, ty: Ty) -> Option<(Option<Type>, u64)> {
    let (base, count) = match types.kind(ty) {
        TypeKind::Float => (Some(types.scalar(ty)), 1),
        TypeKind::Complex(part) if types.is_float(part) => (Some(types.scalar(part)), 2),
        TypeKind::Array(element, Length::Fixed(length @ 1..)) => {
            homogeneous(types, element).map(|(base, count)| (base, count * length))?
        }
        TypeKind::Record(id) if types.size(ty) <= Some(64) => {
            let (mut base, mut count) = (None, 0);
            for field in types
                .fields_of(ty)
                .map(|id| types.fields[id])
                .filter(|field| field.bits.is_none_or(|bits| bits.width > 0))
            {
                let (own, members) = homogeneous(types, field.ty)?;
                if own.is_some_and(|own| *base.get_or_insert(own) != own) {
                    return None;
                }
                count = if types.records[id].is_union { count.max(members) } else { count + members };
            }
            (base, count)
        }
        _ => return None,
    };
    (types.size(ty) == Some(count * base.map_or(0, |base| types.target.size_of(base)))).then_some((base, count))
}

/// How an argument is passed to a function that is variadic, or is not.
pub fn argument(types: &Types, ty: Ty, is_variadic: bool) -> Passing {
    let (target, size) = (types.target, types.size(ty).unwrap_or(0));
    let word = target.pointer_bytes();
    let align = types.record(ty).map_or(1, |record| record.natural_align).clamp(word, 2 * word);
    let pieces = |ty: Type| Passing::Pieces { ty, count: size.div_ceil(target.size_of(ty)) as u8, align: align as u8 };
    let uses_float_registers = target.is_aarch64() || (target.hard_float_abi && !is_variadic);
    match size {
        _ if types.is_scalar(ty) => Passing::Scalar,
        0 => Passing::Nothing,
        _ if uses_float_registers && let Some((Some(base), 1..=4)) = homogeneous(types, ty) => pieces(base),
        1..=4 => pieces(Type::I32),
        17.. if target.is_aarch64() => Passing::Indirect,
        _ if size > LARGEST_FLATTENED => Passing::ByValue { align: align as u32 },
        _ => pieces(Type::int(8 * align as u32).unwrap_or(Type::I32)),
    }
}

pub fn result(types: &Types, ty: Ty, is_variadic: bool) -> Passing {
    match argument(types, ty, is_variadic) {
        Passing::Pieces { ty: piece, .. }
            if !piece.is_float() && !types.target.is_aarch64() && types.size(ty) > Some(4) =>
        {
            Passing::Indirect
        }
        Passing::ByValue { .. } => Passing::Indirect,
        passing => passing,
    }
}

pub fn returns_in_memory(types: &Types, prototype: &Prototype) -> bool {
    result(types, prototype.result, prototype.is_variadic) == Passing::Indirect
}

fn push(types: &Types, ty: Ty, passing: Passing, out: &mut Vec<Param>) {
    match passing {
        Passing::Nothing => {}
        Passing::Scalar => {
            let scalar = types.scalar(ty);
            let extension = if types.is_signed(ty) { Extension::Sign } else { Extension::Zero };
            let extension = (scalar.bits() < 32 && !types.target.is_aarch64()).then_some(extension);
            out.push(Param { extension, no_alias: ty.has(Qualifiers::RESTRICT), ..Param::new(scalar) });
        }
        Passing::Pieces { ty, count: 1, .. } if !ty.is_float() => out.push(Param::new(ty)),
        Passing::Pieces { ty, count, align } => {
            out.extend((0..count).map(|index| Param { role: Role::Element { index, count, align }, ..Param::new(ty) }))
        }
        Passing::Indirect => out.push(Param { dereferenceable: size_of(types, ty), ..Param::new(Type::Ptr) }),
        Passing::ByValue { align } => {
            out.push(Param { role: Role::ByValue { size: size_of(types, ty), align }, ..Param::new(Type::Ptr) })
        }
    }
}

fn size_of(types: &Types, ty: Ty) -> u32 {
    types.size(ty).unwrap_or(0).try_into().unwrap_or(u32::MAX)
}

/// The signature for passing `arguments`, variadic ones included, to a function of this prototype.
pub fn signature(types: &Types, prototype: &Prototype, arguments: impl Iterator<Item = Ty>) -> Signature {
    let (mut signature, ty, is_variadic) = (Signature::default(), prototype.result, prototype.is_variadic);
    match result(types, ty, is_variadic) {
        Passing::Indirect => {
            let role = Role::StructReturn { size: size_of(types, ty), align: types.align(ty) as u32 };
            signature.params.push(Param { role, ..Param::new(Type::Ptr) });
        }
        passing => push(types, ty, passing, &mut signature.results),
    }
    let mut named = signature.params.len();
    for (index, ty) in arguments.enumerate() {
        push(types, ty, argument(types, ty, is_variadic), &mut signature.params);
        if index < prototype.parameters.len() {
            named = signature.params.len();
        }
    }
    signature.variadic_from = is_variadic.then_some(named);
    signature
}

/// The signature of a function's symbol.
pub fn declared_signature(unit: &Unit, prototype: &Prototype, body: Option<&Body>) -> Signature {
    let Some(body) = body else { return signature(&unit.types, prototype, prototype.parameters.iter().copied()) };
    let with_restrict = |&(local, ty): &(_, Ty)| ty.with(unit.locals[local].ty.qualifiers & Qualifiers::RESTRICT);
    signature(&unit.types, prototype, body.parameters.iter().map(with_restrict))
}
