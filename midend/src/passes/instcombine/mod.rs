//! InstCombine: rewrites instructions into a simpler, canonical form. It knows no target.
//!
//! Requires no unreachable blocks. Preserves the graph, but for the order of a branch's successors.
//!
//! A rule returns the value that replaces its instruction, or the instruction itself if it changed it in place. It
//! builds nothing unless it succeeds, and never changes the value of an existing instruction. No two rules undo
//! each other, because all head for one form:
//! - constants on the right, and folded together; `x - c` as `x + -c`; compares with constants strict;
//! - arithmetic, compares and phis as narrow as they can be without adding an instruction;
//! - `zext(trunc x)` as a mask, `sext` of a non-negative value as `zext nneg`;
//! - a mask after its shift, and a pointer's constant offset after its indices.

mod arithmetic;
mod bitwise;
mod byte_order;
mod casts;
mod compare;
mod demanded;
mod float;
mod logic;
mod memory;
mod phi;
mod select;
mod shifts;

use std::ops::Deref;

use cranelift_entity::{EntityRef, SecondaryMap};
use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Builder, Cast, Flags, Function, IntPred, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::fact::Fact;
use crate::analysis::transfer;
use crate::context::Context;
use crate::edit::is_dead;
use crate::pattern::Pattern;

/// A rewrite, under its function's name.
pub struct Rule {
    name: &'static str,
    apply: fn(&mut Combiner<'_, '_>, Value) -> Option<Value>,
}

macro_rules! rules {
    ($($rule:ident),* $(,)?) => { &[$(super::Rule { name: stringify!($rule), apply: $rule }),*] };
}
use rules;

type Rules = &'static [Rule];

/// The rules for an operation, in the order they are tried.
fn rules_for(op: Op) -> [Rules; 2] {
    use BinOp::*;
    match op {
        Op::Bin(Add) => [arithmetic::COMMON, arithmetic::ADD],
        Op::Bin(Sub) => [arithmetic::COMMON, arithmetic::SUB],
        Op::Bin(Mul) => [arithmetic::COMMON, arithmetic::MUL],
        Op::Bin(UDiv | SDiv | URem | SRem) => [arithmetic::COMMON, arithmetic::DIVIDE],
        Op::Bin(UMin | UMax | SMin | SMax) => [arithmetic::COMMON, select::MIN_MAX],
        Op::Bin(And | Or | Xor) => [arithmetic::COMMON, bitwise::BITWISE],
        Op::Bin(Shl | LShr | AShr | RotR) => [arithmetic::COMMON, shifts::SHIFT],
        Op::Un(_) | Op::Extract(_) | Op::Freeze => [arithmetic::UNARY, &[]],
        Op::Cast(Cast::ZExt | Cast::SExt) => [casts::EXTEND, phi::EXTEND],
        Op::Cast(Cast::Trunc) => [casts::TRUNCATE, &[]],
        Op::Cast(_) => [casts::OTHER, float::CAST],
        Op::ICmp(_) => [compare::COMPARE, &[]],
        Op::Select => [select::SELECT, float::SELECT],
        Op::Float(_) | Op::FCmp(_) => [float::FLOAT, &[]],
        Op::Phi => [phi::PHI, &[]],
        Op::PtrAdd => [memory::POINTER, &[]],
        Op::Load(_) => [memory::LOAD, &[]],
        Op::Store(_) | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => [memory::WRITE, &[]],
        Op::Call(_) | Op::IsConstant | Op::Assume => [memory::CALL, &[]],
        Op::CondBr(_) | Op::Switch(_) => [logic::BRANCH, &[]],
        _ => [&[], &[]],
    }
}

pub use arithmetic::unsigned_twin;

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
    let names: std::collections::BTreeSet<_> =
        tables.iter().flat_map(|rules| rules.iter().map(|rule| rule.name)).collect();
    names.into_iter().collect()
}

/// Far more rewrites per instruction than any function needs: reaching it means that two rules undo each other.
const MOST_REWRITES_EACH: usize = 64;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (cfg, count) = (cx.cfg(func), func.value_count());
    let mut pending: Vec<_> =
        cfg.dominators.order().iter().rev().flat_map(|&block| func.insts_reversed(block)).collect();
    let mut states = SecondaryMap::<Value, State>::with_capacity(count);
    pending.iter().for_each(|&inst| states[inst].queued = true);
    let current = *pending.last().expect("a function has a terminator");
    let fuel = MOST_REWRITES_EACH * pending.len();
    let facts = Vec::with_capacity(pending.len() / 2);
    let mut combiner =
        Combiner { func, cx, current, states, facts, pending: std::mem::take(&mut pending), fuel, changed: false };
    while let Some(inst) = combiner.pending.pop() {
        combiner.states[inst].queued = false;
        if combiner.block_of(inst).is_some() {
            combiner.visit(inst);
        }
    }
    combiner.changed
}

