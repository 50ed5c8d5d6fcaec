//! Runs passes on a module, checks the result, and makes a failure small.

use std::collections::BTreeMap;

use minicc_ir::text::{print_function, print_module};
use minicc_ir::{Function, Module, Op, OptLevel, Target, Type, Value};
use minicc_midend::{Options, Report, optimise};

use crate::inputs::World;
use crate::refine::{self, Effort};

/// What is run on a module.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub level: OptLevel,
    pub only: Option<Vec<String>>,
    pub disabled: Vec<String>,
}

impl Recipe {
    /// Passes with commas between them, or `O2` or `Os` for a whole pipeline.
    pub fn named(name: &str) -> Self {
        let level = if name == "Os" { OptLevel::Os } else { OptLevel::O2 };
        let only = (!["O2", "Os"].contains(&name)).then(|| name.split(',').map(Into::into).collect());
        Self { level, only, disabled: Vec::new() }
    }

    fn apply(&self, module: &Module, bisect_limit: Option<usize>) -> Result<(Module, Report), String> {
        let (level, only, disabled) = (self.level, self.only.as_deref(), &self.disabled[..]);
        let options = Options { level, only, disabled, bisect_limit, verify: true, ..Options::default() };
        let mut module = module.clone();
        let costs = minicc::costs(module.target());
        let report =
            optimise(&mut module, costs, &options).map_err(|fault| format!("{}: {}", fault.pass, fault.message))?;
        Ok((module, report))
    }
}

#[derive(Default)]
pub struct Prover {
    worlds: Vec<(Target, Vec<World>)>,
    pub modules: usize,
    pub changed: usize,
    pub runs: usize,
    /// Only in modules of which some run was compared.
    pub rules_fired: BTreeMap<&'static str, u64>,
}

impl Prover {
    /// Returns a report of a failure.
    pub fn prove(&mut self, module: &Module, recipe: &Recipe, effort: Effort) -> Result<(), String> {
        self.modules += 1;
        let Err(fault) = self.attempt(module, recipe, None, effort) else { return Ok(()) };
        let (module, recipe) = self.isolate_pass(module, recipe, effort).unwrap_or((module.clone(), recipe.clone()));
        let module = self.shrink(module, &recipe, effort);
        let fault = self.attempt(&module, &recipe, None, effort).err().unwrap_or(fault);
        let (after, rules) = recipe.apply(&module, None).map_or_else(
            |_| Default::default(),
            |(after, report)| (print_module(&after), report.rules_fired.into_keys().collect::<Vec<_>>().join(" ")),
        );
        let after: String = after.lines().skip(4).map(|line| format!("; {line}\n")).collect();
        let flags = recipe
            .only
            .map_or(format!("-{:?}", recipe.level), |only| format!("-{:?} --passes={}", recipe.level, only.join(",")));
        let fault = fault.lines().next().unwrap_or_default();
        Err(format!("; {flags}: {fault}\n; rules: {rules}\n{}; became:\n{after}", print_module(&module)))
    }

    fn attempt(
        &mut self,
        module: &Module,
        recipe: &Recipe,
        limit: Option<usize>,
        effort: Effort,
    ) -> Result<(), String> {
        let (after, report) = recipe.apply(module, limit)?;
        let texts = |module: &Module| {
            let text = |(global, func)| print_function(global, func, &module.symbols, &module.variables);
            module.functions().map(text).collect::<Vec<_>>()
        };
        if texts(module) == texts(&after) {
            return Ok(());
        }
        let target = module.target();
        let known = self.worlds.iter().position(|(each, _)| *each == target).unwrap_or_else(|| {
            self.worlds.push((target, World::all(target)));
            self.worlds.len() - 1
        });
        let runs = refine::check(module, &after, &self.worlds[known].1, effort)?;
        (self.changed, self.runs) = (self.changed + 1, self.runs + runs);
        for (rule, count) in report.rules_fired.into_iter().filter(|_| runs > 0) {
            *self.rules_fired.entry(rule).or_default() += count;
        }
        Ok(())
    }

    /// The input of the first pass that goes wrong, if that pass goes wrong on it alone.
    fn isolate_pass(&mut self, module: &Module, recipe: &Recipe, effort: Effort) -> Option<(Module, Recipe)> {
        let first_bad = (1..1000).find(|&limit| self.attempt(module, recipe, Some(limit), effort).is_err())?;
        let (input, report) = recipe.apply(module, Some(first_bad - 1)).ok()?;
        let alone = Recipe { only: Some(vec![report.bisected.get(first_bad - 1)?.0.into()]), ..recipe.clone() };
        self.attempt(&input, &alone, None, effort).is_err().then_some((input, alone))
    }

    /// Takes out functions, edges and instructions for as long as the failure stays.
    fn shrink(&mut self, mut module: Module, recipe: &Recipe, effort: Effort) -> Module {
        let mut still_fails = |module: &Module| self.attempt(module, recipe, None, effort).is_err();
        let functions: Vec<_> = module.functions().map(|(global, _)| global).collect();
        for &global in &functions {
            let mut smaller = module.clone();
            smaller.bodies[global] = None;
            (smaller.symbols[global].defined, smaller.symbols[global].linkage) = (false, minicc_ir::Linkage::External);
            if still_fails(&smaller) {
                module = smaller;
            }
        }
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            for &global in &functions {
                let insts: Vec<_> = module.bodies[global].iter().flat_map(|func| func.all_insts()).collect();
                for (inst, way) in insts.into_iter().rev().flat_map(|inst| (0..5).map(move |way| (inst, way))) {
                    let mut smaller = module.clone();
                    let Some(func) = smaller.bodies[global].as_deref_mut() else { continue };
                    if simplify(func, inst, way)
                        && minicc_ir::verify::verify(func, module.target()).is_ok()
                        && still_fails(&smaller)
                    {
                        (module, has_shrunk) = (smaller, true);
                    }
                }
            }
        }
        module
    }
}

/// Makes one of several changes that remove an instruction or an edge. The result may be invalid.
fn simplify(func: &mut Function, inst: Value, way: usize) -> bool {
    let Some(block) = func.block_of(inst) else { return false };
    let ty = func.ty(inst);
    match func.op(inst) {
        Op::CondBr(_) | Op::Switch(_) if way < func.succs(block).len() => {
            func.keep_only_edge(block, func.succs(block)[way]);
            func.remove_unreachable_blocks();
        }
        Op::Br if way == 0 && func.succs(block) != [block] && func.preds(func.succs(block)[0]) == [block] => {
            func.merge_into_pred(func.succs(block)[0]);
        }
        op if op.is_terminator() => return false,
        _ if func.use_count(inst) == 0 && way == 0 => func.remove(inst),
        _ if func.use_count(inst) == 0 || ty == Type::Tuple => return false,
        _ => {
            let replacement = match way {
                0..3 => func.args(inst).get(way).copied(),
                3 => func.params().iter().copied().find(|&param| func.ty(param) == ty),
                _ => Some(func.constant(ty, 1)),
            };
            match replacement.filter(|&value| value != inst && func.ty(value) == ty) {
                Some(value) => func.replace(inst, value),
                None => return false,
            }
        }
    }
    true
}
