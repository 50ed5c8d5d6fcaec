//! Makes a graph of a loop's body. Both sides of each branch are computed, and the fields of memory are variables.

use minicc_ir::vector::{self, VectorOp};
use minicc_ir::{BinOp, Block, Cast, Data, FloatOp, FloatPred, Function, IntPred, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::graph::{Graph, Id, Kind, MASK, mask_fact};
use super::streams::Memory;
use crate::analysis::fact::Fact;
use crate::analysis::induction::{Counter, Induction};
use crate::analysis::knowledge::World;
use crate::analysis::transfer;
use crate::context::Cfg;
use crate::edit::loops::SimpleLoop;
use crate::pattern::Pattern;

const MOST_CASES: usize = 12;
const MOST_ENTRIES: i64 = 80;
const DEPTH: u32 = 4;

pub struct Body {
    pub graph: Graph,
    /// What each field holds at the end.
    pub fields: Vec<Id>,
    /// For each stream, whether it has been stored to.
    pub changes: Vec<Id>,
    /// The set of fields that every path reads or writes.
    pub touched: u64,
    pub carried: Vec<Cycle>,
}

/// A phi of the header that is not a counter.
pub struct Cycle {
    pub phi: Value,
    /// It is `Kind::Opaque` so far.
    pub node: Id,
    pub next: Id,
}

/// A load of `base[offset + index]`, from constant bytes.
pub struct Table<'a> {
    base: Value,
    offset: i64,
    index: Value,
    data: &'a Data,
}

impl<'a> Table<'a> {
    pub fn read_by(func: &Function, world: World<'a>, load: Value) -> Option<Self> {
        let (indexed, after) = func.strip_offsets(func.arg(load, 0));
        let (start, index) = func.as_ptr_add(indexed).filter(|_| func.ty(load) == Type::I8)?;
        let (base, before) = func.strip_offsets(start);
        let Op::Global(global) = func.op(base) else { return None };
        let data = world.constant_data(global).filter(|data| data.relocations.is_empty())?;
        Some(Self { base, offset: i32::try_from(before.checked_add(after)?).ok()?.into(), index, data })
    }
}

#[derive(Clone)]
struct State {
    /// `Body::fields`, and then `Body::changes`.
    fields: Vec<Id>,
    touched: u64,
}

struct Translator<'a> {
    func: &'a Function,
    world: World<'a>,
    cfg: &'a Cfg,
    shape: SimpleLoop<'a>,
    memory: &'a Memory,
    graph: Graph,
    nodes: FxHashMap<Value, Id>,
    /// At the end of each block so far.
    states: FxHashMap<Block, State>,
    /// For each block, when it goes to each successor after the first that it tests for.
    tests: FxHashMap<Block, SmallVec<[(Id, Block); 1]>>,
}

pub fn body(
    func: &Function,
    world: World<'_>,
    cfg: &Cfg,
    induction: &Induction<'_>,
    most_trips: u64,
    memory: &Memory,
) -> Option<Body> {
    let (shape, (graph, nodes, states, tests)) = (induction.shape, Default::default());
    let mut this = Translator { func, world, cfg, shape, memory, graph, nodes, states, tests };
    for phi in func.phis(shape.header) {
        let ty = graph_type(func.ty(phi));
        let node = match induction.counter(phi).filter(|_| func.ty(phi).is_int()) {
            Some(counter) => {
                let step = this.graph.constant(ty, counter.step as u64);
                this.graph.add(Kind::Counter(phi), ty, &[step], this.counter_fact(counter, most_trips))
            }
            None => this.graph.add(Kind::Opaque, ty, &[], this.outside_fact(phi)),
        };

        this.nodes.insert(phi, node);
    }
    shape.blocks().iter().try_for_each(|&block| this.block(block))?;
    let cycle = |phi| Cycle { phi, node: this.node(phi), next: this.node(func.incoming(phi, shape.latch)) };
    let carried = func.phis(shape.header).filter(|&phi| induction.counter(phi).is_none()).map(cycle).collect();
    let State { mut fields, touched } = this.states.remove(&shape.latch)?;
    Some(Body { graph: this.graph, changes: fields.split_off(memory.field_count()), fields, touched, carried })
}

fn graph_type(ty: Type) -> Type {
    Type::int(ty.bits()).filter(|&it| it != Type::I1 && it.is_small_int()).unwrap_or(MASK)
}