#[derive(Clone, Copy, Default)]
struct State {
    queued: bool,
    /// One more than the index of its fact.
    fact: u32,
}

pub struct Combiner<'a, 'b> {
    func: &'a mut Function,
    cx: &'a mut Context<'b>,
    /// New instructions go before this one.
    current: Value,
    states: SecondaryMap<Value, State>,
    facts: Vec<Fact>,
    pending: Vec<Value>,
    fuel: usize,
    changed: bool,
}

impl Deref for Combiner<'_, '_> {
    type Target = Function;
    fn deref(&self) -> &Function {
        self.func
    }
}

impl Combiner<'_, '_> {
    fn visit(&mut self, inst: Value) {
        if is_dead(self.func, self.cx.symbols(), inst) {
            return self.erase(inst);
        }
        self.current = inst;
        let first_new = self.value_count();
        let Some(new) = self.fold_constant(inst).or_else(|| self.apply_rules(inst)) else { return };
        self.changed = true;

        self.fuel = self.fuel.saturating_sub(1);
        if self.block_of(inst).is_some() {
            self.enqueue_users(inst);
            if new == inst {
                self.states[inst].fact = 0;
                self.enqueue(inst);
            } else {
                self.replace(inst, new);
            }
        }
        // New instructions come next and in order, even if queued already: each rule expects canonical operands.
        for new in (first_new..self.value_count()).rev().map(Value::new) {
            self.states[new].queued = false;
            self.enqueue(new);
        }
    }

    fn fold_constant(&mut self, inst: Value) -> Option<Value> {
        let (op, ty, args) = (self.op(inst), self.ty(inst), self.args(inst));
        if op.is_pure() && args.iter().all(|&arg| self.as_const(arg).is_some()) {
            let args = SmallVec::<[Value; 4]>::from_slice(args);
            return self.func.fold(op, ty, &args);
        }
        if !ty.is_small_int() || !(op.is_pure() || op == Op::Phi || matches!(op, Op::Load(access) if access.is_plain()))
        {
            return None;
        }
        self.states[inst].fact = 0;
        self.fact(inst).constant().map(|bits| self.constant(ty, bits))
    }

    fn apply_rules(&mut self, inst: Value) -> Option<Value> {
        let is_wide = |&value: &Value| self.ty(value) == Type::I128;
        let op = self.op(inst);
        let has_wide = is_wide(&inst) || self.args(inst).first().is_some_and(is_wide);
        let tables = match op {
            _ if self.fuel == 0 => return None,
            Op::Cast(Cast::Trunc) if has_wide => [&casts::TRUNCATE[..1], &[]],
            _ if has_wide && op.is_pure() => return None,
            _ => rules_for(op),
        };
        for rule in tables.into_iter().flatten() {
            if let Some(new) = (rule.apply)(self, inst) {
                if self.cx.counts_rules {
                    assert!(self.fuel > 1, "the rule {} is being undone", rule.name);
                    *self.cx.report.rules_fired.entry(rule.name).or_default() += 1;
                }
                return Some(new);
            }
        }
        None
    }

    fn enqueue(&mut self, value: Value) {
        if self.block_of(value).is_some() && !std::mem::replace(&mut self.states[value].queued, true) {
            self.pending.push(value);
        }
    }

    fn enqueue_users(&mut self, value: Value) {
        for user in self.func.users(value) {
            if !std::mem::replace(&mut self.states[user].queued, true) {
                self.pending.push(user);
            }
        }
    }

    /// Looks again at a value that has lost a use: it may be dead, or its last user may now take it apart.
    fn release(&mut self, value: Value) {
        match self.use_count(value) {
            _ if self.block_of(value).is_none() => {}
            0 => self.enqueue(value),
            1 => self.enqueue_users(value),
            _ => {}
        }
    }

    fn replace(&mut self, inst: Value, new: Value) {
        if self.is_extension(inst) && !self.is_extension(new) && self.as_const(new).is_none() {
            self.cx
                .remark(Outcome::Removed, self.func.loc(inst), || "this extension changes nothing that is used".into());
        }
        self.func.name(new, self.func.variable(inst));
        self.func.replace_uses(inst, new);
        self.erase(inst);
    }

