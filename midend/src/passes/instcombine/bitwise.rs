//! Rules for `and`, `or` and `xor`.

use minicc_ir::BinOp::*;
use minicc_ir::{Cast, Flags, Op, Type, Value};

use super::byte_order::{byte_swap, rotate};
use super::demanded::undemanded_operand;
use super::logic::{invert_compare, join_extracted_bits, merge_compares};
use super::{Combiner, Rules, both_ways, rules};
use crate::pattern::Pattern;

pub const BITWISE: Rules = rules![
    idle_operand,
    absorb,
    invert_compare,
    merge_compares,
    join_extracted_bits,
    undemanded_operand,
    not_of_arithmetic,
    de_morgan,
    factor_mask,
    narrow_bitwise,
    mask_by_condition,
    rotate,
    byte_swap,
    mark_disjoint,
];

/// `a & b`  →  `a`, when `b` has every bit that `a` may have; likewise `a | b`
fn idle_operand(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst).filter(|&(op, ..)| op != Xor)?;
    let mut pairs = both_ways((a, cx.fact(a)), (b, cx.fact(b)));
    let ((within, _), (around, _)) = pairs.find(|((_, a), (_, b))| a.possible() & !b.ones == 0)?;
    Some(if op == And { within } else { around })
}

/// `a & (a | b)`, `a | (a & b)`  →  `a`;  `a & (a & b)`  →  `a & b`;  `a ^ (a ^ b)`  →  `b`;  `a & ~a`  →  `0`
fn absorb(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, left, right) = cx.as_any_bin(inst)?;
    both_ways(left, right).find_map(|(a, compound)| {
        let inner = cx.as_any_bin(compound)?.0;
        let b = cx.other_operand(compound, inner, a)?;
        match (op, inner) {
            (And, Or) | (Or, And) => Some(a),
            (And, And) | (Or, Or) => Some(compound),
            (Xor, Xor) => Some(b),
            (_, Xor) if cx.is_const(b, u64::MAX) => {
                Some(cx.constant(cx.ty(inst), if op == And { 0 } else { u64::MAX }))
            }
            _ => None,
        }
    })
}

/// `~(x + c)`  →  `~c - x`;  `~(c - x)`  →  `x + ~c`
fn not_of_arithmetic(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let inner = cx.sole(cx.as_not(inst)?)?;
    if let Some((x, c)) = cx.as_bin_const(inner, Add) {
        let inverted = cx.constant(cx.ty(inst), !c);
        return Some(cx.bin(Sub, inverted, x));
    }
    let (c, x) = cx.as_bin(inner, Sub)?;
    cx.as_const(c).map(|c| cx.bin_const(Add, x, !c))
}

/// `~a & ~b`  →  `~(a | b)`;  `~a | ~b`  →  `~(a & b)`;  `~a ^ ~b`  →  `a ^ b`
fn de_morgan(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, a, b) = cx.as_any_bin(inst)?;
    let (a, b) = (cx.as_not(cx.sole(a)?)?, cx.as_not(cx.sole(b)?)?);
    if op == Xor {
        return Some(cx.bin(Xor, a, b));
    }
    let dual = cx.bin(if op == And { Or } else { And }, a, b);
    Some(cx.not(dual))
}

/// `(m & a) op (m & b)`  →  `m & (a op b)`
fn factor_mask(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (op, left, right) = cx.as_any_bin(inst)?;
    let (x, y) = cx.as_bin(left, And)?;
    let (m, a, b) = both_ways(x, y).find_map(|(m, a)| Some((m, a, cx.other_operand(right, And, m)?)))?;
    let folds = cx.as_const(a).is_some() && cx.as_const(b).is_some();
    (folds || cx.has_one_use(left) && cx.has_one_use(right)).then(|| {
        let joined = cx.bin(op, a, b);
        cx.bin(And, m, joined)
    })
}

/// `ext(a) op ext(b)`  →  `ext(a op b)`, where `b` may be a constant that fits
fn narrow_bitwise(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ((op, left, right), ty) = (cx.as_any_bin(inst)?, cx.ty(inst));
    let ext = cx.as_extended(left)?;
    let (narrow, mut signed) = (cx.ty(ext.source), ext.signed);
    let b = match cx.as_const(right) {
        _ if !cx.has_one_use(left) && !cx.has_one_use(right) => return None,
        None => cx.as_extended(right).filter(|other| other.signed == signed && cx.ty(other.source) == narrow)?.source,
        Some(_) if !cx.has_one_use(left) => return None,
        Some(c) if op == And && (!signed || c <= narrow.mask()) => {
            signed = false;
            cx.constant(narrow, c)
        }
        Some(c) => cx.fact(right).fits(narrow, signed).then(|| cx.constant(narrow, c))?,
    };
    let result = cx.bin(op, ext.source, b);
    Some(cx.resize(result, ty, signed))
}

/// `sext(bit) & x`  →  `bit ? x : 0`
fn mask_by_condition(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (a, b) = cx.as_bin(inst, And)?;
    let bit_of = |mask| cx.as_cast(cx.sole(mask)?, Cast::SExt).filter(|&bit| cx.ty(bit) == Type::I1);
    let (bit, x) = both_ways(a, b).find_map(|(mask, x)| Some((bit_of(mask)?, x)))?;
    let zero = cx.constant(cx.ty(inst), 0);
    Some(cx.select(bit, x, zero))
}

/// `a | b`, `a ^ b`  →  `a | b` marked disjoint, when they share no bit
fn mark_disjoint(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (_, a, b) = cx.as_any_bin(inst).filter(|&(op, ..)| op != And && cx.flags(inst).is_empty())?;
    (cx.fact(a).possible() & cx.fact(b).possible() == 0).then(|| cx.rewrite(Op::Bin(Or), &[a, b], Flags::DISJOINT))?
}
