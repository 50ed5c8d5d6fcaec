//! Prints vector operations, as LLVM's own where it has them and otherwise as its NEON intrinsics.

use super::commas;
use super::function::Body;
use crate::text::spelling::*;
use crate::vector::{self, VectorOp};
use crate::{Cast, Type, Value};

pub fn constant(ty: Type, bits: u128) -> String {
    let lane = |bits: u64| match ty.lane() {
        lane if lane.is_float() => format!("{} {}", TYPES.of(lane), super::function::float_constant(lane, bits)),
        lane => format!("{} {}", TYPES.of(lane), lane.signed(bits)),
    };
    match vector::as_splat(ty, bits) {
        Some(0) => "zeroinitializer".into(),
        Some(bits) => format!("splat ({})", lane(bits)),
        None => format!("<{}>", commas((0..ty.lanes()).map(|index| lane(vector::lane(ty, bits, index))))),
    }
}

fn shuffle_mask(sources: impl ExactSizeIterator<Item = u32>) -> String {
    format!("<{} x i32> <{}>", sources.len(), commas(sources.map(|source| format!("i32 {source}"))))
}

impl Body<'_, '_> {
    pub(super) fn vector_operation(&mut self, inst: Value, op: VectorOp) -> String {
        let (args, ty) = (self.func.args(inst), self.type_of(inst));
        let (from, first, all) = (self.func.ty(args[0]), self.typed(args[0]), self.all_typed(args));
        let operands = format!("{} {}", TYPES.of(from), commas(args.iter().map(|&arg| self.value(arg))));
        let mut as_mask = |test: String| format!("sext <{} x i1> {} to {ty}", from.lanes(), self.step(test));
        match op {
            VectorOp::Compare(pred) => as_mask(format!("icmp {} {operands}", INT_PREDICATES.of(pred))),
            VectorOp::FloatCompare(pred) => as_mask(format!("fcmp {} {operands}", FLOAT_PREDICATES.of(pred))),
            VectorOp::Bin(op) if let Some(word) = BINARY.word(op) => format!("{word} {operands}"),
            VectorOp::Bin(op) => self.intrinsic(inst, BINARY_INTRINSICS.of(op), &[inst], ""),
            VectorOp::Shift(op, amount) => {
                format!("{} {first}, {}", BINARY.of(op), constant(from, vector::splat(from, amount.into())))
            }
            VectorOp::Un(op) => self.unary(inst, op),
            VectorOp::Float(op) if let Some(word) = FLOAT.word(op) => format!("{word} {operands}"),
            VectorOp::Float(op) => self.intrinsic(inst, FLOAT_INTRINSICS.of(op), &[inst], ""),
            VectorOp::Convert(cast @ (Cast::SiToFp | Cast::UiToFp)) => format!("{} {first} to {ty}", CASTS.of(cast)),
            VectorOp::Widen { signed, high } => {
                let half = from.lanes() / 2;
                let mask = shuffle_mask(u32::from(high) * half..(u32::from(high) + 1) * half);
                let lanes = self.step(format!("shufflevector {first}, {} poison, {mask}", TYPES.of(from)));
                format!("{} <{half} x {}> {lanes} to {ty}", CASTS.of(Cast::extension(signed)), TYPES.of(from.lane()))
            }
            VectorOp::Shuffle(shuffle) => {
                let sources = (0..from.lanes()).map(|lane| shuffle.source(from.lanes(), lane));
                format!("shufflevector {all}, {}", shuffle_mask(sources))
            }
            VectorOp::Reinterpret => format!("bitcast {first} to {ty}"),
            VectorOp::FromScalar => format!("insertelement {ty} zeroinitializer, {first}, i64 0"),
            VectorOp::Lane(lane) => format!("extractelement {first}, i64 {lane}"),
            VectorOp::LoadFields { count, ty: field } => {
                format!("call {ty} @llvm.{LOAD_FIELDS}{count}.{}.p0({first})", TYPE_SUFFIXES.of(field))
            }
            VectorOp::StoreFields => {
                let (fields, suffix) = (self.all_typed(&args[1..]), TYPE_SUFFIXES.of(self.func.ty(args[1])));
                format!("call void @llvm.{STORE_FIELDS}{}.{suffix}.p0({fields}, {first})", args.len() - 1)
            }
            VectorOp::Convert(_) | VectorOp::AddPairs { .. } => {
                self.intrinsic(inst, VECTOR_INTRINSICS.of(op), &[inst, args[0]], "")
            }
            VectorOp::Exact { .. } | VectorOp::Lookup | VectorOp::Reduce(_) => {
                self.intrinsic(inst, VECTOR_INTRINSICS.of(op), &args[..1], "")
            }
        }
    }
}
