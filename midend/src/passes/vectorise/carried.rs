//! Values that one iteration leaves for the next.

use minicc_ir::{BinOp, Function, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::graph::{Graph, Id, Kind};
use super::translate::Cycle;
use super::widths::{Widths, parts};

/// How many operations of a reduction are followed, counting each once for every path to it.
const MOST_STEPS: u32 = 200;

pub struct Carried {
    pub phi: Value,
    pub role: Role,
}

pub enum Role {
    /// The phi is a `Kind::Previous`: its next value does not depend on it.
    Previous(Id),
    /// The phi is a `Kind::Counter`, whose step is not a constant.
    Ramp(Id),
    /// The next value is the phi combined with these terms, in any order.
    Reduction(BinOp, Terms),
    /// The phi takes an invariant value in each iteration where the mask is set.
    Flag { mask: Id, value: Id },
}

#[derive(Clone, Copy)]
pub struct Term {
    pub node: Id,
    pub is_subtracted: bool,
}

pub type Terms = SmallVec<[Term; 2]>;

/// What changes nothing under `op`.
pub fn identity(op: BinOp, ty: Type) -> u64 {
    match op {
        BinOp::And | BinOp::UMin => ty.mask(),
        BinOp::SMin => ty.mask() >> 1,
        BinOp::SMax => ty.sign_bit(),
        _ => 0,
    }
}

impl Carried {
    /// Whatever else uses a reduction's phi finds it still `Kind::Opaque`.
    pub fn new(func: &Function, graph: &mut Graph, &Cycle { phi, node, next }: &Cycle) -> Option<Self> {
        let mut depends = vec![false; graph.nodes.len()];
        for (at, each) in graph.nodes.iter().enumerate().skip(node.0) {
            depends[at] = at == node.0 || each.args.iter().any(|arg| depends[arg.0]);
        }
        if !depends[next.0] {
            (func.ty(phi) != Type::I1).then_some(())?;
            (graph.nodes[node.0].kind, graph.nodes[node.0].args) = (Kind::Previous(phi), smallvec![next]);
            return Some(Self { phi, role: Role::Previous(node) });
        }
        if let Some([a, b]) = graph.as_bin(next, BinOp::Add)
            && let step = if a == node { b } else { a }
            && (a == node || b == node)
            && graph[step].kind.is_invariant()
        {
            (graph.nodes[node.0].kind, graph.nodes[node.0].args) = (Kind::Counter(phi), smallvec![step]);
            return Some(Self { phi, role: Role::Ramp(step) });
        }
        if let (Kind::Select, &[mask, yes, no]) = (graph[next].kind, &graph[next].args[..])
            && let value = if yes == node { no } else { yes }
            && (yes == node || no == node)
            && graph[value].kind.is_invariant()
        {
            let mask = if yes == node { graph.not(mask) } else { mask };
            return Some(Self { phi, role: Role::Flag { mask, value } });
        }
        let mut chain = Chain { graph, phi: node, depends, op: None, steps: 0 };
        let terms = chain.terms(next)?;
        Some(Self { phi, role: Role::Reduction(chain.op?, terms) })
    }

    /// The nodes that it needs every bit of.
    pub fn roots(&self) -> SmallVec<[Id; 2]> {
        match self.role {
            Role::Previous(node) | Role::Flag { mask: node, .. } => smallvec![node],
            Role::Ramp(_) => SmallVec::new(),
            Role::Reduction(_, ref terms) => terms.iter().map(|term| term.node).collect(),
        }
    }

    pub fn cost(&self, graph: &Graph, widths: &Widths, lanes: u32) -> u32 {
        let of_root = |root| {
            let bits = widths.whole(graph, root);
            parts(bits, lanes) + u32::from(2 * bits < graph[root].ty.bits())
        };
        self.roots().into_iter().map(of_root).sum()
    }
}

struct Chain<'a> {
    graph: &'a mut Graph,
    phi: Id,
    depends: Vec<bool>,
    op: Option<BinOp>,
    steps: u32,
}

impl Chain<'_> {
    /// What has been combined with the phi to give a node that depends on it.
    fn terms(&mut self, id: Id) -> Option<Terms> {
        self.steps += 1;
        let (ty, args) = (self.graph[self.phi].ty, self.graph[id].args.clone());
        (self.steps <= MOST_STEPS && self.graph[id].ty >= ty).then_some(())?;
        let depends: SmallVec<[bool; 3]> = args.iter().map(|arg| self.depends[arg.0]).collect();
        match (self.graph[id].kind, &depends[..]) {
            _ if id == self.phi => Some(Terms::new()),
            (Kind::Resize { .. }, _) => self.terms(args[0]),
            (Kind::Bin(op), &[first, second]) if first != second && (first || op != BinOp::Sub) => {
                let family = if op == BinOp::Sub { BinOp::Add } else { op };
                // Only the low bits of a wider type are followed, and they do not settle an order.
                let is_reducible =
                    family == BinOp::Add || op.is_bitwise() || op.is_min_max() && self.graph[id].ty == ty;
                (is_reducible && *self.op.get_or_insert(family) == family).then_some(())?;
                let mut terms = self.terms(args[usize::from(second)])?;
                let node = self.graph.resize(args[usize::from(first)], ty, false);
                terms.push(Term { node, is_subtracted: op == BinOp::Sub });
                Some(terms)
            }
            (Kind::Select, [false, true, true]) => {
                let (yes, no) = (self.terms(args[1])?, self.terms(args[2])?);
                let are_same = |(a, b): &(&Term, &Term)| (a.node, a.is_subtracted) == (b.node, b.is_subtracted);
                let shared = yes.iter().zip(&no).take_while(are_same).count();
                let (mut terms, op) = (Terms::from_slice(&yes[..shared]), self.op?);
                let [yes, no] = [yes, no].map(|terms| self.total(op, &terms[shared..]));
                let node = self.graph.select(args[0], yes, no);
                let negated = self.graph.as_neg(node).filter(|_| op == BinOp::Add);
                terms.push(Term { node: negated.unwrap_or(node), is_subtracted: negated.is_some() });
                Some(terms)
            }
            _ => None,
        }
    }

    fn total(&mut self, op: BinOp, terms: &[Term]) -> Id {
        let ty = self.graph[self.phi].ty;
        let mut total = None;
        for &Term { node, is_subtracted } in terms {
            total = Some(match total {
                None if is_subtracted => self.graph.neg(node),
                None => node,
                Some(total) => self.graph.bin(if is_subtracted { BinOp::Sub } else { op }, total, node),
            });
        }
        total.unwrap_or_else(|| self.graph.constant(ty, identity(op, ty)))
    }
}
