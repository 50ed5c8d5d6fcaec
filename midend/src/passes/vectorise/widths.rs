//! Chooses the width of the lanes in which each node is computed.
//!
//! A node's users need its low `need` bits. Its lanes are either at least that wide, or wide enough for its whole value,
//! which an extension then gives back. So `(a + b) & 255` is done in bytes, and so is `min(a, b)` of two bytes.

use minicc_ir::vector::VectorOp;
use minicc_ir::{BinOp, FloatOp, UnOp};

use super::graph::{Graph, Id, Kind, lane_bits};

/// What multiplying a register of 64-bit lanes takes, by way of general registers.
const LONG_MULTIPLY_COST: u32 = 10;

/// How many registers so many lanes of so many bits take.
pub fn parts(bits: u32, lanes: u32) -> u32 {
    (bits * lanes).div_ceil(128)
}

#[derive(Clone, Copy, Default)]
pub struct Width {
    pub bits: u32,
    /// For an operation that reads whole operands, whether it takes them as signed.
    pub signed: bool,
}

/// What a node's users ask of it.
#[derive(Clone, Copy)]
struct Demand {
    need: u32,
    narrowest: u32,
    widest: u32,
}

pub struct Widths {
    /// The nodes that are needed, each after its operands.
    pub order: Vec<Id>,
    pub widest: u32,
    widths: Vec<Width>,
    demands: Vec<Demand>,
}

impl Widths {
    /// `None` if the roots need what cannot be computed.
    pub fn new(graph: &Graph, roots: &[Id]) -> Option<Self> {
        let count = graph.nodes.len();
        let demands = vec![Demand { need: 1, narrowest: 64, widest: 8 }; count];
        let mut this = Self { order: order(graph, roots)?, widest: 8, widths: vec![Width::default(); count], demands };
        // The width that each value has anyway. Narrowing it for one operation, only to widen it again, would not pay.
        let mut arrives = vec![64; count];
        let narrowest_operand = |arrives: &[u32], id: Id| graph[id].args.iter().map(|arg| arrives[arg.0]).min();
        for &id in &this.order {
            let (bits, operands) = (graph[id].ty.bits(), narrowest_operand(&arrives, id));
            arrives[id.0] = match graph[id].kind {
                kind if kind.is_invariant() => 64,
                Kind::Counter(_) => 64,
                Kind::Resize { .. } => operands.unwrap_or(bits).min(bits),
                Kind::Compare(pred) => whole_operands(graph, &graph[id].args, pred.is_signed(), true).bits,
                Kind::Previous(_) | Kind::Saturating { .. } | Kind::Lookup => graph.fit(id).0,
                _ => operands.unwrap_or(bits).max(graph.fit(id).0).min(bits),
            };
        }
        for &root in roots {
            let bits = graph[root].ty.bits();
            this.ask(root, bits, if bits == 64 { graph.fit(root).0 } else { bits });
        }
        for id in this.order.clone().into_iter().rev() {
            let free = narrowest_operand(&arrives, id).unwrap_or(8).min(this.demands[id.0].narrowest);
            this.choose(graph, id, free.min(graph[id].ty.bits()));
        }
        let is_computed =
            |id: &&Id| !graph[**id].kind.is_invariant() && !matches!(graph[**id].kind, Kind::Resize { .. });
        this.widest = this.order.iter().filter(is_computed).map(|id| this.widths[id.0].bits).max().unwrap_or(8);
        Some(this)
    }

    pub fn of(&self, id: Id) -> Width {
        self.widths[id.0]
    }

    fn ask(&mut self, id: Id, need: u32, bits: u32) {
        let Demand { need: old, narrowest, widest } = self.demands[id.0];
        self.demands[id.0] = Demand { need: old.max(need), narrowest: narrowest.min(bits), widest: widest.max(bits) };
    }

