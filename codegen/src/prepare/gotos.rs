//! Computed gotos, whose edges cannot be split.

use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Block, Function, Op, Type};
use rustc_hash::FxHashMap;

/// Leaves each label with at most one computed goto that reaches it. The edge can then be split after all, by moving
/// the label to the new block. Tail duplication later copies the goto back to where it was.
pub(super) fn merge_computed_gotos(func: &mut Function) -> Result<(), Diagnostic> {
    let mut groups: Vec<(Vec<Block>, Vec<Block>)> = Vec::new();
    let mut group_of = FxHashMap::default();
    for block in func.blocks().filter(|&block| func.op(func.terminator(block)) == Op::IndirectBr) {
        let mut targets = func.succs(block).to_vec();
        targets.sort_unstable();
        match targets.iter().find_map(|target| group_of.get(target)) {
            None => {
                group_of.extend(targets.iter().map(|&target| (target, groups.len())));
                groups.push((targets, vec![block]));
            }
            Some(&group) if groups[group].0 == targets => groups[group].1.push(block),
            Some(_) => {
                let message = "computed gotos that share only some of their targets are not supported";
                return Err(Diagnostic::error(func.loc(func.terminator(block)).span, message));
            }
        }
    }
    for (targets, gotos) in groups.into_iter().filter(|(_, gotos)| gotos.len() > 1) {
        let (dispatch, loc) = (func.add_block(), func.loc(func.terminator(gotos[0])));
        let addresses: Vec<_> = gotos.iter().map(|&block| func.arg(func.terminator(block), 0)).collect();
        let address = func.add_phi(dispatch, Type::Ptr, &addresses, loc);
        // Most targets take the same values, which then need just one phi.
        let mut merged = FxHashMap::default();
        let mut passed = Vec::new();
        for &target in &targets {
            let incoming: Vec<_> = gotos.iter().map(|&block| func.edge_args(block, target)).collect();
            let merge = |index: usize| {
                let args: Vec<_> = incoming.iter().map(|args| args[index]).collect();
                *merged.entry(args).or_insert_with_key(|args| func.add_phi(dispatch, func.ty(args[0]), args, loc))
            };
            passed.push((0..incoming[0].len()).map(merge).collect::<Vec<_>>());
        }
        for &block in &gotos {
            func.remove_terminator(block);
            func.terminate(block, Op::Br, &[], &[dispatch], loc);
        }
        func.terminate(dispatch, Op::IndirectBr, &[address], &targets, loc);
        targets.iter().zip(&passed).for_each(|(&target, args)| func.push_phi_args(target, args));
    }
    Ok(())
}
