//! Prints instructions. One that LLVM lacks takes several steps there.

use std::fmt::Write;

use super::function::Body;
use super::signature::{function_attributes, group_type, groups, is_aggregate, result_attributes, result_type};
use super::{commas, put, spaced};
use crate::text::asm;
use crate::text::spelling::*;
use crate::{Access, AliasClass, AsmId, AsmInput, BinOp, Block, CallId, Flags, Op, Ordering, Type, UnOp, Value};

impl Body<'_, '_> {
    fn aggregate(&mut self, ty: &str, elements: &[Value]) -> String {
        elements.iter().enumerate().fold("poison".into(), |partial, (index, &element)| {
            self.step(format!("insertvalue {ty} {partial}, {}, {index}", self.typed(element)))
        })
    }

    pub fn instruction(&mut self, inst: Value) {
        let text = self.operation(inst);
        match self.func.ty(inst) {
            Type::Void => put!(self, "  {text}\n"),
            _ => put!(self, "  {} = {text}\n", self.value(inst)),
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