    /// Lanes of `free` bits cost no conversion that narrower ones would save.
    fn choose(&mut self, graph: &Graph, id: Id, free: u32) {
        let (node, demand) = (&graph[id], self.demands[id.0]);
        let (args, need, all) = (&node.args[..], demand.need, node.ty.bits());
        let plain = |bits| Width { bits, signed: false };
        // The low bits of most results depend only on the low bits of their operands.
        let low = lane_bits(need).min(graph.fit(id).0).max(free);
        let (width, operand_need) = match node.kind {
            Kind::Resize { .. } => {
                let most = graph[args[0]].ty.bits();
                self.ask(args[0], need.min(most), demand.narrowest.min(most));
                self.ask(args[0], 1, demand.widest.min(most));
                return;
            }
            Kind::Counter(_) => (plain(low.max(demand.narrowest).min(all)), 64),
            Kind::Previous(_) => (plain(graph.fit(id).0), 64),
            Kind::Bin(BinOp::And) if let Some(mask) = graph.as_constant(args[1]) => {
                (plain(low), need.min(64 - mask.leading_zeros()))
            }
            Kind::Bin(op) if op.is_min_max() => {
                (whole_operands(graph, args, matches!(op, BinOp::SMin | BinOp::SMax), true), 64)
            }
            Kind::Bin(op @ (BinOp::LShr | BinOp::AShr)) => {
                (whole_operands(graph, &args[..1], op == BinOp::AShr, false), 64)
            }
            Kind::Bin(_) | Kind::Select => (plain(low), need),
            Kind::Shift(BinOp::Shl, amount) => (plain(low), need.saturating_sub(amount)),
            Kind::Shift(op, amount) => {
                // The two right shifts differ only in the bits that they shift in.
                let whole = whole_operands(graph, args, op == BinOp::AShr || need + amount <= all, false);
                let width = if lane_bits(need + amount) < whole.bits { plain(lane_bits(need + amount)) } else { whole };
                (width, need + amount)
            }
            Kind::Exact { signed, .. } => (whole_operands(graph, args, signed, false), 64),
            Kind::Saturating { signed, bits, .. } => (Width { bits, signed }, 64),
            Kind::Compare(pred) => (whole_operands(graph, args, pred.is_signed(), true), 64),
            Kind::Un(UnOp::Abs) => (plain(lane_bits(graph[args[0]].fact.signed_width())), 64),
            Kind::Un(UnOp::PopCount) => (whole_operands(graph, args, false, false), 64),
            Kind::Un(UnOp::LeadingZeros) => (whole_operands(graph, args, false, false), 64),
            Kind::Float(_) => (plain(graph[args[0]].ty.bits()), 64),
            Kind::Lookup => (plain(8), 8),
            _ => (plain(all), 64),
        };
        self.widths[id.0] = width;
        for (index, &arg) in args.iter().enumerate() {
            let need = match (node.kind, index) {
                (Kind::Select, 0) => width.bits,
                (Kind::Bin(op), 1) if op.is_shift() => 8,
                _ => operand_need.min(width.bits),
            };
            self.ask(arg, need, width.bits);
        }
    }

    /// The narrowest lanes that the node is in without being converted. `None` if any will do.
    pub fn source(&self, graph: &Graph, id: Id) -> Option<u32> {
        match graph[id].kind {
            kind if kind.is_invariant() => None,
            Kind::Resize { .. } => {
                let from = graph[id].args[0];
                self.source(graph, from).map(|bits| bits.min(graph[from].ty.bits()).min(graph[id].ty.bits()))
            }
            _ => Some(self.widths[id.0].bits),
        }
    }

    /// The cheapest lanes that hold all of a root.
    pub fn whole(&self, graph: &Graph, id: Id) -> u32 {
        graph.fit(id).0.max(self.source(graph, id).unwrap_or(8).min(graph[id].ty.bits()))
    }

