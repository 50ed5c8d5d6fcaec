//! Removing a compare when the flags already hold its result.
//!
//! Selection emits a compare just before each instruction that reads the flags, so one IR compare with several users
//! comes out several times. Nothing that is added later changes the flags, so they may be carried along edges too.

use cranelift_entity::EntityRef;
use minicc_ir::Block;

use crate::machine::{FlagUse, Instruction, MachineFunction};

/// `order` has each block after its predecessors, back edges aside.
pub(super) fn remove_repeats<I: Instruction>(func: &mut MachineFunction<I>, order: &[Block]) {
    let mut at_exit: Vec<Option<I>> = vec![None; func.blocks.len()];
    for &block in order {
        let mut known = match func[block].preds[..] {
            [only] => at_exit[only.index()].clone(),
            _ => None,
        };
        let (mut is_inherited, mut uses_inherited) = (true, false);
        func[block].insts.retain(|each| {
            match each.inst.flag_use() {
                FlagUse::Compares if known.as_ref() == Some(&each.inst) => {
                    uses_inherited |= is_inherited;
                    return false;
                }
                FlagUse::Compares => (known, is_inherited) = (Some(each.inst.clone()), false),
                FlagUse::Writes | FlagUse::ReadsAndWrites => known = None,
                FlagUse::None | FlagUse::Reads => {}
            }
            true
        });
        func.flags_cross_edges |= uses_inherited;
        at_exit[block.index()] = known;
    }
}
