//! Vector operations, lane by lane. A vector has one certainty for all its lanes.

use super::{Machine, Results, Scalar, Stop, arithmetic, defined};
use crate::vector::{self, ExactOp, VectorOp};
use crate::{BinOp, Cast, Flags, Op, Target, Type, fold};

/// A pure operation whose first operand has the type `from`.
pub fn compute(op: VectorOp, from: Type, ty: Type, args: &[Scalar], target: Target) -> Result<Scalar, Stop> {
    let (lane_ty, lanes, none) = (from.lane(), from.lanes(), Flags::empty());
    let at = |arg: usize, index: u32| vector::lane(from, args[arg].bits, index);
    let binary = |op, a: u64, b: u64| arithmetic::binary(op, lane_ty, none, a.into(), b.into()).bits as u64;
    let extended = |bits: u64, signed: bool| if signed { lane_ty.signed(bits) as u64 } else { bits };
    let mask = |holds: bool| u64::from(holds).wrapping_neg();
    let float = |op, index| {
        let operands: Vec<_> = (0..args.len()).map(|arg| Scalar::new(at(arg, index).into())).collect();
        arithmetic::float(op, lane_ty, none, &operands, target).map(|result| result.bits as u64)
    };
    let lane = |index: u32| {
        Ok(match op {
            VectorOp::Bin(op) => binary(op, at(0, index), at(1, index)),
            VectorOp::Exact { op, signed } => exact(op, signed, lane_ty, at(0, index), at(1, index)),
            VectorOp::Shift(op, amount) => binary(op, at(0, index), amount.into()),
            VectorOp::Un(op) => arithmetic::unary(op, lane_ty, none, at(0, index).into()).bits as u64,
            VectorOp::Compare(pred) => {
                mask(arithmetic::compare(pred, lane_ty, at(0, index).into(), at(1, index).into()))
            }
            VectorOp::FloatCompare(pred) => mask(float(Op::FCmp(pred), index)? != 0),
            VectorOp::Float(op) => float(Op::Float(op), index)?,
            VectorOp::Convert(cast) => convert(cast, lane_ty, ty.lane(), at(0, index)),
            VectorOp::Widen { signed, high } => extended(at(0, index + u32::from(high) * lanes / 2), signed),
            VectorOp::AddPairs { signed } => {
                extended(at(0, 2 * index), signed).wrapping_add(extended(at(0, 2 * index + 1), signed))
            }
            VectorOp::Shuffle(shuffle) => {
                let source = shuffle.source(lanes, index);
                at((source / lanes) as usize, source % lanes)
            }
            VectorOp::Lookup if at(1, index) < 16 => at(0, at(1, index) as u32),
            _ => 0,
        })
    };
    Ok(Scalar::new(match op {
        VectorOp::Reinterpret | VectorOp::FromScalar => args[0].bits,
        VectorOp::Lane(index) => at(0, index.into()).into(),
        VectorOp::Reduce(op) => (1..lanes).fold(at(0, 0), |all, index| binary(op, all, at(0, index))).into(),
        _ => vector::from_lanes(ty, (0..ty.lanes()).map(lane).collect::<Result<Vec<_>, Stop>>()?),
    }))
}

fn number(ty: Type, bits: u64, signed: bool) -> i128 {
    if signed { ty.signed(bits).into() } else { bits.into() }
}

fn saturated(ty: Type, value: i128, signed: bool) -> u64 {
    let least = if signed { -i128::from(ty.sign_bit()) } else { 0 };
    value.clamp(least, least + i128::from(ty.mask())) as u64
}

fn exact(op: ExactOp, signed: bool, ty: Type, a: u64, b: u64) -> u64 {
    let (x, y) = (number(ty, a, signed), number(ty, b, signed));
    match op {
        ExactOp::SaturatingAdd => saturated(ty, x + y, signed),
        ExactOp::SaturatingSub => saturated(ty, x - y, signed),
        ExactOp::Distance => x.abs_diff(y) as u64,
        ExactOp::Average => ((x + y) >> 1) as u64,
        ExactOp::RoundedAverage => ((x + y + 1) >> 1) as u64,
        ExactOp::Shift => match b as i8 {
            amount @ 0.. => fold::binary(BinOp::Shl, ty, a, amount as u64).unwrap_or(0),
            amount => (x >> amount.unsigned_abs().min(64)) as u64,
        },
    }
}

fn convert(cast: Cast, from: Type, to: Type, bits: u64) -> u64 {
    let clamped = || saturated(to, fold::float_value(from, bits) as i128, cast == Cast::FpToSi);
    fold::cast(cast, from, to, bits).unwrap_or_else(clamped)
}

impl Machine<'_> {
    pub(super) fn load_fields(&mut self, address: Scalar, count: u8, ty: Type) -> Result<Results, Stop> {
        let (address, mut fields) = (self.address(address)?, Results::from_elem(Scalar::default(), count.into()));
        for (field, lane, offset) in places(count.into(), ty) {
            let value = self.memory.load(self.memory.offset(address, offset, false), ty.lane(), 1)?;
            fields[field].bits |= value.bits << (lane * ty.lane().bits());
            fields[field] = fields[field].at_best(value.certainty);
        }
        Ok(fields)
    }

    pub(super) fn store_fields(&mut self, address: Scalar, fields: &[Scalar], ty: Type) -> Result<(), Stop> {
        let address = self.address(address)?;
        places(fields.len(), ty).try_for_each(|(field, lane, offset)| {
            let whole = defined(fields[field], "stores poison")?;
            let value = Scalar { bits: vector::lane(ty, whole.bits, lane).into(), ..whole };
            self.memory.store(self.memory.offset(address, offset, false), ty.lane(), 1, value)
        })
    }
}

/// The field, the lane and the offset in bytes of each element.
fn places(count: usize, ty: Type) -> impl Iterator<Item = (usize, u32, u128)> {
    let size = u128::from(ty.lane().bits() / 8);
    (0..count * ty.lanes() as usize).map(move |at| (at % count, (at / count) as u32, at as u128 * size))
}
