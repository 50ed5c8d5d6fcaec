//! Proving an allocation right, by running it on symbols.
//!
//! The state is a set of facts "this place holds that value". Moves copy facts, instructions kill and make them, and
//! a join keeps those that hold on every edge. Each operand must then find its value in its register. Liveness is used
//! only to forget facts, which can make the check stricter but never laxer.

use super::liveness::Liveness;
use super::moves::Solution;
use super::parallel::{Location, Move};
use super::problem::Problem;
use crate::machine::{Class, Kind, RegSet, Role};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What a place holds. All the values of one recipe are the same thing.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Content {
    Value(u32),
    Recipe(u32),
}

#[derive(Clone, Default, PartialEq)]
struct State {
    /// What each place holds, and the class that it was written as.
    places: FxHashMap<Location, (Class, SmallVec<[Content; 2]>)>,
}

struct Checker<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    solution: &'a Solution,
}

pub(super) fn check(problem: &Problem, liveness: &Liveness, solution: &Solution) -> Result<(), String> {
    let checker = Checker { problem, liveness, solution };
    let mut states: Vec<Option<State>> = vec![None; problem.blocks.len()];
    let mut is_stale = vec![false; problem.blocks.len()];
    (states[0], is_stale[0]) = (Some(State::default()), true);
    while is_stale.contains(&true) {
        for block in 0..problem.blocks.len() {
            let Some(mut state) = std::mem::take(&mut is_stale[block]).then(|| states[block].clone()).flatten() else {
                continue;
            };
            // States only shrink, so a fault that shows early is a fault in the end too.
            checker.run_block(block as u32, &mut state)?;
            for edge in problem.blocks[block].edges.clone() {
                let (to, arriving) = (problem.edges[edge as usize].to as usize, checker.cross(edge, state.clone()));
                is_stale[to] |= match &mut states[to] {
                    Some(known) => known.meet(&arriving),
                    unknown => unknown.replace(arriving).is_none(),
                };
            }
        }
    }
    Ok(())
}

impl State {
    fn holds(&self, place: Location, content: Content) -> bool {
        self.places.get(&place).is_some_and(|(_, contents)| contents.contains(&content))
    }

    /// Keeps what both know, and says whether that is less than this did.
    fn meet(&mut self, other: &Self) -> bool {
        let mut changed = false;
        for (&place, (_, contents)) in &mut self.places {
            let before = contents.len();
            contents.retain(|content| other.holds(place, *content));
            changed |= contents.len() < before;
        }
        changed
    }
}

