//! The parts of the frame that are known before selection: outgoing arguments and the function's own objects.

use cranelift_entity::EntityRef;
use minicc_ir::abi::Assignment;
use minicc_ir::graph::Frequencies;
use minicc_ir::{Attributes, Function, Op, Slot, Value};

use crate::Context;
use crate::frame::{Area, Frame, StackAddress};
use crate::machine::Machine;

const LARGEST_FRAME: u64 = (1 << 31) - (1 << 24);

/// The slots that the function refers to, each with its address.
pub(super) fn used(func: &Function) -> impl Iterator<Item = (Slot, Value)> {
    func.addresses().filter_map(|leaf| if let Op::Slot(slot) = func.op(leaf) { Some((slot, leaf)) } else { None })
}

/// Whether an address is used other than to load and store, at once or after one addition.
pub(super) fn escapes(func: &Function, address: Value) -> bool {
    let accesses = |user, index| matches!(func.op(user), Op::Load(_) | Op::Store(_)) && index == 0;
    func.uses(address).any(|it| match func.op(it.user) {
        Op::PtrAdd => func.uses(it.user).any(|it| !accesses(it.user, it.index)),
        _ => !accesses(it.user, it.index),
    })
}

pub(super) fn any_escapes(func: &Function) -> bool {
    used(func).any(|(_, address)| escapes(func, address))
}

/// Also gives the assignment of each `CallId` in use. `None` if the frame is too large.
pub(super) fn lay_out<M: Machine>(
    cx: &Context,
    func: &Function,
    frequencies: &Frequencies,
    guard: Option<Slot>,
) -> Option<(Frame, Vec<Option<Assignment>>)> {
    let stack_align = u64::from(M::STACK_ALIGN);
    let incoming_bytes = Assignment::new(cx.target(), &func.signature).stack_bytes.into();
    let mut frame = Frame { incoming_bytes, ..Frame::default() };
    let mut calls = vec![None; func.calls.len()];
    let shapes_frame = |op| {
        matches!(op, Op::Call(_) | Op::Alloca { .. } | Op::StackSave | Op::StackRestore)
            || matches!(op, Op::FrameAddress | Op::ReturnAddress)
    };
    for inst in func.insts_with(shapes_frame) {
        match func.op(inst) {
            Op::Call(id) => {
                let assign = || Assignment::new(cx.target(), &func.calls[id].signature);
                let bytes = calls[id.index()].get_or_insert_with(assign).stack_bytes;
                frame.outgoing_bytes = frame.outgoing_bytes.max(u64::from(bytes).next_multiple_of(stack_align));
                frame.calls_returns_twice |= cx.symbols.call_attributes(func, inst).contains(Attributes::RETURNS_TWICE);
            }
            Op::Alloca { .. } | Op::StackSave | Op::StackRestore => frame.is_dynamic = true,
            Op::FrameAddress => frame.has_frame_pointer = true,
            _ => frame.is_pinned = true,
        }
    }
    frame.is_pinned |= frame.is_dynamic || frame.calls_returns_twice || frame.has_frame_pointer;

    // The most used bytes go nearest. Under the protector, arrays go last, with only the guard above them.
    let rank = |slot: Slot, address: Value| {
        let info = func.slots[slot];
        let uses: f32 = func.users(address).map(|user| frequencies.block(func.block(user))).sum();
        let danger = guard.map_or(0, |guard| {
            4 * u8::from(slot == guard) + 2 * u8::from(info.has_char_array) + u8::from(info.has_array)
        });
        (danger, -uses / info.size.max(1) as f32, slot)
    };
    let mut slots: Vec<_> = used(func).map(|(slot, address)| rank(slot, address)).collect();
    slots.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    frame.near_end = frame.outgoing_bytes;
    for (danger, _, slot) in slots {
        let info = func.slots[slot];
        let align = info.align.clamp(1, stack_align);
        let size = info
            .size
            .max(1)
            .checked_add(info.align.saturating_sub(stack_align))
            .filter(|&size| size < LARGEST_FRAME)?;
        let is_near = danger == 0 && frame.near_end.next_multiple_of(align) + size <= M::NEAR_BYTES.into();
        let (area, end) = if is_near { (Area::Near, &mut frame.near_end) } else { (Area::Far, &mut frame.far_bytes) };
        let offset = end.next_multiple_of(align);
        *end = offset + size;
        frame.slots[slot] = StackAddress { area, offset: offset as i64 };
    }
    frame.near_end = frame.near_end.next_multiple_of(stack_align);
    frame.far_bytes = frame.far_bytes.next_multiple_of(stack_align);
    (frame.near_end + frame.far_bytes < LARGEST_FRAME).then_some((frame, calls))
}
