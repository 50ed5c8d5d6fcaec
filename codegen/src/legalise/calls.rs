//! Calls to library routines, and floats that the calling convention puts in core registers.

use std::sync::Arc;

use minicc_ir::lowered::{Lowered, Routine};
use minicc_ir::{Builder, CallId, CallInfo, Cast, Function, Op, Param, Signature, Type, Value};
use smallvec::SmallVec;

use super::{Machine, replace_tuple};

pub type Values = SmallVec<[Value; 8]>;

pub fn call_routine(b: &mut Builder, routine: Routine, args: &[Value], results: &[Type]) -> Value {
    let params: SmallVec<[Type; 6]> = args.iter().map(|&arg| b.func.ty(arg)).collect();
    let info = CallInfo { signature: Signature::new(&params, results), ..CallInfo::default() };
    let callee = b.inst(Op::Lowered(Lowered::Routine(routine)), Type::Ptr, &[]);
    b.call(Arc::new(info), callee, args)
}

/// Each result of a call or an `asm` that has just been built.
pub fn results_of(b: &mut Builder, inst: Value, types: impl ExactSizeIterator<Item = Type>) -> Values {
    let several = types.len() > 1;
    types.zip(0..).map(|(ty, index)| if several { b.extract(inst, index, ty) } else { inst }).collect()
}

/// The same bits as another type.
pub fn reinterpret(b: &mut Builder, value: Value, to: Type) -> Value {
    match b.func.op(value) {
        Op::Cast(Cast::Bitcast) if b.func.ty(b.func.arg(value, 0)) == to => b.func.arg(value, 0),
        _ => b.cast(Cast::Bitcast, value, to),
    }
}

pub fn integer_of_size(float: Type) -> Type {
    Type::int(float.bits()).expect("each float has an integer of its size")
}

/// The signature with integers for floats, if it has any that go in core registers (AAPCS 7.1.2, 7.4.1).
fn in_core(signature: &Signature, machine: Machine, always: bool) -> Option<Signature> {
    let in_core = always || !machine.target.hard_float_abi || signature.variadic_from.is_some();
    let has_floats = || signature.params.iter().chain(&signature.results).any(|param| param.ty.is_float());
    (machine.is_thumb() && in_core && has_floats()).then(|| {
        let mut signature = signature.clone();
        for param in signature.params.iter_mut().chain(&mut signature.results).filter(|param| param.ty.is_float()) {
            param.ty = integer_of_size(param.ty);
        }
        signature
    })
}

fn reinterpret_all(b: &mut Builder, values: &[Value], params: &[Param]) -> Values {
    values.iter().zip(params).map(|(&value, param)| reinterpret(b, value, param.ty)).collect()
}

pub fn pass_floats_in_core(func: &mut Function, machine: Machine, call: Value, id: CallId) -> bool {
    let callee = func.arg(call, 0);
    let always = matches!(func.op(callee), Op::Lowered(Lowered::Routine(routine)) if routine.uses_core_registers());
    let Some(signature) = in_core(&func.calls[id].signature, machine, always) else { return false };
    let old = func.calls[id].clone();
    let new = Arc::new(CallInfo { signature, ..CallInfo::clone(&old) });
    let args = Values::from(&func.args(call)[1..]);
    let b = &mut func.build_before(call);
    let args = reinterpret_all(b, &args, &new.signature.params);
    let new_call = b.call(new.clone(), callee, &args);
    let results = results_of(b, new_call, new.signature.results.iter().map(|result| result.ty));
    match reinterpret_all(b, &results, &old.signature.results)[..] {
        [only] => func.replace(call, only),
        ref several => replace_tuple(func, call, several),
    }
    true
}

pub fn pass_own_floats_in_core(func: &mut Function, machine: Machine) {
    let Some(signature) = in_core(&func.signature, machine, false) else { return };
    let results = signature.results.clone();
    let old_params = func.params().to_vec();
    func.set_signature(signature);
    let first = func.first_inst(func.entry()).expect("an empty block");
    for (index, old) in old_params.into_iter().enumerate() {
        let (param, ty) = (func.params()[index], func.ty(old));
        func.name(param, func.variable(old));
        let new = reinterpret(&mut func.build_before(first), param, ty);
        func.replace_uses(old, new);
    }
    let exits: Vec<_> = func.blocks().map(|block| func.terminator(block)).collect();
    for exit in exits {
        if func.op(exit) == Op::Ret {
            let values = Values::from(func.args(exit));
            let values = reinterpret_all(&mut func.build_before(exit), &values, &results);
            func.rewrite(exit, Op::Ret, &values);
        }
    }
}
