//! Runs IR, with poison and undefined behaviour, to give it a meaning that passes can be checked against.
//!
//! As in LLVM, a broken flag or a shift by the width gives poison, which spreads to whatever uses it. Branching on
//! poison, storing, passing or returning it, and using it as an address or a divisor, are undefined. Alias tags and
//! `noalias` are not checked: the caller's inputs must respect them.

mod arithmetic;
mod calls;
mod memory;
#[cfg(test)]
mod tests;
mod vector;

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

pub use calls::Effect;
pub use memory::{Byte, Memory, Object, Owner};

use crate::vector::{VectorOp, splat};
use crate::{Access, BinOp, Block, Cast, Flags, Function, Global, IntPred, Module, Op, RmwOp, Type, Value};

const CALL_DEPTH_LIMIT: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Certainty {
    #[default]
    Exact,
    /// One of several right values: it comes from `undef`, fresh memory, frozen poison or a stack address.
    Arbitrary,
    Poison,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Scalar {
    /// Zero-extended.
    pub bits: u128,
    pub certainty: Certainty,
    /// For a pointer, the index in memory of the object that it may reach.
    pub object: Option<u32>,
}

impl Scalar {
    pub const POISON: Self = Self { bits: 0, certainty: Certainty::Poison, object: None };

    pub fn new(bits: u128) -> Self {
        Self { bits, ..Self::default() }
    }

    /// Bits that a wrong rewrite is unlikely to get right by luck.
    fn arbitrary(ty: Type) -> Self {
        Self::new(0xa5c3_96e1_b7d2_8f4b_c9a3_d6e5_b18d_f29b & mask(ty)).at_best(Certainty::Arbitrary)
    }

    fn at_best(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.max(certainty), ..self }
    }
}

/// All of a type's bits.
pub fn mask(ty: Type) -> u128 {
    u128::MAX.checked_shr(128 - ty.bits()).unwrap_or(0)
}

/// Why a call did not return.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stop {
    Undefined(&'static str),
    /// A trap, or a call of a function that does not return.
    Exited,
    OutOfFuel,
    /// Something that the interpreter does not model.
    Unsupported(&'static str),
}

pub type Results = SmallVec<[Scalar; 2]>;

pub struct Machine<'m> {
    module: &'m Module,
    /// The memory with which each run starts.
    initial: Memory,
    globals: SecondaryMap<Global, Scalar>,
    /// The values of every call in progress, one frame after another.
    registers: Vec<Scalar>,
    depth: usize,
    pub memory: Memory,
    /// Instructions left to run.
    pub fuel: u64,
    /// What the outside world has seen so far.
    pub effects: Vec<Effect>,
    /// Whether a branch or an address depended on an arbitrary value, so that another right run could differ widely.
    pub made_a_choice: bool,
}

/// A call in progress.
struct Frame<'m> {
    func: &'m Function,
    /// Where its values start in `Machine::registers`.
    base: usize,
    arguments: &'m [Scalar],
    /// Its first object in memory. Its slots come first, in order.
    first_object: usize,
    /// The elements of each tuple, which a tuple's register has the index of.
    tuples: Vec<Results>,
}

impl<'m> Machine<'m> {
    /// Adds the module's globals to `memory`, which has the caller's own objects.
    pub fn new(module: &'m Module, mut memory: Memory) -> Result<Self, Stop> {
        let globals = memory.add_globals(module)?;
        let (registers, effects) = Default::default();
        Ok(Self {
            module,
            initial: memory.clone(),
            globals,
            registers,
            depth: 0,
            memory,
            fuel: 0,
            effects,
            made_a_choice: false,
        })
    }

    /// Calls a function, starting from the first state of memory.
    pub fn run(&mut self, function: Global, arguments: &[Scalar], fuel: u64) -> Result<Results, Stop> {
        self.memory.clone_from(&self.initial);
        self.registers.clear();
        self.effects.clear();
        (self.depth, self.fuel, self.made_a_choice) = (0, fuel, false);
        let Some(func) = &self.module.bodies[function] else {
            return Err(Stop::Unsupported("a function with no body"));
        };
        self.enter(func, arguments)
    }

