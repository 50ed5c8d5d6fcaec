//! Which rules are tried on each operation.

use minicc_ir::{BinOp, Cast, Op, Value};

use super::{Combiner, arithmetic, bitwise, casts, compare, float, logic, memory, phi, select, shifts};

/// Rewrites, in the order they are tried.
pub struct Rules {
    pub names: &'static [&'static str],
    /// Returns the result of the first that applies, and its name.
    pub apply: fn(&mut Combiner<'_, '_>, Value) -> Option<(Value, &'static str)>,
}

macro_rules! rules {
    ($($rule:ident),* $(,)?) => {
        Rules {
            names: &[$(stringify!($rule)),*],
            apply: |cx, inst| None$(.or_else(|| Some(($rule(cx, inst)?, stringify!($rule)))))*,
        }
    };
}
pub(super) use rules;

pub fn rules_for(op: Op) -> &'static [Rules] {
    use BinOp::*;
    match op {
        Op::Bin(Add) => &[arithmetic::COMMON, arithmetic::ADD],
        Op::Bin(Sub) => &[arithmetic::COMMON, arithmetic::SUB],
        Op::Bin(Mul) => &[arithmetic::COMMON, arithmetic::MUL],
        Op::Bin(UDiv | SDiv | URem | SRem) => &[arithmetic::COMMON, arithmetic::DIVIDE],
        Op::Bin(UMin | UMax | SMin | SMax) => &[arithmetic::COMMON, select::MIN_MAX],
        Op::Bin(And | Or | Xor) => &[arithmetic::COMMON, bitwise::BITWISE],
        Op::Bin(Shl | LShr | AShr | RotR) => &[arithmetic::COMMON, shifts::SHIFT],
        Op::Un(_) | Op::Extract(_) | Op::Freeze => &[arithmetic::UNARY],
        Op::Cast(Cast::ZExt | Cast::SExt) => &[casts::EXTEND, phi::EXTEND],
        Op::Cast(Cast::Trunc) => &[casts::TRUNCATE],
        Op::Cast(_) => &[casts::OTHER, float::CAST],
        Op::ICmp(_) => &[compare::COMPARE],
        Op::Select => &[select::SELECT, float::SELECT],
        Op::Float(_) | Op::FCmp(_) => &[float::FLOAT],
        Op::Phi => &[phi::PHI],
        Op::PtrAdd => &[memory::POINTER],
        Op::Load(_) => &[memory::LOAD],
        Op::Store(_) | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => &[memory::WRITE],
        Op::Call(_) | Op::IsConstant | Op::Assume => &[memory::CALL],
        Op::CondBr(_) | Op::Switch(_) => &[logic::BRANCH],
        _ => &[],
    }
}

pub fn rule_names() -> Vec<&'static str> {
    use {arithmetic::*, bitwise::*, compare::*, logic::*, memory::*, shifts::*};
    let tables = [
        COMMON,
        ADD,
        SUB,
        MUL,
        DIVIDE,
        UNARY,
        BITWISE,
        SHIFT,
        COMPARE,
        BRANCH,
        POINTER,
        LOAD,
        WRITE,
        CALL,
        casts::EXTEND,
        casts::TRUNCATE,
        casts::OTHER,
        float::CAST,
        float::SELECT,
        float::FLOAT,
        phi::EXTEND,
        phi::PHI,
        select::SELECT,
        select::MIN_MAX,
    ];
    let names: std::collections::BTreeSet<_> = tables.iter().flat_map(|rules| rules.names.iter().copied()).collect();
    names.into_iter().collect()
}
