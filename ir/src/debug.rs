//! Source-level types and variables, for debuggers. An absent type is `void`.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Global, Slot, Span};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// Types may refer to later ones.
    pub types: PrimaryMap<TypeId, SourceType>,
    /// Optimisation may have removed some of these functions and variables.
    pub functions: Vec<SourceFunction>,
    pub statics: Vec<StaticVariable>,
}

#[derive(Clone, Debug)]
pub enum SourceType {
    Basic {
        name: &'static str,
        size: u64,
        encoding: Encoding,
    },
    Pointer(Option<TypeId>),
    Qualified(Qualifier, Option<TypeId>),
    Typedef {
        name: String,
        ty: Option<TypeId>,
    },
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    /// An incomplete record has no size.
    Record {
        name: Option<String>,
        is_union: bool,
        size: Option<u64>,
        members: Vec<Member>,
    },
    Enum {
        name: Option<String>,
        size: u64,
        integer: TypeId,
        constants: Vec<(String, i128)>,
    },
    Function {
        result: Option<TypeId>,
        parameters: Vec<TypeId>,
        is_variadic: bool,
        has_prototype: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Encoding {
    Boolean,
    Signed,
    Unsigned,
    SignedChar,
    UnsignedChar,
    Float,
    Complex,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Option<String>,
    pub ty: TypeId,
    /// From the start of the record.
    pub bit_offset: u64,
    /// Of a bit-field.
    pub width: Option<u8>,
}

#[derive(Clone, Debug)]
pub struct SourceFunction {
    pub global: Global,
    pub name: String,
    /// Its name in the definition.
    pub span: Span,
    /// From brace to brace.
    pub body: Span,
    pub result: Option<TypeId>,
    pub is_variadic: bool,
    pub has_prototype: bool,
    /// The parameters in order, then the rest. Empty unless the function is built at `-O0`.
    pub variables: Vec<LocalVariable>,
}

#[derive(Clone, Debug)]
pub struct LocalVariable {
    pub name: String,
    pub span: Span,
    pub ty: TypeId,
    /// The block that it is declared in: `SourceFunction::body`, or a span nested in that.
    pub scope: Span,
    pub slot: Slot,
    /// The slot holds the variable's address, as for a variable-length array.
    pub is_indirect: bool,
    pub is_parameter: bool,
}

#[derive(Clone, Debug)]
pub struct StaticVariable {
    pub global: Global,
    pub name: String,
    pub span: Span,
    pub ty: TypeId,
    /// The function that it is declared in.
    pub function: Option<Global>,
}
