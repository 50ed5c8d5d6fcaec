//! Reads the vector operations that the printer writes.
//!
//! Two of them pass through a type that the IR does not have. A vector of `i1` stands for the compare's whole mask, and
//! half a vector for the whole vector and an `i1` that says which half. Only an extension takes either.

use smallvec::smallvec;

use super::function::{BodyReader, Values};
use crate::text::ast::{Expr, Inst, Operand, Ty};
use crate::text::spelling::*;
use crate::text::{Result, error};
use crate::vector::{self, Shuffle, VectorOp};
use crate::{BinOp, Cast, Op, Type, Value};

/// Whether the instruction computes on vectors, rather than only moving them about.
pub fn is_vector_operation(inst: &Inst) -> bool {
    let is_vector = |ty: &Ty| matches!(ty, Ty::Vector(..));
    let only_moves = ["load", "store", "alloca", "getelementptr", "select", "freeze", "insertvalue", "call"];
    inst.operands.first().is_some_and(|first| is_vector(&first.ty) || is_vector(&inst.ty))
        && !only_moves.contains(&inst.opcode)
}

/// The lanes that a `shufflevector` picks.
fn sources(mask: &Operand) -> Option<Vec<u32>> {
    let number = |lane: &Operand| if let Expr::Integer(number) = lane.expr { number.try_into().ok() } else { None };
    match (&mask.expr, &mask.ty) {
        (Expr::Aggregate(lanes), _) => lanes.iter().map(number).collect(),
        (Expr::Zero, &Ty::Vector(count @ 0..=16, _)) => Some(vec![0; count as usize]),
        _ => None,
    }
}

