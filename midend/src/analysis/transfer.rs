//! The fact about an instruction's result, from the facts about its operands.

use minicc_ir::{BinOp, Cast, Flags, Function, IntPred, Op, Type, UnOp, Value, fold, low_bits};

use super::conditions::{Constraint, implications};
use super::fact::Fact;
use super::knowledge::World;

/// The fact about a value other than a phi, whose type facts cover. `Fact::NONE` if an operand has no value.
#[inline]
pub fn evaluate(
    func: &Function,
    world: World<'_>,
    value: Value,
    flags: Flags,
    mut of: impl FnMut(Value) -> Fact,
) -> Fact {
    let (ty, args) = (func.ty(value), func.args(value));
    match func.op(value) {
        Op::Const(bits) => Fact::exactly(ty, bits),
        Op::Bin(op) => binary(op, flags, ty, &of(args[0]), &of(args[1])),
        Op::Un(op) => unary(op, flags, ty, &of(args[0])),
        Op::Cast(kind @ (Cast::ZExt | Cast::SExt | Cast::Trunc)) if func.ty(args[0]).is_small_int() => {
            cast(kind, flags, func.ty(args[0]), ty, &of(args[0]))
        }
        Op::ICmp(pred) if Fact::covers(func.ty(args[0])) => match (of(args[0]), of(args[1])) {
            (a, b) if a.is_none() || b.is_none() => Fact::NONE,
            (a, b) => a.decide(pred, &b).map_or(Fact::any(ty), |holds| Fact::exactly(ty, holds.into())),
        },
        Op::Select => {
            let condition = of(args[0]);
            let mut arm = |holds: bool, arm: Value| {
                let mut fact = if condition.contains(Type::I1, holds.into()) { of(arm) } else { Fact::NONE };
                if fact.constant().is_none() {
                    implications(func, args[0], holds, &mut |subject, constraint: Constraint| {
                        if subject == arm {
                            fact = constraint.apply(ty, fact, &mut of);
                        }
                    });
                }
                fact
            };
            arm(true, args[1]).union(&arm(false, args[2]))
        }
        _ => world.fact_about(func, value),
    }
}

/// A fact found by looking `depth` instructions back, with no table. Without `trust_flags` it holds wherever the
/// value is computed, even if that makes it poison.
pub fn shallow(func: &Function, world: World<'_>, value: Value, depth: u32, trust_flags: bool) -> Fact {
    let (ty, args) = (func.ty(value), func.args(value));
    let inner = |arg| shallow(func, world, arg, depth - 1, trust_flags);
    let fact = match func.op(value) {
        Op::Const(bits) => return Fact::exactly(ty, bits),
        _ if depth == 0 => return Fact::any(ty),
        Op::Phi if args.len() > 4 => return Fact::any(ty),
        Op::Phi => {
            let incoming = args.iter().map(|&arg| shallow(func, world, arg, (depth - 1).min(2), trust_flags));
            incoming.fold(Fact::NONE, |all, fact| all.union(&fact))
        }
        Op::Bin(op) if op.is_shift() && !trust_flags && func.as_const(args[1]).is_none() => return Fact::any(ty),
        _ => evaluate(func, world, value, if trust_flags { func.flags(value) } else { Flags::empty() }, inner),
    };
    if fact.is_none() { Fact::any(ty) } else { fact }
}

/// The exact least and greatest results of an `Add`, `Sub`, `Mul` or `Shl`.
#[inline(always)]
fn exact_bounds(op: BinOp, signed: bool, ty: Type, a: &Fact, b: &Fact) -> (i128, i128) {
    let ((a_min, a_max), (b_min, b_max)) = (a.bounds(signed), b.bounds(signed));
    match op {
        BinOp::Add => (a_min + b_min, a_max + b_max),
        BinOp::Sub => (a_min - b_max, a_max - b_min),
        BinOp::Shl => {
            let [least, most] = [b.umin, b.umax].map(|amount| amount.min(u64::from(ty.bits() - 1)));
            (a_min << if a_min < 0 { most } else { least }, a_max << if a_max < 0 { least } else { most })
        }
        _ if signed => {
            let [p, q, r, s] = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
            (p.min(q).min(r).min(s), p.max(q).max(r).max(s))
        }
        _ => {
            let product = |a: u64, b: u64| i128::try_from(u128::from(a) * u128::from(b)).unwrap_or(i128::MAX);
            (product(a.umin, b.umin), product(a.umax, b.umax))
        }
    }
}