    /// Removes an instruction and, at once, what only it needed, so that use counts are true for the next rule.
    fn erase(&mut self, inst: Value) {
        self.changed = true;
        let mut released = SmallVec::<[Value; 8]>::from_slice(self.args(inst));
        self.func.remove(inst);
        while let Some(value) = released.pop() {
            if is_dead(self.func, self.cx.symbols(), value) {
                released.extend_from_slice(self.args(value));
                self.func.remove(value);
            } else {
                self.release(value);
            }
        }
    }

    /// Gives the current instruction another operation and operands, for the same value.
    fn rewrite(&mut self, op: Op, args: &[Value], flags: Flags) -> Option<Value> {
        let old = SmallVec::<[Value; 4]>::from_slice(self.args(self.current));
        self.func.rewrite(self.current, op, args);
        self.func.set_flags(self.current, flags);
        old.into_iter().for_each(|arg| self.release(arg));
        Some(self.current)
    }

    /// Removes the current instruction, which has no result.
    fn discard(&mut self) -> Option<Value> {
        self.erase(self.current);
        Some(self.current)
    }

    fn fact(&mut self, value: Value) -> Fact {
        self.fact_within(value, 4)
    }

    fn fact_within(&mut self, value: Value, depth: u32) -> Fact {
        fn find(
            func: &Function,
            cx: &Context<'_>,
            states: &SecondaryMap<Value, State>,
            facts: &[Fact],
            value: Value,
            depth: u32,
        ) -> Fact {
            let of = |arg| find(func, cx, states, facts, arg, depth - 1);
            let fact = match (func.op(value), states[value].fact) {
                (Op::Const(bits), _) => return Fact::exactly(func.ty(value), bits),
                (_, index @ 1..) => return facts[index as usize - 1],
                _ if depth == 0 => return Fact::any(func.ty(value)),
                (Op::Phi, _) if func.args(value).len() > 8 || depth < 4 => return Fact::any(func.ty(value)),
                (Op::Phi, _) => func
                    .args(value)
                    .iter()
                    .fold(Fact::NONE, |all, &arg| all.union(&find(func, cx, states, facts, arg, 2))),
                _ => transfer::evaluate(func, cx.world, value, func.flags(value), of),
            };
            if fact.is_none() { Fact::any(func.ty(value)) } else { fact }
        }
        let fact = find(self.func, self.cx, &self.states, &self.facts, value, depth);
        if self.states[value].fact == 0 && self.as_const(value).is_none() {
            self.facts.push(fact);
            self.states[value].fact = self.facts.len() as u32;
        }
        fact
    }

    /// Whether an `Add`, `Sub`, `Mul` or `Shl` has the flag for not wrapping, or could have.
    fn cannot_wrap(&mut self, inst: Value, signed: bool) -> bool {
        let Some((op, a, b)) = self.as_any_bin(inst) else { return false };
        self.flags(inst).contains(transfer::no_wrap_flag(signed))
            || transfer::cannot_wrap(op, signed, self.ty(inst), &self.fact(a), &self.fact(b))
    }

    /// The value, if only the instruction being rewritten uses it, so that it costs nothing to take apart.
    fn sole(&self, value: Value) -> Option<Value> {
        self.has_one_use(value).then_some(value)
    }

    fn build(&mut self) -> Builder<'_> {
        self.func.build_before(self.current)
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.func.constant(ty, bits)
    }

    fn boolean(&mut self, truth: bool) -> Value {
        self.func.boolean(truth)
    }

    fn bin(&mut self, op: BinOp, a: Value, b: Value) -> Value {
        self.build().bin(op, a, b)
    }

    fn bin_const(&mut self, op: BinOp, a: Value, b: u64) -> Value {
        self.build().bin_const(op, a, b)
    }

    fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        self.build().resize(a, to, signed)
    }

    fn icmp(&mut self, pred: IntPred, a: Value, b: Value) -> Value {
        self.build().icmp(pred, a, b)
    }

    fn icmp_const(&mut self, pred: IntPred, a: Value, b: u64) -> Value {
        self.build().icmp_const(pred, a, b)
    }

    fn not(&mut self, a: Value) -> Value {
        self.build().not(a)
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.build().select(condition, if_true, if_false)
    }
}

/// An operand pair both ways round, for matching commutative operations.
fn both_ways<T: Copy>(a: T, b: T) -> impl Iterator<Item = (T, T)> {
    [(a, b), (b, a)].into_iter()
}
