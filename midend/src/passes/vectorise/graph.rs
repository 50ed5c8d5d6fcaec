//! What one iteration computes, as a graph of integers with what is known about each.
//!
//! A condition is a mask: an `i64` that is zero or minus one. A float is its bits.

use std::ops::Index;

use minicc_ir::vector::{ExactOp, VectorOp};
use minicc_ir::{BinOp, Cast, Flags, IntPred, Type, UnOp, Value};
use smallvec::SmallVec;

use crate::analysis::fact::Fact;
use crate::analysis::interval::Interval;
use crate::analysis::transfer;

pub const MASK: Type = Type::I64;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Id(pub usize);

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Constant(u64),
    /// A value from before the loop, or a load that can be made there.
    Invariant(Value),
    /// What a field of a stream holds at the start of the iteration.
    Field(usize),
    /// `[step]`: a phi that grows by an invariant.
    Counter(Value),
    /// `[next]`: a phi that has what that was in the last iteration.
    Previous(Value),
    /// What no vector can compute.
    Opaque,
    /// `[a]`, truncated or extended.
    Resize {
        signed: bool,
    },
    /// `[a, b]`. A right shift has its amount negated.
    Bin(BinOp),
    /// `[a]`
    Shift(BinOp, u32),
    /// `[a, b]`, read in that way.
    Exact {
        op: ExactOp,
        signed: bool,
    },
    /// `[a, b]`, clamped to the range of so many bits.
    Saturating {
        op: ExactOp,
        signed: bool,
        bits: u32,
    },
    /// `[a]`
    Un(UnOp),
    /// `[a, b]`
    Compare(IntPred),
    /// `[mask, if_true, if_false]`
    Select,
    /// An operation that takes or gives floats.
    Float(VectorOp),
    /// `[row, index]`: that byte of the row, or zero.
    Lookup,
    /// A row of 16 bytes of a constant table, which is the same in every iteration.
    Row {
        table: Value,
        start: i64,
    },
    /// The same for a table that is too short to load.
    Bytes(u128),
}

pub struct Node {
    pub kind: Kind,
    pub ty: Type,
    pub args: SmallVec<[Id; 3]>,
    pub fact: Fact,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

pub fn mask_fact() -> Fact {
    Fact::within(Interval::new(MASK, u64::MAX, 0))
}

impl Kind {
    pub fn is_invariant(self) -> bool {
        matches!(self, Self::Constant(_) | Self::Invariant(_) | Self::Row { .. } | Self::Bytes(_))
    }
}

impl Graph {
    pub fn add(&mut self, kind: Kind, ty: Type, args: &[Id], fact: Fact) -> Id {
        let fact = if fact.is_none() { Fact::any(ty) } else { fact };
        self.nodes.push(match fact.constant() {
            Some(bits) => Node { kind: Kind::Constant(bits), ty, args: SmallVec::new(), fact },
            None => Node { kind, ty, args: args.into(), fact },
        });
        Id(self.nodes.len() - 1)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        self.add(Kind::Opaque, ty, &[], Fact::exactly(ty, bits & ty.mask()))
    }

    pub fn opaque(&mut self, ty: Type) -> Id {
        self.add(Kind::Opaque, ty, &[], Fact::any(ty))
    }

    pub fn as_constant(&self, id: Id) -> Option<u64> {
        self[id].fact.constant()
    }

    pub fn as_bin(&self, id: Id, op: BinOp) -> Option<[Id; 2]> {
        (self[id].kind == Kind::Bin(op)).then(|| [self[id].args[0], self[id].args[1]])
    }

    pub fn as_bin_const(&self, id: Id, op: BinOp) -> Option<(Id, u64)> {
        self.as_bin(id, op).and_then(|[a, b]| Some((a, self.as_constant(b)?)))
    }

    pub fn as_not(&self, id: Id) -> Option<Id> {
        self.as_bin_const(id, BinOp::Xor).filter(|&(_, bits)| bits == self[id].ty.mask()).map(|(a, _)| a)
    }

    pub fn as_neg(&self, id: Id) -> Option<Id> {
        self.as_bin(id, BinOp::Sub).filter(|&[zero, _]| self.as_constant(zero) == Some(0)).map(|[_, a]| a)
    }

    /// The fewest bits that the value is an extension of, and whether by sign.
    pub fn fit(&self, id: Id) -> (u32, bool) {
        let fact = &self[id].fact;
        let [unsigned, signed] = [64 - fact.umax.leading_zeros(), fact.signed_width()].map(lane_bits);
        (unsigned.min(signed), signed < unsigned)
    }

