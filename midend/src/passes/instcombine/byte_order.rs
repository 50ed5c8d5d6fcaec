//! Rotations and byte swaps that are spelled with shifts.

use minicc_ir::BinOp::*;
use minicc_ir::{Type, UnOp, Value};

use super::{Combiner, both_ways};
use crate::analysis::bytes::{self, Byte};
use crate::pattern::Pattern;

/// `x << n | x >> (width - n)`  →  a rotation; also with both amounts masked
pub(super) fn rotate(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ((op, a, b), width) = (cx.as_any_bin(inst)?, u64::from(cx.ty(inst).bits()));
    let shifts = both_ways(a, b).find_map(|(a, b)| cx.as_bin(a, Shl).zip(cx.as_bin(b, LShr)));
    let ((x, left), (_, right)) = shifts.filter(|&((x, _), (y, _))| x == y && op != And && width >= 32)?;
    let unextended = |amount| cx.as_extended(amount).map_or(amount, |ext| ext.source);
    let unmasked = |amount| match cx.as_bin_const(unextended(amount), And) {
        Some((inner, mask)) if mask == width - 1 => unextended(inner),
        _ => unextended(amount),
    };
    let complements = |(amount, other)| {
        cx.as_bin(unmasked(other), Sub).is_some_and(|(total, part)| {
            cx.as_const(total).is_some_and(|total| total % width == 0) && unmasked(part) == unmasked(amount)
        })
    };
    let is_rotation = match (cx.as_const(left), cx.as_const(right)) {
        (Some(left), Some(right)) => left.checked_add(right) == Some(width),
        // When both amounts are zero, only `or` gives `x`.
        _ => op == Or && both_ways(left, right).any(complements),
    };
    is_rotation.then(|| cx.bin(RotR, x, right))
}

/// The bytes of one value, put together in reverse  →  a byte swap
pub(super) fn byte_swap(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ty = Some(cx.ty(inst)).filter(|&ty| ty > Type::I8 && cx.as_bin(inst, Or).is_some())?;
    let found = bytes::trace(cx, inst)?;
    let count = found.iter().take_while(|byte| byte.is_some()).count();
    let source = found[0]?.source;
    let reversed = |at: usize| (at < count).then(|| Byte { source, index: (count - 1 - at) as u8 });
    let swapped = Type::int(8 * count as u32).filter(|&swapped| swapped > Type::I8)?;
    (0..found.len()).all(|at| found[at] == reversed(at)).then(|| {
        let part = cx.resize(source, swapped, false);
        let result = cx.build().un(UnOp::ByteSwap, part);
        cx.resize(result, ty, false)
    })
}
