//! Checks that a module refines another: wherever the first is defined, the second does the same.

use std::rc::Rc;

use minicc_ir::interpret::{Byte, Certainty, Effect, Machine, Memory, Object, Owner, Results, Scalar, Stop};
use minicc_ir::{Global, Module, Type, fold};

use crate::inputs::{Inputs, World};

#[derive(Clone, Copy)]
pub struct Effort {
    /// The most combinations of narrow arguments that are all tried.
    pub exhaustive_limit: usize,
    /// How many lists of arguments are tried at least, when they cannot all be.
    pub samples: usize,
    /// The instructions that one run may take, and that all runs of a function may.
    pub fuel: u64,
    pub total_fuel: u64,
}

impl Effort {
    pub const THOROUGH: Self = Self { exhaustive_limit: 1 << 17, samples: 4096, fuel: 20_000, total_fuel: 4_000_000 };
    pub const QUICK: Self = Self { exhaustive_limit: 512, samples: 256, fuel: 3000, total_fuel: 60_000 };
}

/// Returns how many runs were compared, or a counterexample.
pub fn check(before: &Module, after: &Module, worlds: &[World], effort: Effort) -> Result<usize, String> {
    let machines = |world: &World| {
        Some([Machine::new(before, world.memory.clone()).ok()?, Machine::new(after, world.memory.clone()).ok()?])
    };
    let Some(mut machines) = worlds.iter().map(machines).collect::<Option<Vec<_>>>() else { return Ok(0) };
    let mut compared = 0;
    for (global, func) in before.functions() {
        let symbol = &before.symbols[global];
        if symbol.linkage.is_internal() || !symbol.is_emitted() {
            continue;
        }
        let mut inputs = Inputs::new(before, func, effort.exhaustive_limit);
        let types: Vec<_> = func.signature.results.iter().map(|result| result.ty).collect();
        let mut fuel = effort.total_fuel;
        for index in 0..inputs.count(effort.samples) {
            let which = [0, 1, 0, 1, 0, 1, 2][index % 7];
            // An odd stride visits every index of a sweep, and spreads over it early in case the fuel runs out.
            let arguments = inputs.list(index & !255 | (index * 167) & 255, &worlds[which]);
            let [old, new] = &mut machines[which];
            let expected = old.run(global, &arguments, effort.fuel);
            if matches!(expected, Ok(_) | Err(Stop::Exited)) && !old.made_a_choice {
                let found = new.run(global, &arguments, 20 * effort.fuel);
                compared += 1;
                let pair = Pair { module: before, old: &old.memory, new: &new.memory };
                pair.compare(&types, &expected, &found, &old.effects, &new.effects)
                    .map_err(|fault| format!("@{}({}): {fault}", symbol.name, show_all(&arguments)))?;
            }
            let Some(left) = fuel.checked_sub(effort.fuel - old.fuel) else { break };
            fuel = left;
        }
    }
    Ok(compared)
}

fn show_all(values: &[Scalar]) -> String {
    values.iter().map(|value| format!("{:#x}", value.bits)).collect::<Vec<_>>().join(", ")
}

/// The memory of both runs at one point.
struct Pair<'a> {
    module: &'a Module,
    old: &'a Memory,
    new: &'a Memory,
}

impl Pair<'_> {
    fn compare(
        &self,
        types: &[Type],
        expected: &Result<Results, Stop>,
        found: &Result<Results, Stop>,
        old_effects: &[Effect],
        new_effects: &[Effect],
    ) -> Result<(), String> {
        match (expected, found) {
            (_, Err(Stop::Undefined(fault))) => return Err(format!("the new code {fault}")),
            (_, Err(Stop::OutOfFuel)) => return Err("the new code does not end".into()),
            (_, Err(Stop::Unsupported(_))) => return Ok(()),
            (Ok(old), Ok(new))
                if !types.iter().zip(old.iter().zip(new)).all(|(&ty, (&a, &b))| self.refines(ty, a, b)) =>
            {
                return Err(format!("returned {}, and now returns {}", show_all(old), show_all(new)));
            }
            (Ok(_), Ok(_)) => self.compare_visible_memory()?,
            (Err(_), Err(_)) => {}
            _ => return Err("only one of them returns".into()),
        }
        if old_effects.len() != new_effects.len() {
            return Err(format!("had {} effects, and now has {}", old_effects.len(), new_effects.len()));
        }
        old_effects
            .iter()
            .zip(new_effects)
            .try_for_each(|(old, new)| Pair { old: &old.memory, new: &new.memory, ..*self }.compare_effect(old, new))
    }

    fn compare_effect(&self, old: &Effect, new: &Effect) -> Result<(), String> {
        let arguments = || old.arguments.iter().copied().zip(new.arguments.iter().copied());
        if old.name != new.name || !arguments().all(|(a, b)| self.refines(Type::I128, a, b)) {
            return Err(format!(
                "{}({}) became {}({})",
                old.name,
                show_all(&old.arguments),
                new.name,
                show_all(&new.arguments)
            ));
        }
        // A callee sees what it is pointed to. A volatile access sees only its own bytes.
        let objects = arguments().filter_map(|(a, b)| self.old.object_of(a).zip(self.new.object_of(b)));
        let mut seen = objects.filter(|_| old.name != "load" && old.name != "store");
        seen.try_for_each(|(old, new)| compare_bytes(old, new)).map_err(|fault| format!("at {}, {fault}", old.name))
    }

    fn refines(&self, ty: Type, old: Scalar, new: Scalar) -> bool {
        let is_nan =
            |value: Scalar| matches!(ty, Type::F32 | Type::F64) && fold::float_value(ty, value.bits as u64).is_nan();
        // Objects may move, and be added to or removed from the stack.
        let place = |memory: &Memory, pointer: Scalar| {
            memory.object_of(pointer).map(|object| (object.owner, pointer.bits.wrapping_sub(object.address.into())))
        };
        let has_moved = matches!(place(self.old, old), Some((Owner::Stack | Owner::Global(_), _)));
        old.certainty == Certainty::Arbitrary
            || old.bits == new.bits
            || is_nan(old) && is_nan(new)
            || has_moved && place(self.old, old) == place(self.new, new)
    }

    fn compare_visible_memory(&self) -> Result<(), String> {
        let is_exported =
            |global: Global| self.module.symbols.table.get(global).is_some_and(|it| !it.linkage.is_internal());
        let is_visible = |object: &&Object| match object.owner {
            Owner::Outside => true,
            Owner::Global(global) => is_exported(global),
            Owner::Stack => false,
        };
        let mut pairs = self.old.objects.iter().filter(is_visible).zip(self.new.objects.iter().filter(is_visible));
        pairs.try_for_each(|(old, new)| compare_bytes(old, new))
    }
}

fn compare_bytes(old: &Object, new: &Object) -> Result<(), String> {
    if Rc::ptr_eq(&old.bytes, &new.bytes) {
        return Ok(());
    }
    let differs = |(old, new): (&Byte, &Byte)| matches!(*old, Byte::Exact(bits) if bits != new.bits());
    // Looking at whole runs first lets the common case be vectorised.
    let runs = old.bytes.chunks(64).zip(new.bytes.chunks(64));
    if !runs.into_iter().any(|(old, new)| old.iter().zip(new).fold(false, |any, pair| any | differs(pair))) {
        return Ok(());
    }
    let at = old.bytes.iter().zip(&*new.bytes).position(differs).unwrap_or(0);
    Err(format!(
        "the byte at {:#x} was {:#x}, and now is {:#x}",
        old.address + at as u64,
        old.bytes[at].bits(),
        new.bytes[at].bits()
    ))
}
