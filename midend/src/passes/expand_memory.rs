//! Makes a small block copy or fill of fixed size a few loads and stores of the target's widest moves.
//! Preserves the graph.

use minicc_ir::{Function, Op, Type, Value};
use smallvec::SmallVec;

use crate::context::Context;
use crate::edit::convert::repeat_byte;
use crate::edit::remove_and_clean;

const MOST_MOVES: usize = 8;
const MOST_MOVES_FOR_SIZE: usize = 2;
/// A copy loads this many pieces before it stores them, which lets them pair up and bounds the registers used.
const BATCH: usize = 4;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let is_block =
        |op| matches!(op, Op::MemCopy(access) | Op::MemMove(access) | Op::MemSet(access) if access.is_plain());
    let operations: Vec<_> = func.insts_with(is_block).collect();
    operations.into_iter().filter_map(|inst| expand(func, cx, inst)).count() > 0
}

/// The offsets and types that cover `length` bytes. The last may overlap the one before.
fn pieces(cx: &Context<'_>, length: u64, most: usize) -> Option<SmallVec<[(u64, Type); MOST_MOVES]>> {
    let widest = cx.target().size_of(cx.costs.widest_move());
    let (mut pieces, mut at) = (SmallVec::new(), 0);
    while at < length {
        let left = length - at;
        let size = Some(left.next_power_of_two())
            .filter(|&size| size <= widest.min(length))
            .unwrap_or(1 << left.min(widest).ilog2());
        let ty = if size == widest { cx.costs.widest_move() } else { Type::int(8 * size as u32)? };
        (pieces.len() < most).then(|| pieces.push((at.min(length - size), ty)))?;
        at += size;
    }
    Some(pieces)
}

fn expand(func: &mut Function, cx: &Context<'_>, inst: Value) -> Option<()> {
    let (op, [to, from, length]) = (func.op(inst), func.args_array(inst));
    let most = match op {
        _ if cx.for_size() => MOST_MOVES_FOR_SIZE,
        Op::MemMove(_) => BATCH,
        _ => MOST_MOVES,
    };
    let (pieces, access, word) =
        (pieces(cx, func.as_const(length).filter(|&length| length < 1 << 16)?, most)?, op.access()?, cx.word());
    let (mut builder, mut filler) = (func.build_before(inst), None::<(Type, Value)>);
    for batch in pieces.chunks(BATCH) {
        let mut read = |&(at, ty): &(u64, Type)| match (op, filler) {
            (Op::MemSet(_), Some((made, value))) if made == ty => value,
            (Op::MemSet(_), _) => filler.insert((ty, repeat_byte(&mut builder, cx.target(), from, ty))).1,
            _ => {
                let address = builder.ptr_offset(from, word, at as i64);
                builder.load(ty, address, access.at_offset(at))
            }
        };
        let values: SmallVec<[Value; BATCH]> = batch.iter().map(&mut read).collect();
        for (&(at, _), value) in batch.iter().zip(values) {
            let address = builder.ptr_offset(to, word, at as i64);
            builder.store(address, value, access.at_offset(at));
        }
    }
    remove_and_clean(func, cx.symbols(), inst);
    Some(())
}