/// Whether an `Add`, `Sub`, `Mul` or `Shl` is sure not to wrap.
pub fn cannot_wrap(op: BinOp, signed: bool, ty: Type, a: &Fact, b: &Fact) -> bool {
    let ((min, max), (least, greatest)) = (exact_bounds(op, signed, ty, a, b), Fact::any(ty).bounds(signed));
    least <= min && max <= greatest
}

pub fn no_wrap_flag(signed: bool) -> Flags {
    if signed { Flags::NSW } else { Flags::NUW }
}

pub fn binary(op: BinOp, flags: Flags, ty: Type, a: &Fact, b: &Fact) -> Fact {
    if a.is_none() || b.is_none() {
        return Fact::NONE;
    }
    let mut fact = Fact::any(ty);
    if let (Some(a), Some(b)) = (a.constant(), b.constant()) {
        return fold::binary(op, ty, a, b).map_or(fact, |bits| Fact::exactly(ty, bits));
    }
    // Most sums have a term that may be anything.
    if matches!(op, BinOp::Add | BinOp::Sub) && flags.is_empty() && (*a == fact || *b == fact) {
        return fact;
    }
    let last_bit = u64::from(ty.bits() - 1);
    let (least_shift, most_shift) = (b.umin.min(last_bit), b.umax.min(last_bit));
    match op {
        BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl => arithmetic(&mut fact, op, flags, ty, a, b),
        BinOp::And | BinOp::Or | BinOp::Xor => bitwise(&mut fact, op, a, b),
        BinOp::LShr => {
            (fact.umin, fact.umax) = (a.umin >> most_shift, a.umax >> least_shift);
            if least_shift == most_shift {
                (fact.zeros, fact.ones) = (!(a.possible() >> most_shift), a.ones >> most_shift);
            }
        }
        BinOp::AShr => {
            fact.smin = (a.smin >> least_shift).min(a.smin >> most_shift);
            fact.smax = (a.smax >> least_shift).max(a.smax >> most_shift);
            if least_shift == most_shift {
                fact.zeros |= (ty.signed(a.zeros) >> most_shift) as u64;
                fact.ones = (ty.signed(a.ones) >> most_shift) as u64 & ty.mask();
            }
        }
        BinOp::UDiv => (fact.umin, fact.umax) = (a.umin / b.umax.max(1), a.umax / b.umin.max(1)),
        BinOp::URem => fact.umax = a.umax.min(b.umax.saturating_sub(1)),
        BinOp::SDiv if b.smin >= 0 => {
            let (least, most) = (b.smin.max(1), b.smax.max(1));
            (fact.smin, fact.smax) = ((a.smin / least).min(a.smin / most), (a.smax / least).max(a.smax / most));
        }
        BinOp::SRem => {
            let most = b.smin.unsigned_abs().max(b.smax.unsigned_abs()).saturating_sub(1) as i64;
            (fact.smin, fact.smax) = (a.smin.clamp(-most, 0), a.smax.clamp(0, most));
        }
        BinOp::UMin => fact = Fact { umax: a.umax.min(b.umax), ..a.union(b) },
        BinOp::UMax => fact = Fact { umin: a.umin.max(b.umin), ..a.union(b) },
        BinOp::SMin => fact = Fact { smax: a.smax.min(b.smax), ..a.union(b) },
        BinOp::SMax => fact = Fact { smin: a.smin.max(b.smin), ..a.union(b) },
        BinOp::SDiv | BinOp::RotR | BinOp::UMulHigh | BinOp::SMulHigh => return fact,
    }
    fact.tightened(ty)
}

