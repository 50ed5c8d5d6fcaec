//! Scalar replacement: a stack object that is only read and written at fixed offsets becomes one SSA variable for
//! each piece of it. Preserves the graph.

use std::ops::Range;

use minicc_ir::{Builder, Function, Op, Target, Type, Use, Value};
use smallvec::SmallVec;

use crate::analysis::order::Order;
use crate::context::Context;
use crate::edit::convert::{bits_type, extract, insert, repeat_byte};
use crate::edit::ssa::{PhiStyle, SsaBuilder};
use crate::edit::{remove_and_clean, remove_if_dead};
use crate::pattern::Pattern;

/// Block copies are split into at most this many pieces, and into only a few that nothing reads or writes alone.
const MOST_COPIED_PIECES: usize = 32;
const MOST_FILLERS: usize = 4;
/// Splitting a copy can free the object at its other end.
const MOST_ROUNDS: usize = 3;

struct Touch {
    inst: Value,
    bytes: Range<u64>,
    /// `None` for a block operation.
    ty: Option<Type>,
    /// The operand that points into the object.
    operand: usize,
}

struct Piece {
    bytes: Range<u64>,
    ty: Type,
}

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let (mut changed, mut tools) = (false, None);
    for _ in 0..if func.slots.is_empty() { 0 } else { MOST_ROUNDS } {
        let slots: Vec<_> = func.addresses().filter(|&leaf| matches!(func.op(leaf), Op::Slot(_))).collect();
        let mut split_any = false;
        for slot in slots {
            let Some(touches) = touches(func, cx.target(), slot) else { continue };
            let Some(pieces) = partition(cx.target(), &touches) else { continue };
            split_any |= touches.iter().any(|touch| touch.ty.is_none());
            let (order, ssa) = tools.get_or_insert_with(|| (Order::new(cx.cfg(func)), SsaBuilder::default()));
            replace_object(func, cx, slot, touches, &pieces, order, ssa);
            changed = true;
        }
        if !split_any {
            break;
        }
    }
    changed
}

/// Every access to an object, unless its address is used in any other way.
fn touches(func: &Function, target: Target, slot: Value) -> Option<Vec<Touch>> {
    let Op::Slot(id) = func.op(slot) else { return None };
    let (mut touches, mut pending) = (Vec::new(), vec![(slot, 0i64)]);
    while let Some((pointer, offset)) = pending.pop() {
        for Use { user, index } in func.uses(pointer) {
            let (ty, size) = match func.op(user) {
                Op::PtrAdd => {
                    pending.push((user, offset.checked_add(func.as_ptr_offset(user)?.1)?));
                    continue;
                }
                op if !op.access()?.is_plain() => return None,
                Op::Load(_) | Op::Store(_) => {
                    func.accessed_type(user, pointer).map(|ty| (Some(ty), target.size_of(ty)))?
                }
                Op::MemCopy(_) | Op::MemMove(_) if func.strip_offsets(func.arg(user, 1 - index)).0 == slot => {
                    return None;
                }
                Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => (None, func.as_const(func.arg(user, 2))?),
                _ => return None,
            };
            let start = u64::try_from(offset).ok()?;
            let end = start.checked_add(size).filter(|&end| end <= func.slots[id].size)?;
            touches.push(Touch { inst: user, bytes: start..end, ty, operand: index });
        }
    }
    (!touches.is_empty()).then_some(touches)
}

/// Cuts the touched bytes into pieces so that each scalar access lies within one.
fn partition(target: Target, touches: &[Touch]) -> Option<Vec<Piece>> {
    let mut scalars: Vec<_> =
        touches.iter().filter_map(|touch| Some(Piece { bytes: touch.bytes.clone(), ty: touch.ty? })).collect();
    scalars.sort_unstable_by_key(|piece| (piece.bytes.start, u64::MAX - piece.bytes.end, piece.ty));
    let mut pieces: Vec<Piece> = Vec::new();
    for next in scalars {
        match pieces.last_mut().filter(|last| next.bytes.start < last.bytes.end) {
            Some(last) if (&last.bytes, last.ty) == (&next.bytes, next.ty) => {}
            Some(last) if next.bytes.end <= last.bytes.end => last.ty = bits_type(target, last.ty)?,
            Some(_) => return None,
            None => pieces.push(next),
        }
    }
    let blocks = || touches.iter().filter(|touch| touch.ty.is_none());
    let mut cuts: Vec<_> = blocks().flat_map(|touch| [touch.bytes.start, touch.bytes.end]).collect();
    if cuts.is_empty() {
        return Some(pieces);
    }
    if pieces.len() > MOST_COPIED_PIECES || pieces.iter().any(|piece| piece.ty.bits() > 64) {
        return None;
    }
    cuts.extend(pieces.iter().flat_map(|piece| [piece.bytes.start, piece.bytes.end]));
    cuts.sort_unstable();
    cuts.dedup();
    let scalar_count = pieces.len();
    for gap in cuts.windows(2) {
        let mut at = gap[0];
        let owner = pieces[..scalar_count].iter_mut().find(|piece| piece.bytes.contains(&at));
        if let Some(owner) = owner {
            if owner.bytes != (at..gap[1]) {
                owner.ty = bits_type(target, owner.ty)?;
            }
            continue;
        }
        while at < gap[1] && blocks().any(|touch| touch.bytes.contains(&at)) {
            let size = 1 << (gap[1] - at).min(target.pointer_bytes()).ilog2().min(at.trailing_zeros());
            pieces.push(Piece { bytes: at..at + size, ty: Type::int(8 * size as u32)? });
            at += size;
            if pieces.len() > scalar_count + MOST_FILLERS.max(scalar_count) {
                return None;
            }
        }
    }
    pieces.sort_unstable_by_key(|piece| piece.bytes.start);
    Some(pieces)
}

