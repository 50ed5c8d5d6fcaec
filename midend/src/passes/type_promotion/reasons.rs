//! Why an extension is still there: follows it back, by the rules that TypePromotion places extensions with, to the
//! instruction that leaves garbage above the value.

use minicc_ir::costs::Costs;
use minicc_ir::{BinOp, Cast, Function, Global, Loc, Module, Op, Type, Value, Variable};
use rustc_hash::FxHashSet;

use super::forms::{Forms, Supply};
use crate::analysis::fact::Fact;
use crate::analysis::knowledge::{Knowledge, World};
use crate::context::Cfg;
use crate::pattern::Pattern;

const MOST_VALUES: usize = 256;

#[derive(Clone, Debug)]
pub struct Reason {
    pub cause: Cause,
    /// The instruction that is the cause.
    pub at: Loc,
    /// The width that is extended from.
    pub bits: u32,
    pub signed: bool,
    /// A variable that the value passes through, and that would not need it if it were wider.
    pub variable: Option<Variable>,
    /// A variable that could be assumed small enough, and the bounds that would do.
    pub assumption: Option<(Variable, i64, i64)>,
    /// Whether the next iteration of a loop waits for the extension.
    pub is_loop_carried: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    /// Arithmetic whose exact result may not fit.
    MayWrap,
    /// A wider value is cut down, and may not fit.
    Narrowed,
    /// A parameter arrives without this extension.
    Parameter(Option<Variable>),
    /// So does the result of a call.
    CallResult(Option<Global>),
    /// The value is extended the other way, and may have its top bit set.
    OtherKind,
    /// A 32-bit operation leaves zeros above a value that may be negative.
    MayBeNegative,
    /// The value could be kept extended, but a phi on the way was not widened.
    NotPromoted,
    /// An instruction of the target needs it, and no extension in the IR stands for it.
    Selection,
}

/// The reasons for extensions that the back end made for `origins`, instructions of the optimised function `global`.
pub fn explain_extensions(
    module: &Module,
    costs: &dyn Costs,
    global: Global,
    origins: &[Option<Value>],
) -> Vec<Reason> {
    let (Some(func), false) = (module.bodies[global].as_deref(), origins.is_empty()) else { return Vec::new() };
    let knowledge = Knowledge::new(module);
    let mut forms = Forms::new(World { module, knowledge: &knowledge, current: global }, costs, Cfg::new(func));
    let explain = |origin: &Option<Value>| {
        let at = origin.map_or(Loc::default(), |origin| func.loc(origin));
        let unknown = Reason {
            cause: Cause::Selection,
            at,
            bits: 0,
            signed: false,
            variable: None,
            assumption: None,
            is_loop_carried: false,
        };
        let Some((user, value, narrow, signed)) = origin.and_then(|origin| extended_value(func, origin, 2)) else {
            return unknown;
        };
        (forms.narrow, forms.wide) = (narrow, if narrow == Type::I32 { Type::I64 } else { Type::I32 });
        let reason = Reason { bits: narrow.bits(), signed, is_loop_carried: feeds_itself(func, user), ..unknown };
        Tracer { func, forms: &forms, reason }.trace(user, value)
    };
    origins.iter().map(explain).collect()
}

/// The instruction at or just before `inst` that needs an extension, its operand, the narrow type and the kind.
fn extended_value(func: &Function, inst: Value, depth: u32) -> Option<(Value, Value, Type, bool)> {
    let is_narrow = |ty| matches!(ty, Type::I8 | Type::I16);
    let is_signed = match func.op(inst) {
        Op::ICmp(pred) => pred.is_signed(),
        op => matches!(
            op,
            Op::Cast(Cast::SiToFp) | Op::Bin(BinOp::AShr | BinOp::SDiv | BinOp::SRem | BinOp::SMin | BinOp::SMax)
        ),
    };
    let mut operands = func.args(inst).iter().copied().filter(|&arg| func.as_const(arg).is_none());
    match func.as_extended(inst) {
        Some(ext) if func.ty(ext.source) != Type::I1 => Some((inst, ext.source, func.ty(ext.source), ext.signed)),
        _ if let Some((x, kept)) = func.as_low_mask(inst) => Some((inst, x, kept, false)),
        _ if let Some(arg) = operands
            .clone()
            .filter(|&arg| is_narrow(func.ty(arg)))
            .min_by_key(|&arg| matches!(func.op(arg), Op::Load(_))) =>
        {
            Some((inst, arg, func.ty(arg), is_signed))
        }
        _ => operands.find_map(|arg| extended_value(func, arg, depth.checked_sub(1)?)),
    }
}

fn feeds_itself(func: &Function, inst: Value) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![inst]);
    while let Some(value) = pending.pop().filter(|_| seen.len() < MOST_VALUES) {
        pending.extend(func.users(value).filter(|&user| seen.insert(user)));
    }
    seen.contains(&inst)
}