    /// If an operation had better widen both operands itself, whether it does so by sign.
    pub fn widens(&self, graph: &Graph, id: Id) -> Option<bool> {
        let (node, half) = (&graph[id], self.widths[id.0].bits / 2);
        let is_narrow = |&arg: &Id| self.source(graph, arg).is_none_or(|bits| bits <= half);
        let pays = match node.kind {
            Kind::Bin(BinOp::Mul) => half == 32 || node.args.iter().all(is_narrow),
            Kind::Bin(BinOp::Add | BinOp::Sub) => {
                node.args.iter().all(|&it| self.source(graph, it).is_some() && is_narrow(&it))
            }
            _ => false,
        };
        let fit = |&signed: &bool| node.args.iter().all(|&arg| graph.fits(arg, half, signed));
        [false, true].into_iter().filter(|_| pays && half >= 8).find(fit)
    }

    /// About how many instructions the nodes take.
    pub fn cost(&self, graph: &Graph, lanes: u32) -> u32 {
        let of_node = |&id: &Id| {
            let (bits, demand) = (self.widths[id.0].bits, self.demands[id.0]);
            let each = match graph[id].kind {
                kind if kind.is_invariant() => return 0,
                Kind::Resize { .. } => {
                    let from = graph[graph[id].args[0]].ty.bits();
                    return conversions(from, from, demand.widest, lanes);
                }
                Kind::Field(_) => 0,
                Kind::Bin(BinOp::Mul) if bits == 64 && self.widens(graph, id).is_none() => LONG_MULTIPLY_COST,
                Kind::Bin(op) if op.is_min_max() && bits == 64 => 2,
                Kind::Un(UnOp::PopCount) => bits.ilog2() - 2,
                Kind::Float(VectorOp::Float(FloatOp::Div | FloatOp::Sqrt)) => 2,
                _ => 1,
            };
            each * parts(bits, lanes) + conversions(bits, demand.narrowest, demand.widest, lanes)
        };
        self.order.iter().map(of_node).sum()
    }
}

/// The instructions that it takes to have a value in all widths between two. Half of the widenings fold into their users.
fn conversions(own: u32, narrowest: u32, widest: u32, lanes: u32) -> u32 {
    let total = |wanted: &dyn Fn(u32) -> bool| -> u32 {
        [8, 16, 32, 64].into_iter().filter(|&bits| wanted(bits)).map(|bits| parts(bits, lanes)).sum()
    };
    total(&|bits| narrowest <= bits && bits < own) + total(&|bits| own < bits && bits <= widest) / 2
}

/// The narrowest lanes that hold some values whole, for an operation that reads them as signed or not. One that only
/// compares them can read sign-extended values either way.
pub fn whole_operands(graph: &Graph, args: &[Id], signed: bool, only_compares: bool) -> Width {
    let all = graph[args[0]].ty.bits();
    let fit = |bits, signed| args.iter().all(|&arg| graph.fits(arg, bits, signed));
    let narrow = [8, 16, 32].into_iter().filter(|&bits| bits < all).find_map(|bits| match fit(bits, false) {
        true => Some(Width { bits, signed: false }),
        false => ((signed || only_compares) && fit(bits, true)).then_some(Width { bits, signed }),
    });
    narrow.unwrap_or(Width { bits: all, signed })
}

/// `None` if a node is opaque, or depends on itself.
fn order(graph: &Graph, roots: &[Id]) -> Option<Vec<Id>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        Open,
        Done,
    }
    let (mut marks, mut order) = (vec![Mark::New; graph.nodes.len()], Vec::new());
    let mut stack: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
    while let Some((id, is_finished)) = stack.pop() {
        match marks[id.0] {
            _ if is_finished => {
                marks[id.0] = Mark::Done;
                order.push(id);
            }
            Mark::Done => {}
            Mark::New if graph[id].kind != Kind::Opaque => {
                marks[id.0] = Mark::Open;
                stack.push((id, true));
                stack.extend(graph[id].args.iter().map(|&arg| (arg, false)));
            }
            _ => return None,
        }
    }
    Some(order)
}
