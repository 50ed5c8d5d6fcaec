//! Which symbols refer to which.

use cranelift_entity::{EntityRef, SecondaryMap};
use minicc_ir::{Function, Global, Linkage, Module, Op, SymbolKind, Value};

/// The symbols that a function names, with the value for each.
pub fn references(func: &Function) -> impl Iterator<Item = (Global, Value)> {
    func.addresses().filter_map(|leaf| if let Op::Global(global) = func.op(leaf) { Some((global, leaf)) } else { None })
}

/// The symbols that a symbol's body, data or alias names.
fn successors(module: &Module, global: Global) -> Vec<Global> {
    match (&module.symbols[global].kind, &module.bodies[global]) {
        (_, Some(body)) => references(body).map(|(other, _)| other).collect(),
        (SymbolKind::Data(data), _) => data.relocations.iter().map(|relocation| relocation.target).collect(),
        (SymbolKind::Alias(other), _) => vec![*other],
        _ => Vec::new(),
    }
}

/// The symbols that something outside the module's functions and data may use.
fn roots(module: &Module) -> impl Iterator<Item = Global> {
    let visible = module.symbols.table.iter().filter(|(_, symbol)| {
        // File-scope assembly may name data that no C does.
        let may_be_named = symbol.used || symbol.data().is_some() && !module.assembly.is_empty();
        let is_exported = !symbol.linkage.is_internal() && symbol.linkage != Linkage::AvailableExternally;
        symbol.defined && (is_exported || may_be_named || symbol.section.is_some())
    });
    let hooks = module.constructors.iter().chain(&module.destructors).map(|&(_, global)| global);
    visible.map(|(global, _)| global).chain(hooks)
}

/// The symbols that the program can reach, each after those it names, but for cycles.
pub fn reachable_bottom_up(module: &Module) -> Vec<Global> {
    let mut seen = vec![false; module.symbols.table.len()];
    let mut order = Vec::new();
    let mut stack = vec![(None, roots(module).collect::<Vec<_>>().into_iter())];
    while let Some((global, rest)) = stack.last_mut() {
        match rest.next() {
            Some(next) if std::mem::replace(&mut seen[next.index()], true) => {}
            Some(next) => stack.push((Some(next), successors(module, next).into_iter())),
            None => {
                order.extend(*global);
                stack.pop();
            }
        }
    }
    order
}

/// The reachable functions in batches. A function names only those of earlier batches, but for cycles.
pub fn batches(module: &Module) -> Vec<Vec<Global>> {
    let mut height = SecondaryMap::<Global, usize>::new();
    let mut batches: Vec<Vec<Global>> = Vec::new();
    for global in reachable_bottom_up(module) {
        let Some(body) = &module.bodies[global] else { continue };
        let batch = references(body).map(|(callee, _)| height[callee]).max().unwrap_or(0);
        height[global] = batch + 1;
        batches.resize(batches.len().max(batch + 1), Vec::new());
        batches[batch].push(global);
    }
    batches
}

/// The symbols that can be reached other than by name from the module's functions.
pub fn exposed(module: &Module) -> SecondaryMap<Global, bool> {
    let mut exposed = SecondaryMap::new();
    roots(module).for_each(|global| exposed[global] = true);
    for (global, symbol) in module.symbols.table.iter() {
        exposed[global] |= !symbol.linkage.is_internal();
        if symbol.defined && module.bodies[global].is_none() {
            successors(module, global).into_iter().for_each(|other| exposed[other] = true);
        }
    }
    exposed
}

/// For each function whose every use is a well-formed direct call, the calls and the functions they are in.
pub fn known_callers(module: &Module) -> SecondaryMap<Global, Option<Vec<(Global, Value)>>> {
    let exposed = exposed(module);
    let mut callers = SecondaryMap::<Global, Option<Vec<_>>>::new();
    module
        .functions()
        .filter(|&(global, _)| !exposed[global])
        .for_each(|(global, _)| callers[global] = Some(Vec::new()));
    for (caller, func) in module.functions() {
        for (callee, address) in references(func) {
            let (Some(sites), Some(body)) = (&mut callers[callee], &module.bodies[callee]) else { continue };
            let is_call =
                |user| matches!(func.op(user), Op::Call(id) if func.calls[id].signature.can_call(&body.signature));
            if func.uses(address).all(|usage| usage.index == 0 && is_call(usage.user)) {
                sites.extend(func.users(address).map(|call| (caller, call)));
            } else {
                callers[callee] = None;
            }
        }
    }
    callers
}