struct Tracer<'a> {
    func: &'a Function,
    forms: &'a Forms<'a>,
    reason: Reason,
}

impl Tracer<'_> {
    fn trace(mut self, user: Value, start: Value) -> Reason {
        let func = self.func;
        self.note_variable(user);
        // The extension may have moved up from the assignment to the variable that it is for.
        func.users(user).take(4).for_each(|later| self.note_variable(later));
        if func.ty(start) != self.forms.narrow {
            return self.blame_cut(user, start);
        }
        let (mut seen, mut queue, mut next) = (FxHashSet::default(), vec![start], 0);
        let mut blocker = None;
        while let Some(&value) = queue.get(next).filter(|_| next < MOST_VALUES) {
            next += 1;
            self.note_variable(value);
            match self.forms.supply(func, value, self.reason.signed) {
                Supply::Garbage(_) => return self.blame(value),
                Supply::Inherited => {
                    blocker.get_or_insert((Cause::NotPromoted, value));
                    queue.extend(
                        self.forms.may_inherit_from(func, value).iter().filter(|&&operand| seen.insert(operand)),
                    );
                }
                Supply::Free => {
                    let is_other_kind =
                        |user| func.as_extended(user).is_some_and(|ext| !ext.acts_as(self.reason.signed));
                    if func.block_of(value).is_some() && func.users(value).any(is_other_kind) {
                        return self.because(Cause::OtherKind, value);
                    }
                }
            }
        }
        let (cause, culprit) = blocker.unwrap_or((Cause::Selection, user));
        self.because(cause, culprit)
    }

    fn note_variable(&mut self, value: Value) {
        let has_width = |&variable: &Variable| {
            self.forms.world.module.variables[variable]
                .integer
                .is_some_and(|(bits, _)| u32::from(bits) == self.reason.bits)
        };
        self.reason.variable = self.reason.variable.or(self.func.variable(value).filter(has_width));
    }

    fn because(mut self, cause: Cause, culprit: Value) -> Reason {
        // A wider variable further on would only take the extension with it.
        self.reason.variable = match cause {
            Cause::Parameter(variable) => variable,
            Cause::MayBeNegative if self.reason.is_loop_carried => self.reason.variable,
            Cause::MayWrap | Cause::Narrowed | Cause::NotPromoted => self.reason.variable,
            _ => None,
        };
        let loc = self.func.loc(culprit);
        Reason { cause, at: if loc.span.is_none() { self.reason.at } else { loc }, ..self.reason }
    }

    fn blame(mut self, value: Value) -> Reason {
        let (func, narrow) = (self.func, self.forms.narrow);
        let cause = match func.op(value) {
            Op::Param(_) if !self.forms.arrives_extended(func, value, !self.reason.signed) => {
                Cause::Parameter(func.variable(value))
            }
            Op::Call(_) if !self.forms.arrives_extended(func, value, !self.reason.signed) => {
                Cause::CallResult(func.callee(value))
            }
            Op::Cast(Cast::Trunc) if func.flags(value).is_empty() => return self.blame_cut(value, func.arg(value, 0)),
            _ if narrow == Type::I32 && func.op(value).is_pure() && func.op(value) != Op::Cast(Cast::Trunc) => {
                self.assume_within(value, 0, i32::MAX.into());
                Cause::MayBeNegative
            }
            Op::Bin(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl) => {
                if let Some((x, addend)) = func.as_bin_const(value, BinOp::Add) {
                    let ((least, greatest), addend) = (self.bounds(), narrow.signed(addend));
                    self.assume_within(x, least.max(least - addend), greatest.min(greatest - addend));
                }
                Cause::MayWrap
            }
            Op::Param(_) | Op::Call(_) | Op::Cast(Cast::Trunc | Cast::SExt) => Cause::OtherKind,
            _ => Cause::Narrowed,
        };
        self.because(cause, value)
    }

    /// `cut` keeps the low bits of `wide`.
    fn blame_cut(mut self, cut: Value, wide: Value) -> Reason {
        let (least, greatest) = self.bounds();
        self.assume_within(wide, least, greatest);
        match self.func.as_any_bin(wide) {
            Some((BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl, ..)) if self.reason.assumption.is_none() => {
                self.because(Cause::MayWrap, wide)
            }
            _ => self.because(Cause::Narrowed, cut),
        }
    }

    fn bounds(&self) -> (i64, i64) {
        let (least, greatest) = Fact::any(self.forms.narrow).bounds(self.reason.signed);
        (least as i64, greatest as i64)
    }

    fn assume_within(&mut self, value: Value, least: i64, greatest: i64) {
        let holds_it_whole = |&variable: &Variable| {
            self.forms.world.module.variables[variable]
                .integer
                .is_some_and(|(bits, _)| u32::from(bits) == self.func.ty(value).bits())
        };
        self.reason.assumption =
            self.func.variable(value).filter(holds_it_whole).map(|variable| (variable, least, greatest));
    }
}
