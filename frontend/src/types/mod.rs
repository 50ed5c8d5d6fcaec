//! C types (C11 6.2.5).

mod arithmetic;
mod compatible;
mod display;
mod layout;
mod record;
mod ty;

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use minicc_ir::target::Arch;
use minicc_ir::{Span, Target, Type};
use rustc_hash::FxHashMap;

pub use self::layout::{FieldSpec, RecordSpec};
pub use self::record::{BitField, Field, Record};
use self::ty::MAY_ALIAS;
pub use self::ty::{Qualifiers, Ty};
use crate::Options;
use crate::symbol::Symbol;
use crate::tree::LocalId;

macro_rules! ids {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, "");
    )*};
}
pub(crate) use ids;

ids!(TypeId RecordId EnumId FieldId PrototypeId);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Length {
    Fixed(u64),
    Unknown,
    /// The local holds the length.
    Variable(LocalId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum TypeKind {
    Error,
    Void,
    Integer,
    Float,
    /// Can be declared, but has no values.
    Complex(Ty),
    Pointer(Ty),
    Array(Ty, Length),
    Function(PrototypeId),
    Record(RecordId),
    Enum(EnumId),
}

#[derive(Clone, Copy)]
struct TypeData {
    kind: TypeKind,
    /// Unknown for incomplete types, functions and variable-length arrays.
    size: Option<u64>,
    align: u32,
    /// `Void` unless it is a scalar.
    scalar: Type,
    is_signed: bool,
    is_variably_modified: bool,
}

#[derive(Clone)]
pub struct Prototype {
    pub result: Ty,
    pub parameters: Rc<[Ty]>,
    pub is_variadic: bool,
    /// False for `()` and old-style definitions.
    pub has_prototype: bool,
}

pub struct Enum {
    pub tag: Option<Symbol>,
    pub span: Span,
    pub is_defined: bool,
    /// Whether its integer type is written, as in `enum E : T`.
    pub is_fixed: bool,
    pub integer: Ty,
    pub constants: Vec<(Symbol, i128)>,
}

pub struct Typedef {
    pub name: Symbol,
    pub ty: Ty,
}

pub struct Types {
    pub target: Target,
    data: PrimaryMap<TypeId, TypeData>,
    interned: FxHashMap<TypeKind, TypeId>,
    pub prototypes: PrimaryMap<PrototypeId, Prototype>,
    pub records: PrimaryMap<RecordId, Record>,
    pub enums: PrimaryMap<EnumId, Enum>,
    pub fields: PrimaryMap<FieldId, Field>,
    typedefs: Vec<Typedef>,
}

impl Types {
    pub fn new(options: &Options) -> Self {
        let target = options.target;
        let (prototypes, records, enums, fields, typedefs, interned) = Default::default();
        let mut types = Self {
            target,
            data: PrimaryMap::with_capacity(512),
            interned,
            prototypes,
            records,
            enums,
            fields,
            typedefs,
        };
        types.interned.reserve(200);
        types.add_scalar(TypeKind::Error, Type::I32, true);
        types.add(TypeKind::Void, None, 1);
        types.add_scalar(TypeKind::Integer, Type::I8, false);
        types.add_scalar(TypeKind::Integer, Type::I8, options.signed_char);
        for scalar in [Type::I8, Type::I16, Type::I32, target.word(), Type::I64, Type::I128] {
            types.add_scalar(TypeKind::Integer, scalar, true);
            types.add_scalar(TypeKind::Integer, scalar, false);
        }
        for scalar in [Type::F32, Type::F64, if target.is_aarch64() { Type::F128 } else { Type::F64 }] {
            types.add_scalar(TypeKind::Float, scalar, true);
        }
        types.pointer_to(Ty::VOID);
        types
    }

    fn add(&mut self, kind: TypeKind, size: Option<u64>, align: u64) -> Ty {
        let is_variably_modified = match kind {
            TypeKind::Array(_, Length::Variable(_)) => true,
            TypeKind::Array(inner, _) | TypeKind::Pointer(inner) => self.is_variably_modified(inner),
            _ => false,
        };
        let align = align as u32;
        Ty::new(self.data.push(TypeData {
            kind,
            size,
            align,
            scalar: Type::Void,
            is_signed: false,
            is_variably_modified,
        }))
    }

    fn add_scalar(&mut self, kind: TypeKind, scalar: Type, is_signed: bool) -> Ty {
        let size = self.target.size_of(scalar);
        let ty = self.add(kind, Some(size), size);
        self.data[ty.id] = TypeData { scalar, is_signed, ..self.data[ty.id] };
        ty
    }

    fn intern(&mut self, kind: TypeKind, add: impl FnOnce(&mut Self) -> Ty) -> Ty {
        self.interned.get(&kind).copied().map(Ty::new).unwrap_or_else(|| {
            let ty = add(self);
            self.interned.insert(kind, ty.id);
            ty
        })
    }

    pub fn pointer_to(&mut self, pointee: Ty) -> Ty {
        let kind = TypeKind::Pointer(pointee);
        if pointee.is_error() { Ty::ERROR } else { self.intern(kind, |types| types.add_scalar(kind, Type::Ptr, false)) }
    }

    pub fn array_of(&mut self, element: Ty, length: Length) -> Ty {
        let size = match length {
            Length::Fixed(length) => self.size(element).map(|size| size.saturating_mul(length)),
            _ => None,
        };
        let kind = TypeKind::Array(element, length);
        self.intern(kind, |types| types.add(kind, size, types.align(element)))
    }

    pub fn complex_of(&mut self, part: Ty) -> Ty {
        let kind = TypeKind::Complex(part);
        self.intern(kind, |types| types.add(kind, types.size(part).map(|size| 2 * size), types.align(part)))
    }

    pub fn function(&mut self, prototype: Prototype) -> Ty {
        let id = self.prototypes.push(prototype);
        self.add(TypeKind::Function(id), None, 4)
    }

    pub fn new_enum(&mut self, tag: Option<Symbol>, span: Span) -> Ty {
        let id = self.enums.push(Enum {
            tag,
            span,
            is_defined: false,
            is_fixed: false,
            integer: Ty::UINT,
            constants: Vec::new(),
        });
        let ty = self.add_scalar(TypeKind::Enum(id), Type::I32, false);
        self.data[ty.id].size = None;
        ty
    }

    pub fn complete_enum(&mut self, ty: Ty, id: EnumId, integer: Ty) {
        self.enums[id].integer = integer;
        self.data[ty.id] = TypeData { kind: TypeKind::Enum(id), ..self.data[integer.id] };
    }

    pub fn align_enum(&mut self, ty: Ty, align: u64) {
        self.data[ty.id].align = align as u32;
    }

    /// `ty`, as the typedef `name` writes it.
    pub fn named(&mut self, name: Symbol, ty: Ty) -> Ty {
        let Ok(typedef) = u16::try_from(self.typedefs.len() + 1) else { return ty };
        self.typedefs.push(Typedef { name, ty });
        Ty { typedef, ..ty }
    }

    /// The typedef that `ty` was written with, unless it has lost some of that one's qualifiers since.
    pub fn typedef(&self, ty: Ty) -> Option<&Typedef> {
        let typedef = self.typedefs.get(usize::from(ty.typedef).checked_sub(1)?)?;
        ty.qualifiers.contains(typedef.ty.qualifiers).then_some(typedef)
    }

    /// With more qualifiers, which for an array go to its elements (C11 6.7.3p9).
    pub fn qualified(&mut self, ty: Ty, qualifiers: Qualifiers) -> Ty {
        match self.kind(ty) {
            TypeKind::Array(element, length) if !qualifiers.is_empty() => {
                let element = self.qualified(element, qualifiers);
                Ty { attributes: ty.attributes, ..self.array_of(element, length) }
            }
            _ => ty.with(qualifiers),
        }
    }

    /// Where `may_alias` was written is not kept, so it goes to pointees and elements too, which is always safe.
    pub fn with_may_alias(&mut self, ty: Ty) -> Ty {
        let id = match self.kind(ty) {
            TypeKind::Pointer(pointee) => {
                let pointee = self.with_may_alias(pointee);
                self.pointer_to(pointee).id
            }
            TypeKind::Array(element, length) => {
                let element = self.with_may_alias(element);
                self.array_of(element, length).id
            }
            _ => ty.id,
        };
        Ty { id, ..ty }.with_may_alias()
    }

    /// Without qualifiers, even on the elements of an array.
    pub fn without_qualifiers(&mut self, ty: Ty) -> Ty {
        let TypeKind::Array(element, length) = self.kind(ty) else { return ty.unqualified() };
        let element = self.without_qualifiers(element);
        Ty { attributes: ty.attributes, ..self.array_of(element, length) }
    }

    #[inline]
    pub fn kind(&self, ty: Ty) -> TypeKind {
        self.data[ty.id].kind
    }

    #[inline]
    pub fn size(&self, ty: Ty) -> Option<u64> {
        self.data[ty.id].size
    }

    pub fn align(&self, ty: Ty) -> u64 {
        let natural = match ty.attributes & !MAY_ALIAS {
            0 => self.data[ty.id].align.into(),
            log => 1 << (log - 1),
        };
        match self.size(ty) {
            Some(size @ (2 | 4 | 8 | 16)) if ty.has(Qualifiers::ATOMIC) => natural.max(size.min(self.largest_align())),
            _ => natural,
        }
    }

    pub fn largest_align(&self) -> u64 {
        2 * self.target.pointer_bytes()
    }

    /// The size of the largest object that atomic instructions can access.
    pub fn largest_lock_free(&self) -> u64 {
        if matches!(self.target.arch, Arch::ThumbV7m | Arch::ThumbV7em) { 4 } else { 8 }
    }

    /// The size of the largest object.
    pub fn largest_size(&self) -> u64 {
        if self.target.is_aarch64() { (1 << 60) - 1 } else { i32::MAX as u64 }
    }

    /// The type of its SSA values, or `Void` if it is no scalar.
    #[inline]
    pub fn scalar(&self, ty: Ty) -> Type {
        self.data[ty.id].scalar
    }

    pub fn is_scalar(&self, ty: Ty) -> bool {
        self.scalar(ty) != Type::Void
    }

    pub fn is_integer(&self, ty: Ty) -> bool {
        self.scalar(ty).is_int()
    }

    pub fn is_float(&self, ty: Ty) -> bool {
        self.scalar(ty).is_float()
    }

    pub fn is_pointer(&self, ty: Ty) -> bool {
        self.scalar(ty) == Type::Ptr
    }

    pub fn is_arithmetic(&self, ty: Ty) -> bool {
        self.is_integer(ty) || self.is_float(ty)
    }

    pub fn is_signed(&self, ty: Ty) -> bool {
        self.data[ty.id].is_signed
    }

    pub fn is_array(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Array(..))
    }

    pub fn is_function(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Function(_))
    }

    pub fn is_variably_modified(&self, ty: Ty) -> bool {
        self.data[ty.id].is_variably_modified
    }

    /// Whether its size is known only at run time.
    pub fn is_variable_array(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Array(_, length) if length != Length::Unknown) && self.size(ty).is_none()
    }

    pub fn is_complete(&self, ty: Ty) -> bool {
        self.size(ty).is_some() || self.is_variable_array(ty)
    }

    pub fn may_alias(&self, ty: Ty) -> bool {
        ty.attributes & MAY_ALIAS != 0 || self.record(ty).is_some_and(|record| record.may_alias)
    }

    /// The width of an integer or pointer.
    pub fn bits(&self, ty: Ty) -> u32 {
        8 * self.target.size_of(self.scalar(ty)) as u32
    }

    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        if let TypeKind::Pointer(pointee) = self.kind(ty) { Some(pointee) } else { None }
    }

    pub fn prototype(&self, ty: Ty) -> Option<&Prototype> {
        if let TypeKind::Function(id) = self.kind(ty) { Some(&self.prototypes[id]) } else { None }
    }

    /// The type itself, or that of the elements of an array of any rank.
    pub fn base_element(&self, mut ty: Ty) -> Ty {
        while let TypeKind::Array(element, _) = self.kind(ty) {
            ty = element;
        }
        ty
    }
}
