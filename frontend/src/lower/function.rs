//! The state of one function's lowering: its blocks, labels and the homes of its locals.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use minicc_ir::diagnostic::Warning;
use minicc_ir::{
    Attributes, Block, Builder, Function, Global, Op, OptLevel, Position, Slot, SlotInfo, Span, Type, Value, Variable,
    VariableInfo,
};

use super::ModuleLowering;
use super::abi::{self, Passing};
use super::access::Memory;
use super::expression::Term;
use super::ssa::Ssa;
use crate::FpContract;
use crate::symbol::sym;
use crate::tree::*;
use crate::types::{Qualifiers, Ty, Types};

#[derive(Clone, Copy, Default)]
pub enum Home {
    /// Not met yet.
    #[default]
    None,
    /// SSA values, found by `Ssa`.
    Values,
    /// Given one value, by a declaration that dominates every use.
    Fixed(PackedOption<Value>),
    Memory(Value),
}

#[derive(Clone, Copy, Default)]
pub struct LocalState {
    pub home: Home,
    pub variable: PackedOption<Variable>,
    /// For a variable-length array, the stack pointer before it.
    pub saved_stack: PackedOption<Value>,
}

#[derive(Clone, Copy, Default)]
pub struct LabelState {
    pub block: PackedOption<Block>,
    /// The block that its address leads to.
    pub landing: PackedOption<Block>,
    pub gotos_lowered: u32,
    pub is_placed: bool,
}

/// Tables that outlive a function, since ids are numbered across the unit or the buffers are reused.
#[derive(Default)]
pub struct Scratch {
    pub locals: SecondaryMap<LocalId, LocalState>,
    pub labels: SecondaryMap<LabelId, LabelState>,
    /// The labels placed so far, but for those that only their own loop jumps to.
    pub placed: Vec<LabelId>,
    pub ssa: Ssa,
}

pub struct FunctionLowering<'f, 'u, 'a> {
    pub(super) module: &'f mut ModuleLowering<'u, 'a>,
    pub scratch: &'f mut Scratch,
    pub unit: &'u Unit,
    pub types: &'u Types,
    pub func: Function,
    pub word: Type,
    pub block: Block,
    /// Whether control may reach `block`. No edge leaves a block that is known to be dead.
    pub is_live: bool,
    pub span: Span,
    pub result: (Ty, Passing),
    pub contracts: bool,
    pub numbers_labels: bool,
    /// What `Node::Current` and `Node::Operand` stand for.
    pub update: Option<(Value, Term)>,
    /// The block that all computed gotos go through, with the phi of their targets.
    pub dispatch: Option<(Block, Value)>,
    /// With `-O0 -g`, the named locals and their slots.
    pub described: Option<Vec<(LocalId, Slot)>>,
}

impl<'f, 'u, 'a> FunctionLowering<'f, 'u, 'a> {
    pub(super) fn lower(
        module: &'f mut ModuleLowering<'u, 'a>,
        scratch: &'f mut Scratch,
        global: Global,
        id: EntityId,
        body: &Body,
    ) -> Function {
        let (unit, options) = (module.unit, module.session.options);
        let (entity, types) = (&unit.entities[id], &unit.types);
        let prototype = types.prototype(entity.ty).expect("a definition has a function type");
        let func = Function::new(abi::declared_signature(unit, prototype, Some(body)));
        scratch.ssa.clear();
        scratch.placed.clear();
        let mut this = Self {
            module,
            scratch,
            unit,
            types,
            word: options.target.word(),
            block: func.entry(),
            func,
            is_live: true,
            span: entity.span,
            result: (prototype.result, abi::result(types, prototype.result, prototype.is_variadic)),
            contracts: body.contracts.unwrap_or(true) && options.fp_contract != FpContract::Off,
            numbers_labels: entity.marks.contains(Marks::NUMBERS_LABELS),
            update: None,
            dispatch: None,
            described: (options.debug_info && options.opt_level == OptLevel::O0).then(Vec::new),
        };
        this.receive_parameters(&body.parameters, prototype.is_variadic);
        this.statement(body.block);
        let braces = unit.stmts[body.block].span;
        this.span = Span::new(braces.end - 1, braces.end);
        let (end, is_main) = (this.block, entity.name == sym::MAIN && prototype.result.is(Ty::INT));
        if is_main {
            let zero = this.func.constant(Type::I32, 0);
            this.build().ret(&[zero]);
        } else {
            this.return_nothing();
        }
        this.finish_computed_gotos(&body.addressed_labels);
        this.scratch.ssa.finish(&mut this.func, unit);
        if !(is_main
            || prototype.result.is_void()
            || this.func.is_removed(end)
            || entity.attributes.contains(Attributes::NO_RETURN))
        {
            let session = &mut *this.module.session;
            let message =
                format!("control reaches the end of '{}' without a value to return", session.name(entity.name));
            session.warn(Warning::ReturnType, this.span, message);
        }
        this.module.describe_function(global, id, body, this.described.as_deref().unwrap_or_default());
        this.func
    }

