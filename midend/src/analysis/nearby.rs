//! Facts from the few branches just before a place, for passes that do not need the whole function solved.

use minicc_ir::{Block, Cast, Function, IntPred, Op, Value};
use smallvec::SmallVec;

use super::conditions::{Constraint, edge_implications, implications, implied};
use super::fact::Fact;
use super::knowledge::World;
use super::transfer;
use crate::pattern::Pattern;

const MOST_SUCCESSORS: usize = 8;
const DEPTH: u32 = 3;

pub struct Nearby<'a> {
    func: &'a Function,
    world: World<'a>,
    known: SmallVec<[(Value, Constraint); 8]>,
}

impl<'a> Nearby<'a> {
    /// What is known after some edges have all been taken.
    pub fn after(func: &'a Function, world: World<'a>, edges: impl Iterator<Item = (Block, Block)>) -> Self {
        let mut known = SmallVec::new();
        for (from, to) in edges.filter(|&(from, _)| func.succs(from).len() <= MOST_SUCCESSORS) {
            let mut learn = |subject, constraint| known.push((subject, constraint));
            match func.branch_condition(from) {
                Some(condition) => implications(func, condition, func.succs(from)[0] == to, &mut learn),
                None => edge_implications(func, from, &mut |target, subject, constraint| {
                    if target == to {
                        learn(subject, constraint);
                    }
                }),
            }
        }
        Self { func, world, known }
    }

    fn constraints(&self, value: Value) -> impl Iterator<Item = Constraint> {
        self.known.iter().filter(move |known| known.0 == value).map(|known| known.1)
    }

    pub fn fact(&self, value: Value) -> Fact {
        let (ty, mut shallow) =
            (self.func.ty(value), |value| transfer::shallow(self.func, self.world, value, DEPTH, true));
        let mut fact = shallow(value);
        // A test of an extended value has been narrowed to its source.
        if let Op::Cast(kind @ (Cast::ZExt | Cast::SExt)) = self.func.op(value)
            && Fact::covers(ty)
            && let source = self.func.arg(value, 0)
            && self.constraints(source).next().is_some()
        {
            fact = transfer::cast(kind, self.func.flags(value), self.func.ty(source), ty, &self.fact(source));
        }
        let fact = self.constraints(value).fold(fact, |fact, constraint| constraint.apply(ty, fact, &mut shallow));
        if fact.is_none() { Fact::any(ty) } else { fact }
    }

    /// The outcome of `a pred b`, if an earlier compare of the two settles it.
    pub fn relation(&self, pred: IntPred, a: Value, b: Value) -> Option<bool> {
        self.constraints(a).find_map(|constraint| match constraint {
            Constraint::Compare(known, other) if other == b => implied(known, pred),
            _ => None,
        })
    }

    pub fn decide(&self, pred: IntPred, a: Value, b: Value) -> Option<bool> {
        self.relation(pred, a, b).or_else(|| self.fact(a).decide(pred, &self.fact(b)))
    }
}
