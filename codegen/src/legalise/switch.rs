//! A switch on an `i64` on Thumb becomes one on its high word, then one on its low word. There is none on an `i128`.

use minicc_ir::{Block, Function, IntPred, Position, SwitchId, Value};
use rustc_hash::FxHashMap;

use super::integer::words;
use super::{Machine, all_ones, upper_bound};

pub fn expand_wide(func: &mut Function, machine: Machine, inst: Value, id: SwitchId) -> bool {
    let on = func.arg(inst, 0);
    if func.ty(on) != machine.double_word() {
        return false;
    }
    let (block, loc) = (func.block(inst), func.loc(inst));
    let succs = func.succs(block).to_vec();
    let default = succs[0];
    let phi_args: FxHashMap<_, _> = succs.iter().map(|&succ| (succ, func.edge_args(block, succ))).collect();
    let cases = func.cases(id).to_vec();
    let fits_in_word = upper_bound(func, on) <= all_ones(machine.word);
    let [low, high] = words(&mut func.build_before(inst), machine, on);
    func.remove_terminator(block);

    let finish = |func: &mut Function, from: Block, on, arms: &[(u64, Block)]| {
        if let [(value, target)] = *arms {
            let mut b = func.build(Position::End(from), loc);
            let matches = b.icmp_const(IntPred::Eq, on, value);
            b.cond_br(matches, target, default, None);
        } else {
            func.terminate_with_switch(from, on, default, arms, loc);
        }
        for succ in func.succs(from).to_vec() {
            func.push_phi_args(succ, phi_args.get(&succ).map_or(&[], |args| args));
        }
    };
    let mut by_high_word = Vec::new();
    for group in cases.chunk_by(|a, b| a.value >> 32 == b.value >> 32) {
        let arms: Vec<_> =
            group.iter().map(|case| (case.value & 0xffff_ffff, succs[case.successor as usize])).collect();
        if fits_in_word && group.len() == cases.len() && group[0].value >> 32 == 0 {
            finish(func, block, low, &arms);
            return true;
        }
        let inner = func.add_block();
        finish(func, inner, low, &arms);
        by_high_word.push((group[0].value >> 32, inner));
    }
    finish(func, block, high, &by_high_word);
    true
}
