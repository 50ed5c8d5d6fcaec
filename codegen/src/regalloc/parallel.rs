//! Turning moves that are meant to happen at once into a sequence that a machine can run.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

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
    /// For each unit and each slot, how many pending moves read it and which writes it.
    units: [Traffic; 64],
    slots: FxHashMap<u32, Traffic>,
    /// Moves that may have become free to run.
    ready: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    writer: Option<u32>,
}

impl Sequencer {
    pub fn new(file: RegisterFile, spare: RegSet, spill_bytes: u32) -> Self {
        let first_temporary = spill_bytes.next_multiple_of(TEMPORARY_BYTES);
        Self {
            file,
            spare,
            first_temporary,
            spill_bytes,
            units: [Traffic::default(); 64],
            slots: FxHashMap::default(),
            ready: Vec::new(),
        }
    }

    pub fn units(&self, location: Location, class: Class) -> RegSet {
        if let Location::Reg(reg) = location { self.file.units(class, reg) } else { RegSet::EMPTY }
    }

    fn visit(&mut self, location: Location, class: Class, mut visit: impl FnMut(&mut Traffic)) {
        match location {
            Location::Slot(offset) => visit(self.slots.entry(offset).or_default()),
            _ => self.units(location, class).iter().for_each(|unit| visit(&mut self.units[unit.unit() as usize])),
        }
    }

    fn has(&mut self, location: Location, class: Class, holds: impl Fn(&Traffic) -> bool) -> bool {
        let mut found = false;
        self.visit(location, class, |traffic| found |= holds(traffic));
        found
    }

    /// Notes that a move has read its source, which may free the move that writes there.
    fn release(&mut self, each: Move) {
        let mut ready = std::mem::take(&mut self.ready);
        self.visit(each.from, each.class, |traffic| {
            traffic.readers -= 1;
            ready.extend(traffic.writer.filter(|_| traffic.readers == 0).map(|writer| writer as usize));
        });
        self.ready = ready;
    }

    fn temporary_slot(&mut self, number: u32) -> Location {
        let offset = self.first_temporary + number * TEMPORARY_BYTES;
        self.spill_bytes = self.spill_bytes.max(offset + TEMPORARY_BYTES);
        Location::Slot(offset)
    }

    /// Empties `moves`, each with a destination of its own that is not its source, into `emit`. `busy` holds the
    /// units that matter before or after.
    pub fn sequence(&mut self, moves: &mut Vec<Move>, mut busy: RegSet, emit: &mut impl FnMut(Move)) {
        let read = moves.iter().fold(RegSet::EMPTY, |read, each| read | self.units(each.from, each.class));
        busy |= read;
        let is_harmless =
            |each: &Move| matches!(each.to, Location::Reg(_)) && !self.units(each.to, each.class).intersects(read);
        if moves.len() == 1 || moves.iter().all(is_harmless) {
            return moves.drain(..).for_each(|each| self.run(each, busy, emit));
        }
        for (each, index) in moves.iter().zip(0..) {
            self.visit(each.from, each.class, |traffic| traffic.readers += 1);
            self.visit(each.to, each.class, |traffic| traffic.writer = Some(index));
        }
        self.ready.extend((0..moves.len()).rev());
        self.run_ready(moves, busy, emit);
        // All that is left is in cycles. Each is broken by setting a source aside.
        let (mut temporaries, mut aside_in) = (0, RegSet::EMPTY);
        let mut waiting = SmallVec::<[usize; 2]>::new();
        for index in 0..moves.len() {
            let each = moves[index];
            if each.to == each.from || !self.has(each.from, each.class, |traffic| traffic.writer.is_some()) {
                continue;
            }
            let aside = self.free_register(each.class, busy | aside_in).map(Location::Reg).unwrap_or_else(|| {
                temporaries += 1;
                self.temporary_slot(temporaries)
            });
            self.run(Move { to: aside, ..each }, busy | aside_in, emit);
            aside_in |= self.units(aside, each.class);
            self.release(each);
            self.visit(aside, each.class, |traffic| traffic.readers += 1);
            moves[index].from = aside;
            waiting.push(index);
            self.run_ready(moves, busy | aside_in, emit);
            if waiting.iter().all(|&index| moves[index].to == moves[index].from) {
                (temporaries, aside_in) = (0, RegSet::EMPTY);
                waiting.clear();
            }
        }
        debug_assert!(moves.iter().all(|each| each.to == each.from), "a cycle is left");
        moves.clear();
    }

    /// Runs the moves whose destinations nothing has still to read. A move that has run is left going nowhere.
    fn run_ready(&mut self, moves: &mut [Move], busy: RegSet, emit: &mut impl FnMut(Move)) {
        while let Some(index) = self.ready.pop() {
            let each = moves[index];
            if each.to != each.from && !self.has(each.to, each.class, |traffic| traffic.readers > 0) {
                self.visit(each.to, each.class, |traffic| traffic.writer = None);
                self.release(each);
                self.run(each, busy, emit);
                moves[index].from = each.to;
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

#[cfg(test)]
mod tests {
    use super::*;

    const SLOTS: u32 = 4;
    const FILE: RegisterFile = RegisterFile {
        allocatable: RegSet::range(0, 2).union(RegSet::range(32, 39)),
        callee_saved: RegSet::EMPTY,
        link: Reg::physical(14),
        saves_together: true,
        arguments: RegSet::EMPTY,
        low: RegSet::EMPTY,
        pairs_doubles: true,
        word_bytes: 4,
    };

    /// The words of a location, in a memory that has the units first and then the slots.
    fn words(location: Location, class: Class) -> std::ops::Range<usize> {
        let start = match location {
            Location::Reg(reg) => reg.unit().into(),
            Location::Slot(offset) => 64 + offset as usize / 4,
            Location::Recipe(_) => unreachable!(),
        };
        start..start + FILE.width(class) as usize
    }

    #[test]
    fn any_parallel_move_of_overlapping_registers_and_slots_is_kept() {
        let mut state = 1u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % bound
        };
        let classes = [Class::General, Class::Single, Class::Double];
        let places = |kind: usize| -> Vec<Location> {
            let slots = (0..SLOTS).map(|slot| Location::Slot(8 * (SLOTS * kind as u32 + slot)));
            FILE.free(classes[kind], RegSet::EMPTY).iter().map(Location::Reg).chain(slots).collect()
        };
        for _ in 0..20_000 {
            let (mut moves, mut expected, mut busy) = (Vec::new(), vec![None; 256], RegSet::EMPTY);
            let mut sequencer = Sequencer::new(FILE, FILE.allocatable, 8 * SLOTS * 3);
            for _ in 0..below(40) {
                let kind = below(3);
                let (class, places) = (classes[kind], places(kind));
                let (to, from) = (places[below(places.len())], places[below(places.len())]);
                if words(to, class).all(|word| expected[word].is_none()) {
                    words(to, class).zip(words(from, class)).for_each(|(to, from)| expected[to] = Some(from));
                    busy |= sequencer.units(to, class);
                    moves.extend((to != from).then_some(Move { to, from, class }));
                }
            }
            let mut memory: Vec<usize> = (0..256).collect();
            sequencer.sequence(&mut moves, busy, &mut |Move { to, from, class }| {
                assert!(matches!(to, Location::Reg(_)) || matches!(from, Location::Reg(_)));
                memory.copy_within(words(from, class), words(to, class).start);
            });
            assert!(expected.iter().zip(&memory).all(|(wanted, found)| wanted.is_none_or(|it| it == *found)));
        }
    }
}