    fn enter(&mut self, func: &Function, arguments: &[Scalar]) -> Result<Results, Stop> {
        if self.depth == CALL_DEPTH_LIMIT {
            return Err(Stop::OutOfFuel);
        }
        let (base, first_object) = (self.registers.len(), self.memory.objects.len());
        self.registers.resize(base + func.value_count(), Scalar::default());
        for slot in func.slots.values() {
            self.memory.add_stack_object(slot.size, slot.align)?;
        }
        self.depth += 1;
        let results = self.blocks(&mut Frame { func, base, arguments, first_object, tuples: Vec::new() })?;
        self.depth -= 1;
        self.registers.truncate(base);
        self.memory.free_stack_from(first_object);
        Ok(results)
    }

    fn blocks(&mut self, frame: &mut Frame) -> Result<Results, Stop> {
        let func = frame.func;
        let mut block = func.entry();
        let mut args = SmallVec::<[Scalar; 8]>::new();
        loop {
            for inst in func.insts(block).skip_while(|&inst| func.op(inst) == Op::Phi) {
                self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
                args.clear();
                func.args(inst).iter().for_each(|&arg| args.push(self.operand(frame, arg)));
                match func.op(inst) {
                    Op::Ret => return args.iter().map(|&result| defined(result, "returns poison")).collect(),
                    op if op.is_terminator() => {}
                    _ => self.registers[frame.base + inst.index()] = self.instruction(frame, inst, &args)?,
                }
            }
            let next = self.successor(func, block, &args)?;
            args.clear();
            args.extend(func.edge_args(block, next).into_iter().map(|arg| self.operand(frame, arg)));
            func.phis(next).zip(&args).for_each(|(phi, &value)| self.registers[frame.base + phi.index()] = value);
            block = next;
        }
    }

    #[inline]
    fn operand(&self, frame: &Frame, value: Value) -> Scalar {
        match frame.func.op(value) {
            Op::Const(bits) => Scalar::new(bits.into()),
            Op::WideConst(id) => Scalar::new(frame.func.wide_bits(id)),
            Op::Undef => Scalar::arbitrary(frame.func.ty(value)),
            Op::Param(index) => frame.arguments[index as usize],
            Op::Global(global) => self.globals[global],
            Op::Slot(slot) => self.memory.pointer_to(frame.first_object + slot.index()),
            Op::BlockAddress(block) => memory::label_address(frame.func.label(block).unwrap_or(0)),
            _ => self.registers[frame.base + value.index()],
        }
    }

    /// The bits of a value on which the course of the run depends.
    fn decisive(&mut self, value: Scalar, fault: &'static str) -> Result<u128, Stop> {
        self.made_a_choice |= value.certainty == Certainty::Arbitrary;
        Ok(defined(value, fault)?.bits)
    }

    fn address(&mut self, pointer: Scalar) -> Result<Scalar, Stop> {
        self.decisive(pointer, "uses poison as an address").map(|_| pointer)
    }

    fn successor(&mut self, func: &Function, block: Block, args: &[Scalar]) -> Result<Block, Stop> {
        let succs = func.succs(block);
        let on = args.first().map_or(Ok(0), |&value| self.decisive(value, "branches on poison"))?;
        match func.op(func.terminator(block)) {
            Op::Br => Ok(succs[0]),
            Op::CondBr(_) => Ok(succs[usize::from(on == 0)]),
            Op::Switch(id) => {
                let case = func.cases(id).iter().find(|case| u128::from(case.value) == on);
                Ok(succs[case.map_or(0, |case| case.successor as usize)])
            }
            Op::IndirectBr => {
                let is_target = |succ: &Block| func.label(*succ).is_some_and(|it| memory::label_address(it).bits == on);
                succs.iter().copied().find(is_target).ok_or(Stop::Undefined("jumps to no listed block"))
            }
            _ => Err(Stop::Undefined("reaches unreachable")),
        }
    }

