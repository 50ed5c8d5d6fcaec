//! Checks passes in the IR interpreter: wherever a function is defined, its optimised form must do the same.

mod generate;
mod inputs;
mod mutate;
mod native;
mod prover;
mod refine;

use std::error::Error;
use std::ops::Range;
use std::process::ExitCode;

use fastrand::Rng;
use minicc::options::Language;
use minicc::{Options, Unit};
use minicc_ir::text::print_module;
use minicc_ir::{Module, Target};

use generate::Shape;
use prover::{Prover, Recipe};
use refine::Effort;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const USAGE: &str = "\
Usage: proof file FILE FLAGS...         check what minicc does to FILE with FLAGS, and to near misses of it
       proof expressions PASSES SEEDS   check passes on random functions of one block
       proof programs PASSES SEEDS      ... with branches, loops, memory and calls
       proof rules SEEDS FILE...        check that these and the expressions fire every InstCombine rule
       proof native TRIPLE SEEDS        write random.ll, and main.c to check its functions on a machine
       proof print expressions|programs SEED
PASSES is a list with commas, O2 or Os for the pipeline, or `each` for every pass alone. SEEDS is FIRST..END.";

/// How many near misses of each function in a file are checked.
const MUTANTS: usize = 40;
const FAILURES_SHOWN: usize = 5;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Session {
    prover: Prover,
    failures: usize,
}

fn main() -> ExitCode {
    // A pass's panic is reported with the input that causes it.
    std::panic::set_hook(Box::new(|panic| {
        if panic.location().is_some_and(|place| place.file().contains("proof") || place.file().contains("interpret")) {
            eprintln!("{panic}");
        }
    }));
    let words: Vec<_> = std::env::args().skip(1).collect();
    let mut session = Session::default();
    let outcome = session.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
    let Prover { modules, changed, runs, .. } = session.prover;
    eprintln!("{modules} modules, {changed} changed, {runs} runs compared, {} failures", session.failures);
    match outcome.inspect_err(|error| eprintln!("{error}")) {
        Ok(()) if session.failures == 0 => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn seeds(text: &str) -> Outcome<Range<u64>> {
    let (first, end) = text.split_once("..").ok_or(USAGE)?;
    Ok(first.parse()?..end.parse()?)
}

fn shape(name: &str) -> Outcome<Shape> {
    match name {
        "expressions" => Ok(Shape::Expression),
        "programs" => Ok(Shape::Program),
        _ => Err(USAGE.into()),
    }
}

/// The unoptimised IR of a file, and what the flags ask to be run on it.
fn read(path: &str, flags: &[&str]) -> Outcome<(Module, Recipe)> {
    let options = Options::parse(&[&["minicc", "-S"], flags].concat())?;
    let input = minicc::frontend::Input { path: path.into(), text: std::fs::read(path)? };
    let language = Language::of_file(path.as_ref()).ok_or("expected C or IR")?;
    let module = Unit::new(&options).read(input, language).map_err(|error| format!("{path}: {error}"))?;
    Ok((
        module,
        Recipe { level: options.frontend.opt_level, only: options.only_passes, disabled: options.disabled_passes },
    ))
}

impl Session {
    fn run(&mut self, words: &[&str]) -> Outcome {
        match *words {
            ["file", path, ref flags @ ..] => {
                let (module, recipe) = read(path, flags)?;
                self.prove(&module, &recipe, Effort::THOROUGH)?;
                self.near_misses(&module, &recipe)
            }
            ["rules", range, ref paths @ ..] => self.rules(seeds(range)?, paths),
            ["native", triple, range] => {
                let (ir, program) = native::write(seeds(range)?, Target::from_triple(triple).ok_or("no such target")?);
                Ok(std::fs::write("random.ll", ir).and(std::fs::write("main.c", program))?)
            }
            ["print", kind, seed] => {
                print!("{}", print_module(&generate::module(seed.parse()?, shape(kind)?)));
                Ok(())
            }
            [kind, "each", range] => minicc_midend::passes().iter().try_for_each(|pass| {
                // Most passes expect tidy input, and find little to do without it.
                self.random(shape(kind)?, &Recipe::named(pass.name), seeds(range)?)?;
                self.random(
                    shape(kind)?,
                    &Recipe::named(&format!("sroa,instcombine,simplify-cfg,loop-rotate,{}", pass.name)),
                    seeds(range)?,
                )
            }),
            [kind, passes, range] => self.random(shape(kind)?, &Recipe::named(passes), seeds(range)?),
            _ => Err(USAGE.into()),
        }
    }

    fn prove(&mut self, module: &Module, recipe: &Recipe, effort: Effort) -> Outcome {
        if let Err(report) = self.prover.prove(module, recipe, effort) {
            println!("{report}");
            self.failures += 1;
        }
        if self.failures < FAILURES_SHOWN { Ok(()) } else { Err("stopping early".into()) }
    }

    fn random(&mut self, shape: Shape, recipe: &Recipe, seeds: Range<u64>) -> Outcome {
        for seed in seeds {
            let module = generate::module(seed, shape);
            for (_, func) in module.functions() {
                minicc_ir::verify::verify(func, module.target())
                    .map_err(|fault| format!("seed {seed} is invalid: {fault}"))?;
            }
            self.prove(&module, recipe, if seed % 256 == 0 { Effort::THOROUGH } else { Effort::QUICK })?;
        }
        Ok(())
    }

    fn near_misses(&mut self, module: &Module, recipe: &Recipe) -> Outcome {
        let rng = &mut Rng::with_seed(std::env::var("PROOF_SEED").map_or(Ok(0), |seed| seed.parse())?);
        let is_exported = |global| !module.symbols[global].linkage.is_internal();
        for (global, original) in module.functions().filter(|&(global, _)| is_exported(global)) {
            let mut alone = module.clone();
            for (other, _) in module.functions().filter(|&(other, _)| other != global && is_exported(other)) {
                (alone.bodies[other], alone.symbols[other].defined) = (None, false);
            }
            for _ in 0..MUTANTS {
                let mut func = original.clone();
                (0..rng.usize(1..=3)).for_each(|_| mutate::mutate(&mut func, rng));
                if minicc_ir::verify::verify(&func, module.target()).is_ok() {
                    alone.define(global, func);
                    self.prove(&alone, recipe, Effort::QUICK)?;
                }
            }
        }
        Ok(())
    }

    fn rules(&mut self, seeds: Range<u64>, paths: &[&str]) -> Outcome {
        let recipe = Recipe::named("instcombine");
        self.random(Shape::Program, &recipe, seeds.start..seeds.start + seeds.clone().count() as u64 / 16)?;
        self.random(Shape::Expression, &recipe, seeds)?;
        for path in paths {
            self.prove(&read(path, &[])?.0, &recipe, Effort::QUICK)?;
        }
        let mut idle = minicc_midend::rule_names();
        idle.retain(|rule| !self.prover.rules_fired.contains_key(rule));
        if idle.is_empty() { Ok(()) } else { Err(format!("these rules never fired: {}", idle.join(" ")).into()) }
    }
}
