//! Runs the pass table over a module, with timing, dumping, disabling and verifying for every pass.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use minicc_ir::costs::Costs;
use minicc_ir::fault::{self, Fault};
use minicc_ir::remark::Remark;
use minicc_ir::verify::verify;
use minicc_ir::{Function, Global, Module, OptLevel, parallel};

use crate::analysis::call_graph;
use crate::analysis::knowledge::{Knowledge, World};
use crate::context::Context;
use crate::passes::summarise::{self, Findings};
use crate::pipeline::{self, Pass, Stage, Step, Work};

/// A function with more values than this outgrows the processor's cache, and is renumbered whenever it has grown by a
/// third, so that passes keep walking through memory in order.
const CACHED_VALUES: usize = 30_000;
/// Only generated code has functions with more values than this.
const HUGE_VALUES: usize = 50_000;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub level: OptLevel,
    /// The names of passes to leave out.
    pub disabled: &'a [String],
    /// Runs just these passes, in this order, whatever the level.
    pub only: Option<&'a [String]>,
    /// Runs only this many optional passes, counted over all functions, and lists them in `Report::bisected`.
    pub bisect_limit: Option<usize>,
    /// Runs the verifier after every pass, and counts the rules that fire.
    pub verify: bool,
    pub time: bool,
    pub remarks: bool,
    /// Lets a large module use rayon's current thread pool. The result is the same either way.
    pub parallel: bool,
    /// Called after each pass on each function, on one thread and in a fixed order.
    pub observer: Option<&'a (dyn Fn(PassEvent<'_>) + Sync)>,
}

#[derive(Clone, Copy)]
pub struct PassEvent<'a> {
    pub pass: &'static str,
    pub changed: bool,
    /// Some bodies are missing from it while they are being changed.
    pub module: &'a Module,
    pub global: Global,
    pub function: &'a Function,
}

#[derive(Debug, Default)]
pub struct Report {
    pub times: BTreeMap<&'static str, Duration>,
    pub remarks: Vec<Remark>,
    pub rules_fired: BTreeMap<&'static str, u64>,
    /// Under a bisect limit: each optional pass, run or not, and the function (empty for the whole module).
    pub bisected: Vec<(&'static str, String)>,
}

impl Report {
    fn absorb(&mut self, other: Self) {
        other.times.into_iter().for_each(|(pass, time)| *self.times.entry(pass).or_default() += time);
        other.rules_fired.into_iter().for_each(|(rule, count)| *self.rules_fired.entry(rule).or_default() += count);
        self.remarks.extend(other.remarks);
        self.bisected.extend(other.bisected);
    }
}

pub fn optimise(module: &mut Module, costs: &dyn Costs, options: &Options<'_>) -> Result<Report, Fault> {
    let mut manager = Manager { knowledge: Knowledge::new(module), module, costs, options, report: Report::default() };
    match options.only {
        None => pipeline::stages(options.level).iter().try_for_each(|&stage| manager.run_stage(stage))?,
        Some(names) => {
            for pass in names.iter().filter_map(|name| pipeline::passes().iter().find(|pass| pass.name == name)) {
                match pass.work {
                    Work::Module(_) => manager.run_stage(Stage::Whole(pass))?,
                    Work::Function(_) if pass.name.ends_with("inline") => {
                        manager.run_stage(Stage::BottomUp(&[Step::Run(pass)]))?
                    }
                    Work::Function(_) => manager.run_stage(Stage::Each(&[Step::Run(pass)]))?,
                }
            }
        }
    }
    Ok(manager.report)
}

struct Manager<'a> {
    module: &'a mut Module,
    knowledge: Knowledge,
    costs: &'a dyn Costs,
    options: &'a Options<'a>,
    report: Report,
}

/// A function on its way through one stage.
struct Job {
    global: Global,
    func: Box<Function>,
    findings: Option<Findings>,
}