    fn instruction(&mut self, frame: &mut Frame, inst: Value, args: &[Scalar]) -> Result<Scalar, Stop> {
        let func = frame.func;
        let (op, ty, flags) = (func.op(inst), func.ty(inst), func.flags(inst));
        let operand_ty = func.args(inst).first().map_or(ty, |&first| func.ty(first));
        let certainty = args.iter().map(|arg| arg.certainty).max().unwrap_or_default();
        let mut tuple = |elements: Results| match elements[..] {
            [only] => only,
            _ => {
                frame.tuples.push(elements);
                Scalar::new(frame.tuples.len() as u128 - 1)
            }
        };
        let result = match (op, args) {
            (Op::Bin(op), &[a, b]) => {
                if op.is_division() {
                    self.check_division(op, ty, a, b)?;
                }
                arithmetic::binary(op, ty, flags, a.bits, b.bits)
            }
            (Op::Un(op), &[a]) => arithmetic::unary(op, ty, flags, a.bits),
            (Op::Cast(Cast::PtrToInt), &[a]) => self.memory.as_integer(a),
            (Op::Cast(Cast::IntToPtr), &[a]) => self.memory.as_pointer(a.bits),
            (Op::Cast(cast), &[a]) => arithmetic::cast(cast, operand_ty, ty, flags, a.bits)?,
            (Op::ICmp(pred), &[a, b]) if operand_ty == Type::Ptr => self.compare_pointers(pred, a, b),
            (Op::ICmp(pred), &[a, b]) => Scalar::new(arithmetic::compare(pred, operand_ty, a.bits, b.bits).into()),
            (Op::FCmp(_) | Op::Float(_), _) => arithmetic::float(op, operand_ty, flags, args, self.module.target())?,
            (Op::Select, &[condition, yes, no]) => {
                let chosen = if condition.bits != 0 { yes } else { no }.at_best(condition.certainty);
                return Ok(if flags.contains(Flags::FAST) { arithmetic::fast_choice(ty, chosen) } else { chosen });
            }
            (Op::Freeze, &[a]) => return Ok(if a.certainty == Certainty::Poison { Scalar::arbitrary(ty) } else { a }),
            (Op::PtrAdd, &[pointer, bytes]) => self.memory.offset(pointer, bytes.bits, flags.contains(Flags::INBOUNDS)),
            (Op::Overflow { op, signed }, &[a, b]) => {
                let wrapped = arithmetic::binary(op, operand_ty, Flags::empty(), a.bits, b.bits);
                let overflowed = Scalar::new(arithmetic::wraps(op, signed, operand_ty, a.bits, b.bits).into());
                tuple([wrapped, overflowed].into())
            }
            (Op::Extract(index), &[whole]) => frame.tuples[whole.bits as usize][index as usize],
            (Op::Splat, &[lane]) => Scalar::new(splat(ty, lane.bits as u64)),
            (Op::Vector(VectorOp::LoadFields { count, ty }), &[address]) => {
                return self.load_fields(address, count, ty).map(tuple);
            }
            (Op::Vector(VectorOp::StoreFields), &[address, ref fields @ ..]) => {
                return self.store_fields(address, fields, func.ty(func.arg(inst, 1))).map(|()| Scalar::default());
            }
            (Op::Vector(op), _) => vector::compute(op, operand_ty, ty, args, self.module.target())?,
            (Op::IsConstant | Op::ObjectSize { .. }, _) => {
                return Err(Stop::Unsupported("a question about the optimiser"));
            }
            (Op::CompareExchange(access), &[address, expected, new]) => {
                let ty = func.ty(func.arg(inst, 1));
                let old = self.load(address, ty, access)?;
                let matches = self.decisive(old, "")? == self.decisive(expected, "compares poison")?;
                if matches {
                    self.store(address, ty, access, new)?;
                }
                return Ok(tuple([old, Scalar::new(matches.into())].into()));
            }
            (Op::Call(id), &[callee, ref arguments @ ..]) => {
                return self.call(&func.calls[id], callee, arguments).map(tuple);
            }
            (Op::Asm(id), _) => return calls::empty_asm(&func.asms[id], args).map(tuple),
            (Op::Store(access), &[address, value]) => {
                return self.store(address, func.ty(func.arg(inst, 1)), access, value);
            }
            _ => return self.effect(op, ty, args),
        };
        Ok(result.at_best(certainty))
    }

    fn check_division(&mut self, op: BinOp, ty: Type, a: Scalar, b: Scalar) -> Result<(), Stop> {
        let may_be_least = a.certainty == Certainty::Poison || a.bits == 1 << (ty.bits() - 1);
        match self.decisive(b, "divides by poison")? {
            0 => Err(Stop::Undefined("divides by zero")),
            divisor if divisor == mask(ty) && may_be_least && matches!(op, BinOp::SDiv | BinOp::SRem) => {
                Err(Stop::Undefined("overflows in a division"))
            }
            _ => Ok(()),
        }
    }