/// The least and greatest results of an `Add`, `Sub`, `Mul` or `Shl`, as bits.
#[inline(always)]
fn wrapped_bounds(op: BinOp, flags: Flags, signed: bool, ty: Type, a: &Fact, b: &Fact) -> (u64, u64) {
    let ((min, max), (least, greatest)) = (exact_bounds(op, signed, ty, a, b), Fact::any(ty).bounds(signed));
    if flags.contains(no_wrap_flag(signed)) && min <= greatest && least <= max {
        return (min.max(least) as u64, max.min(greatest) as u64);
    }
    // Results that all wrap the same number of times keep their order.
    let [low, high] = [min, max].map(|bound| (bound as u64).wrapping_sub(least as u64) & ty.mask());
    let keeps_order = max < i128::MAX && max.abs_diff(min) <= ty.mask().into() && low <= high;
    let (low, high) = if keeps_order { (low, high) } else { (0, ty.mask()) };
    (low.wrapping_add(least as u64), high.wrapping_add(least as u64))
}

#[inline]
fn arithmetic(fact: &mut Fact, op: BinOp, flags: Flags, ty: Type, a: &Fact, b: &Fact) {
    (fact.umin, fact.umax) = wrapped_bounds(op, flags, false, ty, a, b);
    let (smin, smax) = wrapped_bounds(op, flags, true, ty, a, b);
    (fact.smin, fact.smax) = (smin as i64, smax as i64);
    let (zeros, ones) = match (op, b.constant()) {
        (BinOp::Add, _) => sum_bits((a.zeros, a.ones), (b.zeros, b.ones), 0),
        (BinOp::Sub, _) => sum_bits((a.zeros, a.ones), (b.ones, b.zeros), 1),
        (BinOp::Mul, _) => (low_bits(a.trailing_zeros() + b.trailing_zeros()), 0),
        (_, Some(amount @ ..64)) => (!(a.possible() << amount), a.ones << amount),
        _ => (low_bits(a.trailing_zeros() + b.umin.min(64) as u32), 0),
    };
    (fact.zeros, fact.ones) = (zeros | !ty.mask(), ones & ty.mask());
}

/// A bit of a sum is known where both operands' bits are, and the least and greatest sums carry alike into it.
fn sum_bits((a_zeros, a_ones): (u64, u64), (b_zeros, b_ones): (u64, u64), carry: u64) -> (u64, u64) {
    let least = a_ones.wrapping_add(b_ones).wrapping_add(carry);
    let greatest = (!a_zeros).wrapping_add(!b_zeros).wrapping_add(carry);
    let known = (a_zeros | a_ones) & (b_zeros | b_ones) & !(least ^ greatest);
    (!least & known, least & known)
}

#[inline]
fn bitwise(fact: &mut Fact, op: BinOp, a: &Fact, b: &Fact) {
    fact.smax = low_bits(a.signed_width().max(b.signed_width()) - 1) as i64;
    fact.smin = !fact.smax;
    match op {
        BinOp::And => (fact.zeros, fact.ones, fact.umax) = (a.zeros | b.zeros, a.ones & b.ones, a.umax.min(b.umax)),
        BinOp::Or => {
            (fact.zeros, fact.ones) = (a.zeros & b.zeros, a.ones | b.ones);
            (fact.umin, fact.umax) = (a.umin.max(b.umin), a.umax.saturating_add(b.umax));
        }
        _ => {
            fact.zeros = a.zeros & b.zeros | a.ones & b.ones;
            fact.ones = a.zeros & b.ones | a.ones & b.zeros;
            if b.smin == -1 && b.smax == -1 {
                (fact.smin, fact.smax) = (!a.smax, !a.smin);
            }
        }
    }
}

pub fn unary(op: UnOp, flags: Flags, ty: Type, a: &Fact) -> Fact {
    let apply = |bits| fold::unary(op, ty, bits);
    match op {
        _ if a.is_none() => Fact::NONE,
        _ if a.constant().is_some() => Fact::exactly(ty, apply(a.umin)),
        UnOp::Abs => {
            let most = ty.sign_bit() - u64::from(flags.contains(Flags::NSW));
            Fact::unsigned(ty, 0, a.smin.unsigned_abs().max(a.smax.unsigned_abs()).min(most))
        }
        UnOp::LeadingZeros => Fact::unsigned(ty, apply(a.umax), apply(a.umin)),
        UnOp::TrailingZeros => {
            Fact::unsigned(ty, apply(a.possible()), apply(a.ones).min(ty.bits() as u64 - a.umin.min(1)))
        }
        UnOp::PopCount => Fact::unsigned(ty, apply(a.ones), apply(a.possible())),
        UnOp::ByteSwap | UnOp::BitReverse => Fact::with_bits(ty, apply(a.zeros & ty.mask()), apply(a.ones)),
    }
}

