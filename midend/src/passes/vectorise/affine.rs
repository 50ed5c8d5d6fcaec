//! Addresses that step evenly only if a narrow index does not wrap, which is tested before the vector loop.

use minicc_ir::{BinOp, Flags, Function, Type, Value};

use crate::analysis::address::{Sum, Term};
use crate::analysis::induction::{Counter, Induction, Recurrence};
use crate::pattern::Pattern;

/// A word cannot wrap while its quotient by at most this indexes one object.
const LARGEST_DIVISOR: i64 = 256;
const MOST_DIVISIONS: u32 = 2;

/// In every iteration, `lowest` and `lowest + spread`, computed as words, must be unsigned numbers of so many bits.
pub struct InRange {
    pub lowest: Recurrence,
    pub spread: i64,
    pub bits: u32,
}

/// Rotating `for (; i + 1 < n; i++)` can leave `i` as a phi that follows another a step behind.
pub fn add_lagging_counters(func: &Function, induction: &mut Induction<'_>) {
    let shape = induction.shape;
    for phi in func.phis(shape.header) {
        let (start, next) = (func.incoming(phi, shape.preheader), func.incoming(phi, shape.latch));
        let Some(&Counter { start: ahead, step, .. }) = induction.counter(next) else { continue };
        let distance = match func.as_const(start) {
            Some(start) => func.as_const(ahead).map(|ahead| ahead.wrapping_sub(start)),
            None => func.as_add_const(ahead).filter(|it| it.0 == start).map(|it| it.1),
        };
        if distance.is_some_and(|it| func.ty(phi).is_small_int() && func.ty(phi).signed(it) == step) {
            induction.counters.push(Counter { phi, start, next, step, flags: Flags::empty() });
        }
    }
}

pub fn address(
    func: &Function,
    induction: &Induction<'_>,
    pointer: Value,
    ranges: &mut Vec<InRange>,
) -> Option<Recurrence> {
    induction.recurrence_with(func, pointer, Type::I64, false, &mut |term| index(func, induction, term, ranges, 0))
}

/// How the value of a term varies, once it is extended to a word.
fn index(
    func: &Function,
    induction: &Induction<'_>,
    term: Term,
    ranges: &mut Vec<InRange>,
    depth: u32,
) -> Option<Recurrence> {
    let ty = func.ty(term.value);
    if let Some((dividend, divisor, signed)) = as_quotient(func, term.value).filter(|_| depth < MOST_DIVISIONS) {
        let inner = &mut |term| index(func, induction, term, ranges, depth + 1);
        let Recurrence { start, stride, .. } = induction.recurrence_with(func, dividend, Type::I64, signed, inner)?;
        let is_even =
            start.terms.is_empty() && (0..1 << 32).contains(&start.constant) && stride > 0 && stride % divisor == 0;
        let start = Sum { constant: start.constant / divisor, ..start };
        return is_even.then_some(Recurrence { base: None, start, stride: stride / divisor });
    }
    // The same sum as words is congruent to the narrow value, and so is its extension whenever it is in range.
    let mut wide = induction.recurrence(func, term.value).filter(|_| ty < Type::I64)?;
    for each in std::mem::take(&mut wide.start.terms) {
        wide.start.add_term(Term { signed: if func.ty(each.value) == ty { term.signed } else { each.signed }, ..each });
    }
    let mut lowest = wide.clone();
    lowest.start.constant = lowest.start.constant.checked_add(if term.signed { ty.sign_bit() as i64 } else { 0 })?;
    let is_alike = |it: &&mut InRange| {
        (it.bits, it.lowest.stride) == (ty.bits(), lowest.stride) && it.lowest.start.terms == lowest.start.terms
    };
    match ranges.iter_mut().find(is_alike) {
        Some(InRange { lowest: old, spread, .. }) => {
            let highest = (old.start.constant + *spread).max(lowest.start.constant);
            old.start.constant = old.start.constant.min(lowest.start.constant);
            *spread = highest - old.start.constant;
        }
        None => ranges.push(InRange { lowest, spread: 0, bits: ty.bits() }),
    }
    Some(wide)
}

/// The dividend, the divisor, and whether they are signed.
fn as_quotient(func: &Function, value: Value) -> Option<(Value, i64, bool)> {
    let (op, dividend, by) = func.as_any_bin(value)?;
    let divisor = match (op, func.as_signed_const(by)?) {
        (BinOp::LShr | BinOp::AShr, amount @ 1..8) => 1 << amount,
        (BinOp::UDiv | BinOp::SDiv, divisor @ 2..=LARGEST_DIVISOR) => divisor,
        _ => return None,
    };
    Some((dividend, divisor, matches!(op, BinOp::AShr | BinOp::SDiv)))
}
