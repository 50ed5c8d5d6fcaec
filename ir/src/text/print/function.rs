//! Prints a function's body: names its values and blocks, and spells operands.

use std::fmt::Write;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::signature::{group_type, groups, is_aggregate, result_type, tuple_type};
use super::{Printer, commas, put};
use crate::text::spelling::{TYPES, identifier};
use crate::vector::VectorOp;
use crate::{Block, Function, Global, Op, Slot, Type, Value, Variable, fold};

/// How values and blocks are told apart.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbering {
    /// Counted in the order of the text, so that a change in one pass's workings does not show.
    Dense,
    Ids,
}

/// Hands out names that no other value or block of the function has.
#[derive(Default)]
struct Namer {
    /// For each name in use, the last suffix tried after it.
    taken: FxHashMap<String, u32>,
    unnamed: usize,
}

impl Namer {
    fn unique(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted.to_owned()).or_default();
            *suffix += 1;
            name = format!("{wanted}.{suffix}");
        }
        let spelled = identifier('%', &name);
        self.taken.insert(name, 0);
        spelled
    }

    fn temporary(&mut self) -> String {
        loop {
            let name = format!("t{}", self.unnamed);
            self.unnamed += 1;
            if !self.taken.contains_key(&name) {
                return self.unique(&name);
            }
        }
    }
}

pub(super) struct Body<'p, 'm> {
    pub module: &'p mut Printer<'m>,
    pub func: &'p Function,
    pub out: String,
    namer: Namer,
    /// How each value is written as an operand.
    values: SecondaryMap<Value, String>,
    pub blocks: SecondaryMap<Block, String>,
    pub switch_edges: FxHashMap<(Block, Block), usize>,
}

impl Printer<'_> {
    pub(super) fn function(&mut self, global: Global, func: &Function, numbering: Numbering) {
        let (out, namer, values, blocks) = Default::default();
        let mut body = Body { module: self, func, out, namer, values, blocks, switch_edges: switch_edges(func) };
        let slots = body.name_everything(global, numbering);
        put!(body, "{}:\n", &body.blocks[func.entry()][1..]);
        let params = body.prologue(&slots);
        for block in func.blocks() {
            if block != func.entry() {
                put!(body, "{}:\n", &body.blocks[block][1..]);
            }
            func.insts(block).for_each(|inst| body.instruction(inst));
        }
        let text = body.out;
        self.header("define", global, &func.signature, &params);
        put!(self, " {{\n{text}}}\n");
    }
}

impl Body<'_, '_> {
    /// Returns the stack slots in use.
    fn name_everything(&mut self, global: Global, numbering: Numbering) -> Vec<(Slot, Value)> {
        let func = self.func;
        for (position, block) in func.blocks().enumerate() {
            self.blocks[block] = self.namer.unique(&match func.label(block) {
                Some(label) => format!("label.{label}"),
                None => format!("b{}", if numbering == Numbering::Dense { position } else { block.index() }),
            });
        }
        let mut slots = Vec::new();
        for leaf in func.leaves() {
            match func.op(leaf) {
                Op::Slot(slot) => slots.push((slot, leaf)),
                _ => self.values[leaf] = self.leaf(global, leaf),
            }
        }
        slots.sort_unstable();

        let results = func.all_insts().filter(|&inst| func.ty(inst) != Type::Void);
        let of_slots = slots.iter().map(|&(slot, value)| (value, func.slots[slot].variable));
        let with_variable = |value| (value, func.variable(value));
        let mut values: Vec<(Value, Option<Variable>)> = func
            .params()
            .iter()
            .copied()
            .map(with_variable)
            .chain(of_slots)
            .chain(results.map(with_variable))
            .collect();
        // Named values go first, so that each keeps its own name.
        values.sort_by_key(|(_, variable)| variable.is_none());
        for (value, variable) in values {
            let name = variable.map(|variable| &self.module.variables[variable].name);
            self.values[value] = match (numbering, name) {
                (Numbering::Dense, Some(name)) => self.namer.unique(name),
                (Numbering::Dense, None) => self.namer.temporary(),
                (Numbering::Ids, Some(name)) => identifier('%', &format!("{name}.{value}")),
                (Numbering::Ids, None) => format!("%{value}"),
            };
        }
        slots
    }

