//! Facts about every integer of a function: optimistic around loops, and refined by the branches and assumptions
//! that guard each use.

mod solve;

use std::rc::Rc;

use cranelift_entity::EntityRef;
use minicc_ir::{BinOp, Block, Flags, Function, IntPred, Op, Use, Value};

use super::conditions::{Constraint, edge_implications, implications, implied};
use super::fact::Fact;
use super::knowledge::World;
use super::safety::can_speculate;
use super::transfer;
use crate::context::Cfg;

/// The guards kept on one value, so that a long chain of tests of it stays linear.
const MOST_GUARDS: u8 = 24;
/// How many instructions may lie between one and the select that it feeds.
const ARM_DEPTH: usize = 3;
const NO_GUARD: u32 = u32::MAX;

pub struct Ranges {
    cfg: Rc<Cfg>,
    facts: Vec<Fact>,
    states: Vec<State>,
    guards: Vec<Guard>,
    reached: Vec<bool>,
}

#[derive(Clone, Copy)]
struct State {
    first_guard: u32,
    guard_count: u8,
    widenings: u8,
    stale: bool,
}

#[derive(Clone, Copy)]
struct Guard {
    constraint: Constraint,
    edge: (Block, Block),
    /// The places in dominator preorder of the blocks where it holds.
    scope: (u32, u32),
    next: u32,
}

/// Where a value is read: in a block, or on an edge out of it.
#[derive(Clone, Copy)]
struct Site {
    place: u32,
    edge: Option<(Block, Block)>,
}

impl Ranges {
    pub fn new(func: &Function, world: World<'_>, cfg: Rc<Cfg>) -> Self {
        let state = State { first_guard: NO_GUARD, guard_count: 0, widenings: 0, stale: true };
        let mut this = Self {
            cfg,
            facts: vec![Fact::NONE; func.value_count()],
            states: vec![state; func.value_count()],
            guards: Vec::with_capacity(func.block_count()),
            reached: vec![false; func.block_count()],
        };
        for leaf in func.leaves().filter(|&leaf| Fact::covers(func.ty(leaf))) {
            this.facts[leaf.index()] = transfer::shallow(func, world, leaf, 1, true);
        }
        this.collect_guards(func);
        solve::solve(&mut this, func, world);
        this
    }

    pub fn is_reached(&self, block: Block) -> bool {
        self.reached.get(block.index()) != Some(&false)
    }

    /// The fact that holds wherever the value is used.
    pub fn of(&self, func: &Function, value: Value) -> Fact {
        match (self.facts.get(value.index()), func.as_const(value)) {
            (_, Some(bits)) => Fact::exactly(func.ty(value), bits),
            (Some(fact), _) if !fact.is_none() => *fact,
            _ => Fact::any(func.ty(value)),
        }
    }

    /// The fact that holds throughout a block.
    pub fn at(&self, func: &Function, value: Value, block: Block) -> Fact {
        let known = self.facts.get(value.index()).is_some_and(|fact| !fact.is_none());
        let refined =
            (known && self.cfg.dominators.is_reachable(block)).then(|| self.read(func, value, self.site(block)));
        refined.filter(|fact| !fact.is_none()).unwrap_or_else(|| self.of(func, value))
    }

    /// The fact about an operand whenever its instruction's result matters. If that only feeds one arm of a select,
    /// it matters only when the arm is chosen.
    pub fn operand(&self, func: &Function, inst: Value, index: usize) -> Fact {
        let (value, block) = (func.arg(inst, index), func.block(inst));
        let mut fact = self.at(func, value, block);
        let only_use =
            |user: Value| func.uses(user).next().filter(|_| func.has_one_use(user) && can_speculate(func, user));
        let mut chain = std::iter::successors(only_use(inst), |usage| only_use(usage.user)).take(ARM_DEPTH);
        if let Some(arm) = chain
            .find(|usage| func.op(usage.user) == Op::Select)
            .filter(|arm| arm.index > 0 && func.block(arm.user) == block)
        {
            implications(func, func.arg(arm.user, 0), arm.index == 1, &mut |subject, constraint: Constraint| {
                let refined = (subject == value)
                    .then(|| constraint.apply(func.ty(value), fact, &mut |other| self.of(func, other)));
                fact = refined.filter(|fact| !fact.is_none()).unwrap_or(fact);
            });
        }
        fact
    }

    /// The fact that holds where an operand is read: for a phi's, on its edge.
    pub fn at_use(&self, func: &Function, value: Value, usage: Use) -> Fact {
        let block = func.use_block(usage);
        let edge = (func.is_phi(usage.user)).then(|| (block, func.block(usage.user)));
        let refined = self.is_reached(block).then(|| self.read(func, value, Site { edge, ..self.site(block) }));
        refined.filter(|fact| !fact.is_none()).unwrap_or_else(|| self.of(func, value))
    }

