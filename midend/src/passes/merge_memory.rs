//! Merges narrow loads that are put together into one value, and narrow stores of one value or of constants, into
//! single accesses of up to a word, in either byte order. Works within blocks, and preserves the graph.

use minicc_ir::{Access, BinOp, Block, Cast, Function, Op, Type, UnOp, Value};
use smallvec::SmallVec;

use crate::analysis::alias::{Aliasing, Effect, Location};
use crate::analysis::bytes::{self, Byte};
use crate::context::Context;
use crate::edit::{remove_and_clean, replace_and_clean};

/// How far apart the merged instructions may be.
const WINDOW: usize = 48;

pub fn run(func: &mut Function, cx: &mut Context<'_>) -> bool {
    let mut merger = Merger { aliasing: Aliasing::new(cx.world), cx, changed: false };
    for block in func.blocks().collect::<Vec<_>>() {
        merger.merge_in(func, block);
    }
    merger.changed
}

struct Merger<'a, 'b> {
    cx: &'a Context<'b>,
    aliasing: Aliasing<'b>,
    changed: bool,
}

impl Merger<'_, '_> {
    fn merge_in(&mut self, func: &mut Function, block: Block) {
        let is_narrow_store = |inst| {
            matches!(func.op(inst), Op::Store(_))
                && (Type::I8..self.cx.word()).contains(&func.ty(func.arg(inst, 1)))
                && matches!(func.op(func.arg(inst, 1)), Op::Const(_) | Op::Cast(Cast::Trunc))
        };
        let is_part = |&arg: &Value| {
            matches!(func.op(arg), Op::Cast(_) | Op::Un(_) | Op::Bin(BinOp::Or | BinOp::Add | BinOp::Shl | BinOp::And))
        };
        let is_join =
            |inst| matches!(func.op(inst), Op::Bin(BinOp::Or | BinOp::Add)) && func.args(inst).iter().all(is_part);
        let candidates: SmallVec<[Value; 16]> =
            func.insts_reversed(block).filter(|&inst| is_narrow_store(inst) || is_join(inst)).collect();
        for inst in candidates {
            let merged = match func.op(inst) {
                _ if func.block_of(inst).is_none() => None,
                Op::Store(_) => self.merge_stores(func, inst),
                _ => self.merge_loads(func, inst),
            };
            self.changed |= merged.is_some();
        }
    }

    /// `p[0] | p[1] << 8`  →  one load
    fn merge_loads(&mut self, func: &mut Function, root: Value) -> Option<()> {
        let found = bytes::trace(func, root)?;
        let skipped = found.iter().position(Option::is_some)?;
        let parts: SmallVec<[Byte; 8]> = found[skipped..].iter().map_while(|&byte| byte).collect();
        let ty = Type::int(8 * parts.len() as u32).filter(|&ty| ty > Type::I8 && ty <= self.cx.word())?;
        let is_sole_load = |byte: &Byte| {
            matches!(func.op(byte.source), Op::Load(_))
                && func.has_one_use(byte.source)
                && func.block(byte.source) == func.block(root)
        };
        if found[skipped + parts.len()..].iter().any(Option::is_some)
            || !parts.iter().all(is_sole_load)
            || parts.iter().all(|byte| byte.source == parts[0].source)
        {
            return None;
        }
        let mut places = SmallVec::<[(Location, i64); 8]>::new();
        for byte in &parts {
            let Effect::Read(location) = self.aliasing.effect(func, byte.source)? else { return None };
            let offset = places.first().map_or(Some(0), |(first, _)| location.address.distance_from(&first.address))?;
            places.push((location, offset.checked_add(byte.index.into())?));
        }
        let is_reversed = places[1].1 < places[0].1;
        let step = if is_reversed { -1 } else { 1 };
        let lowest = if is_reversed { parts.len() - 1 } else { 0 };
        (places.windows(2).all(|pair| pair[1].1.checked_sub(pair[0].1) == Some(step)) && parts[lowest].index == 0)
            .then_some(())?;

        let mut waiting: SmallVec<[Value; 8]> = parts.iter().map(|byte| byte.source).collect();
        for earlier in std::iter::successors(func.prev_inst(root), |&inst| func.prev_inst(inst)).take(WINDOW) {
            waiting.retain(|load| *load != earlier);
            let is_overwritten = |effect: Effect| places.iter().any(|(location, _)| effect.may_write(location));
            if waiting.is_empty() || self.aliasing.effect(func, earlier).is_some_and(is_overwritten) {
                break;
            }
        }
        waiting.is_empty().then_some(())?;
        let (address, access, wide) =
            (func.arg(parts[lowest].source, 0), Access::aligned(places[lowest].0.access.align()), func.ty(root));
        let mut builder = func.build_before(root);
        let loaded = builder.load(ty, address, access);
        let ordered = if is_reversed { builder.un(UnOp::ByteSwap, loaded) } else { loaded };
        let extended = builder.resize(ordered, wide, false);
        let placed = builder.bin_const(BinOp::Shl, extended, 8 * skipped as u64);
        replace_and_clean(func, self.cx.symbols(), root, placed);
        Some(())
    }