    fn leaf(&self, function: Global, leaf: Value) -> String {
        let ty = self.func.ty(leaf);
        match (self.func.op(leaf), ty) {
            (Op::Const(bits), Type::I1) => (bits != 0).to_string(),
            (Op::Const(0), Type::Ptr) => "null".into(),
            (Op::Const(bits), Type::Ptr) => {
                let word = self.module.symbols.target.word();
                format!("inttoptr ({} {} to ptr)", TYPES.of(word), word.signed(bits))
            }
            (Op::Const(bits), Type::F32 | Type::F64) => float_constant(ty, bits),
            (Op::Const(bits), _) => ty.signed(bits).to_string(),
            (Op::WideConst(id), _) => match (self.func.wide_bits(id), ty) {
                (bits, Type::F128) => format!("0xL{:032X}", bits.rotate_left(64)),
                (bits, _) if ty.is_vector() => super::vector::constant(ty, bits),
                (bits, _) => (bits as i128).to_string(),
            },
            (Op::Global(global), _) => self.module.name(global),
            (Op::BlockAddress(block), _) => {
                format!("blockaddress({}, {})", self.module.name(function), self.blocks[block])
            }
            _ => "undef".into(),
        }
    }

    /// Makes the stack slots and takes aggregate parameters apart. Returns the names of LLVM's parameters.
    fn prologue(&mut self, slots: &[(Slot, Value)]) -> Vec<String> {
        let func = self.func;
        for &(slot, value) in slots {
            let info = func.slots[slot];
            let ty = match info.size {
                1 | 2 | 4 | 8 if !info.has_array => format!("i{}", 8 * info.size),
                size => format!("[{size} x i8]"),
            };
            put!(self, "  {} = alloca {ty}, align {}\n", self.values[value], info.align.max(1));
        }
        let mut names = Vec::new();
        for group in groups(&func.signature.params) {
            let (params, values) = (&func.signature.params[group.clone()], &func.params()[group]);
            if !is_aggregate(params) {
                names.push(self.values[values[0]].clone());
                continue;
            }
            let whole = self.namer.temporary();
            for (index, &value) in values.iter().enumerate() {
                put!(self, "  {} = extractvalue {} {whole}, {index}\n", self.values[value], group_type(params));
            }
            names.push(whole);
        }
        names
    }

    /// An operand. In a dump of an invalid function it may have been removed.
    pub fn value(&self, value: Value) -> String {
        if self.values[value].is_empty() { format!("%removed.{value}") } else { self.values[value].clone() }
    }

    pub fn typed(&self, value: Value) -> String {
        format!("{} {}", self.type_of(value), self.value(value))
    }

    pub fn all_typed(&self, values: &[Value]) -> String {
        commas(values.iter().map(|&value| self.typed(value)))
    }

    pub fn type_of(&self, value: Value) -> String {
        let func = self.func;
        match func.op(value) {
            Op::Call(id) => result_type(&func.calls[id].signature.results),
            Op::Asm(id) => tuple_type(func.asms[id].outputs.iter().map(|output| output.ty)),
            Op::Overflow { .. } | Op::CompareExchange(_) if let Some(&last) = func.args(value).last() => {
                tuple_type([func.ty(last), Type::I1].into_iter())
            }
            Op::Vector(VectorOp::LoadFields { count, ty }) => tuple_type(std::iter::repeat_n(ty, count.into())),
            _ => TYPES.word(func.ty(value)).unwrap_or("tuple").into(),
        }
    }

    /// Prints one of the steps that an instruction takes in LLVM, and returns the name of its result.
    pub fn step(&mut self, text: String) -> String {
        let name = self.namer.temporary();
        put!(self, "  {name} = {text}\n");
        name
    }
}

/// How many cases go from one block to another. In LLVM each is an edge, with its own entry in a phi.
fn switch_edges(func: &Function) -> FxHashMap<(Block, Block), usize> {
    let mut counts = FxHashMap::default();
    for block in func.blocks() {
        if let Some(Op::Switch(id)) = func.last_inst(block).map(|last| func.op(last)) {
            let targets = func.cases(id).iter().filter_map(|case| func.succs(block).get(case.successor as usize));
            targets.for_each(|&target| *counts.entry((block, target)).or_default() += 1);
        }
    }
    counts
}

/// In decimal when that is short and exact, and otherwise as the bits of a `double`.
pub(super) fn float_constant(ty: Type, bits: u64) -> String {
    let value = fold::float_value(ty, bits);
    let decimal = format!("{value:.6e}");
    if value.is_finite() && decimal.parse() == Ok(value) {
        decimal
    } else if ty == Type::F32 && value.is_nan() {
        // Converting would make a signalling NaN quiet.
        format!("0x{:016X}", bits >> 31 << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)
    } else {
        format!("0x{:016X}", value.to_bits())
    }
}
