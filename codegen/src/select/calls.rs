//! Parameters, arguments and results, put where `ir::abi` says. `Role::ByValue` aggregates are left to the target.

use cranelift_entity::EntityRef;
use minicc_ir::abi::{Assignment, Location};
use minicc_ir::lowered::Lowered;
use minicc_ir::{Attributes, Op, OptLevel, Param, Role, Type, Value};

use super::Selector;
use crate::frame::{Area, StackAddress};
use crate::machine::{Callee, Class, Instruction, Machine, Reg, Symbol, Transfer};

pub struct CallSite<'a> {
    pub callee: Callee,
    pub transfer: Transfer,
    pub assignment: &'a Assignment,
    /// The call is to be a `Kind::Return`, which stands for the `Ret` after it too.
    pub is_tail_call: bool,
}

fn register(location: Location) -> Option<Reg> {
    match location {
        Location::General(number) => Some(Reg::physical(number)),
        Location::Float(number) => Some(Reg::float(number)),
        Location::Stack(_) | Location::Split { .. } => None,
    }
}

impl<'a, M: Machine> Selector<'a, M> {
    /// Gives each parameter that is used its register, or a recipe that loads it.
    pub fn receive_params(&mut self) {
        let func = self.func;
        for (index, &param) in func.params().iter().enumerate().filter(|&(_, &param)| func.use_count(param) > 0) {
            let (location, class) = (self.assignment.params[index], Class::of(func.ty(param)));
            if let Some(place) = register(location) {
                self.regs[param.index()] = self.receive(class, place);
            } else if let Location::Stack(offset) = location {
                let address = StackAddress { area: Area::Incoming, offset: offset.into() };
                self.regs[param.index()] = self.recipe(class, 1, M::Inst::reload(class, Reg::PENDING, address));
            }
        }
    }

    /// A register that holds what `place` did when the function was entered.
    pub fn receive(&mut self, class: Class, place: Reg) -> Reg {
        let reg = self.temp(class);
        self.out.params.push((reg, place));
        reg
    }

    fn passed(&mut self, value: Value, param: Param) -> Reg {
        match param.extension {
            Some(extension) if param.ty < Type::I32 => (M::STAGES.extended)(self, value, extension),
            _ => self.reg(value),
        }
    }

    /// Emits the stores of the current call's stack arguments, and gives all else that the call needs.
    pub fn call_site(&mut self) -> CallSite<'a> {
        let (func, call) = (self.func, self.current);
        let Op::Call(id) = func.op(call) else { unreachable!("not a call") };
        let signature = &func.calls[id].signature;
        let assignment = self.prepared.assignment(id);
        let mut transfer = Transfer::default();
        for ((&arg, &param), &location) in func.args(call)[1..].iter().zip(&signature.params).zip(&assignment.params) {
            if let Some(place) = register(location) {
                transfer.uses.push((self.passed(arg, param), place));
            } else if let Location::Stack(offset) = location {
                let (reg, address) =
                    (self.passed(arg, param), StackAddress { area: Area::Outgoing, offset: offset.into() });
                self.emit(M::Inst::spill(Class::of(param.ty), address, reg));
            }
        }
        for ((result, &location), index) in signature.results.iter().zip(&assignment.results).zip(0..) {
            let is_needed =
                if signature.results.len() == 1 { self.is_needed(call) } else { self.part(index).is_some() };
            match register(location) {
                Some(place) if is_needed => transfer.defs.push((self.output(index, Class::of(result.ty)), place)),
                Some(_) => {}
                None => self.error("this call has more results than fit in registers"),
            }
        }
        let callee = match func.op(func.arg(call, 0)) {
            Op::Global(global) => Callee::Direct(Symbol::Global(global)),
            Op::Lowered(Lowered::Routine(routine)) => Callee::Direct(Symbol::Routine(routine)),
            _ => Callee::Indirect(self.reg(func.arg(call, 0))),
        };
        CallSite { callee, transfer, assignment, is_tail_call: self.is_tail_call }
    }

    /// The registers of the current `Ret`.
    pub fn returned(&mut self) -> Transfer {
        let (func, mut transfer) = (self.func, Transfer::default());
        for (index, (&value, &result)) in func.args(self.current).iter().zip(&func.signature.results).enumerate() {
            match register(self.assignment.results[index]) {
                Some(place) => transfer.uses.push((self.passed(value, result), place)),
                None => self.error("this function has more results than fit in registers"),
            }
        }
        transfer
    }

    /// The call whose results a `Ret` passes on, if the frame can go before it is made.
    pub(super) fn tail_call(&self, ret: Value) -> Option<Value> {
        let (func, frame) = (self.func, &self.out.frame);
        let has_objects = frame.near_end > frame.outgoing_bytes || frame.far_bytes > 0 || frame.is_dynamic;
        if self.level() == OptLevel::O0 || has_objects && self.prepared.slots_escape || frame.is_pinned {
            return None;
        }
        let mut before = std::iter::successors(func.prev_inst(ret), |&inst| func.prev_inst(inst));
        let call = before.find(|&inst| !matches!(func.op(inst), Op::Extract(_)))?;
        let Op::Call(id) = func.op(call) else { return None };
        let (own, theirs) = (&func.signature, &func.calls[id].signature);
        let assignment = self.prepared.assignment(id);
        let passes_on = |(index, &value): (usize, &Value)| {
            let is_result = value == call || func.op(value) == Op::Extract(index as u32) && func.arg(value, 0) == call;
            let extension = own.results[index].extension;
            is_result
                && assignment.results.get(index) == self.assignment.results.get(index)
                && (extension.is_none() || extension == theirs.results[index].extension)
        };
        let by_value = own.params.iter().chain(&theirs.params).any(|param| matches!(param.role, Role::ByValue { .. }));
        let is_special = self.cx.symbols.call_attributes(func, call).contains(Attributes::RETURNS_TWICE);
        let fits = assignment.stack_bytes == 0 && !by_value && !is_special && own.variadic_from.is_none();
        (fits && func.args(ret).iter().enumerate().all(passes_on)).then_some(call)
    }
}