    #[inline]
    pub fn build(&mut self) -> Builder<'_> {
        self.func.build(Position::End(self.block), self.span.into())
    }

    pub fn word_constant(&mut self, value: u64) -> Value {
        self.func.constant(self.word, value)
    }

    /// Goes on in a block whose predecessors are all known.
    pub fn start(&mut self, block: Block) {
        self.scratch.ssa.begin(&self.func, block);
        (self.block, self.is_live) = (block, !self.func.preds(block).is_empty());
    }

    /// Goes on in a block that gets more predecessors until it is sealed.
    pub fn start_unsealed(&mut self, block: Block, may_be_entered_later: bool) {
        self.scratch.ssa.open(block);
        self.start(block);
        self.is_live |= may_be_entered_later;
    }

    pub fn seal(&mut self, block: Block) {
        self.scratch.ssa.seal(&mut self.func, self.unit, block);
    }

    /// Goes on, after a terminator, in a block that nothing reaches.
    pub fn start_dead(&mut self) {
        let block = self.func.add_block();
        self.start(block);
    }

    /// Ends the current block.
    pub fn jump(&mut self, to: Block) {
        if self.is_live {
            self.build().br(to);
        }
    }

    pub fn stop(&mut self) {
        self.build().terminate(Op::Unreachable, &[], &[]);
        self.start_dead();
    }

    /// Ends the current block at `join`, and notes the value that it brings.
    pub fn bring(&mut self, value: Value, join: Block, values: &mut Vec<Value>) {
        if self.is_live {
            values.push(value);
            self.jump(join);
        }
    }

    /// Goes on in `join`, and gives what its predecessors have brought.
    pub fn merge(&mut self, join: Block, ty: Type, values: &[Value]) -> Value {
        self.start(join);
        match *values {
            [] => self.func.undef(ty),
            [only] => only,
            _ => self.func.add_phi(join, ty, values, self.span.into()),
        }
    }

    pub fn label_block(&mut self, label: LabelId) -> Block {
        let block = self.scratch.labels[label].block.expand().unwrap_or_else(|| self.func.add_block());
        self.scratch.labels[label].block = block.into();
        block
    }

    /// The block whose address is that of a label. Its one edge can be split, unlike those of a computed goto.
    pub fn landing(&mut self, label: LabelId) -> Block {
        self.scratch.labels[label].landing.expand().unwrap_or_else(|| {
            let block = self.func.add_block();
            self.func.set_label(block, label.as_u32());
            self.scratch.labels[label].landing = block.into();
            block
        })
    }

    fn switch_on_label_numbers(&mut self, labels: &[LabelId]) {
        let Some((block, target)) = self.dispatch else { return };
        let states = labels.iter().map(|&label| (label.number(), self.scratch.labels[label]));
        let arms: Vec<_> =
            states.filter(|arm| arm.1.is_placed).map(|(number, state)| (number, state.block.unwrap())).collect();
        self.start(block);
        let (word, nowhere) = (self.word, self.func.add_block());
        let number = self.build().cast(minicc_ir::Cast::PtrToInt, target, word);
        self.func.terminate_with_switch(block, number, nowhere, &arms, self.span.into());
        self.start(nowhere);
        self.stop();
    }

    fn finish_computed_gotos(&mut self, labels: &[LabelId]) {
        if self.numbers_labels {
            return self.switch_on_label_numbers(labels);
        }
        let landings: Vec<_> = labels.iter().map(|&label| self.landing(label)).collect();
        if let Some((block, target)) = self.dispatch {
            self.start(block);
            if landings.is_empty() { self.stop() } else { self.build().terminate(Op::IndirectBr, &[target], &landings) }
        }
        for (&label, landing) in labels.iter().zip(landings) {
            self.span = self.unit.labels[label].span;
            self.start(landing);
            match self.scratch.labels[label] {
                LabelState { block, is_placed: true, .. } if self.is_live => self.jump(block.unwrap()),
                _ => self.stop(),
            }
        }
    }

    pub fn new_slot(&mut self, ty: Ty, align: u64, variable: Option<Variable>) -> Slot {
        let (has_array, has_char_array) = arrays_in(self.types, ty, &mut 64);
        let size = self.types.size(ty).unwrap_or(0).max(1);
        self.func.slots.push(SlotInfo {
            size,
            align: align.max(self.types.align(ty)),
            variable,
            has_array,
            has_char_array,
        })
    }

    /// Fresh memory for a value of type `ty`.
    pub fn temporary(&mut self, ty: Ty) -> Memory {
        let slot = self.new_slot(ty, 1, None);
        Memory::new(self.func.slot_address(slot), ty.unqualified(), self.types.align(ty))
    }

    pub fn variable(&mut self, id: LocalId) -> Option<Variable> {
        let local = &self.unit.locals[id];
        if let Some(name) = local.name.filter(|_| self.scratch.locals[id].variable.is_none()) {
            let integer = self
                .types
                .is_integer(local.ty)
                .then(|| (self.types.bits(local.ty) as u8, self.types.is_signed(local.ty)));
            let info = VariableInfo { name: self.module.session.name(name), span: local.span, integer };
            self.scratch.locals[id].variable = self.module.module.variables.push(info).into();
        }
        self.scratch.locals[id].variable.expand()
    }

    #[inline]
    pub fn home(&mut self, id: LocalId) -> Home {
        if let Home::None = self.scratch.locals[id].home {
            self.scratch.locals[id].home = self.choose_home(id);
        }
        self.scratch.locals[id].home
    }

    fn choose_home(&mut self, id: LocalId) -> Home {
        let (local, variable) = (&self.unit.locals[id], self.variable(id));
        let is_described = self.described.is_some() && variable.is_some();
        let needs_memory =
            local.flags.contains(LocalFlags::ADDRESSED) || local.ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC);
        if self.types.is_scalar(local.ty) && !needs_memory && !is_described {
            let changes = local.flags.intersects(LocalFlags::ASSIGNED | LocalFlags::BYPASSED);
            return if changes { Home::Values } else { Home::Fixed(None.into()) };
        }
        let slot = self.new_slot(local.ty, self.unit.local_align(id), variable);
        if let Some(described) = self.described.as_mut().filter(|_| is_described) {
            described.push((id, slot));
        }
        Home::Memory(self.func.slot_address(slot))
    }

    pub fn read_variable(&mut self, id: LocalId) -> Value {
        let value = match self.home(id) {
            Home::Fixed(value) => value.expand(),
            _ => Some(self.scratch.ssa.read(&mut self.func, self.unit, id, self.block)),
        };
        // Reading what was never set is a bug, best met with the same value on every run.
        let value = value.filter(|&value| self.func.op(value) != Op::Undef);
        value.unwrap_or_else(|| self.func.constant(self.types.scalar(self.unit.locals[id].ty), 0))
    }

    pub fn write_variable(&mut self, id: LocalId, value: Value) {
        let variable = self.scratch.locals[id].variable.expand();
        self.func.name(value, variable);
        match self.home(id) {
            Home::Fixed(_) => self.scratch.locals[id].home = Home::Fixed(value.into()),
            _ => self.scratch.ssa.write(id, variable, self.block, value),
        }
    }
}

/// Whether a type is or holds an array, and one of characters. Past the `budget` of types looked at, both are assumed.
fn arrays_in(types: &Types, ty: Ty, budget: &mut u32) -> (bool, bool) {
    let element = types.base_element(ty);
    if types.is_scalar(element) {
        return (types.is_array(ty), types.is_array(ty) && types.size(element) == Some(1));
    }
    let Some(rest) = budget.checked_sub(1) else { return (true, true) };
    *budget = rest;
    let inner = types.fields_of(element).map(|id| arrays_in(types, types.fields[id].ty, budget));
    inner.fold((types.is_array(ty), false), |all, own| (all.0 || own.0, all.1 || own.1))
}
