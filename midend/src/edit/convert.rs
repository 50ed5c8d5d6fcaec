//! Reading the bytes of one value as another type, as a store and a load would.

use minicc_ir::vector::VectorOp;
use minicc_ir::{BinOp, Builder, Cast, Op, Target, Type, Value};

/// The integer type of the same size, for a type of up to eight bytes.
pub fn bits_type(target: Target, ty: Type) -> Option<Type> {
    Type::int(8 * target.size_of(ty) as u32).filter(|ty| ty.is_small_int())
}

pub fn to_bits(builder: &mut Builder<'_>, target: Target, value: Value) -> Value {
    let ty = builder.func.ty(value);
    let cast = if ty == Type::Ptr { Cast::PtrToInt } else { Cast::Bitcast };
    builder.cast(cast, value, bits_type(target, ty).expect("a small type"))
}

/// The `ty` that starts `offset` bytes into `whole`. Both are of up to eight bytes, unless they are of one type.
pub fn extract(builder: &mut Builder<'_>, target: Target, whole: Value, offset: u64, ty: Type) -> Value {
    if builder.func.ty(whole) == ty {
        return whole;
    }
    let bits = to_bits(builder, target, whole);
    let shifted = builder.bin_const(BinOp::LShr, bits, 8 * offset);
    let part = builder.resize(shifted, bits_type(target, ty).expect("a small type"), false);
    builder.cast(if ty == Type::Ptr { Cast::IntToPtr } else { Cast::Bitcast }, part, ty)
}

/// The integer `whole` with `part` written `offset` bytes into it.
pub fn insert(builder: &mut Builder<'_>, target: Target, whole: Value, offset: u64, part: Value) -> Value {
    let bits = to_bits(builder, target, part);
    let kept = builder.bin_const(BinOp::And, whole, !(builder.func.ty(bits).mask() << (8 * offset)));
    let wide = builder.resize(bits, builder.func.ty(whole), false);
    let placed = builder.bin_const(BinOp::Shl, wide, 8 * offset);
    builder.bin(BinOp::Or, kept, placed)
}

/// The `ty`, a vector or of up to eight bytes, whose every byte is `byte`.
pub fn repeat_byte(builder: &mut Builder<'_>, target: Target, byte: Value, ty: Type) -> Value {
    let Some(bits) = bits_type(target, ty) else {
        let bytes = builder.inst(Op::Splat, Type::V16I8, &[byte]);
        return if ty == Type::V16I8 { bytes } else { builder.inst(Op::Vector(VectorOp::Reinterpret), ty, &[bytes]) };
    };
    let wide = builder.resize(byte, bits, false);
    let repeated = builder.bin_const(BinOp::Mul, wide, bits.mask() / 0xff);
    extract(builder, target, repeated, 0, ty)
}