impl<'t> BodyReader<'_, 't> {
    pub fn vector_operation(&mut self, inst: &'t Inst<'t>) -> Result<Values> {
        let value = match (inst.opcode, &inst.operands[..]) {
            ("shufflevector", [a, b, mask]) => return self.shuffle(a, b, mask),
            // LLVM's idiom for a splat. The other lanes are poison after the first step, so it can fill them.
            ("insertelement", [vector @ Operand { expr: Expr::Undef, .. }, lane, _]) => {
                let (ty, lane) = (self.reader.types.scalar(&vector.ty, vector.span)?, self.scalar(lane)?);
                self.emit(Op::Splat, ty, &[lane])
            }
            (
                "insertelement",
                [vector @ Operand { expr: Expr::Zero, .. }, lane, Operand { expr: Expr::Integer(0), .. }],
            ) => {
                let (ty, lane) = (self.reader.types.scalar(&vector.ty, vector.span)?, self.scalar(lane)?);
                self.emit_vector(VectorOp::FromScalar, ty, &[lane], inst.opcode)?
            }
            ("extractelement", [vector, Operand { expr: Expr::Integer(lane @ 0..16), .. }]) => {
                let vector = self.scalar(vector)?;
                self.emit_vector(VectorOp::Lane(*lane as u8), self.func.ty(vector).lane(), &[vector], inst.opcode)?
            }
            (opcode, [from]) if let Some(cast) = CASTS.parse(opcode) => self.vector_cast(inst, cast, from)?,
            _ => self.lanewise(inst)?,
        };
        Ok(smallvec![value])
    }

    fn unsupported<T>(&self, name: &str) -> Result<T> {
        error(self.span, format!("the vector operation `{name}` is not supported with these operands"))
    }

    fn emit_vector(&mut self, op: VectorOp, ty: Type, args: &[Value], name: &str) -> Result<Value> {
        let types: Vec<_> = args.iter().map(|&arg| self.func.ty(arg)).collect();
        if op.accepts(&types, ty) { Ok(self.emit(Op::Vector(op), ty, args)) } else { self.unsupported(name) }
    }

    fn shuffle(&mut self, a: &'t Operand<'t>, b: &'t Operand<'t>, mask: &Operand) -> Result<Values> {
        let (a, b, sources) = (self.scalar(a)?, self.scalar(b)?, sources(mask).unwrap_or_default());
        let (ty, lanes) = (self.func.ty(a), self.func.ty(a).lanes());
        let is_half = |high: u32| sources.iter().copied().eq(high * lanes / 2..(high + 1) * lanes / 2);
        let fits = |it: &Shuffle| sources.iter().copied().eq((0..lanes).map(|lane| it.source(lanes, lane)));
        if self.func.op(a) == Op::Splat && sources == vec![0; lanes as usize] {
            Ok(smallvec![a])
        } else if ty.is_vector() && (is_half(0) || is_half(1)) {
            Ok(smallvec![a, self.func.boolean(is_half(1))])
        } else if let Some(shuffle) = Shuffle::all(lanes).find(fits) {
            Ok(smallvec![self.emit_vector(VectorOp::Shuffle(shuffle), ty, &[a, b], "shufflevector")?])
        } else {
            self.unsupported("shufflevector")
        }
    }

    fn vector_cast(&mut self, inst: &'t Inst<'t>, cast: Cast, from: &'t Operand<'t>) -> Result<Value> {
        let to = self.reader.types.scalar(&inst.ty, inst.span)?;
        let (op, value) = match cast {
            Cast::ZExt | Cast::SExt => {
                let is_mask = matches!(&from.ty, Ty::Vector(_, lane) if matches!(**lane, Ty::Scalar("i1")));
                match self.computed(from)?[..] {
                    [mask] if is_mask && cast == Cast::SExt && self.func.ty(mask) == to => return Ok(mask),
                    [whole, half] if let Some(high) = self.func.as_const(half) => {
                        (VectorOp::Widen { signed: cast == Cast::SExt, high: high != 0 }, whole)
                    }
                    _ => return self.unsupported(inst.opcode),
                }
            }
            Cast::Bitcast => (VectorOp::Reinterpret, self.scalar(from)?),
            _ => (VectorOp::Convert(cast), self.scalar(from)?),
        };
        self.emit_vector(op, to, &[value], inst.opcode)
    }

    fn lanewise(&mut self, inst: &'t Inst<'t>) -> Result<Value> {
        let (args, mut words) = (self.scalars(&inst.operands)?, inst.modifiers.words());
        let ty = self.func.ty(args[0]);
        let op = match inst.opcode {
            "icmp" if let Some(pred) = words.find_map(|word| INT_PREDICATES.parse(word)) => VectorOp::Compare(pred),
            "fcmp"
                if ty.is_float_vector()
                    && let Some(pred) = words.find_map(|word| FLOAT_PREDICATES.parse(word)) =>
            {
                let mask = Type::int_vector(ty.lane().bits());
                return self.emit_vector(VectorOp::FloatCompare(pred), mask, &args, inst.opcode);
            }
            opcode if let Some(op @ (BinOp::Shl | BinOp::LShr | BinOp::AShr)) = BINARY.parse(opcode) => {
                let amount = args.get(1).and_then(|&amount| vector::as_splat(ty, self.func.as_wide_const(amount)?));
                let amount = amount.and_then(|amount| amount.try_into().ok()).unwrap_or(0);
                return self.emit_vector(VectorOp::Shift(op, amount), ty, &args[..1], opcode);
            }
            opcode if let Some(op) = BINARY.parse(opcode) => VectorOp::Bin(op),
            opcode if let Some(op) = FLOAT.parse(opcode) => VectorOp::Float(op),
            opcode => return self.unsupported(opcode),
        };
        self.emit_vector(op, ty, &args, inst.opcode)
    }

    pub fn vector_intrinsic(&mut self, name: &str, stem: &str, args: &[Value], results: &[Type]) -> Result<Values> {
        let ty = results.first().copied().unwrap_or_default();
        let has_count = |prefix, count: usize| stem.strip_prefix(prefix).is_some_and(|it| it.parse() == Ok(count));
        let (op, args) = match args {
            _ if has_count(LOAD_FIELDS, results.len()) => {
                let op = VectorOp::LoadFields { count: results.len() as u8, ty };
                let tuple = self.emit_vector(op, Type::Tuple, args, name)?;
                return Ok(self.results(tuple, results));
            }
            [fields @ .., address] if has_count(STORE_FIELDS, fields.len()) => {
                let args = [&[*address], fields].concat();
                return Ok(smallvec![self.emit_vector(VectorOp::StoreFields, ty, &args, name)?]);
            }
            _ if results.len() != 1 => return self.unsupported(name),
            _ if let Some(op) = VECTOR_INTRINSICS.parse(stem) => (op, args),
            _ if let Some(op) = BINARY_INTRINSICS.parse(stem) => (VectorOp::Bin(op), args),
            _ if let Some(op) = FLOAT_INTRINSICS.parse(stem) => (VectorOp::Float(op), args),
            [_, ..] if let Some(op) = UNARY_INTRINSICS.parse(stem) => (VectorOp::Un(op), &args[..1]),
            _ => return self.unsupported(name),
        };
        Ok(smallvec![self.emit_vector(op, ty, args, name)?])
    }
}