pub fn cast(kind: Cast, flags: Flags, from: Type, to: Type, a: &Fact) -> Fact {
    let mut fact = Fact::any(to);
    match kind {
        _ if a.is_none() => return Fact::NONE,
        Cast::ZExt if flags.contains(Flags::NNEG) && a.smax >= 0 => {
            let a = a.given(from, IntPred::Sge, &Fact::exactly(from, 0));
            return cast(kind, Flags::empty(), from, to, &a);
        }
        Cast::ZExt => (fact.zeros, fact.ones, fact.umin, fact.umax) = (a.zeros, a.ones, a.umin, a.umax),
        Cast::SExt => {
            (fact.zeros, fact.ones) =
                (from.signed(a.zeros) as u64 | !to.mask(), from.signed(a.ones) as u64 & to.mask());
            (fact.smin, fact.smax) = (a.smin, a.smax);
        }
        _ => {
            (fact.zeros, fact.ones) = (a.zeros | !to.mask(), a.ones & to.mask());
            if (a.umin ^ a.umax) <= to.mask() {
                (fact.umin, fact.umax) = (a.umin & to.mask(), a.umax & to.mask());
            }
            if a.fits(to, true) {
                (fact.smin, fact.smax) = (a.smin, a.smax);
            }
        }
    }
    fact.tightened(to)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Facts about small sets of bytes, with the members of each.
    fn samples() -> Vec<(Fact, Vec<u64>)> {
        let sets: [&[u64]; 14] = [
            &[0],
            &[1],
            &[3],
            &[255],
            &[128],
            &[0, 1],
            &[2, 7],
            &[0, 255],
            &[127, 128],
            &[16, 48, 112],
            &[250, 253],
            &[0, 127],
            &[1, 129, 255],
            &[3, 5, 200],
        ];
        let fact = |set: &[u64]| set.iter().fold(Fact::NONE, |all, &x| all.union(&Fact::exactly(Type::I8, x)));
        let members = |fact: Fact| (fact, (0..256).filter(|&x| fact.contains(Type::I8, x)).collect());
        sets.into_iter().map(fact).map(members).collect()
    }

    #[test]
    fn binary_facts_hold_for_every_member() {
        use BinOp::*;
        let ty = Type::I8;
        for op in [Add, Sub, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr, UMin, UMax, SMin, SMax] {
            for ((a, xs), (b, ys)) in samples().iter().flat_map(|a| samples().into_iter().map(move |b| (a, b))) {
                for (flags, signed) in [(Flags::empty(), false), (Flags::NUW, false), (Flags::NSW, true)] {
                    let fact = binary(op, flags, ty, a, &b);
                    for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                        let poison = !flags.is_empty() && fold::overflows(op, signed, ty, x, y);
                        let holds = fold::binary(op, ty, x, y).is_none_or(|result| fact.contains(ty, result));
                        assert!(poison || holds, "{x} {op:?} {flags:?} {y} is outside {fact:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn compares_refine_and_decide_soundly() {
        use IntPred::*;
        for pred in [Eq, Ne, Ult, Ule, Ugt, Uge, Slt, Sle, Sgt, Sge] {
            for ((a, xs), (b, ys)) in samples().iter().flat_map(|a| samples().into_iter().map(move |b| (a, b))) {
                let (refined, decided) = (a.given(Type::I8, pred, &b), a.decide(pred, &b));
                for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                    let holds = fold::compare(pred, Type::I8, x, y);
                    assert!(decided != Some(!holds) && (!holds || refined.contains(Type::I8, x)), "{x} {pred:?} {y}");
                }
            }
        }
    }
}
