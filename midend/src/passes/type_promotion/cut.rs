//! Where to extend: a minimum cut between the values with garbage above them and the users that cannot take it.
//!
//! Garbage flows from a value's instruction to its readers, and on through values that inherit their form. It can
//! be stopped right after the instruction, at the start of a block that reads it, or at one reader, each at the cost
//! of how often that place runs.

use minicc_ir::{Block, Function, Use, Value};
use rustc_hash::FxHashMap;

use super::Web;
use super::forms::{Forms, Supply};

/// How many edges the search for one web's cut may look at.
const BUDGET: usize = 200_000;
/// Of equal places the latest is best: it keeps the extension off the chain that a loop carries, and leaves the code
/// as it was if nothing is gained.
const EARLY_PENALTY: f32 = 1.01;
const SOURCE: usize = 0;
const SINK: usize = 1;

/// Where an operand gets its extension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// The value has it for free, or from its own operands.
    Nowhere,
    AfterDefinition,
    StartOfBlock,
    AtUse,
}

pub struct Cut {
    network: Network,
    /// For each value: its supply, and the first of its two nodes, before and after an extension that follows it.
    values: FxHashMap<Value, (Supply, usize)>,
    blocks: FxHashMap<(Value, Block), usize>,
    has_garbage: Vec<bool>,
}

impl Cut {
    pub fn new(func: &Function, forms: &Forms<'_>, web: &Web) -> Option<Self> {
        let network = Network { first: vec![None; 2], edges: Vec::new() };
        let mut this =
            Self { network, values: FxHashMap::default(), blocks: FxHashMap::default(), has_garbage: Vec::new() };
        let mut pending = Vec::new();
        for demand in &web.demands {
            pending.extend(demand.operands(func).map(|usage| (usage, SINK, demand.cost)));
        }
        while let Some((usage, reader, cost)) = pending.pop() {
            let value = func.arg(usage.user, usage.index);
            let (supply, node) = match this.values.get(&value) {
                Some(&known) => known,
                None => this.add_value(func, forms, value, web.signed, &mut pending),
            };
            if supply == Supply::Free {
                continue;
            }
            let mut from = node + 1;
            if !func.is_phi(usage.user) {
                from = *this.blocks.entry((value, func.block(usage.user))).or_insert_with(|| {
                    let block_node = this.network.add_node();
                    this.network.add_edge(node + 1, block_node, forms.frequency(func, usage) * EARLY_PENALTY.powi(2));
                    block_node
                });
            }
            this.network.add_edge(from, reader, cost);
        }
        this.has_garbage = this.network.source_side()?;
        Some(this)
    }

    fn add_value(
        &mut self,
        func: &Function,
        forms: &Forms<'_>,
        value: Value,
        signed: bool,
        pending: &mut Vec<(Use, usize, f32)>,
    ) -> (Supply, usize) {
        let (supply, node) = (forms.supply(func, value, signed), self.network.add_node());
        self.network.add_node();
        let often =
            forms.cfg.frequencies(func, forms.world.symbols()).block(func.block_of(value).unwrap_or(func.entry()));
        let weight = if let Supply::Garbage(weight) = supply { weight } else { 1.0 };
        self.network.add_edge(node, node + 1, weight * often * EARLY_PENALTY);
        match supply {
            Supply::Free => {}
            Supply::Garbage(_) => self.network.add_edge(SOURCE, node, f32::INFINITY),
            Supply::Inherited => {
                let count = func.args(value).len();
                let operands =
                    (count - forms.may_inherit_from(func, value).len()..count).map(|index| Use { user: value, index });
                pending.extend(operands.map(|usage| (usage, node, forms.frequency(func, usage))));
            }
        }
        *self.values.entry(value).or_insert((supply, node))
    }

    /// Whether the web needs any extension at all.
    pub fn has_garbage_source(&self) -> bool {
        self.network.first[SOURCE].is_some()
    }

    pub fn supply(&self, value: Value) -> Supply {
        self.values[&value].0
    }

    pub fn place(&self, func: &Function, usage: Use) -> Place {
        let value = func.arg(usage.user, usage.index);
        let (supply, node) = self.values[&value];
        let block_node = self.blocks.get(&(value, func.block(usage.user))).filter(|_| !func.is_phi(usage.user));
        match () {
            () if supply == Supply::Free || !self.has_garbage[node] => Place::Nowhere,
            () if !self.has_garbage[node + 1] => Place::AfterDefinition,
            () if block_node.is_some_and(|&node| !self.has_garbage[node]) => Place::StartOfBlock,
            () => Place::AtUse,
        }
    }
}

/// A flow network. Edge `e ^ 1` is the reverse of edge `e`.
struct Network {
    first: Vec<Option<usize>>,
    edges: Vec<Edge>,
}

struct Edge {
    to: usize,
    room: f32,
    next: Option<usize>,
}

impl Network {
    fn add_node(&mut self) -> usize {
        self.first.push(None);
        self.first.len() - 1
    }

    fn add_edge(&mut self, from: usize, to: usize, capacity: f32) {
        for (from, to, room) in [(from, to, capacity), (to, from, 0.0)] {
            let next = self.first[from].replace(self.edges.len());
            self.edges.push(Edge { to, room, next });
        }
    }

    /// Which nodes the source still reaches at the greatest flow (Edmonds and Karp), unless the budget runs out.
    fn source_side(&mut self) -> Option<Vec<bool>> {
        let mut budget = BUDGET;
        let (mut arrived_by, mut queue) = (vec![None; self.first.len()], Vec::new());
        loop {
            queue.drain(..).for_each(|node: usize| arrived_by[node] = None);
            queue.push(SOURCE);
            let mut next = 0;
            while let Some(&node) = queue.get(next).filter(|_| arrived_by[SINK].is_none()) {
                next += 1;
                for edge in std::iter::successors(self.first[node], |&edge| self.edges[edge].next) {
                    budget = budget.checked_sub(1)?;
                    let Edge { to, room, .. } = self.edges[edge];
                    if room > 0.0 && to != SOURCE && arrived_by[to].is_none() {
                        arrived_by[to] = Some(edge);
                        queue.push(to);
                    }
                }
            }
            if arrived_by[SINK].is_none() {
                return Some(arrived_by.iter().map(Option::is_some).collect());
            }
            let path: Vec<_> =
                std::iter::successors(arrived_by[SINK], |&edge| arrived_by[self.edges[edge ^ 1].to]).collect();
            let flow = path.iter().map(|&edge| self.edges[edge].room).fold(f32::INFINITY, f32::min);
            for edge in path {
                self.edges[edge].room -= flow;
                self.edges[edge ^ 1].room += flow;
            }
        }
    }
}
