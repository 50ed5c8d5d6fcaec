//! Seeded random modules. They keep to few values and related constants, so that patterns do occur, and they are
//! in no canonical form.

mod expression;
mod statement;

use std::sync::Arc;

use fastrand::Rng;
use minicc_ir::{
    Attributes, Block, Builder, CallInfo, Data, Function, Global, Linkage, Loc, Module, Position, RelocationModel,
    Signature, SlotInfo, Symbol, SymbolKind, Target, Type, Value,
};

pub use expression::{BINARY_OPERATORS, PREDICATES};

/// Room for an index of 8 bits to elements of 32.
const ARRAY_BYTES: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// A few operations in one block.
    Expression,
    /// Branches, loops, memory and calls.
    Program,
}

/// Memory that a function can index.
#[derive(Clone, Copy)]
struct Array {
    base: Value,
    bytes: u64,
    writable: bool,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    func: Function,
    word: Type,
    block: Block,
    /// The types that most values have, narrowest first.
    palette: [Type; 2],
    /// The current value of each variable.
    variables: Vec<Value>,
    /// Other values that dominate the place being written, for operations to share.
    available: Vec<Value>,
    constants: Vec<u64>,
    arrays: Vec<Array>,
    callees: Vec<(Global, Arc<CallInfo>)>,
    /// One in this many operations gets flags.
    flag_rarity: u8,
}

pub fn module(seed: u64, shape: Shape) -> Module {
    generate(seed, shape, if seed.is_multiple_of(3) { Target::THUMB_LINUX } else { Target::AARCH64_LINUX }, true)
}

/// A module that calls nothing outside itself.
pub fn closed_module(seed: u64, shape: Shape, target: Target) -> Module {
    generate(seed, shape, target, false)
}

fn generate(seed: u64, shape: Shape, target: Target, calls_outside: bool) -> Module {
    let rng = &mut Rng::with_seed(seed);
    let mut module = Module::new(format!("seed {seed}"), target, RelocationModel::Pie);
    let mut callees = Vec::new();
    if shape == Shape::Program {
        add_arrays(&mut module, rng);
        let outside = Signature::new(&[Type::I32], &[Type::I8]);
        callees.extend(calls_outside.then(|| declare(&mut module, "outside", outside)));
        if rng.u8(..4) == 0 {
            let helper = add_function(&mut module, rng, "helper", shape, &callees);
            module.symbols[helper.0].linkage = Linkage::Internal;
            if let (SymbolKind::Function { attributes, .. }, true) = (&mut module.symbols[helper.0].kind, rng.bool()) {
                *attributes = Attributes::NO_INLINE;
            }
            callees.extend([helper.clone(), helper]);
        }
    }
    add_function(&mut module, rng, "f", shape, &callees);
    module
}

/// A constant table and a static array, of small numbers so that their ranges matter.
fn add_arrays(module: &mut Module, rng: &mut Rng) {
    for (name, constant) in [("table", true), ("state", false)] {
        let (limit, stride) = ([3, 100, 127, 255][rng.usize(..4)], 1 << rng.u8(..3));
        let bytes =
            (0..if constant { 16 } else { 0 }).map(|at| if at % stride == 0 { rng.u8(..=limit) } else { 0 }).collect();
        let data = Data { size: if constant { 16 } else { ARRAY_BYTES }, bytes, constant, ..Data::default() };
        let symbol = Symbol::new(name.into(), SymbolKind::Data(data));
        module.symbols.table.push(Symbol { linkage: Linkage::Internal, defined: true, align: 8, ..symbol });
    }
}

fn declare(module: &mut Module, name: &str, signature: Signature) -> (Global, Arc<CallInfo>) {
    let kind = SymbolKind::Function { signature: signature.clone(), attributes: Attributes::empty() };
    (module.symbols.table.push(Symbol::new(name.into(), kind)), Arc::new(CallInfo { signature, ..CallInfo::default() }))
}

fn add_function(
    module: &mut Module,
    rng: &mut Rng,
    name: &str,
    shape: Shape,
    callees: &[(Global, Arc<CallInfo>)],
) -> (Global, Arc<CallInfo>) {
    use Type::*;
    let palettes =
        [[I8, I8], [I8, I16], [I8, I32], [I8, I32], [I16, I32], [I32, I32], [I32, I64], [I8, I64], [I16, I64]];
    let palette = palettes[rng.usize(..palettes.len())];
    let mut params: Vec<_> = (0..rng.usize(1..=3)).map(|_| palette[usize::from(rng.u8(..3) == 0)]).collect();
    params.extend((rng.u8(..6) == 0).then_some(I1));
    params.extend((rng.u8(..16) == 0).then_some([F32, F64][rng.usize(..2)]).into_iter().flat_map(|ty| [ty, ty]));
    params.extend(std::iter::repeat_n(Ptr, if shape == Shape::Program { rng.usize(1..=2) } else { 0 }));
    let result = match (shape, rng.u8(..8)) {
        (Shape::Expression, 0..3) => I1,
        (Shape::Expression, 3) if let Some(&float) = params.iter().find(|ty| ty.is_float()) => float,
        _ => palette[rng.usize(..2)],
    };
    let mut signature = Signature::new(&params, &[result]);
    for param in signature.params.iter_mut().filter(|param| param.ty.bits() < 32 && !module.target().is_aarch64()) {
        param.extension = rng.choice([minicc_ir::Extension::Zero, minicc_ir::Extension::Sign]);
    }
    let declared = declare(module, name, signature.clone());

    let mut func = Function::new(signature);
    let (pointers, variables): (Vec<_>, _) = func.params().iter().partition(|&&param| func.ty(param) == Ptr);
    let mut arrays: Vec<_> =
        pointers.iter().map(|&base| Array { base, bytes: 2 * ARRAY_BYTES, writable: true }).collect();
    for (global, data) in module.symbols.table.iter().filter_map(|(global, it)| Some((global, it.data()?))) {
        arrays.extend(rng.bool().then(|| Array {
            base: func.global_address(global),
            bytes: data.size,
            writable: !data.constant,
        }));
    }
    let local = (shape == Shape::Program && rng.u8(..3) == 0).then(|| {
        let slot = func.slots.push(SlotInfo { size: 16, align: 8, ..SlotInfo::default() });
        Array { base: func.slot_address(slot), bytes: 16, writable: true }
    });
    let (block, word, flag_rarity) = (func.entry(), module.target().word(), [2, 4, 16][rng.usize(..3)]);
    let (available, constants, callees) = (Vec::new(), Vec::new(), callees.to_vec());
    let mut generator =
        Generator { rng, func, word, block, palette, variables, available, constants, arrays, callees, flag_rarity };
    match shape {
        Shape::Expression => generator.expression_body(result),
        Shape::Program => generator.program_body(local),
    }
    module.define(declared.0, generator.func);
    declared
}

impl Generator<'_> {
    fn build(&mut self) -> Builder<'_> {
        self.func.build(Position::End(self.block), Loc::default())
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn expression_body(&mut self, result: Type) {
        let depth = self.rng.u32(2..=4);
        let value = self.expression(result, depth);
        self.build().ret(&[value]);
    }
}
