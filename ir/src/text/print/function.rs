//! Prints a function's body.

use std::fmt::Write;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::signature::{
    function_attributes, group_type, groups, is_aggregate, result_attributes, result_type, tuple_type,
};
use super::{Printer, commas, put, spaced};
use crate::text::asm;
use crate::text::spelling::*;
use crate::vector::VectorOp;
use crate::{
    Access, AliasClass, AsmId, AsmInput, BinOp, Block, CallId, Flags, Function, Global, Op, Ordering, Slot, Type, UnOp,
    Value, Variable, fold,
};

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
    module: &'p mut Printer<'m>,
    pub func: &'p Function,
    out: String,
    namer: Namer,
    /// How each value is written as an operand.
    values: SecondaryMap<Value, String>,
    blocks: SecondaryMap<Block, String>,
    switch_edges: FxHashMap<(Block, Block), usize>,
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

    fn aggregate(&mut self, ty: &str, elements: &[Value]) -> String {
        elements.iter().enumerate().fold("poison".into(), |partial, (index, &element)| {
            self.step(format!("insertvalue {ty} {partial}, {}, {index}", self.typed(element)))
        })
    }

    fn instruction(&mut self, inst: Value) {
        let text = self.operation(inst);
        match self.func.ty(inst) {
            Type::Void => put!(self, "  {text}\n"),
            _ => put!(self, "  {} = {text}\n", self.values[inst]),
        }
    }

    fn flags(&self, inst: Value) -> String {
        // LLVM allows `fast` only on a select of floats.
        let is_plain_select = self.func.op(inst) == Op::Select && !self.func.ty(inst).is_float();
        let flags = if is_plain_select { Flags::empty() } else { self.func.flags(inst) };
        spaced(FLAGS.0.iter().filter(|(flag, _)| flags.contains(*flag)).map(|(_, word)| *word))
    }

    /// A call of `llvm.NAME`, overloaded on the types of `overloads`, with the instruction's operands and `extra`.
    pub fn intrinsic(&self, inst: Value, name: &str, overloads: &[Value], extra: &str) -> String {
        let suffix: String = overloads.iter().flat_map(|&value| [".", TYPE_SUFFIXES.of(self.func.ty(value))]).collect();
        let flags = if self.func.flags(inst).contains(Flags::FAST) { "fast " } else { "" };
        format!(
            "call {flags}{} @llvm.{name}{suffix}({}{extra})",
            self.type_of(inst),
            self.all_typed(self.func.args(inst))
        )
    }

    pub fn unary(&self, inst: Value, op: UnOp) -> String {
        let may_be_poison = match op {
            UnOp::Abs if self.func.flags(inst).contains(Flags::NSW) => ", i1 true",
            UnOp::Abs | UnOp::LeadingZeros | UnOp::TrailingZeros => ", i1 false",
            _ => "",
        };
        self.intrinsic(inst, UNARY_INTRINSICS.of(op), &[inst], may_be_poison)
    }

    fn operation(&mut self, inst: Value) -> String {
        let func = self.func;
        let (op, args, ty, flags) = (func.op(inst), func.args(inst), self.type_of(inst), self.flags(inst));
        let untyped = || commas(args.iter().map(|&arg| self.value(arg)));
        match (op, args) {
            (Op::Phi, _) => format!("phi {ty} {}", self.incoming(inst)),
            (Op::Bin(BinOp::RotR), &[a, _]) => {
                format!("call {ty} @llvm.fshr.{ty}({}, {})", self.typed(a), self.all_typed(args))
            }
            (Op::Bin(op @ (BinOp::UMulHigh | BinOp::SMulHigh)), &[a, b]) => {
                let (bits, extend) = (func.ty(inst).bits(), if op == BinOp::SMulHigh { "sext" } else { "zext" });
                let wide = format!("i{}", 2 * bits);
                let [a, b] = [a, b].map(|value| self.step(format!("{extend} {} to {wide}", self.typed(value))));
                let product = self.step(format!("mul {wide} {a}, {b}"));
                format!("trunc {wide} {} to {ty}", self.step(format!("lshr {wide} {product}, {bits}")))
            }
            (Op::Bin(op), _) => match BINARY.word(op) {
                Some(word) => format!("{word} {flags}{ty} {}", untyped()),
                None => self.intrinsic(inst, BINARY_INTRINSICS.of(op), &[inst], ""),
            },
            (Op::Un(op), _) => self.unary(inst, op),
            (Op::Cast(cast), &[a]) => format!("{} {flags}{} to {ty}", CASTS.of(cast), self.typed(a)),
            (Op::ICmp(pred), &[a, _]) => format!("icmp {} {} {}", INT_PREDICATES.of(pred), self.type_of(a), untyped()),
            (Op::FCmp(pred), &[a, _]) => {
                format!("fcmp {flags}{} {} {}", FLOAT_PREDICATES.of(pred), self.type_of(a), untyped())
            }
            (Op::Float(op), _) => match FLOAT.word(op) {
                Some(word) => format!("{word} {flags}{ty} {}", untyped()),
                None => self.intrinsic(inst, FLOAT_INTRINSICS.of(op), &[inst], ""),
            },
            (Op::Select, _) => format!("select {flags}{}", self.all_typed(args)),
            (Op::Freeze, _) => format!("freeze {}", self.all_typed(args)),
            (Op::PtrAdd, _) => format!("getelementptr {flags}i8, {}", self.all_typed(args)),
            (Op::Overflow { op, signed }, &[a, _]) => self.intrinsic(
                inst,
                &format!("{}{}.with.overflow", if signed { 's' } else { 'u' }, BINARY.of(op)),
                &[a],
                "",
            ),
            (Op::Extract(index), &[tuple]) => format!("extractvalue {}, {index}", self.typed(tuple)),
            (Op::Vector(op), _) => self.vector_operation(inst, op),
            (Op::Splat, &[lane]) => {
                let first = self.step(format!("insertelement {ty} poison, {}, i64 0", self.typed(lane)));
                format!("shufflevector {ty} {first}, {ty} poison, <{} x i32> zeroinitializer", func.ty(inst).lanes())
            }
            _ if let Some(access) = op.access() => self.memory_operation(inst, access),
            (Op::Fence(ordering), _) => format!("fence {}", ORDERINGS.of(ordering)),
            (Op::Prefetch { write, locality }, _) => {
                self.intrinsic(inst, "prefetch", args, &format!(", i32 {}, i32 {locality}, i32 1", u8::from(write)))
            }
            (Op::Call(id), &[callee, ref arguments @ ..]) => self.call(id, callee, arguments),
            (Op::Asm(id), _) => self.inline_asm(id, &ty, args),
            (Op::Alloca { align_log2 }, _) => {
                format!("alloca i8, {}, align {}", self.all_typed(args), 1_u64 << align_log2)
            }
            (Op::StackSave, _) => self.intrinsic(inst, "stacksave", &[inst], ""),
            (Op::StackRestore, _) => self.intrinsic(inst, "stackrestore", args, ""),
            (Op::VaStart, _) => self.intrinsic(inst, "va_start", args, ""),
            (Op::FrameAddress, _) => self.intrinsic(inst, "frameaddress", &[inst], "i32 0"),
            (Op::ReturnAddress, _) => self.intrinsic(inst, "returnaddress", &[], "i32 0"),
            (Op::Assume, _) => self.intrinsic(inst, "assume", &[], ""),
            (Op::IsConstant, _) => self.intrinsic(inst, "is.constant", args, ""),
            (Op::ObjectSize { minimum }, &[pointer]) => {
                self.intrinsic(inst, "objectsize", &[inst, pointer], &format!(", i1 {minimum}, i1 true, i1 false"))
            }
            (Op::VaPackLength, _) => {
                self.module.uses_va_pack_length = true;
                format!("call i32 @{VA_PACK_LENGTH}()")
            }
            (Op::Trap, _) => self.intrinsic(inst, "trap", &[], ""),
            _ if op.is_terminator() => self.terminator(inst),
            _ => format!("{op:?} {ty} ({})", self.all_typed(args)),
        }
    }

    fn incoming(&self, phi: Value) -> String {
        let block = self.func.block(phi);
        let mut edges: Vec<_> = self.func.preds(block).iter().zip(self.func.args(phi)).collect();
        edges.sort_unstable();
        commas(edges.into_iter().flat_map(|(&pred, &value)| {
            let count = self.switch_edges.get(&(pred, block)).copied().unwrap_or(1);
            std::iter::repeat_n(format!("[ {}, {} ]", self.value(value), self.blocks[pred]), count)
        }))
    }

    fn memory_operation(&mut self, inst: Value, access: Access) -> String {
        let (op, args, align) = (self.func.op(inst), self.func.args(inst), access.align());
        let volatile = if access.volatile { "volatile " } else { "" };
        let (atomic, ordering) = match ORDERINGS.word(access.ordering) {
            Some(word) => ("atomic ", format!(" {word}")),
            None => ("", String::new()),
        };
        let mut text = match (op, args) {
            (Op::Load(_), _) => {
                format!("load {atomic}{volatile}{}, {}{ordering}", self.type_of(inst), self.all_typed(args))
            }
            (Op::Store(_), &[address, value]) => {
                format!("store {atomic}{volatile}{}{ordering}", self.all_typed(&[value, address]))
            }
            (Op::AtomicRmw(op, _), _) => {
                format!("atomicrmw {volatile}{} {}{ordering}", ATOMIC_OPERATIONS.of(op), self.all_typed(args))
            }
            (Op::CompareExchange(_), _) => {
                let on_failure = match access.ordering {
                    Ordering::Release => Ordering::Relaxed,
                    Ordering::AcquireRelease => Ordering::Acquire,
                    ordering => ordering,
                };
                format!("cmpxchg {volatile}{}{ordering} {}", self.all_typed(args), ORDERINGS.of(on_failure))
            }
            _ => {
                let name = match op {
                    Op::MemCopy(_) => "memcpy.p0.p0",
                    Op::MemMove(_) => "memmove.p0.p0",
                    _ => "memset.p0",
                };
                let operands = commas(args.iter().map(|&arg| match self.func.ty(arg) {
                    Type::Ptr => format!("ptr align {align} {}", self.value(arg)),
                    _ => self.typed(arg),
                }));
                let word = TYPES.of(self.module.symbols.target.word());
                return format!("call void @llvm.{name}.{word}({operands}, i1 {})", access.volatile);
            }
        };
        _ = write!(text, ", align {align}");
        if access.class != AliasClass::Any {
            _ = write!(text, ", !tbaa !{}", self.module.alias_tag(access.class));
        }
        if access.member != 0 {
            _ = write!(text, ", !member !{{i32 {}}}", access.member);
        }
        text
    }

    fn call(&mut self, id: CallId, callee: Value, values: &[Value]) -> String {
        let info = &self.func.calls[id];
        let signature = &info.signature;
        let mut arguments = Vec::new();
        for group in groups(&signature.params) {
            let (params, values) = (&signature.params[group.clone()], values.get(group).unwrap_or_default());
            let value = match values {
                &[only] if !is_aggregate(params) => self.value(only),
                _ => self.aggregate(&group_type(params), values),
            };
            arguments.push(format!("{} {value}", self.module.parameter(params)));
        }
        let mut ty = result_attributes(signature, info.attributes) + &result_type(&signature.results);
        if let Some(count) = signature.variadic_from {
            let named = groups(&signature.params[..count]).map(|group| group_type(&signature.params[group]));
            _ = write!(ty, " ({})", commas(named.chain(["...".into()])));
        }
        let forwards = if info.forwards_variadics { format!(" {FORWARDS_VARIADICS}") } else { String::new() };
        format!(
            "call {ty} {}({}){}{forwards}",
            self.value(callee),
            commas(arguments),
            function_attributes(info.attributes)
        )
    }

    fn inline_asm(&self, id: AsmId, ty: &str, args: &[Value]) -> String {
        let statement = &self.func.asms[id];
        let operands = commas(args.iter().zip(&statement.inputs).map(|(&arg, input)| match input {
            AsmInput::Memory => format!("ptr elementtype(i8) {}", self.value(arg)),
            _ => self.typed(arg),
        }));
        let types = args.iter().map(|&arg| self.func.ty(arg));
        format!("call {ty} {}({operands})", asm::print(statement, types, self.module.symbols.target))
    }

    fn terminator(&mut self, inst: Value) -> String {
        let func = self.func;
        let (args, succs) = (func.args(inst), func.succs(func.block(inst)));
        let label = |&block: &Block| format!("label {}", self.blocks[block]);
        let labels = || commas(succs.iter().map(label));
        match (func.op(inst), args) {
            (Op::Br, _) => format!("br {}", labels()),
            (Op::CondBr(odds), _) => {
                let weights = odds.map_or(String::new(), |odds| {
                    format!(", !prof !{{!\"branch_weights\", i32 {}, i32 {}}}", odds.0, odds.opposite().0)
                });
                format!("br {}, {}{weights}", self.all_typed(args), labels())
            }
            (Op::Switch(id), &[on]) => {
                let ty = func.ty(on);
                let label = |index: u32| succs.get(index as usize).map(label).unwrap_or_default();
                let mut text = format!("switch {}, {} [\n", self.typed(on), label(0));
                for case in func.cases(id) {
                    _ = writeln!(text, "    {} {}, {}", TYPES.of(ty), ty.signed(case.value), label(case.successor));
                }
                text + "  ]"
            }
            (Op::IndirectBr, _) => format!("indirectbr {}, [{}]", self.all_typed(args), labels()),
            (Op::Ret, []) => "ret void".into(),
            (Op::Ret, &[only]) => format!("ret {}", self.typed(only)),
            (Op::Ret, _) => {
                let ty = result_type(&func.signature.results);
                format!("ret {ty} {}", self.aggregate(&ty, args))
            }
            _ => "unreachable".into(),
        }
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