fn is_supported(ty: Type) -> bool {
    ty.is_small_int() || matches!(ty, Type::F32 | Type::F64)
}

impl Translator<'_> {
    fn outside_fact(&self, value: Value) -> Fact {
        match self.func.ty(value) {
            Type::I1 => mask_fact(),
            ty if ty.is_small_int() => transfer::shallow(self.func, self.world, value, DEPTH, true),
            ty => Fact::any(graph_type(ty)),
        }
    }

    fn counter_fact(&self, counter: &Counter, most_trips: u64) -> Fact {
        let (ty, start) = (self.func.ty(counter.phi), self.outside_fact(counter.start));
        let travel = i128::from(counter.step) * i128::from(most_trips);
        let (least, most) = (i128::from(start.smin) + travel.min(0), i128::from(start.smax) + travel.max(0));
        let any = Fact::any(ty);
        let stays_inside = i128::from(any.smin) <= least && most <= i128::from(any.smax);
        if stays_inside { Fact { smin: least as i64, smax: most as i64, ..any }.tightened(ty) } else { any }
    }

    fn node(&mut self, value: Value) -> Id {
        if let Some(&id) = self.nodes.get(&value) {
            return id;
        }
        let ty = self.func.ty(value);
        let id = match self.func.as_const(value) {
            _ if !is_supported(ty) => self.graph.opaque(MASK),
            Some(bits) => self.graph.constant(graph_type(ty), if ty == Type::I1 { bits.wrapping_neg() } else { bits }),
            None => self.graph.add(Kind::Invariant(value), graph_type(ty), &[], self.outside_fact(value)),
        };
        *self.nodes.entry(value).or_insert(id)
    }

    fn block(&mut self, block: Block) -> Option<()> {
        let (func, is_header) = (self.func, block == self.shape.header);
        let mut state = if is_header { self.first_state() } else { self.merged_state(block)? };
        for inst in func.insts(block) {
            let id = match func.op(inst) {
                Op::Phi if is_header => continue,
                Op::Phi => {
                    let incoming: SmallVec<[Id; 4]> = func.args(inst).iter().map(|&arg| self.node(arg)).collect();
                    self.merge(block, &incoming)?
                }
                Op::Load(_) => self.load(inst, &mut state),
                Op::Store(_) => {
                    self.store(inst, &mut state);
                    continue;
                }
                _ if func.ty(inst) == Type::Void => continue,
                _ => self.compute(inst).unwrap_or_else(|| self.graph.opaque(graph_type(func.ty(inst)))),
            };
            self.nodes.insert(inst, id);
        }
        self.states.insert(block, state);
        let tests = self.tests(block)?;
        self.tests.insert(block, tests);
        Some(())
    }

    fn first_state(&mut self) -> State {
        let mut fields = Vec::with_capacity(self.memory.field_count());
        for stream in &self.memory.streams {
            let ty = Type::int_vector(self.memory.family(stream).bits()).lane();
            fields.extend(stream.fields().map(|field| self.graph.add(Kind::Field(field), ty, &[], Fact::any(ty))));
        }
        fields.extend(std::iter::repeat_n(self.graph.constant(MASK, 0), self.memory.streams.len()));
        State { fields, touched: 0 }
    }

    /// `None` if a predecessor comes later, as it does in a cycle with several entries.
    fn merged_state(&mut self, block: Block) -> Option<State> {
        let before: Vec<State> =
            self.func.preds(block).iter().map(|pred| self.states.get(pred).cloned()).collect::<Option<_>>()?;
        let touched = before.iter().fold(u64::MAX, |all, state| all & state.touched);
        let field = |field| self.merge(block, &before.iter().map(|it| it.fields[field]).collect::<SmallVec<[Id; 4]>>());
        Some(State { fields: (0..before[0].fields.len()).map(field).collect::<Option<_>>()?, touched })
    }

    fn tests(&mut self, block: Block) -> Option<SmallVec<[(Id, Block); 1]>> {
        let (last, succs) = (self.func.terminator(block), self.func.succs(block));
        let Some(&on) = self.func.args(last).first().filter(|_| block != self.shape.latch) else {
            return Some(SmallVec::new());
        };
        let (on, Op::Switch(id)) = (self.node(on), self.func.op(last)) else {
            let holds = self.node(on);
            return Some([(self.graph.not(holds), succs[1])].into());
        };
        let cases = Some(self.func.cases(id)).filter(|cases| cases.len() <= MOST_CASES)?;
        let mut tests: SmallVec<_> = succs[1..].iter().map(|&succ| (self.graph.constant(MASK, 0), succ)).collect();
        for run in cases.chunk_by(|a, b| a.successor == b.successor && a.value + 1 == b.value) {
            let (any, _) = &mut tests[run[0].successor as usize - 1];
            let inside = self.graph.is_within(on, run[0].value, run.len() as u64);
            *any = self.graph.bin(BinOp::Or, *any, inside);
        }
        Some(tests)
    }

    /// Chooses among what the predecessors of `join` give, by the branches between it and its dominator.
    fn merge(&mut self, join: Block, incoming: &[Id]) -> Option<Id> {
        if incoming.iter().all(|&id| id == incoming[0]) {
            return Some(incoming[0]);
        }
        let (func, top) = (self.func, self.cfg.dominators.parent(join)?);
        let between = self.shape.blocks().iter().skip_while(|&&it| it != top).take_while(|&&it| it != join);
        // What `join` gets if control goes on to it from each block.
        let mut outcomes = FxHashMap::<Block, Id>::default();
        for &block in between.collect::<SmallVec<[_; 8]>>().into_iter().rev() {
            let by_way_of = |succ: Block| match succ == join {
                true => Some(incoming[func.pred_index(join, block)]),
                false => outcomes.get(&succ).copied(),
            };
            let mut outcome = by_way_of(func.succs(block)[0]);
            for &(test, succ) in &self.tests[&block] {
                outcome = match (by_way_of(succ), outcome) {
                    (Some(yes), Some(no)) => Some(self.graph.select(test, yes, no)),
                    (yes, no) => yes.or(no),
                };
            }
            outcomes.extend(outcome.map(|outcome| (block, outcome)));
        }
        outcomes.get(&top).copied()
    }

    fn load(&mut self, inst: Value, state: &mut State) -> Id {
        let (ty, mut whole) = (graph_type(self.func.ty(inst)), None);
        for (field, place) in self.memory.fields_of(inst).into_iter().zip(0..) {
            state.touched |= 1 << field;
            let shift = place * self.graph[state.fields[field]].ty.bits();
            let part = self.graph.resize(state.fields[field], ty, false);
            let part = self.graph.bin_const(BinOp::Shl, part, shift.into());
            whole = Some(whole.map_or(part, |lower| self.graph.bin(BinOp::Add, lower, part)));
        }
        match whole {
            Some(whole) => whole,
            None if self.shape.is_invariant(self.func, self.func.arg(inst, 0)) => self.node(inst),
            None => self.look_up(inst).unwrap_or_else(|| self.graph.opaque(ty)),
        }
    }

    /// One `Lookup` for each 16 entries that the index may reach.
    fn look_up(&mut self, load: Value) -> Option<Id> {
        let Table { base, offset, index, data } = Table::read_by(self.func, self.world, load)?;
        let (index, size) = (self.node(index), data.size as i64);
        let Fact { smin, smax, .. } = self.graph[index].fact;
        let (first, last) = (smin.saturating_add(offset).max(0), smax.saturating_add(offset).min(size - 1));
        (0..MOST_ENTRIES).contains(&last.checked_sub(first)?).then_some(())?;
        let entries = (0..16).map(|at| data.bytes.get(at).map_or(0, |&byte| byte.into()));
        let small =
            self.graph.add(Kind::Bytes(vector::from_lanes(Type::V16I8, entries)), Type::I8, &[], Fact::any(Type::I8));
        let (index, mut found) = (self.graph.resize(index, Type::I8, false), self.graph.constant(Type::I8, 0));
        for start in (first..=last).step_by(16).map(|start| start.min(size - 16).max(0)) {
            let row = self.graph.add(Kind::Row { table: base, start }, Type::I8, &[], Fact::any(Type::I8));
            let place = self.graph.bin_const(BinOp::Add, index, (offset - start) as u64);
            let entry = self.graph.add(
                Kind::Lookup,
                Type::I8,
                &[if size < 16 { small } else { row }, place],
                Fact::any(Type::I8),
            );
            found = self.graph.bin(BinOp::Or, found, entry);
        }
        Some(found)
    }

    fn store(&mut self, inst: Value, state: &mut State) {
        let whole = self.node(self.func.arg(inst, 1));
        for (field, place) in self.memory.fields_of(inst).into_iter().zip(0..) {
            state.touched |= 1 << field;
            let stream = self.memory.streams.partition_point(|stream| stream.fields().end <= field);
            state.fields[self.memory.field_count() + stream] = self.graph.constant(MASK, u64::MAX);
            let ty = self.graph[state.fields[field]].ty;
            let part = self.graph.bin_const(BinOp::LShr, whole, (place * ty.bits()).into());
            state.fields[field] = self.graph.resize(part, ty, false);
        }
    }

    fn compute(&mut self, inst: Value) -> Option<Id> {
        let (func, ty) = (self.func, graph_type(self.func.ty(inst)));
        func.args(inst).iter().chain([&inst]).all(|&value| is_supported(func.ty(value))).then_some(())?;
        let args: SmallVec<[Id; 3]> = func.args(inst).iter().map(|&arg| self.node(arg)).collect();
        let (graph, on_masks) = (&mut self.graph, func.ty(*func.args(inst).first()?) == Type::I1);
        Some(match (func.op(inst), &args[..]) {
            (Op::Bin(op), &[a, b]) if !on_masks || op.is_bitwise() => graph.flagged(op, a, b, func.flags(inst)),
            (Op::Un(op), &[a]) if !on_masks => graph.unary(op, a),
            (Op::ICmp(pred), &[a, b]) if !on_masks || pred.is_equality() => graph.compare(pred, a, b),
            (Op::Select, &[mask, yes, no]) => graph.select(mask, yes, no),
            (Op::Freeze, &[a]) if on_masks => a,
            (Op::Freeze, &[a]) => graph.add(Kind::Resize { signed: false }, ty, &[a], Fact::any(ty)),
            (Op::Cast(Cast::Trunc), &[a]) if func.ty(inst) == Type::I1 => {
                let (bit, zero) = (graph.bin_const(BinOp::And, a, 1), graph.constant(graph[a].ty, 0));
                graph.compare(IntPred::Ne, bit, zero)
            }
            (Op::Cast(Cast::ZExt), &[a]) if on_masks => {
                let mask = graph.resize(a, ty, true);
                graph.neg(mask)
            }
            (Op::Cast(cast @ (Cast::ZExt | Cast::SExt | Cast::Trunc | Cast::Bitcast)), &[a]) => {
                graph.resize(a, ty, cast == Cast::SExt)
            }
            (Op::Cast(cast @ (Cast::SiToFp | Cast::UiToFp)), &[a]) if !on_masks && graph[a].ty <= ty => {
                let wide = graph.resize(a, ty, cast == Cast::SiToFp);
                graph.add(Kind::Float(VectorOp::Convert(cast)), ty, &[wide], Fact::any(ty))
            }
            (Op::Cast(cast @ (Cast::FpToSi | Cast::FpToUi)), &[a])
                if ty <= graph[a].ty && func.ty(inst) != Type::I1 =>
            {
                let wide = graph.add(Kind::Float(VectorOp::Convert(cast)), graph[a].ty, &[a], Fact::any(graph[a].ty));
                graph.resize(wide, ty, false)
            }
            (Op::Float(op), _) if op != FloatOp::CopySign => {
                graph.add(Kind::Float(VectorOp::Float(op)), ty, &args, Fact::any(ty))
            }
            (Op::FCmp(pred), &[a, b]) => float_compare(graph, pred, a, b)?,
            _ => return None,
        })
    }
}

fn float_compare(graph: &mut Graph, pred: FloatPred, a: Id, b: Id) -> Option<Id> {
    use FloatPred::*;
    match pred {
        Oeq | Ogt | Oge => Some(graph.add(Kind::Float(VectorOp::FloatCompare(pred)), MASK, &[a, b], mask_fact())),
        Olt | Ole => float_compare(graph, pred.swapped(), b, a),
        Une | Ugt | Uge | Ult | Ule => float_compare(graph, pred.inverse(), a, b).map(|opposite| graph.not(opposite)),
        One | Ord | Uno | Ueq => None,
    }
}