impl Manager<'_> {
    fn run_stage(&mut self, stage: Stage<'_>) -> Result<(), Fault> {
        match stage {
            Stage::Whole(pass) => self.run_on_module(pass),
            Stage::Each(steps) => {
                self.run_batch(self.module.functions().map(|(global, _)| global).collect(), steps, false)
            }
            Stage::BottomUp(steps) => {
                summarise::count_callers(self.module, &mut self.knowledge);
                call_graph::batches(self.module).into_iter().try_for_each(|batch| self.run_batch(batch, steps, true))
            }
        }
    }

    fn run_on_module(&mut self, pass: &'static Pass) -> Result<(), Fault> {
        let Work::Module(run) = pass.work else { panic!("{} works on functions", pass.name) };
        if !self.options.admits(pass, "", 0, &mut self.report) {
            return Ok(());
        }
        let (changed, time) = self.options.guarded(pass, "", || run(self.module, &mut self.knowledge))?;
        *self.report.times.entry(pass.name).or_default() += time;
        let module = &*self.module;
        module.functions().try_for_each(|(global, function)| {
            self.options.inspect(PassEvent { pass: pass.name, changed, module, global, function })
        })
    }

    /// The functions of a batch do not see each other's bodies, so their order does not matter.
    fn run_batch(&mut self, batch: Vec<Global>, steps: &[Step], summarises: bool) -> Result<(), Fault> {
        let take = |global| Some(Job { global, func: self.module.bodies[global].take()?, findings: None });
        let mut jobs: Vec<_> = batch.into_iter().filter_map(take).collect();
        let is_ordered = self.options.observer.is_some() || self.options.bisect_limit.is_some();
        if self.options.parallel && !is_ordered {
            let reports = parallel::map(
                &mut jobs,
                true,
                |job| job.func.value_count(),
                |job| self.run_job(job, steps, summarises),
            );
            for report in reports {
                self.report.absorb(report?);
            }
        } else {
            for job in &mut jobs {
                let report = self.run_job(job, steps, summarises)?;
                self.report.absorb(report);
            }
        }
        for Job { global, func, findings } in jobs {
            self.module.bodies[global] = Some(func);
            findings.into_iter().for_each(|findings| findings.record(global, self.module, &mut self.knowledge));
        }
        Ok(())
    }

    fn run_job(&self, job: &mut Job, steps: &[Step], summarises: bool) -> Result<Report, Fault> {
        let mut cx = Context {
            world: World { module: self.module, knowledge: &self.knowledge, current: job.global },
            costs: self.costs,
            level: self.options.level,
            pass: "",
            disabled: self.options.disabled,
            wants_remarks: self.options.remarks,
            counts_rules: self.options.verify,
            report: Report::default(),
            cfg: None,
            compact_size: job.func.value_count(),
            is_huge: job.func.value_count() > HUGE_VALUES,
            idle_passes: Default::default(),
        };
        job.func.remove_unreachable_blocks();
        self.run_steps(&mut job.func, &mut cx, steps)?;
        if summarises {
            job.findings = Some(summarise::examine(&mut job.func, &mut cx));
        } else if self.options.level != OptLevel::O0 && self.options.only.is_none() {
            job.func.compact();
        }
        Ok(cx.report)
    }

    fn run_steps(&self, func: &mut Function, cx: &mut Context<'_>, steps: &[Step]) -> Result<bool, Fault> {
        let mut changed = false;
        for step in steps {
            changed |= match *step {
                Step::Run(pass) => self.run_pass(func, cx, pass)?,
                Step::UnlessHuge(_) if cx.is_huge => false,
                Step::All(steps) | Step::UnlessHuge(steps) => self.run_steps(func, cx, steps)?,
                Step::Then(first, rest) => {
                    self.run_steps(func, cx, first)? && self.run_steps(func, cx, rest).map(|_| true)?
                }
            };
        }
        Ok(changed)
    }

    fn run_pass(&self, func: &mut Function, cx: &mut Context<'_>, pass: &'static Pass) -> Result<bool, Fault> {
        let Work::Function(run) = pass.work else { panic!("{} works on modules", pass.name) };
        let (module, global) = (&*self.module, cx.world.current);
        let name = &module.symbols[global].name;
        if !self.options.admits(pass, name, self.report.bisected.len(), &mut cx.report) {
            return Ok(false);
        }
        let (is_idle, graph) = (cx.idle_passes.iter().any(|&idle| std::ptr::eq(idle, pass)), func.cfg_version());
        cx.pass = pass.name;
        let (changed, time) =
            self.options.guarded(pass, name, || !is_idle && run(func, cx) | (func.cfg_version() != graph))?;
        if changed {
            cx.idle_passes.clear();
        } else {
            cx.idle_passes.push(pass);
        }
        if func.value_count() > (cx.compact_size + cx.compact_size / 3).max(CACHED_VALUES) {
            func.compact();
            cx.compact_size = func.value_count();
        }
        if self.options.time {
            *cx.report.times.entry(pass.name).or_default() += time;
        }
        self.options.inspect(PassEvent { pass: pass.name, changed, module, global, function: func })?;
        Ok(changed)
    }
}

impl Options<'_> {
    /// Whether a pass is to run. `earlier` counts the bisected passes that are not in `report`.
    fn admits(&self, pass: &'static Pass, function: &str, earlier: usize, report: &mut Report) -> bool {
        pass.is_required()
            || !self.disabled.iter().any(|name| name == pass.name)
                && self.bisect_limit.is_none_or(|limit| {
                    report.bisected.push((pass.name, function.into()));
                    earlier + report.bisected.len() <= limit
                })
    }

    /// Times a pass, and turns its panic into a failure.
    fn guarded(
        &self,
        pass: &'static Pass,
        function: &str,
        run: impl FnOnce() -> bool,
    ) -> Result<(bool, Duration), Fault> {
        let start = self.time.then(Instant::now);
        let changed = fault::catch(pass.name, function, run)?;
        Ok((changed, start.map_or(Duration::ZERO, |start| start.elapsed())))
    }

    fn inspect(&self, event: PassEvent<'_>) -> Result<(), Fault> {
        if self.verify {
            verify(event.function, event.module.target()).map_err(|invalid| {
                let function = event.module.symbols[event.global].name.clone();
                Fault { pass: event.pass, function, message: format!("invalid IR: {invalid}") }
            })?;
        }
        self.observer.inspect(|observe| observe(event));
        Ok(())
    }
}
