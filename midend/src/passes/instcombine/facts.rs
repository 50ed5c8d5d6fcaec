//! Facts about the values that rules ask after, each worked out once.

use cranelift_entity::SecondaryMap;
use minicc_ir::{Function, Op, Value};

use crate::analysis::fact::Fact;
use crate::analysis::knowledge::World;
use crate::analysis::transfer;

/// How far a search goes through instructions that have not had their turn, and through those that were passed over.
const DEPTH: u32 = 4;
const DEFERRED_DEPTH: u32 = 8;
const MOST_PHI_OPERANDS: usize = 8;

#[derive(Clone, Copy, Default)]
enum Entry {
    /// It is not waiting for its turn, so its fact is worth keeping whoever asks for it.
    #[default]
    Deferred,
    Unknown,
    Known(u32),
}

pub struct Facts {
    entries: SecondaryMap<Value, Entry>,
    known: Vec<Fact>,
    nesting: u32,
}

impl Facts {
    pub fn new(values: usize) -> Self {
        let mut entries = SecondaryMap::new();
        entries.resize(values + values / 4);
        Self { entries, known: Vec::with_capacity(values / 4), nesting: 0 }
    }

    pub fn forget(&mut self, inst: Value) {
        self.entries[inst] = Entry::Unknown;
    }

    #[inline]
    pub fn of(&mut self, func: &Function, world: World<'_>, value: Value) -> Fact {
        self.ready(func, value).unwrap_or_else(|| self.keep(func, world, value))
    }

    #[inline(always)]
    fn ready(&self, func: &Function, value: Value) -> Option<Fact> {
        match self.entries[value] {
            Entry::Known(index) => Some(self.known[index as usize]),
            _ => func.as_const(value).map(|bits| Fact::exactly(func.ty(value), bits)),
        }
    }

    fn keep(&mut self, func: &Function, world: World<'_>, value: Value) -> Fact {
        self.forget(value);
        self.nesting += 1;
        let fact = self.work_out(func, world, value, DEPTH);
        self.nesting -= 1;
        self.entries[value] = Entry::Known(self.known.len() as u32);
        self.known.push(fact);
        fact
    }

    #[inline]
    fn operand(&mut self, func: &Function, world: World<'_>, value: Value, depth: u32) -> Fact {
        self.ready(func, value).unwrap_or_else(|| match self.entries[value] {
            Entry::Deferred if self.nesting < DEFERRED_DEPTH => self.keep(func, world, value),
            _ if depth == 0 => Fact::any(func.ty(value)),
            _ => self.work_out(func, world, value, depth),
        })
    }

    fn work_out(&mut self, func: &Function, world: World<'_>, value: Value, depth: u32) -> Fact {
        let any = Fact::any(func.ty(value));
        let fact = match func.op(value) {
            Op::Phi if func.args(value).len() > MOST_PHI_OPERANDS || depth < DEPTH => any,
            Op::Phi => {
                let join =
                    |all: Fact, &arg| Some(all.union(&self.operand(func, world, arg, 2))).filter(|all| *all != any);
                func.args(value).iter().try_fold(Fact::NONE, join).unwrap_or(any)
            }
            _ => transfer::evaluate(func, world, value, func.flags(value), |arg| {
                self.operand(func, world, arg, depth - 1)
            }),
        };
        if fact.is_none() { any } else { fact }
    }
}
