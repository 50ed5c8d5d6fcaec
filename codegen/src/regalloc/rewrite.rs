//! Applying a solution to the machine function.

use cranelift_entity::packed_option::PackedOption;
use minicc_ir::Value;

use super::moves::Solution;
use super::parallel::{Location, Move};
use super::problem::Problem;
use crate::frame::{Area, StackAddress};
use crate::machine::{Instruction, Kind, Located, MachineBlock, MachineFunction, Recipe};

fn instruction<I: Instruction>(recipes: &[Recipe<I>], each: Move, origin: PackedOption<Value>) -> Located<I> {
    let slot = |offset: u32| StackAddress { area: Area::Spill, offset: offset.into() };
    let inst = match (each.to, each.from) {
        (Location::Reg(to), Location::Reg(from)) => I::copy(each.class, to, from),
        (Location::Reg(to), Location::Slot(from)) => I::reload(each.class, to, slot(from)),
        (Location::Slot(to), Location::Reg(from)) => I::spill(each.class, slot(to), from),
        (Location::Reg(to), Location::Recipe(recipe)) => {
            let mut inst = recipes[recipe as usize].inst.clone().expect("an arbitrary value is never moved");
            inst.operands(&mut |reg, role| *reg = if role.is_def() { to } else { *reg });
            inst
        }
        _ => unreachable!("{each:?} is in no sequence"),
    };
    Located { inst, origin }
}

pub(super) fn rewrite<I: Instruction>(func: &mut MachineFunction<I>, problem: &Problem, solution: Solution) {
    let recipes = std::mem::take(&mut func.recipes);
    let mut regs = solution.regs[func.params.len()..].iter();
    let mut moves = &solution.gap_moves[..];
    for info in &problem.blocks {
        let block = &mut func[info.id];
        block.phis = Vec::new();
        for each in &mut block.insts {
            each.inst.operands(&mut |reg, _| {
                if reg.is_virtual() {
                    *reg = *regs.next().expect("a register per operand");
                }
            });
        }
        let count = moves.iter().take_while(|each| each.0 < info.steps.end).count();
        if count > 0 {
            let mut own = moves.split_off(..count).expect("within the slice").iter().peekable();
            let merged = Vec::with_capacity(block.insts.len() + count);
            for (each, step) in std::mem::replace(&mut block.insts, merged).into_iter().zip(info.steps.start + 1..) {
                while let Some(&(_, before)) = own.next_if(|each| each.0 == step) {
                    block.insts.push(instruction(&recipes, before, each.origin));
                }
                block.insts.push(each);
            }
        }
    }
    for moves in solution.edge_moves.chunk_by(|a, b| a.0 == b.0) {
        let (number, edge) = (moves[0].0, &problem.edges[moves[0].0 as usize]);
        let (source, from, to) = (problem.block(edge.from), problem.block(edge.from).id, problem.block(edge.to).id);
        let origin = func[from].insts.last().expect("a terminator").origin;
        let insts = moves.iter().map(|&(_, each)| instruction(&recipes, each, origin));
        if source.ends_in_jump {
            let end = func[from].insts.len() - 1;
            func[from].insts.splice(end..end, insts);
        } else if problem.edge_numbers_in(edge.to).len() == 1 {
            func[to].insts.splice(..0, insts);
        } else {
            let mut middle = MachineBlock::new(edge.frequency, func[from].loop_depth.min(func[to].loop_depth));
            middle.insts = insts.chain([Located { inst: I::jump(), origin }]).collect();
            (middle.preds, middle.succs, middle.chances) = ([from][..].into(), [to][..].into(), [1.0][..].into());
            if func[from].terminator().kind() == Kind::ComputedJump {
                middle.label = func[to].label.take();
            }
            func[from].succs[(number - source.edges.start) as usize] = func.add_block(middle);
        }
    }
}
