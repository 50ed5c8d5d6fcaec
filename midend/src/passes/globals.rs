//! Passes over the module's symbols: removing the unused, and learning what static variables hold.

use cranelift_entity::SecondaryMap;
use minicc_ir::{Function, Global, Linkage, Module, Op, SymbolKind, Symbols, Type, Use, Value};

use crate::analysis::alias::escapes;
use crate::analysis::call_graph::{self, references};
use crate::analysis::fact::Fact;
use crate::analysis::knowledge::{Knowledge, World, initial_elements};
use crate::analysis::ranges::Ranges;
use crate::context::Cfg;
use crate::pattern::Pattern;

/// Stores in larger functions are not worth a second run of the range analysis.
const MOST_VALUES: usize = 2000;
/// Read-only data takes room in the file even where it is all zeros.
const MOST_STORED_ZEROS: u64 = 256;

pub fn remove_unused(module: &mut Module, _: &mut Knowledge) -> bool {
    let mut is_used = SecondaryMap::<Global, bool>::new();
    call_graph::reachable_bottom_up(module).into_iter().for_each(|global| is_used[global] = true);
    let mut changed = false;
    for (global, symbol) in module.symbols.table.iter_mut() {
        if symbol.defined
            && (!is_used[global] || symbol.linkage == Linkage::AvailableExternally && module.bodies[global].is_some())
        {
            (symbol.defined, symbol.linkage, module.bodies[global]) = (false, Linkage::External, None);
            changed = true;
        }
    }
    changed
}

/// What the module does with one static variable.
#[derive(Clone, Default)]
struct Usage {
    escapes: bool,
    is_read: bool,
    /// Some access is volatile or atomic, or may go to another object instead.
    is_irregular: bool,
    writes: Vec<(Global, Value)>,
}

pub fn analyse(module: &mut Module, knowledge: &mut Knowledge) -> bool {
    let (exposed, mut usages) = (call_graph::exposed(module), SecondaryMap::<Global, Usage>::new());
    let is_candidate =
        |global| !exposed[global] && module.symbols[global].defined && module.symbols[global].data().is_some();
    for (user, func) in module.functions() {
        for (global, address) in references(func).filter(|&(global, _)| is_candidate(global)) {
            let usage = &mut usages[global];
            usage.escapes |= escapes(func, address, &mut |access| usage.note(func, user, address, access));
        }
    }
    let candidates: Vec<_> =
        module.symbols.table.keys().filter(|&global| is_candidate(global) && !usages[global].escapes).collect();
    let mut changed = false;
    for &global in &candidates {
        knowledge.summaries[global].is_private = true;
        let usage = &usages[global];
        if let SymbolKind::Data(data) = &mut module.symbols[global].kind
            && usage.writes.is_empty()
            && !usage.is_irregular
            && !data.thread_local
            && data.size <= data.bytes.len() as u64 + MOST_STORED_ZEROS
        {
            changed |= !std::mem::replace(&mut data.constant, true);
        }
    }
    if changed {
        module.bodies.values_mut().flatten().for_each(|func| unsettle_readers(func, &module.symbols));
    }
    let (mut ranges, mut found) = (SecondaryMap::new(), Vec::new());
    for &global in candidates.iter().filter(|&&global| usages[global].is_read && !usages[global].is_irregular) {
        found.push((global, elements(module, knowledge, global, &usages[global].writes, &mut ranges)));
    }
    found.into_iter().for_each(|(global, elements)| knowledge.summaries[global].elements = elements);
    changed
}

/// Makes InstCombine look again at what uses constant data.
fn unsettle_readers(func: &mut Function, symbols: &Symbols) {
    let constants = references(func).filter(|&(global, _)| symbols[global].data().is_some_and(|data| data.constant));
    let users: Vec<_> = constants.flat_map(|(_, address)| func.users(address)).collect();
    users.into_iter().for_each(|user| func.settle(user, false));
}

impl Usage {
    fn note(&mut self, func: &Function, function: Global, root: Value, Use { user, index }: Use) {
        self.is_irregular |= func.op(user).access().is_some_and(|access| !access.is_plain());
        if index > 0 || matches!(func.op(user), Op::Load(_)) {
            self.is_read = true;
        } else {
            let base = func.base_pointer(func.arg(user, 0));
            self.is_irregular |= base != root && !func.is_phi(base);
            self.writes.push((function, user));
        }
    }
}

/// The one integer type that a variable is written as, and the fact about all that it can hold.
fn elements(
    module: &Module,
    knowledge: &Knowledge,
    global: Global,
    writes: &[(Global, Value)],
    ranges: &mut SecondaryMap<Global, Option<std::rc::Rc<Ranges>>>,
) -> Option<(Type, Fact)> {
    let body = |function: Global| module.bodies[function].as_deref().filter(|body| body.value_count() <= MOST_VALUES);
    let stored_type = |&(function, write): &(Global, Value)| {
        body(function).filter(|func| matches!(func.op(write), Op::Store(_))).map(|func| func.ty(func.arg(write, 1)))
    };
    let ty = writes.iter().find_map(stored_type).filter(|ty| ty.is_small_int())?;
    let mut all = initial_elements(module.symbols[global].data()?, ty);
    for &(function, write) in writes {
        let func = body(function).filter(|_| all != Fact::any(ty))?;
        let value = func.arg(write, 1);
        let stored = match func.op(write) {
            Op::MemSet(_)
                if func.is_const(value, 0)
                    && func.as_const(func.arg(write, 2)) == Some(module.symbols[global].data()?.size) =>
            {
                Fact::exactly(ty, 0)
            }
            Op::Store(access) if func.ty(value) == ty && 8 * access.align() >= ty.bits().into() => {
                let world = World { module, knowledge, current: function };
                ranges[function].get_or_insert_with(|| Ranges::new(func, world, Cfg::new(func)).into()).at(
                    func,
                    value,
                    func.block(write),
                )
            }
            _ => return None,
        };
        all = all.union(&stored);
    }
    Some((ty, all))
}
