//! For a static function whose every call is known: propagates the arguments that are always the same, learns the
//! ranges of the others, and drops those that go unused. Narrow values that are extended anyway are promised so.

use std::sync::Arc;

use minicc_ir::{CallInfo, Extension, Function, Global, Module, Op, Param, Role, SymbolKind, Type, Value};

use crate::analysis::call_graph;
use crate::analysis::fact::Fact;
use crate::analysis::folding::extension_kind;
use crate::analysis::knowledge::{Knowledge, World};
use crate::analysis::transfer;
use crate::pattern::Pattern;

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
        changed |= promise_extensions(module, knowledge, global, calls);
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

/// The extension that some narrow values all have for free, going by what `received` will be used for.
fn free_extension<'a>(
    module: &'a Module,
    knowledge: &Knowledge,
    mut received: impl Iterator<Item = (&'a Function, Value)>,
    sent: &[(Global, Value)],
) -> Option<Extension> {
    let signed = received.find_map(|(func, value)| func.users(value).find_map(|user| func.as_extended(user)))?.signed;
    let is_free = |&(current, value): &(Global, Value)| {
        let (func, world) = (body(module, current), World { module, knowledge, current });
        let fits = |wide| transfer::shallow(func, world, wide, 4, true).fits(func.ty(value), signed);
        matches!(func.op(value), Op::Const(_) | Op::Load(_)) || func.as_trunc(value).is_some_and(fits)
    };
    sent.iter().all(is_free).then_some(extension_kind(signed))
}

/// AAPCS64 leaves the bits above a narrow argument or result undefined, but calls that are all known need not.
fn promise_extensions(module: &mut Module, knowledge: &Knowledge, global: Global, calls: &[(Global, Value)]) -> bool {
    let func = body(module, global);
    let is_bare = |param: &Param| {
        matches!(param.ty, Type::I8 | Type::I16) && param.extension.is_none() && param.role == Role::Plain
    };
    let mut promised = func.signature.clone();
    for (index, param) in promised.params.iter_mut().enumerate().filter(|(_, param)| is_bare(param)) {
        let sent: Vec<_> =
            calls.iter().map(|&(caller, call)| (caller, body(module, caller).arg(call, 1 + index))).collect();
        param.extension = free_extension(module, knowledge, [(func, func.params()[index])].into_iter(), &sent);
    }
    if let [result] = &mut promised.results[..]
        && is_bare(result)
    {
        let returns = func.blocks().map(|block| func.terminator(block)).filter(|&last| func.op(last) == Op::Ret);
        let sent: Vec<_> = returns.map(|last| (global, func.arg(last, 0))).collect();
        result.extension =
            free_extension(module, knowledge, calls.iter().map(|&(caller, call)| (body(module, caller), call)), &sent);
    }
    let changed = promised != func.signature;
    if changed {
        body_mut(module, global).signature = promised;
        publish_signature(module, global, calls, &vec![true; body(module, global).params().len()]);
    }
    changed
}

fn drop_parameters(module: &mut Module, global: Global, calls: &[(Global, Value)], is_kept: &[bool]) {
    let func = body_mut(module, global);
    let (mut shorter, old_params) = (func.signature.clone(), keep(func.params(), is_kept));
    shorter.params = keep(&shorter.params, is_kept);
    func.set_signature(shorter);
    for (index, old) in old_params.into_iter().enumerate() {
        func.name(func.params()[index], func.variable(old));
        func.replace_uses(old, func.params()[index]);
    }
    publish_signature(module, global, calls, is_kept);
}

/// Makes a function's symbol and calls agree with its body's signature. `is_kept` says which arguments stay.
fn publish_signature(module: &mut Module, global: Global, calls: &[(Global, Value)], is_kept: &[bool]) {
    let new = body(module, global).signature.clone();
    for &(caller, call) in calls {
        let func = body_mut(module, caller);
        let Op::Call(id) = func.op(call) else { continue };
        let args = [&func.args(call)[..1], &keep(&func.args(call)[1..], is_kept)].concat();
        let id = func.calls.push(Arc::new(CallInfo { signature: new.clone(), ..*func.calls[id] }));
        func.rewrite(call, Op::Call(id), &args);
    }
    if let SymbolKind::Function { signature, .. } = &mut module.symbols[global].kind {
        *signature = new;
    }
}
