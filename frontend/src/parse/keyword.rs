//! Which words are keywords in each edition of the standard.

use crate::symbol::{Symbol, sym};
use crate::token::Kind;
use crate::{Edition, Standard};

#[rustfmt::skip]
pub fn keyword(symbol: Symbol, standard: Standard) -> (Kind, Symbol) {
    use sym::*;
    let (is_c99, is_c23) = (standard.edition >= Edition::C99, standard.edition == Edition::C23);
    let symbol = match symbol {
        ALIGNAS_2 if is_c23 => ALIGNAS,
        ALIGNOF_2 if is_c23 => ALIGNOF,
        ASM_2 if standard.gnu => ASM,
        BOOL_2 if is_c23 => BOOL,
        INLINE_2 if standard.gnu || is_c99 => INLINE,
        RESTRICT_2 if is_c99 => RESTRICT,
        STATIC_ASSERT_2 if is_c23 => STATIC_ASSERT,
        THREAD_LOCAL_2 if is_c23 => THREAD_LOCAL,
        TYPEOF_2 if standard.gnu || is_c23 => TYPEOF,
        TYPEOF_UNQUAL_2 if is_c23 => TYPEOF_UNQUAL,
        ALIGNOF_3 | ALIGNOF_4 => ALIGNOF, ASM_3 => ASM, ATTRIBUTE_2 => ATTRIBUTE, COMPLEX_2 | COMPLEX_3 => COMPLEX,
        CONST_2 | CONST_3 => CONST, IMAG_2 => IMAG, INLINE_3 => INLINE, REAL_2 => REAL, RESTRICT_3 => RESTRICT,
        SIGNED_2 | SIGNED_3 => SIGNED, THREAD_LOCAL_3 => THREAD_LOCAL, TYPEOF_3 => TYPEOF,
        VOLATILE_2 | VOLATILE_3 => VOLATILE,
        other => other,
    };
    let kind = match symbol {
        ATOMIC | CONST | RESTRICT | VOLATILE => Kind::Qualifier,
        AUTO | EXTERN | INLINE | NORETURN | REGISTER | STATIC | THREAD_LOCAL | TYPEDEF => Kind::Storage,
        AUTO_TYPE | BOOL | CHAR | COMPLEX | DOUBLE | FLOAT | INT | INT128 | LONG | SHORT | SIGNED | UNSIGNED
        | VOID => Kind::TypeWord,
        STRUCT | UNION => Kind::Record, TYPEOF | TYPEOF_UNQUAL => Kind::Typeof, REAL | IMAG => Kind::PartOfComplex,
        ALIGNAS => Kind::Alignas, ALIGNOF => Kind::Alignof, ASM => Kind::Asm, ATTRIBUTE => Kind::Attribute,
        BREAK => Kind::Break, CASE => Kind::Case, CONTINUE => Kind::Continue, DEFAULT => Kind::Default, DO => Kind::Do,
        ELSE => Kind::Else, ENUM => Kind::Enum, EXTENSION => Kind::Extension, FOR => Kind::For,
        GENERIC => Kind::Generic, GOTO => Kind::Goto, IF => Kind::If, LABEL => Kind::Label, OFFSETOF => Kind::Offsetof,
        RETURN => Kind::Return, SIZEOF => Kind::Sizeof, STATIC_ASSERT => Kind::StaticAssert, SWITCH => Kind::Switch,
        TYPES_COMPATIBLE => Kind::TypesCompatible, VA_ARG => Kind::VaArg, WHILE => Kind::While,
        _ => Kind::Identifier,
    };
    (kind, symbol)
}