    pub fn fits(&self, id: Id, bits: u32, signed: bool) -> bool {
        self[id].fact.fits(Type::int_vector(bits).lane(), signed)
    }

    pub fn resize(&mut self, a: Id, to: Type, signed: bool) -> Id {
        let from = self[a].ty;
        if from == to {
            return a;
        }
        let cast = if to < from { Cast::Trunc } else { Cast::extension(signed) };
        self.add(Kind::Resize { signed }, to, &[a], transfer::cast(cast, Flags::empty(), from, to, &self[a].fact))
    }

    pub fn bin(&mut self, op: BinOp, a: Id, b: Id) -> Id {
        self.flagged(op, a, b, Flags::empty())
    }

    pub fn bin_const(&mut self, op: BinOp, a: Id, b: u64) -> Id {
        let b = self.constant(self[a].ty, b);
        self.bin(op, a, b)
    }

    pub fn not(&mut self, a: Id) -> Id {
        self.as_not(a).unwrap_or_else(|| self.bin_const(BinOp::Xor, a, u64::MAX))
    }

    pub fn neg(&mut self, a: Id) -> Id {
        let zero = self.constant(self[a].ty, 0);
        self.bin(BinOp::Sub, zero, a)
    }

    pub fn flagged(&mut self, op: BinOp, a: Id, b: Id, flags: Flags) -> Id {
        let (a, b) = if op.is_commutative() && self.as_constant(a).is_some() { (b, a) } else { (a, b) };
        let (ty, constant) = (self[a].ty, self.as_constant(b));
        let fact = transfer::binary(op, flags, ty, &self[a].fact, &self[b].fact);
        if let Some(idiom) = self.binary_idiom(op, flags, [a, b], fact) {
            return idiom;
        }
        match (op, constant) {
            (BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::Xor, Some(0)) | (BinOp::Mul, Some(1)) => a,
            (_, Some(0)) if op.is_shift() => a,
            (_, Some(amount)) if op.is_shift() && amount < ty.bits().into() => {
                self.add(Kind::Shift(op, amount as u32), ty, &[a], fact)
            }
            (BinOp::LShr | BinOp::AShr, _) => {
                let amount = self.neg(b);
                self.add(Kind::Bin(op), ty, &[a, amount], fact)
            }
            (BinOp::Sub | BinOp::Shl, _) => self.add(Kind::Bin(op), ty, &[a, b], fact),
            _ if op.is_associative() => self.add(Kind::Bin(op), ty, &[a, b], fact),
            _ => self.opaque(ty),
        }
    }

    pub fn unary(&mut self, op: UnOp, a: Id) -> Id {
        let ty = self[a].ty;
        let fact = transfer::unary(op, Flags::empty(), ty, &self[a].fact);
        match op {
            UnOp::Abs if let Some(distance) = self.as_distance(a) => distance,
            UnOp::TrailingZeros => self.opaque(ty),
            UnOp::LeadingZeros if ty == Type::I64 => self.opaque(ty),
            _ => self.add(Kind::Un(op), ty, &[a], fact),
        }
    }

    pub fn compare(&mut self, pred: IntPred, a: Id, b: Id) -> Id {
        if pred == IntPred::Ne {
            let equal = self.compare(IntPred::Eq, a, b);
            return self.not(equal);
        }
        self.compare_idiom(pred, a, b).unwrap_or_else(|| self.add(Kind::Compare(pred), MASK, &[a, b], mask_fact()))
    }

    pub fn select(&mut self, mask: Id, yes: Id, no: Id) -> Id {
        if yes == no {
            return yes;
        }
        if let Some(opposite) = self.as_not(mask) {
            return self.select(opposite, no, yes);
        }
        if let Some(idiom) = self.select_idiom(mask, yes, no) {
            return idiom;
        }
        let ty = self[yes].ty;
        let arm = |arm: Id, holds: bool| match (self[mask].kind, &self[mask].args[..]) {
            (Kind::Compare(pred), &[a, b]) if a == arm => {
                self[arm].fact.given(ty, if holds { pred } else { pred.inverse() }, &self[b].fact)
            }
            _ => self[arm].fact,
        };
        self.add(Kind::Select, ty, &[mask, yes, no], arm(yes, true).union(&arm(no, false)))
    }
}

/// The narrowest lanes that have so many bits.
pub fn lane_bits(bits: u32) -> u32 {
    bits.next_power_of_two().clamp(8, 64)
}
