//! What has been learnt about the module's functions and data, for passes that see one function.

use std::sync::OnceLock;

use cranelift_entity::{EntityRef, SecondaryMap};
use minicc_ir::{Data, Function, Global, Linkage, Module, Op, SymbolKind, Symbols, Type, Value};

use super::fact::Fact;
use crate::pattern::Pattern;

/// Longer chains of pointer arithmetic are not followed to the table that they index.
const ADDRESS_DEPTH: usize = 6;

#[derive(Default)]
pub struct Knowledge {
    pub summaries: SecondaryMap<Global, Summary>,
    /// For each constant table, the fact about its elements read at each of four widths.
    tables: Vec<[OnceLock<Box<Fact>>; 4]>,
}

#[derive(Clone, Default)]
pub struct Summary {
    /// What every call passes for each parameter. Empty unless all calls are known.
    pub params: Vec<Option<Fact>>,
    pub result: Option<Fact>,
    /// What a writable array holds, when every store to it is known and has this type.
    pub elements: Option<(Type, Fact)>,
    /// No pointer to this variable is ever stored, passed or returned.
    pub is_private: bool,
    /// How many calls there are, for a static function whose address is not taken.
    pub call_count: Option<usize>,
    /// Set once the function has been simplified, if it can be inlined.
    pub inlining: Option<InlineInfo>,
}

#[derive(Clone, Copy)]
pub struct InlineInfo {
    pub size: u32,
    pub frame_bytes: u64,
    /// The longest chain of calls that has been inlined into it.
    pub depth: u32,
    pub is_reducible: bool,
    pub has_loops: bool,
    pub grows_stack: bool,
}

impl Knowledge {
    pub fn new(module: &Module) -> Self {
        Self {
            summaries: SecondaryMap::new(),
            tables: module.symbols.table.keys().map(|_| Default::default()).collect(),
        }
    }
}

/// All that lies outside the function `current`.
#[derive(Clone, Copy)]
pub struct World<'a> {
    pub module: &'a Module,
    pub knowledge: &'a Knowledge,
    pub current: Global,
}

impl<'a> World<'a> {
    pub fn symbols(self) -> &'a Symbols {
        &self.module.symbols
    }

    pub fn summary(self, global: Global) -> &'a Summary {
        &self.knowledge.summaries[global]
    }

    /// The contents of a variable that never changes.
    pub fn constant_data(self, global: Global) -> Option<&'a Data> {
        self.symbols()[global].data().filter(|data| data.constant && self.symbols().has_final_definition(global))
    }

    /// The fact about a value that does not follow from its operands.
    #[inline]
    pub fn fact_about(self, func: &Function, value: Value) -> Fact {
        let ty = func.ty(value);
        let found = match func.op(value) {
            Op::Slot(_) | Op::Alloca { .. } => Some(Fact::NOT_NULL),
            Op::Global(global) if self.symbols()[global].linkage != Linkage::Weak => Some(Fact::NOT_NULL),
            _ if ty == Type::Ptr => None,
            Op::Param(index) => self.summary(self.current).params.get(index as usize).copied().flatten(),
            Op::Load(access) if access.is_plain() && access.align() >= u64::from(ty.bits() / 8) => {
                self.element_fact(func, func.arg(value, 0), ty)
            }
            Op::Call(id) => func.callee(value).and_then(|callee| {
                let SymbolKind::Function { signature, .. } = &self.symbols()[callee].kind else {
                    return None;
                };
                self.summary(callee).result.filter(|_| func.calls[id].signature.can_call(signature))
            }),
            _ => None,
        };
        found.unwrap_or(Fact::any(ty))
    }

    fn element_fact(self, func: &Function, address: Value, ty: Type) -> Option<Fact> {
        let bases = std::iter::successors(Some(address), |&pointer| Some(func.as_ptr_add(pointer)?.0));
        let Op::Global(global) = func.op(bases.take(ADDRESS_DEPTH).last()?) else { return None };
        if self.symbols()[global].align < u64::from(ty.bits() / 8) {
            return None;
        }
        let Some(data) = self.constant_data(global) else {
            return self.summary(global).elements.filter(|&(stored, _)| stored == ty).map(|(_, fact)| fact);
        };
        let cached = &self.knowledge.tables.get(global.index())?[ty as usize - Type::I8 as usize];
        Some(**cached.get_or_init(|| Box::new(initial_elements(data, ty))))
    }
}

/// The fact about every aligned element of type `ty` in a variable's initial data.
pub fn initial_elements(data: &Data, ty: Type) -> Fact {
    let size = u64::from(ty.bits() / 8);
    if !data.relocations.is_empty() || data.size < size {
        return Fact::any(ty);
    }
    // One element past the written bytes stands for all the zeros after them.
    let count = (data.size / size).min((data.bytes.len() as u64).div_ceil(size) + 1);
    (0..count).fold(Fact::NONE, |all, index| all.union(&Fact::exactly(ty, read_bytes(data, index * size, size))))
}

/// Up to eight bytes of initial data, as a little-endian number.
pub fn read_bytes(data: &Data, offset: u64, size: u64) -> u64 {
    let byte = |at: u64| u64::from(data.bytes.get((offset + at) as usize).copied().unwrap_or(0));
    (0..size).fold(0, |bits, at| bits | byte(at) << (8 * at))
}
