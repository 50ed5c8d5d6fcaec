//! Turning moves that are meant to happen at once into a sequence that a machine can run.

use rustc_hash::FxHashMap;

use crate::machine::{Class, Reg, RegSet, RegisterFile};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Location {
    Reg(Reg),
    /// An offset in the spill area.
    Slot(u32),
    /// Only as a source.
    Recipe(u32),
}

/// In a sequence, at least one of its ends is a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub to: Location,
    pub from: Location,
    pub class: Class,
}

/// A temporary slot holds a value of any class.
const TEMPORARY_BYTES: u32 = 16;

pub(super) struct Sequencer {
    file: RegisterFile,
    /// Registers that may be used as temporaries without saving them.
    spare: RegSet,
    first_temporary: u32,
    /// The size of the spill area, with the temporary slots that have been needed.
    pub spill_bytes: u32,
    /// How many pending moves read each unit and each slot.
    unit_readers: [u32; 64],
    slot_readers: FxHashMap<u32, u32>,
}

impl Sequencer {
    pub fn new(file: RegisterFile, spare: RegSet, spill_bytes: u32) -> Self {
        let first_temporary = spill_bytes.next_multiple_of(TEMPORARY_BYTES);
        Self { file, spare, first_temporary, spill_bytes, unit_readers: [0; 64], slot_readers: FxHashMap::default() }
    }

    pub fn units(&self, location: Location, class: Class) -> RegSet {
        if let Location::Reg(reg) = location { self.file.units(class, reg) } else { RegSet::EMPTY }
    }

    fn count_reader(&mut self, each: Move, change: i32) {
        for unit in self.units(each.from, each.class).iter() {
            let readers = &mut self.unit_readers[unit.unit() as usize];
            *readers = readers.wrapping_add_signed(change);
        }
        if let Location::Slot(offset) = each.from {
            let readers = self.slot_readers.entry(offset).or_default();
            *readers = readers.wrapping_add_signed(change);
        }
    }

    fn is_blocked(&self, each: Move) -> bool {
        match each.to {
            Location::Slot(offset) => self.slot_readers.get(&offset).is_some_and(|&readers| readers > 0),
            _ => self.units(each.to, each.class).iter().any(|unit| self.unit_readers[unit.unit() as usize] > 0),
        }
    }

    fn temporary_slot(&mut self, number: u32) -> Location {
        let offset = self.first_temporary + number * TEMPORARY_BYTES;
        self.spill_bytes = self.spill_bytes.max(offset + TEMPORARY_BYTES);
        Location::Slot(offset)
    }

    /// Empties `moves`, no two of which have the same destination, into `emit`. `busy` holds the units that matter
    /// before or after.
    pub fn sequence(&mut self, moves: &mut Vec<Move>, mut busy: RegSet, emit: &mut impl FnMut(Move)) {
        moves.retain(|each| each.to != each.from);
        for &each in moves.iter() {
            self.count_reader(each, 1);
            busy |= self.units(each.from, each.class);
        }
        let mut temporaries = 0;
        while !moves.is_empty() {
            let count = moves.len();
            moves.retain(|&each| {
                if self.is_blocked(each) {
                    return true;
                }
                self.count_reader(each, -1);
                self.run(each, busy, emit);
                false
            });
            if moves.len() < count {
                continue;
            }
            // All that is left is in cycles. Set aside something that is in the first move's way.
            let (to, units) = (moves[0].to, self.units(moves[0].to, moves[0].class));
            let is_in_the_way = |each: &&Move| each.from == to || self.units(each.from, each.class).intersects(units);
            let Move { from, class, .. } = *moves.iter().find(is_in_the_way).expect("a blocked move has a reader");
            let aside = self.free_register(class, busy).map(Location::Reg).unwrap_or_else(|| {
                temporaries += 1;
                self.temporary_slot(temporaries)
            });
            self.run(Move { to: aside, from, class }, busy, emit);
            busy |= self.units(aside, class);
            for each in moves.iter_mut().filter(|each| each.from == from && each.class == class) {
                self.count_reader(*each, -1);
                each.from = aside;
                self.count_reader(*each, 1);
            }
        }
    }

    fn free_register(&self, class: Class, busy: RegSet) -> Option<Reg> {
        self.file.free(class, busy | !self.spare).preferring(!self.file.callee_saved).first()
    }

    fn run(&mut self, each: Move, busy: RegSet, emit: &mut impl FnMut(Move)) {
        let Move { to, from, class } = each;
        if matches!(to, Location::Reg(_)) || matches!(from, Location::Reg(_)) {
            return emit(each);
        }
        let free = self.free_register(class, busy);
        let through =
            Location::Reg(free.or(self.file.free(class, RegSet::EMPTY).first()).expect("a bank with registers"));
        // A borrowed register may hold any class of its bank.
        let widest = if class == Class::General || self.file.pairs_doubles { class } else { Class::Quad };
        let borrowed = free.is_none().then(|| self.temporary_slot(0));
        borrowed.into_iter().for_each(|slot| emit(Move { to: slot, from: through, class: widest }));
        emit(Move { to: through, from, class });
        emit(Move { to, from: through, class });
        borrowed.into_iter().for_each(|slot| emit(Move { to: through, from: slot, class: widest }));
    }
}
