//! The loop's accesses as streams of records, and the overlaps that would make a vector loop wrong.
//!
//! A turn of a vector loop makes all its loads and then all its stores. That is the scalar order unless, within the
//! turn, a load comes after a store to the same bytes, or two streams store to the same bytes.

use std::ops::Range;

use minicc_ir::{Function, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::affine::{self, InRange};
use super::translate::Table;
use super::widths::parts;
use crate::analysis::address::Address;
use crate::analysis::alias::{Aliasing, Location, Object, may_ever_alias};
use crate::analysis::induction::{Induction, Recurrence};
use crate::analysis::knowledge::World;
use crate::context::Cfg;

const MOST_FAMILIES: usize = 16;
/// Sets of fields are 64-bit masks.
const MOST_FIELDS: usize = 64;
/// What `ld4` and `st4` take apart and put together.
const MOST_WAYS: i64 = 4;
const MOST_DISTANCE: u64 = 1 << 24;

/// Accesses that keep constant distances from each other.
pub struct Family {
    /// The address of the first access, from which offsets count.
    pub start: Recurrence,
    pub key: Address,
    /// The size of a field: each access covers whole ones.
    pub element: i64,
    touches: SmallVec<[Touch; 2]>,
}

struct Touch {
    inst: Value,
    offset: i64,
    is_store: bool,
    /// Its place among the loop's accesses.
    place: usize,
    location: Location,
}

/// Consecutive records, one for each iteration.
pub struct Stream {
    pub family: usize,
    pub offset: i64,
    pub ways: usize,
    /// How many neighbouring fields are moved as one, where there are more than an instruction takes.
    pub joined: usize,
    first_field: usize,
    pub is_stored: bool,
    first_store: usize,
    last_load: Option<usize>,
}

/// `constant + per_trip * (trips - 1)`
#[derive(Clone, Copy)]
pub struct Bound {
    pub constant: i64,
    pub per_trip: i64,
}

/// The vector loops may not run if the first family starts more than `low` and less than `high` after the second.
pub struct Hazard {
    pub families: [usize; 2],
    pub low: Bound,
    pub high: Bound,
}

pub struct Memory {
    pub families: Vec<Family>,
    pub streams: Vec<Stream>,
    pub ranges: Vec<InRange>,
}

impl Touch {
    fn end(&self) -> i64 {
        self.offset + self.location.size as i64
    }
}

impl Family {
    pub fn object(&self) -> Object {
        self.touches[0].location.object
    }

    pub fn bits(&self) -> u32 {
        8 * self.element as u32
    }

    /// The bytes that the whole loop may touch.
    fn extent(&self) -> [Bound; 2] {
        let (low, high) = self.touches.iter().fold((0, 0), |(low, high), it| (it.offset.min(low), it.end().max(high)));
        let stride = self.start.stride;
        [Bound { constant: low, per_trip: stride.min(0) }, Bound { constant: high, per_trip: stride.max(0) }]
    }

    fn may_clash(&self, other: &Self) -> bool {
        let clash = |a: &Touch, b: &Touch| (a.is_store || b.is_store) && may_ever_alias(&a.location, &b.location);
        self.touches.iter().any(|a| other.touches.iter().any(|b| clash(a, b)))
    }
}

impl Stream {
    pub fn fields(&self) -> Range<usize> {
        self.first_field..self.first_field + self.ways
    }
}

impl Memory {
    pub fn new(
        func: &Function,
        world: World<'_>,
        cfg: &Cfg,
        induction: &Induction<'_>,
        aliasing: &mut Aliasing<'_>,
    ) -> Option<Self> {
        let (shape, mut accesses, mut ranges) = (induction.shape, SmallVec::<[_; 8]>::new(), Vec::new());
        for inst in shape.blocks().iter().flat_map(|&block| func.insts(block)) {
            let (Op::Load(access) | Op::Store(access)) = func.op(inst) else { continue };
            let (address, stored) = (func.arg(inst, 0), func.args(inst).get(1));
            let ty = func.ty(*stored.unwrap_or(&inst));
            if Table::read_by(func, world, inst).is_some_and(|_| induction.recurrence(func, address).is_none()) {
                continue;
            }
            let start = affine::address(func, induction, address, &mut ranges)
                .filter(|_| ty.bits() <= 64 && ty != Type::Ptr)?;
            let can_hoist = || {
                let always_runs = cfg.dominators.dominates(func.block(inst), shape.latch);
                stored.is_none() && always_runs && shape.is_invariant(func, address)
            };
            (start.stride.abs() <= 8 * MOST_WAYS && (start.stride != 0 || can_hoist())).then_some(())?;
            accesses.push((inst, start, u64::from(ty.bits() / 8), access, stored.is_some()));
        }
        let mut this = Self { families: Vec::new(), streams: Vec::new(), ranges };
        for (place, (inst, start, size, access, is_store)) in accesses.into_iter().enumerate() {
            let location = aliasing.location(func, func.arg(inst, 0), size, access);
            this.add(
                start.opened_start(func, Type::I64)?,
                start,
                Touch { inst, offset: 0, is_store, place, location },
            )?;
        }
        (0..this.families.len()).try_for_each(|family| this.add_streams(family))?;
        Some(this)
    }

    fn add(&mut self, key: Address, start: Recurrence, touch: Touch) -> Option<()> {
        let unit = |number: i64| 1 << (number | touch.location.size as i64).trailing_zeros();
        for family in self.families.iter_mut().filter(|family| family.start.stride == start.stride) {
            if let Some(offset) = key.distance_from(&family.key).filter(|it| it.unsigned_abs() < MOST_DISTANCE) {
                family.element = unit(family.element | offset);
                family.touches.push(Touch { offset, ..touch });
                return Some(());
            }
        }
        self.families.push(Family { element: unit(start.stride), start, key, touches: smallvec![touch] });
        (self.families.len() <= MOST_FAMILIES).then_some(())
    }

    /// Covers a family's accesses with records, from the lowest up.
    fn add_streams(&mut self, index: usize) -> Option<()> {
        let family = &self.families[index];
        let (size, mut covered) = (family.start.stride.abs(), i64::MIN);
        let offsets = |touch: &Touch| (touch.offset..touch.end()).step_by(family.element as usize);
        let mut offsets: SmallVec<[i64; 8]> = family.touches.iter().flat_map(offsets).filter(|_| size != 0).collect();
        offsets.sort_unstable();
        for offset in offsets {
            if offset < covered {
                continue;
            }
            covered = offset + size;
            let places = |is_store: bool| {
                let inside = family.touches.iter().filter(move |it| it.offset < covered && offset < it.end());
                inside.filter(move |it| it.is_store == is_store).map(|it| it.place)
            };
            let (ways, first_field, first_store) = (size / family.element, self.field_count(), places(true).min());
            let joins =
                |&joined: &i64| ways % joined == 0 && ways / joined <= MOST_WAYS && joined * family.element <= 8;
            let joined = [1, 2, 4].into_iter().find(joins).filter(|_| first_field + ways as usize <= MOST_FIELDS)?;
            self.streams.push(Stream {
                family: index,
                offset,
                ways: ways as usize,
                joined: joined as usize,
                first_field,
                is_stored: first_store.is_some(),
                first_store: first_store.unwrap_or(usize::MAX),
                last_load: places(false).max(),
            });
        }
        Some(())
    }

    pub fn field_count(&self) -> usize {
        self.streams.last().map_or(0, |last| last.fields().end)
    }

    pub fn family(&self, stream: &Stream) -> &Family {
        &self.families[stream.family]
    }

    /// The fields that a load or a store covers, lowest first. A load from a fixed address has none.
    pub fn fields_of(&self, inst: Value) -> SmallVec<[usize; 4]> {
        let mut fields = SmallVec::new();
        for stream in &self.streams {
            let family = self.family(stream);
            let Some(touch) = family.touches.iter().find(|touch| touch.inst == inst) else { continue };
            let offsets = stream.fields().zip((stream.offset..).step_by(family.element as usize));
            fields.extend(offsets.filter(|(_, at)| (touch.offset..touch.end()).contains(at)).map(|(field, _)| field));
        }
        fields
    }

    /// Whether the last record's last field may be outside its object. `None` if whole records cannot be accessed.
    /// `touched` is the set of fields that an iteration reads or writes on every path.
    ///
    /// A field that is only read may be written back as it was, in a turn that stores to its stream anyway. The object is
    /// then writable, and any other thread that wrote the field would already race with the read.
    pub fn reads_past_end(&self, stream: &Stream, is_loaded: bool, touched: u64) -> Option<bool> {
        let is_touched = |field: usize| touched >> field & 1 != 0;
        let Range { start, end } = stream.fields();
        let has_gap = is_loaded && !is_touched(end - 1);
        let is_safe = (!stream.is_stored || stream.fields().all(is_touched))
            && (!is_loaded || is_touched(start))
            && (!has_gap || self.family(stream).start.stride > 0);
        is_safe.then_some(has_gap)
    }

    /// The bits in the smallest field.
    pub fn narrowest(&self) -> Option<u32> {
        self.streams.iter().map(|stream| self.family(stream).bits()).min()
    }

    /// Records are taken apart only into whole registers.
    pub fn fewest_lanes(&self) -> u32 {
        let of_records = self.streams.iter().filter(|stream| stream.ways > 1);
        of_records.map(|stream| 128 / self.family(stream).bits()).max().unwrap_or(1)
    }

    pub fn cost(&self, lanes: u32) -> u32 {
        let of_stream = |stream: &Stream| {
            let (family, times) =
                (self.family(stream), u32::from(stream.is_stored) + u32::from(stream.last_load.is_some()));
            let each = 1 + u32::from(family.start.stride < 0) + stream.joined.ilog2();
            times * parts(family.bits(), lanes) * stream.ways as u32 * each
        };
        self.streams.iter().map(of_stream).sum()
    }

    /// What to test before doing so many iterations at once. `None` if that is sure to be wrong.
    pub fn hazards(&self, lanes: u32) -> Option<Vec<Hazard>> {
        let mut hazards = Vec::new();
        for (a, first) in self.families.iter().enumerate() {
            let clashes_with_itself = self.clashes(a, a, lanes).any(|(low, high)| low < 0 && 0 < high);
            (!clashes_with_itself).then_some(())?;
            for (b, second) in self.families.iter().enumerate().take(a).filter(|(_, it)| first.may_clash(it)) {
                let (low, high) = if first.start.stride == second.start.stride {
                    let mirrored = self.clashes(b, a, lanes).map(|(low, high)| (-high, -low));
                    let all = self.clashes(a, b, lanes).chain(mirrored);
                    let (low, high) = all.reduce(|x, y| (x.0.min(y.0), x.1.max(y.1)))?;
                    (Bound { constant: low, per_trip: 0 }, Bound { constant: high, per_trip: 0 })
                } else {
                    let ([a_low, a_high], [b_low, b_high]) = (first.extent(), second.extent());
                    let minus = |x: Bound, y: Bound| Bound {
                        constant: x.constant - y.constant,
                        per_trip: x.per_trip - y.per_trip,
                    };
                    (minus(b_low, a_high), minus(b_high, a_low))
                };
                hazards.push(Hazard { families: [a, b], low, high });
            }
        }
        Some(hazards)
    }

    /// For each stream that family `a` stores and each other of `b`, the open range of distances from `b` to `a` at
    /// which a turn would do their accesses in the wrong order. The two have one stride.
    fn clashes(&self, a: usize, b: usize, lanes: u32) -> impl Iterator<Item = (i64, i64)> {
        let (stride, last) = (self.families[a].start.stride, i64::from(lanes) - 1);
        let stored = self.streams.iter().filter(move |it| it.family == a && it.is_stored);
        stored.flat_map(move |store| {
            let others = self.streams.iter().filter(move |it| it.family == b && it.first_field != store.first_field);
            others.map(move |other| {
                // How many iterations after the store the other access may be.
                let first = if other.is_stored { -last } else { i64::from(other.last_load < Some(store.first_store)) };
                let (near, far, shift) = (first * stride, last * stride, other.offset - store.offset);
                (near.min(far) - stride.abs() + shift, near.max(far) + stride.abs() + shift)
            })
        })
    }
}