    /// `p[0] = x; p[1] = x >> 8;`  →  one store, in the place of `last`
    fn merge_stores(&mut self, func: &mut Function, last: Value) -> Option<()> {
        let is_constant = |store| func.as_const(func.arg(store, 1)).is_some();
        let mut earlier = std::iter::successors(func.prev_inst(last), |&inst| func.prev_inst(inst)).take(WINDOW);
        earlier.find(|&inst| matches!(func.op(inst), Op::Store(_)) && is_constant(inst) == is_constant(last))?;
        let Effect::Write(anchor) = self.aliasing.effect(func, last)? else { return None };
        let (mut stores, mut passed) = (SmallVec::<[(i64, Value, Location); 8]>::new(), SmallVec::<[Effect; 8]>::new());
        for inst in std::iter::successors(Some(last), |&inst| func.prev_inst(inst)).take(WINDOW) {
            let Some(effect) = self.aliasing.effect(func, inst) else { continue };
            if let (Effect::Write(location), Op::Store(_)) = (&effect, func.op(inst))
                && let Some(offset) =
                    location.address.distance_from(&anchor.address).filter(|offset| offset.unsigned_abs() < 8)
                && func.ty(func.arg(inst, 1)).is_small_int()
                && !passed.iter().any(|later| later.may_read(location) || later.may_write(location))
            {
                stores.push((offset, inst, location.clone()));
            }
            if effect.may_not_return() || passed.len() == 8 {
                break;
            }
            passed.push(effect);
        }
        stores.sort_unstable_by_key(|store| store.0);
        let sizes =
            [8, 4, 2].into_iter().filter(|&size| size <= self.cx.target().pointer_bytes() && size > anchor.size);
        let runs = sizes.flat_map(|size| (0..stores.len()).map(move |first| (size, first)));
        let (size, run, content) = runs.into_iter().find_map(|(size, first)| {
            let start = stores[first].0;
            let run = &stores
                [first..first + stores[first..].iter().take_while(|store| store.0 < start + size as i64).count()];
            let end = run.iter().try_fold(start, |end, store| (store.0 == end).then_some(end + store.2.size as i64))?;
            (end == start + size as i64 && run.iter().any(|store| store.1 == last)).then_some(())?;
            Some((
                size,
                run,
                Content::of(
                    func,
                    func.succs(func.block(last)).contains(&func.block(last)),
                    run.iter().map(|store| func.arg(store.1, 1)),
                )?,
            ))
        })?;
        let (ty, address) = (Type::int(8 * size as u32)?, func.arg(run[0].1, 0));
        let access = run
            .iter()
            .fold(run[0].2.access, |all, store| Access { align_log2: all.align_log2, ..all.merged(store.2.access) });
        let mut builder = func.build_before(last);
        let value = match content {
            Content::Constant(bits) => builder.constant(ty, bits),
            Content::Part { lowest, is_reversed } => {
                let shifted = builder.bin_const(BinOp::LShr, lowest.source, 8 * u64::from(lowest.index));
                let part = builder.resize(shifted, ty, false);
                if is_reversed { builder.un(UnOp::ByteSwap, part) } else { part }
            }
        };
        builder.store(address, value, access);
        run.iter().for_each(|store| remove_and_clean(func, self.cx.symbols(), store.1));
        Some(())
    }
}

/// What some stores write, taken together.
enum Content {
    Constant(u64),
    /// Consecutive bytes of one value.
    Part {
        lowest: Byte,
        is_reversed: bool,
    },
}

impl Content {
    fn of(func: &Function, is_repeated: bool, values: impl DoubleEndedIterator<Item = Value> + Clone) -> Option<Self> {
        if let Some(bits) = values
            .clone()
            .rev()
            .try_fold(0u64, |bits, value| Some(bits << func.ty(value).bits() | func.as_const(value)?))
        {
            // A wide constant can take more instructions to make than the stores it saves, unless a loop hoists it.
            return (is_repeated || bits < 1 << 32 || bits == u64::MAX).then_some(Self::Constant(bits));
        }
        let bytes =
            values.flat_map(|value| bytes::origins(func, value).into_iter().take(func.ty(value).bits() as usize / 8));
        let mut bytes: SmallVec<[Byte; 8]> = bytes.collect::<Option<_>>()?;
        let is_reversed = bytes[1].index < bytes[0].index;
        if is_reversed {
            bytes.reverse();
        }
        let follows = |pair: &[Byte]| pair[1] == Byte { index: pair[0].index + 1, ..pair[0] };
        bytes.windows(2).all(follows).then_some(Self::Part { lowest: bytes[0], is_reversed })
    }
}
