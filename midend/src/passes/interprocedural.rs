//! For a static function whose every call is known: propagates the arguments that are always the same, learns the
//! ranges of the others, and drops those that go unused.

use std::sync::Arc;

use minicc_ir::{Function, Global, Module, Op, Role, SymbolKind, Value};

use crate::analysis::call_graph;
use crate::analysis::fact::Fact;
use crate::analysis::knowledge::{Knowledge, World};
use crate::analysis::transfer;

pub fn run(module: &mut Module, knowledge: &mut Knowledge) -> bool {
    let callers = call_graph::known_callers(module);
    let mut changed = false;
    for global in call_graph::reachable_bottom_up(module).into_iter().rev() {
        let Some(calls) = callers[global].as_deref().filter(|calls| !calls.is_empty()) else { continue };
        let count = body(module, global).params().len();
        if body(module, global).signature.variadic_from.is_some() {
            continue;
        }
        let facts: Vec<_> = (0..count).map(|index| argument_fact(module, knowledge, calls, index)).collect();
        let mut is_kept = vec![true; count];
        for index in (0..count)
            .filter(|&index| body(module, global).signature.params[index].role == Role::Plain)
            .collect::<Vec<_>>()
        {
            let constant = common_leaf(module, global, calls, index);
            let func = body_mut(module, global);
            let param = func.params()[index];
            if let Some(leaf) = constant {
                let value = func.leaf(leaf, func.ty(param));
                func.replace_uses(param, value);
            }
            is_kept[index] = func.use_count(param) > 0;
        }
        knowledge.summaries[global].params = keep(&facts, &is_kept);
        if is_kept.contains(&false) {
            drop_parameters(module, global, calls, &is_kept);
            changed = true;
        }
    }
    changed
}

fn body(module: &Module, global: Global) -> &Function {
    module.bodies[global].as_deref().expect("callers and callees have bodies")
}

fn body_mut(module: &mut Module, global: Global) -> &mut Function {
    module.bodies[global].as_deref_mut().expect("callers and callees have bodies")
}

fn keep<T: Copy>(items: &[T], is_kept: &[bool]) -> Vec<T> {
    items.iter().zip(is_kept).filter(|(_, kept)| **kept).map(|(item, _)| *item).collect()
}

fn argument_fact(module: &Module, knowledge: &Knowledge, calls: &[(Global, Value)], index: usize) -> Option<Fact> {
    calls.iter().try_fold(Fact::NONE, |all, &(current, call)| {
        let func = body(module, current);
        let arg = Some(func.arg(call, 1 + index)).filter(|&arg| func.ty(arg).is_small_int())?;
        let all = all.union(&transfer::shallow(func, World { module, knowledge, current }, arg, 4, true));
        (all != Fact::any(func.ty(arg))).then_some(all)
    })
}

/// The constant or symbol that every call passes, a recursive call's own parameter aside.
fn common_leaf(module: &Module, callee: Global, calls: &[(Global, Value)], index: usize) -> Option<Op> {
    let passed = calls
        .iter()
        .map(|&(caller, call)| (caller, body(module, caller).op(body(module, caller).arg(call, 1 + index))));
    let mut others = passed.filter(|&each| each != (callee, Op::Param(index as u32))).map(|(_, op)| op);
    others.next().filter(|&first| matches!(first, Op::Const(_) | Op::Global(_)) && others.all(|op| op == first))
}

fn drop_parameters(module: &mut Module, global: Global, calls: &[(Global, Value)], is_kept: &[bool]) {
    for &(caller, call) in calls {
        let func = body_mut(module, caller);
        let Op::Call(id) = func.op(call) else { continue };
        let mut info = (*func.calls[id]).clone();
        info.signature.params = keep(&info.signature.params, is_kept);
        let args = [&func.args(call)[..1], &keep(&func.args(call)[1..], is_kept)].concat();
        let id = func.calls.push(Arc::new(info));
        func.rewrite(call, Op::Call(id), &args);
    }
    let func = body_mut(module, global);
    let (mut shorter, old_params) = (func.signature.clone(), keep(func.params(), is_kept));
    shorter.params = keep(&shorter.params, is_kept);
    func.set_signature(shorter.clone());
    for (index, old) in old_params.into_iter().enumerate() {
        func.name(func.params()[index], func.variable(old));
        func.replace_uses(old, func.params()[index]);
    }
    if let SymbolKind::Function { signature, .. } = &mut module.symbols[global].kind {
        *signature = shorter;
    }
}
