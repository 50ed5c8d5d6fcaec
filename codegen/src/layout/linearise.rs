//! Stringing the blocks together, with the jumps, the prologue, the epilogues and the unwinding rules that they need.

use cranelift_entity::EntityRef;
use minicc_ir::Block;

use crate::Context;
use crate::code::{Cfi, Code, Item, Table, TableStorage};
use crate::frame::Frame;
use crate::machine::{Instruction, Kind, Label, Machine, MachineFunction};

pub(crate) fn linearise<M: Machine>(
    cx: &Context,
    func: &mut MachineFunction<M::Inst>,
    order: &[Block],
) -> Code<M::Inst> {
    let first_label = func.blocks.iter().filter_map(|block| Some(block.label?.0 + 1)).max().unwrap_or(0);
    let label = |block: Block| Label(first_label + block.as_u32());
    let mut code = Code {
        global: func.global,
        items: Vec::with_capacity(func.blocks.iter().map(|block| block.insts.len() + 3).sum::<usize>() + 32),
        tables: vec![Table { targets: Vec::new(), storage: TableStorage::Inline }; func.tables.len()],
        align_log2: 0,
        origin: None.into(),
        labels: vec![0; first_label as usize + func.blocks.len()],
        size: 0,
    };
    let is_target = jump_targets(func, order);
    let frame = std::mem::take(&mut func.frame);
    let mut unwinding = Unwinding::new::<M>(cx, &frame, &mut code);
    for (at, &id) in order.iter().enumerate() {
        let mut insts = std::mem::take(&mut func[id].insts);
        let (block, next) = (&func[id], order.get(at + 1).copied());
        let is_framed = block.has_frame && frame.is_needed();
        let sets_up = is_framed && block.preds.first().map_or(at == 0, |&pred| !func[pred].has_frame);
        code.items.push(Item::Block { frequency: block.frequency, loop_depth: block.loop_depth });
        if is_target[id.index()] {
            code.items.push(Item::Label(label(id)));
        }
        if let Some(own) = block.label {
            code.items.push(Item::Label(own));
        }
        unwinding.switch_to(is_framed && !sets_up, &mut code);
        if sets_up {
            code.items.append(&mut unwinding.prologue);
            unwinding.is_framed = true;
        }

        let last = insts.pop().expect("a removed block is in the order");
        code.items.extend(insts.into_iter().map(|each| Item::Inst(each.inst, each.origin)));
        code.origin = last.origin;
        let mut last = last.inst;
        let jump_to = |target: Block, code: &mut Code<M::Inst>| {
            if Some(target) != next {
                let mut jump = M::Inst::jump();
                jump.set_target(label(target));
                code.emit(jump);
            }
        };
        match last.kind() {
            Kind::Jump => jump_to(block.succs[0], &mut code),
            Kind::Branch => {
                // The way that is left to a jump should be the rarer one.
                let inverted =
                    Some(block.succs[0]) == next || Some(block.succs[1]) != next && block.chances[1] > block.chances[0];
                if inverted {
                    last.invert();
                }
                last.set_target(label(block.succs[usize::from(inverted)]));
                code.emit(last);
                jump_to(block.succs[usize::from(!inverted)], &mut code);
            }
            Kind::Return if is_framed => {
                let stays_framed = next.is_some_and(|next| func[next].has_frame);
                code.items.extend(stays_framed.then_some(Item::Cfi(Cfi::RememberState)));
                (M::STAGES.epilogue)(cx, &frame, last, &mut code);
                code.items.extend(stays_framed.then_some(Item::Cfi(Cfi::RestoreState)));
                unwinding.is_stale = !stays_framed;
            }
            Kind::Unreachable => {}
            _ => {
                if let Some(table) = last.table().filter(|&table| code.tables[table as usize].targets.is_empty()) {
                    let entries = func.tables[table as usize].iter();
                    code.tables[table as usize].targets = entries.map(|&at| label(block.succs[at as usize])).collect();
                }
                code.emit(last);
            }
        }
    }
    func.frame = frame;
    code
}

/// The blocks that control reaches other than by falling through.
fn jump_targets<I: Instruction>(func: &MachineFunction<I>, order: &[Block]) -> Vec<bool> {
    let mut is_target = vec![false; func.blocks.len()];
    for (at, &block) in order.iter().enumerate() {
        let (kind, succs) = (func[block].terminator().kind(), &func[block].succs);
        let falls_to = order.get(at + 1).filter(|_| kind == Kind::Jump || kind == Kind::Branch && succs[0] != succs[1]);
        if kind != Kind::ComputedJump {
            succs.iter().filter(|&succ| Some(succ) != falls_to).for_each(|succ| is_target[succ.index()] = true);
        }
    }
    is_target
}

/// Keeps the unwinding rules right where a block with the frame follows one without, or the other way round.
struct Unwinding<I> {
    prologue: Vec<Item<I>>,
    framed: Vec<Cfi>,
    frameless: Vec<Cfi>,
    is_framed: bool,
    /// An epilogue has left the rules in neither state.
    is_stale: bool,
}

impl<I: Instruction> Unwinding<I> {
    fn new<M: Machine<Inst = I>>(cx: &Context, frame: &Frame, code: &mut Code<I>) -> Self {
        if frame.is_needed() {
            (M::STAGES.prologue)(cx, frame, code);
        }
        let prologue: Vec<_> = code.items.drain(..).collect();
        let (mut framed, mut frameless) = (Vec::new(), Vec::new());
        let (mut base, mut distance) = (M::FORMAT.dwarf_stack_pointer, 0);
        frameless.push(Cfi::Cfa { register: base, offset: 0 });
        for item in &prologue {
            match *item {
                Item::Cfi(Cfi::Cfa { register, offset }) => (base, distance) = (register, offset),
                Item::Cfi(Cfi::CfaOffset(offset)) => distance = offset,
                Item::Cfi(rule @ Cfi::Saved { register, .. }) => {
                    framed.push(rule);
                    frameless.push(Cfi::Restored { register });
                }
                _ => {}
            }
        }
        framed.push(Cfi::Cfa { register: base, offset: distance });
        Self { prologue, framed, frameless, is_framed: false, is_stale: false }
    }

    fn switch_to(&mut self, framed: bool, code: &mut Code<I>) {
        if std::mem::take(&mut self.is_stale) | (std::mem::replace(&mut self.is_framed, framed) != framed) {
            code.items.extend((if framed { &self.framed } else { &self.frameless }).iter().copied().map(Item::Cfi));
        }
    }
}
