//! What follows about other values when a condition holds or an edge is taken.

use minicc_ir::{BinOp, Block, Function, IntPred, Op, Type, Value};

use super::fact::Fact;
use super::interval::Interval;
use crate::pattern::Pattern;

/// How many `&&` and `||` deep a condition is taken apart.
const DEPTH: u32 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Constraint {
    /// The subject compares so with another value.
    Compare(IntPred, Value),
    Within(Interval),
    /// The subject's bits under `mask` are `bits`.
    Bits {
        mask: u64,
        bits: u64,
    },
}

impl Constraint {
    /// Narrows the fact about the subject.
    #[inline]
    pub fn apply(self, ty: Type, fact: Fact, of: &mut impl FnMut(Value) -> Fact) -> Fact {
        match self {
            Self::Compare(pred, other) => fact.given(ty, pred, &of(other)),
            Self::Within(run) => fact.intersection(ty, &Fact::within(run)),
            Self::Bits { mask, bits } => fact.intersection(ty, &Fact::with_bits(ty, mask & !bits, bits)),
        }
    }
}

/// Reports each value that is constrained when `condition` is `holds`.
pub fn implications(func: &Function, condition: Value, holds: bool, report: &mut impl FnMut(Value, Constraint)) {
    take_apart(func, condition, holds, DEPTH, report);
}

fn take_apart(func: &Function, condition: Value, holds: bool, depth: u32, report: &mut impl FnMut(Value, Constraint)) {
    report(condition, Constraint::Bits { mask: 1, bits: holds.into() });
    if let Some((pred, a, b)) = func.as_icmp(condition) {
        compare_implications(func, if holds { pred } else { pred.inverse() }, a, b, report);
    } else if depth == 0 {
    } else if let Some(inner) = func.as_not(condition) {
        take_apart(func, inner, !holds, depth - 1, report);
    } else if let Some(logic) = func.as_logic(condition).filter(|logic| logic.is_and == holds) {
        take_apart(func, logic.first, holds, depth - 1, report);
        take_apart(func, logic.second, holds, depth - 1, report);
    }
}

fn compare_implications(
    func: &Function,
    pred: IntPred,
    a: Value,
    b: Value,
    report: &mut impl FnMut(Value, Constraint),
) {
    if !Fact::covers(func.ty(a)) {
        return;
    }
    report(a, Constraint::Compare(pred, b));
    let Some(bound) = func.as_const(b) else { return report(b, Constraint::Compare(pred.swapped(), a)) };
    if let Some((x, addend)) = func.as_bin_const(a, BinOp::Add) {
        if let Some(run) = Interval::satisfying(pred, func.ty(a), bound) {
            report(x, Constraint::Within(run.minus(addend)));
        }
    } else if let Some((x, mask)) = func.as_bin_const(a, BinOp::And) {
        match pred {
            IntPred::Eq => report(x, Constraint::Bits { mask, bits: bound & mask }),
            IntPred::Ne if bound == 0 && mask.is_power_of_two() => report(x, Constraint::Bits { mask, bits: mask }),
            _ => {}
        }
    }
}

/// Reports each value that is constrained on an edge out of `from`, with the edge's target.
pub fn edge_implications(func: &Function, from: Block, report: &mut impl FnMut(Block, Value, Constraint)) {
    let (branch, succs) = (func.terminator(from), func.succs(from));
    match func.op(branch) {
        Op::CondBr(_) => {
            for (&to, holds) in succs.iter().zip([true, false]) {
                implications(func, func.arg(branch, 0), holds, &mut |subject, constraint| {
                    report(to, subject, constraint)
                });
            }
        }
        Op::Switch(id) => {
            let on = func.arg(branch, 0);
            let mut runs = vec![None::<Interval>; succs.len()];
            for case in func.cases(id) {
                let run = runs[case.successor as usize].get_or_insert(Interval::new(func.ty(on), case.value, 0));
                run.last = case.value;
            }
            for (&to, run) in succs.iter().zip(runs) {
                run.into_iter().for_each(|run| report(to, on, Constraint::Within(run)));
            }
        }
        _ => {}
    }
}

/// The outcome of `a asked b`, if `a known b` settles it.
pub fn implied(known: IntPred, asked: IntPred) -> Option<bool> {
    let comparable = known.is_equality() || asked.is_equality() || known.is_signed() == asked.is_signed();
    let (known, asked) = (outcomes(known), outcomes(asked));
    (comparable && (known & !asked == 0 || known & asked == 0)).then_some(known & asked != 0)
}

/// The orders that a compare accepts: less 4, greater 2, equal 1.
pub fn outcomes(pred: IntPred) -> u8 {
    let unequal = match pred {
        IntPred::Eq => 0,
        IntPred::Ne => 6,
        _ if pred.is_less() => 4,
        _ => 2,
    };
    unequal | u8::from(pred.holds_when_equal())
}
