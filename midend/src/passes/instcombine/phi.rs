//! Rules for phis. They only ever get narrower here, `i1` aside: widening is TypePromotion's decision.

use minicc_ir::{Cast, Op, Type, Value};
use smallvec::SmallVec;

use super::{Combiner, Rules, rules};
use crate::edit::only_incoming;
use crate::pattern::Pattern;

pub const PHI: Rules = rules![trivial_phi, narrow_phi];
pub const EXTEND: Rules = rules![extend_into_bit_phi];

/// `phi(x, x)`, `phi(x, itself)`  →  `x`;  `phi(c, undef)`  →  `c`
fn trivial_phi(cx: &mut Combiner, inst: Value) -> Option<Value> {
    only_incoming(cx, inst).or_else(|| {
        let mut defined = cx.args(inst).iter().copied().filter(|&arg| arg != inst && cx.op(arg) != Op::Undef);
        defined.next().filter(|&first| cx.block_of(first).is_none() && defined.all(|arg| arg == first))
    })
}

/// `phi(ext a, ext b)`  →  `ext phi(a, b)`, where a mask counts as a `zext` and constants that fit may join in
fn narrow_phi(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let ty = Some(cx.ty(inst)).filter(|ty| ty.is_small_int())?;
    let source_of = |cx: &Combiner, arg| match cx.as_extended(arg) {
        Some(ext) => Some((ext.source, cx.ty(ext.source), ext.signed)),
        None => cx.as_low_mask(arg).map(|(x, kept)| (x, kept, false)),
    };
    let is_fixed = |cx: &Combiner, arg| cx.as_const(arg).is_some() || matches!(cx.op(arg), Op::Undef) || arg == inst;
    let (_, narrow, signed) = source_of(cx, *cx.args(inst).iter().find(|&&arg| !is_fixed(cx, arg))?)?;
    let args = SmallVec::<[Value; 4]>::from_slice(cx.args(inst));
    let mut freed = 0;
    for &arg in &args {
        match source_of(cx, arg) {
            Some((_, kept, sign)) if (kept, sign) == (narrow, signed) => freed += u32::from(cx.has_one_use(arg)),
            _ if cx.as_const(arg).is_some() => cx.fact(arg).fits(narrow, signed).then_some(())?,
            _ => is_fixed(cx, arg).then_some(())?,
        }
    }
    if freed == 0 || narrow == Type::I1 {
        return None;
    }
    let (block, loc) = (cx.block(inst), cx.loc(inst));
    let phi = cx.func.add_phi(block, narrow, &[], loc);
    cx.func.name(phi, cx.func.variable(inst));
    for arg in args {
        let incoming = match source_of(cx, arg) {
            Some((source, ..)) => cx.func.build_before(arg).resize(source, narrow, false),
            None if arg == inst => phi,
            None if matches!(cx.op(arg), Op::Undef) => cx.func.undef(narrow),
            None => cx.resize(arg, narrow, false),
        };
        cx.func.push_phi_arg(phi, incoming);
    }
    Some(cx.resize(phi, ty, signed))
}

/// `ext phi(true, c)`  →  `phi(1, ext c)`, on `i1` with at most one operand that is not constant
fn extend_into_bit_phi(cx: &mut Combiner, inst: Value) -> Option<Value> {
    let (ext, ty) = (cx.as_extended(inst)?, cx.ty(inst));
    let bits = cx.sole(ext.source).filter(|&bits| cx.is_phi(bits) && cx.ty(bits) == Type::I1)?;
    let variable = cx.args(bits).iter().filter(|&&arg| cx.as_const(arg).is_none());
    if variable.clone().count() > 1 || variable.clone().any(|&arg| cx.is_phi(arg)) {
        return None;
    }
    let (block, loc) = (cx.block(bits), cx.loc(inst));
    let phi = cx.func.add_phi(block, ty, &[], loc);
    for index in 0..cx.args(bits).len() {
        let (arg, at) = (cx.arg(bits, index), cx.before_terminator(cx.preds(block)[index]));
        let extended = cx.func.build(at, loc).cast(Cast::extension(ext.signed), arg, ty);
        cx.func.push_phi_arg(phi, extended);
    }
    Some(phi)
}
