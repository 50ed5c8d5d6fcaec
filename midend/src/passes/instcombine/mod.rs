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
//!
//! It runs many times on a function, and each time looks only at what has changed since and at what closely follows.

mod arithmetic;
mod bitwise;
mod byte_order;
mod casts;
mod compare;
mod demanded;
mod facts;
mod float;
mod logic;
mod memory;
mod phi;
mod select;
mod shifts;
mod table;

use std::ops::Deref;

use cranelift_entity::{EntityRef, SecondaryMap};
use minicc_ir::remark::Outcome;
use minicc_ir::{BinOp, Builder, Cast, Flags, Function, IntPred, Op, Type, Value};
use smallvec::SmallVec;

pub use self::arithmetic::unsigned_twin;
use self::facts::Facts;
pub use self::table::rule_names;
use self::table::{Rules, rules, rules_for};
use crate::analysis::fact::Fact;
use crate::analysis::transfer;
use crate::context::Context;
use crate::edit::is_dead;
use crate::pattern::Pattern;

/// Far more rewrites per instruction than any function needs: reaching it means that two rules undo each other.
const MOST_REWRITES_EACH: usize = 64;

/// How many instructions in a row are looked at again, counting from one that has changed.
const REACH: u8 = 3;
const LARGE_PHI: usize = 16;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (cfg, count) = (cx.cfg(func), func.value_count());
    let mut pending = Vec::with_capacity(count);
    for &block in cfg.dominators.order().iter().rev() {
        for inst in func.insts_reversed(block) {
            if !func.is_settled(inst) {
                pending.push(inst);
            }
        }
    }
    let Some(&current) = pending.last() else { return false };
    let (mut states, mut facts) = (SecondaryMap::<Value, State>::new(), Facts::new(count));
    states.resize(count + count / 4);
    for &inst in &pending {
        states[inst] = State { queued: true, reach: REACH, passed_on: 0 };
        facts.forget(inst);
    }
    let fuel = MOST_REWRITES_EACH * count;
    let mut combiner =
        Combiner { func, cx, current, states, facts, pending, large_phis: Vec::new(), fuel, changed: false };
    while let Some(inst) = combiner.pending.pop().or_else(|| combiner.large_phis.pop()) {
        combiner.visit(inst);
    }
    let changed = combiner.changed;
    func.settle_all();
    changed
}

#[derive(Clone, Copy, Default)]
struct State {
    queued: bool,
    /// How many instructions, counting from this one, a change still reaches.
    reach: u8,
    /// The reach that its users have been given.
    passed_on: u8,
}

impl State {
    /// Returns whether the instruction had yet to be queued.
    fn wake(&mut self) -> bool {
        !std::mem::replace(&mut self.queued, true)
    }
}

pub struct Combiner<'a, 'b> {
    func: &'a mut Function,
    cx: &'a mut Context<'b>,
    /// New instructions go before this one.
    current: Value,
    states: SecondaryMap<Value, State>,
    facts: Facts,
    pending: Vec<Value>,
    /// These wait until last, or each operand that changed would bring them a visit of their own.
    large_phis: Vec<Value>,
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
        self.states[inst].queued = false;
        if self.block_of(inst).is_none() {
            return;
        }
        if is_dead(self.func, self.cx.symbols(), inst) {
            return self.erase(inst);
        }
        self.current = inst;
        let first_new = self.value_count();
        let Some(new) = self.fold_constant(inst).or_else(|| self.apply_rules(inst)) else { return self.pass_on(inst) };
        self.changed = true;

        self.fuel = self.fuel.saturating_sub(1);
        if self.block_of(inst).is_some() {
            self.enqueue_users(inst);
            if new == inst {
                self.facts.forget(inst);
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

    /// Queues the settled users of an instruction that is near a change.
    fn pass_on(&mut self, inst: Value) {
        let reach = if self.is_settled(inst) { self.states[inst].reach } else { REACH }.saturating_sub(1);
        if reach > self.states[inst].passed_on && (self.op(inst).is_pure() || self.is_phi(inst)) {
            self.states[inst].passed_on = reach;
            for user in self.func.users(inst).filter(|&user| self.func.is_settled(user)) {
                let state = &mut self.states[user];
                if state.reach < reach {
                    state.reach = reach;
                    self.pending.extend(state.wake().then_some(user));
                }
            }
        }
    }

    fn fold_constant(&mut self, inst: Value) -> Option<Value> {
        let (op, ty, args) = (self.op(inst), self.ty(inst), self.args(inst));
        if op.is_pure() && args.iter().all(|&arg| self.as_const(arg).is_some()) {
            let args = SmallVec::<[Value; 4]>::from_slice(args);
            return self.func.fold(op, ty, &args);
        }
        if !ty.is_small_int()
            || !(op.is_pure() || self.is_phi(inst) || matches!(op, Op::Load(access) if access.is_plain()))
        {
            return None;
        }
        self.facts.forget(inst);
        self.fact(inst).constant().map(|bits| self.constant(ty, bits))
    }

    fn apply_rules(&mut self, inst: Value) -> Option<Value> {
        let is_wide = |&value: &Value| self.ty(value) == Type::I128;
        let op = self.op(inst);
        let has_wide = is_wide(&inst) || self.args(inst).first().is_some_and(is_wide);
        let tables = match op {
            _ if self.fuel == 0 => return None,
            Op::Cast(Cast::Trunc) if has_wide => &[casts::TRUNCATE_WIDE],
            _ if has_wide && op.is_pure() => return None,
            _ => rules_for(op),
        };
        let (new, rule) = tables.iter().find_map(|rules| (rules.apply)(self, inst))?;
        if self.cx.counts_rules {
            assert!(self.fuel > 1, "the rule {rule} is being undone");
            *self.cx.report.rules_fired.entry(rule).or_default() += 1;
        }
        Some(new)
    }

    fn enqueue(&mut self, value: Value) {
        if self.block_of(value).is_some() && self.states[value].wake() {
            self.pending.push(value);
        }
    }

    fn enqueue_users(&mut self, value: Value) {
        for user in self.func.users(value).filter(|&user| self.states[user].wake()) {
            let is_large = self.func.is_phi(user) && self.func.args(user).len() > LARGE_PHI;
            if is_large { &mut self.large_phis } else { &mut self.pending }.push(user);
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

    #[inline]
    fn fact(&mut self, value: Value) -> Fact {
        self.facts.of(self.func, self.cx.world, value)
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