    fn compare_pointers(&self, pred: IntPred, a: Scalar, b: Scalar) -> Scalar {
        let holds = Scalar::new(arithmetic::compare(pred, self.module.target().word(), a.bits, b.bits).into());
        let depends_on_layout = !pred.is_equality() && a.object != b.object;
        if depends_on_layout {
            holds.at_best(self.memory.as_integer(a).certainty.max(self.memory.as_integer(b).certainty))
        } else {
            holds
        }
    }

    fn load(&mut self, address: Scalar, ty: Type, access: Access) -> Result<Scalar, Stop> {
        let address = self.address(address)?;
        self.note_access("load", access, &[address]);
        self.memory.load(address, ty, access.align())
    }

    fn store(&mut self, address: Scalar, ty: Type, access: Access, value: Scalar) -> Result<Scalar, Stop> {
        let (address, value) = (self.address(address)?, defined(value, "stores poison")?);
        self.note_access("store", access, &[address, value]);
        self.memory.store(address, ty, access.align(), value).map(|()| value)
    }

    /// The instructions that are run for what they do, and loads.
    fn effect(&mut self, op: Op, ty: Type, args: &[Scalar]) -> Result<Scalar, Stop> {
        match (op, args) {
            (Op::Load(access), &[address]) => return self.load(address, ty, access),
            (Op::MemCopy(access) | Op::MemMove(access) | Op::MemSet(access), &[to, from, length]) => {
                self.move_bytes(op, access.align(), to, from, length)?;
            }
            (Op::AtomicRmw(update, access), &[address, value]) => {
                let old = self.load(address, ty, access)?;
                let bits = match update {
                    RmwOp::Exchange => value.bits,
                    RmwOp::Add => old.bits.wrapping_add(value.bits),
                    RmwOp::Sub => old.bits.wrapping_sub(value.bits),
                    RmwOp::And => old.bits & value.bits,
                    RmwOp::Or => old.bits | value.bits,
                    RmwOp::Xor => old.bits ^ value.bits,
                    RmwOp::Nand => !(old.bits & value.bits),
                };
                self.store(
                    address,
                    ty,
                    access,
                    Scalar::new(bits & mask(ty)).at_best(old.certainty.max(value.certainty)),
                )?;
                return Ok(old);
            }
            (Op::Alloca { align_log2 }, &[size]) => {
                let size = self.decisive(size, "allocates poison")?;
                return self.memory.add_stack_object(size as u64, 1 << align_log2);
            }
            (Op::StackSave, _) => return Ok(Scalar::new(self.memory.objects.len() as u128)),
            (Op::StackRestore, &[saved]) => self.memory.free_stack_from(saved.bits as usize),
            (Op::Assume, &[holds]) if self.decisive(holds, "assumes poison")? == 0 => {
                return Err(Stop::Undefined("assumes what is false"));
            }
            (Op::Assume | Op::Fence(_) | Op::Prefetch { .. }, _) => {}
            (Op::FrameAddress | Op::ReturnAddress, _) => return Ok(Scalar::arbitrary(self.module.target().word())),
            (Op::Trap, _) => return Err(Stop::Exited),
            _ => return Err(Stop::Unsupported("variadic arguments, or an operation of a back end")),
        }
        Ok(Scalar::default())
    }

    fn move_bytes(&mut self, op: Op, align: u64, to: Scalar, from: Scalar, length: Scalar) -> Result<(), Stop> {
        let length = self.decisive(length, "uses poison as a length")? as u64;
        if length == 0 {
            return Ok(());
        }
        let to = self.address(to)?;
        if let Op::MemSet(_) = op {
            let byte = Byte::of(defined(from, "stores poison")?.certainty, from.bits as u8);
            return self.memory.bytes_mut(to, length, align).map(|bytes| bytes.fill(byte));
        }
        let from = self.address(from)?;
        if matches!(op, Op::MemCopy(_)) && (1..length.into()).contains(&to.bits.abs_diff(from.bits)) {
            return Err(Stop::Undefined("copies between ranges that overlap"));
        }
        let source = self.memory.bytes(from, length, align)?.to_vec();
        self.memory.bytes_mut(to, length, align).map(|bytes| bytes.copy_from_slice(&source))
    }
}

fn defined(value: Scalar, fault: &'static str) -> Result<Scalar, Stop> {
    if value.certainty == Certainty::Poison { Err(Stop::Undefined(fault)) } else { Ok(value) }
}