impl Checker<'_> {
    fn content(&self, value: u32) -> Content {
        self.problem.value(value).recipe.map_or(Content::Value(value), Content::Recipe)
    }

    fn is_arbitrary(&self, value: u32) -> bool {
        self.problem.value(value).recipe.is_some() && self.problem.value(value).cost == 0
    }

    fn clobber(&self, state: &mut State, units: RegSet) {
        for unit in units.iter() {
            state.places.remove(&Location::Reg(unit));
            let first_of_pair = Location::Reg(crate::machine::Reg::physical(unit.unit() & !1));
            if state.places.get(&first_of_pair).is_some_and(|&(class, _)| self.problem.file.width(class) == 2) {
                state.places.remove(&first_of_pair);
            }
        }
    }

    fn write(&self, state: &mut State, place: Location, class: Class, contents: SmallVec<[Content; 2]>) {
        let file = &self.problem.file;
        match place {
            Location::Reg(reg) => self.clobber(state, file.units(class, reg)),
            Location::Slot(start) => {
                for other in (start.saturating_sub(12)..start + file.spill_bytes(class)).step_by(4) {
                    let place = Location::Slot(other);
                    if state.places.get(&place).is_some_and(|&(class, _)| other + file.spill_bytes(class) > start) {
                        state.places.remove(&place);
                    }
                }
            }
            Location::Recipe(_) => unreachable!("a recipe is never written"),
        }
        state.places.insert(place, (class, contents));
    }

    fn run_move(&self, state: &mut State, Move { to, from, class }: Move) {
        let bytes = |class| self.problem.file.spill_bytes(class);
        let (held, contents) = match (from, state.places.get(&from)) {
            (Location::Recipe(recipe), _) => (class, [Content::Recipe(recipe)][..].into()),
            (_, Some((held, contents))) if bytes(*held) <= bytes(class) => (*held, contents.clone()),
            _ => (class, SmallVec::new()),
        };
        self.write(state, to, class, contents);
        state.places.entry(to).and_modify(|entry| entry.0 = held);
    }

    fn run_block(&self, block: u32, state: &mut State) -> Result<(), String> {
        let (problem, steps) = (self.problem, &self.problem.block(block).steps);
        let moves = &self.solution.gap_moves;
        let mut moves = moves[moves.partition_point(|each| each.0 < steps.start)..].iter().peekable();
        for step in steps.clone() {
            while let Some(&(_, each)) = moves.next_if(|each| each.0 == step) {
                self.run_move(state, each);
            }
            let info = &problem.steps[step as usize];
            let operands = problem.operands[info.operands()].iter().zip(&self.solution.regs[info.operands()]);
            let units = |value: u32, reg| problem.file.units(problem.value(value).class, reg);
            let (mut read, mut written) = (RegSet::EMPTY, RegSet::EMPTY);
            for (operand, &reg) in operands.clone().filter(|(operand, _)| !operand.role.is_def()) {
                let is_there =
                    self.is_arbitrary(operand.value) || state.holds(Location::Reg(reg), self.content(operand.value));
                let is_barred = info.kind == Kind::Opaque && operand.role == Role::Use && info.clobbers.contains(reg);
                if !is_there || is_barred {
                    return Err(format!(
                        "step {step} in {} does not find value {} in {reg:?}",
                        problem.block(block).id,
                        operand.value
                    ));
                }
                read |= units(operand.value, reg);
            }
            self.clobber(state, info.clobbers);
            if info.kind == Kind::Call {
                state.places.retain(|place, (class, _)| *class != Class::Quad || !matches!(place, Location::Reg(_)));
            }
            for (operand, &reg) in operands.filter(|(operand, _)| operand.role.is_def()) {
                let (value, units) = (operand.value, units(operand.value, reg));
                let is_allowed = match operand.role {
                    Role::DefIn(fixed) => reg == fixed,
                    role => {
                        problem.file.allocatable.contains(reg) && !(role == Role::EarlyDef && units.intersects(read))
                    }
                };
                if !is_allowed || units.intersects(written) {
                    return Err(format!("step {step} may not write value {value} to {reg:?}"));
                }
                written |= units;
                self.write(state, Location::Reg(reg), problem.value(value).class, [Content::Value(value)][..].into());
            }
        }
        Ok(())
    }

    fn cross(&self, number: u32, mut state: State) -> State {
        let (problem, edge) = (self.problem, &self.problem.edges[number as usize]);
        let moves = &self.solution.edge_moves;
        let own = moves[moves.partition_point(|each| each.0 < number)..].iter().take_while(|each| each.0 == number);
        own.for_each(|&(_, each)| self.run_move(&mut state, each));
        let mut takers = FxHashMap::<Content, SmallVec<[Content; 2]>>::default();
        let mut arbitrary = Vec::new();
        for (&phi, &arg) in problem.phis_of(edge.to).iter().zip(problem.args_of(edge)) {
            takers.entry(self.content(arg)).or_default().push(Content::Value(phi));
            arbitrary.extend(self.is_arbitrary(arg).then_some(phi));
        }
        let survives = |content: &Content| match *content {
            Content::Value(value) if problem.value(value).def_block == edge.to => false,
            Content::Value(value) => {
                self.liveness.is_untracked[value as usize] || self.liveness.is_live_in(edge.to, value)
            }
            Content::Recipe(_) => true,
        };
        state.places.retain(|_, (_, contents)| {
            let phis: SmallVec<[Content; 2]> =
                contents.iter().filter_map(|it| takers.get(it)).flatten().copied().collect();
            contents.retain(|content| survives(content));
            contents.extend(phis);
            !contents.is_empty()
        });
        // Every place holds an arbitrary value.
        for phi in arbitrary {
            let class = problem.value(phi).class;
            let slot = self.solution.slots.get(phi as usize).map(|&offset| Location::Slot(offset));
            for place in problem.file.free(class, RegSet::EMPTY).iter().map(Location::Reg).chain(slot) {
                state.places.entry(place).or_insert_with(|| (class, SmallVec::new())).1.push(Content::Value(phi));
            }
        }
        state
    }
}