fn replace_object(
    func: &mut Function,
    cx: &Context<'_>,
    slot: Value,
    touches: Vec<Touch>,
    pieces: &[Piece],
    order: &mut Order,
    ssa: &mut SsaBuilder,
) {
    let target = cx.target();
    let mut scalars = Vec::new();
    for touch in touches {
        match touch.ty {
            Some(_) => scalars.push((touch.inst, touch.bytes.start)),
            None => split_block_operation(func, cx, slot, &touch, pieces, &mut scalars),
        }
    }
    scalars.iter().for_each(|&(inst, _)| _ = order.of(func, inst));
    let piece_at = |offset| pieces.partition_point(|piece| piece.bytes.end <= offset);
    scalars.sort_by_cached_key(|&(inst, offset)| (piece_at(offset), order.of(func, inst)));
    let Op::Slot(id) = func.op(slot) else { return };
    for accesses in scalars.chunk_by(|a, b| piece_at(a.1) == piece_at(b.1)) {
        let piece = &pieces[piece_at(accesses[0].1)];
        let style = PhiStyle {
            ty: piece.ty,
            loc: func.loc(accesses[0].0),
            variable: func.slots[id].variable.filter(|_| pieces.len() == 1),
        };
        promote_piece(func, target, piece, accesses, style, ssa);
    }
    for (inst, _) in scalars {
        let address = func.arg(inst, 0);
        func.remove(inst);
        remove_if_dead(func, cx.symbols(), address);
    }
}

/// `accesses` are in the order of their blocks' dominance, so a stored value that was loaded from this piece has been
/// replaced by the time it is read.
fn promote_piece(
    func: &mut Function,
    target: Target,
    piece: &Piece,
    accesses: &[(Value, u64)],
    style: PhiStyle,
    ssa: &mut SsaBuilder,
) {
    // What the piece holds when a block starts is not known yet, so a copy of `undef` stands in for it.
    let (mut stand_ins, undef) = (Vec::new(), func.undef(piece.ty));
    let mut current = None;
    for &(inst, offset) in accesses {
        let (block, offset, ty) = (func.block(inst), offset - piece.bytes.start, func.ty(inst));
        let stored = func.args(inst).get(1).copied();
        let is_whole =
            stored.is_some_and(|value| target.size_of(func.ty(value)) == piece.bytes.end - piece.bytes.start);
        let mut builder = func.build_before(inst);
        if !is_whole && current.is_none_or(|(home, _)| home != block) {
            current = Some((block, builder.inst(Op::Freeze, piece.ty, &[undef])));
            stand_ins.extend(current);
        }
        let old = current.map_or(undef, |(_, value)| value);
        let Some(value) = stored else {
            let loaded = extract(&mut builder, target, old, offset, ty);
            func.replace_uses(inst, loaded);
            continue;
        };
        let new = if is_whole {
            extract(&mut builder, target, value, 0, piece.ty)
        } else {
            insert(&mut builder, target, old, offset, value)
        };
        func.name(new, style.variable);
        ssa.define(block, new);
        current = Some((block, new));
    }
    let wanted: Vec<_> = stand_ins.iter().map(|&(block, _)| block).collect();
    for (&(_, stand_in), value) in stand_ins.iter().zip(ssa.finish(func, style, &wanted)) {
        func.set_arg(stand_in, 0, value);
    }
    for (_, stand_in) in stand_ins {
        func.replace(stand_in, func.arg(stand_in, 0));
    }
}

/// Makes a block operation one load and one store for each piece. All loads come first, as for `memmove`.
fn split_block_operation(
    func: &mut Function,
    cx: &Context<'_>,
    slot: Value,
    touch: &Touch,
    pieces: &[Piece],
    scalars: &mut Vec<(Value, u64)>,
) {
    let (op, [to, from]) = (func.op(touch.inst), func.args_array(touch.inst));
    let access = op.access().unwrap_or_default();
    let mut parts = SmallVec::<[(u64, Value); 8]>::new();
    let mut builder = func.build_before(touch.inst);
    let address = |builder: &mut Builder<'_>, operand: usize, at: u64| match operand == touch.operand {
        true => builder.ptr_offset(slot, cx.word(), at as i64),
        false => builder.ptr_offset([to, from][operand], cx.word(), (at - touch.bytes.start) as i64),
    };
    for piece in pieces {
        let (mut at, end) = (piece.bytes.start.max(touch.bytes.start), piece.bytes.end.min(touch.bytes.end));
        while at < end {
            let size = 1 << (end - at).ilog2();
            let ty =
                if piece.bytes == (at..at + size) { piece.ty } else { Type::int(8 * size as u32).unwrap_or_default() };
            let value = if let Op::MemSet(_) = op {
                repeat_byte(&mut builder, cx.target(), from, ty)
            } else {
                let source = address(&mut builder, 1, at);
                builder.load(ty, source, access.at_offset(at - touch.bytes.start))
            };
            scalars.extend((touch.operand == 1).then_some((value, at)));
            parts.push((at, value));
            at += size;
        }
    }
    for (at, value) in parts {
        let destination = address(&mut builder, 0, at);
        let store = builder.store(destination, value, access.at_offset(at - touch.bytes.start));
        scalars.extend((touch.operand == 0).then_some((store, at)));
    }
    remove_and_clean(func, cx.symbols(), touch.inst);
}