    /// The values that a branch or an assumption shows to be equal to something.
    pub fn guarded_values(&self) -> impl Iterator<Item = Value> {
        let pins = |guard: &Guard| !matches!(guard.constraint, Constraint::Compare(pred, _) if pred != IntPred::Eq);
        (0..self.states.len()).map(Value::new).filter(move |&value| self.all_guards(value).any(pins))
    }

    /// The flags for not wrapping that an `Add`, `Sub`, `Mul` or `Shl` has, or has earned.
    pub fn no_wrap_flags(&self, func: &Function, inst: Value) -> Flags {
        let (Op::Bin(op), mut flags) = (func.op(inst), func.flags(inst) & (Flags::NSW | Flags::NUW)) else {
            return Flags::empty();
        };
        let ([a, b], facts) = (func.args_array(inst), [0, 1].map(|index| self.operand(func, inst, index)));
        for signed in [false, true] {
            if transfer::cannot_wrap(op, signed, func.ty(inst), &facts[0], &facts[1]) {
                flags |= transfer::no_wrap_flag(signed);
            }
        }
        if op == BinOp::Sub && self.relation(IntPred::Uge, a, b, func.block(inst)) == Some(true) {
            flags |= Flags::NUW;
        }
        flags
    }

    fn relation(&self, pred: IntPred, a: Value, b: Value, block: Block) -> Option<bool> {
        if a.index() >= self.states.len() || !self.cfg.dominators.is_reachable(block) {
            return None;
        }
        self.guards_at(a, self.site(block)).find_map(|constraint| match constraint {
            Constraint::Compare(known, other) if other == b => implied(known, pred),
            _ => None,
        })
    }

    fn collect_guards(&mut self, func: &Function) {
        let cfg = Rc::clone(&self.cfg);
        let has_assumptions = func.insts_with(|op| matches!(op, Op::Assume)).next().is_some();
        for &from in cfg.dominators.order() {
            edge_implications(func, from, &mut |to, subject, constraint| {
                let scope = if func.preds(to).len() == 1 { cfg.dominators.preorder_range(to) } else { (0, 0) };
                self.add_guard(func, subject, Guard { constraint, edge: (from, to), scope, next: NO_GUARD });
            });
            // An assumption covers the start of its block too, unless a call there might never return.
            if !has_assumptions {
                continue;
            }
            let (first, end) = cfg.dominators.preorder_range(from);
            let mut start = first;
            for inst in func.insts(from) {
                match func.op(inst) {
                    Op::Call(_) | Op::Asm(_) => start = first + 1,
                    Op::Assume => implications(func, func.arg(inst, 0), true, &mut |subject, constraint| {
                        // A bound that is computed in this block may itself depend on the subject.
                        let is_circular =
                            matches!(constraint, Constraint::Compare(_, bound) if func.block_of(bound) == Some(from));
                        let scope = (if is_circular { first + 1 } else { start }, end);
                        let guard = Guard { constraint, edge: (from, func.entry()), scope, next: NO_GUARD };
                        self.add_guard(func, subject, guard);
                    }),
                    _ => {}
                }
            }
        }
    }

    fn add_guard(&mut self, func: &Function, subject: Value, guard: Guard) {
        let state = &mut self.states[subject.index()];
        // A value that only its test uses has no other reader to tell.
        if func.use_count(subject) > 1 && state.guard_count < MOST_GUARDS && func.as_const(subject).is_none() {
            state.guard_count += 1;
            let next = std::mem::replace(&mut state.first_guard, self.guards.len() as u32);
            self.guards.push(Guard { next, ..guard });
        }
    }

    fn site(&self, block: Block) -> Site {
        Site { place: self.cfg.dominators.preorder_range(block).0, edge: None }
    }

    fn all_guards(&self, value: Value) -> impl Iterator<Item = &Guard> {
        let first = self.guards.get(self.states[value.index()].first_guard as usize);
        std::iter::successors(first, |guard| self.guards.get(guard.next as usize))
    }

    fn guards_at(&self, value: Value, site: Site) -> impl Iterator<Item = Constraint> {
        let holds =
            move |guard: &&Guard| (guard.scope.0..guard.scope.1).contains(&site.place) || site.edge == Some(guard.edge);
        self.all_guards(value).filter(holds).map(|guard| guard.constraint)
    }

    #[inline]
    fn read(&self, func: &Function, value: Value, site: Site) -> Fact {
        match self.states[value.index()].first_guard {
            NO_GUARD => self.facts[value.index()],
            _ => self.read_guarded(func, value, site),
        }
    }

    fn read_guarded(&self, func: &Function, value: Value, site: Site) -> Fact {
        let ty = func.ty(value);
        // The value compared with is refined by constants only, which keeps the dependencies one step long.
        let mut other = |other: Value| {
            let mut constant = |bound| func.as_const(bound).map_or(Fact::any(ty), |bits| Fact::exactly(ty, bits));
            self.guards_at(other, site)
                .fold(self.facts[other.index()], |fact, guard| guard.apply(ty, fact, &mut constant))
        };
        self.guards_at(value, site).fold(self.facts[value.index()], |fact, guard| guard.apply(ty, fact, &mut other))
    }
}
