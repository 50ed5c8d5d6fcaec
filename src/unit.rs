//! The pipeline of one translation unit: source to IR, to optimised IR, to assembly or an object.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use minicc_codegen::{Format, StackProtector};
use minicc_frontend::{Dependency, Input, InputKind};
use minicc_ir::costs::Costs;
use minicc_ir::diagnostic::{Diagnostics, Renderer, Warning};
use minicc_ir::fault::{self, Fault};
use minicc_ir::source::SourceMap;
use minicc_ir::text::{ReadOptions, print_module, read_module};
use minicc_ir::{Module, Span, Target};
use minicc_midend::{PassEvent, Report};

use crate::error::{Error, Result, fail};
use crate::observe::{self, Dumper, StageTime};
use crate::options::{Action, Language, Options};
use crate::{output, threads, tools};

/// A module of fewer values than this takes some tens of milliseconds at most. Threads would save little of that, and
/// add a fifth to the CPU time, which a parallel build has other uses for.
const PARALLEL_VALUES: usize = 40_000;

/// What the mid end may ask about a target's instructions.
pub fn costs(target: Target) -> &'static dyn Costs {
    if target.is_aarch64() { minicc_backend_aarch64::costs() } else { minicc_backend_arm::costs(target) }
}

/// One source file on its way through the compiler. A stage that gives `Error::Reported` has left the reasons for
/// `take_messages`.
pub struct Unit<'o> {
    options: &'o Options,
    pub sources: SourceMap,
    pub diagnostics: Diagnostics,
    /// That of the options, unless IR text names another.
    pub target: Target,
    /// The headers that were read.
    pub dependencies: Vec<Dependency>,
    /// The module is kept so that its owner chooses whether to spend time freeing it.
    finished: Option<Module>,
    log: String,
    times: Vec<StageTime>,
}

impl<'o> Unit<'o> {
    pub fn new(options: &'o Options) -> Self {
        let diagnostics = Diagnostics::new(options.warnings.clone());
        let (sources, dependencies, finished, log, times) = Default::default();
        Self { options, sources, diagnostics, target: options.target(), dependencies, finished, log, times }
    }

    /// Takes a file as far as the options' action says: to preprocessed text, IR text, assembly or an object.
    pub fn compile(&mut self, input: Input, language: Language) -> Result<Vec<u8>> {
        let options = self.options;
        let (only_preprocesses, assembles) = (options.action <= Action::Preprocess, options.action > Action::Assembly);
        match language {
            Language::Assembly if assembles => tools::assemble(options, &input.text),
            Language::Assembly => Ok(input.text),
            Language::AssemblyWithCpp if assembles => tools::assemble(options, &self.preprocess(input, language)?),
            Language::AssemblyWithCpp => self.preprocess(input, language),
            Language::Ir if only_preprocesses => Ok(input.text),
            _ if only_preprocesses => self.preprocess(input, language),
            _ => {
                let name = input.path.display().to_string();
                let mut module = self.read(input, language)?;
                let product = self.finish(&mut module)?;
                self.finished = Some(module);
                if options.inspection.time_report {
                    self.log += &observe::time_report(&name, &self.times);
                }
                Ok(product)
            }
        }
    }

    fn finish(&mut self, module: &mut Module) -> Result<Vec<u8>> {
        let options = self.options;
        if options.action == Action::Check {
            return Ok(Vec::new());
        }
        self.optimise(module, None)?;
        if options.emit_llvm {
            return Ok(self.stage("print IR", |_| print_module(module)).into_bytes());
        }
        let needs_assembler = options.action > Action::Assembly && minicc_codegen::needs_assembler(module);
        let format =
            if options.action == Action::Assembly || needs_assembler { Format::Assembly } else { Format::Object };
        let wants_listings = self.diagnostics.may_report(Warning::LoopExtension);
        let minicc_codegen::Output { bytes, listings, .. } = self.generate(module, format, wants_listings)?;
        crate::explain::warn_of_loop_extensions(self, module, &listings);
        if self.diagnostics.has_errors() {
            return Err(Error::Reported);
        }
        if !needs_assembler {
            return Ok(bytes);
        }
        self.stage("assembler", |unit| tools::assemble(&options.for_target(unit.target), &bytes))
    }

    /// Times a stage, and names it in any internal error.
    fn stage<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = fault::during(name, "", || work(self));
        self.times.push(StageTime { name, time: start.elapsed(), parts: Vec::new() });
        result
    }

    fn frontend_options(&self, language: Language) -> Cow<'o, minicc_frontend::Options> {
        let input_kind = match language {
            Language::PreprocessedC => InputKind::Preprocessed,
            Language::AssemblyWithCpp => InputKind::AssemblerWithCpp,
            _ => return Cow::Borrowed(&self.options.frontend),
        };
        Cow::Owned(minicc_frontend::Options { input_kind, ..self.options.frontend.clone() })
    }

    fn accept<T>(&mut self, output: Option<minicc_frontend::Output<T>>) -> Result<T> {
        let output = output.filter(|_| !self.diagnostics.has_errors()).ok_or(Error::Reported)?;
        self.dependencies = output.dependencies;
        Ok(output.product)
    }

    pub fn preprocess(&mut self, input: Input, language: Language) -> Result<Vec<u8>> {
        let options = self.frontend_options(language);
        let output = self.stage("preprocessor", |unit| {
            minicc_frontend::preprocess(input, &options, &mut unit.sources, &mut unit.diagnostics)
        });
        self.accept(output)
    }

    /// The IR of a C file, or of IR text.
    pub fn read(&mut self, input: Input, language: Language) -> Result<Module> {
        if language == Language::Ir {
            return self.stage("read IR", |unit| unit.read_ir(input));
        }
        let options = self.frontend_options(language);
        let output = self.stage("front end", |unit| {
            minicc_frontend::compile(input, &options, &mut unit.sources, &mut unit.diagnostics)
        });
        let module = self.accept(output)?;
        for (global, function) in module.functions().filter(|_| self.options.inspection.verify) {
            minicc_ir::verify::verify(function, module.target()).map_err(|invalid| {
                let dump = minicc_ir::text::print_function(global, function, &module.symbols, &module.variables);
                Fault {
                    pass: "front end",
                    function: module.symbols[global].name.clone(),
                    message: format!("{invalid}\n{dump}"),
                }
            })?;
        }
        Ok(module)
    }

    fn read_ir(&mut self, Input { path, text }: Input) -> Result<Module> {
        let (source_name, text) = (path.display().to_string(), Arc::new(text));
        let Some(file) = self.sources.add_file(path, text.clone(), Span::NONE, false) else {
            fail!("'{source_name}' is larger than 2 GiB");
        };
        let options = ReadOptions {
            source_name,
            target: self.options.names_target.then(|| self.options.target()),
            relocation: self.options.frontend.relocation_model,
            base: self.sources.file(file).start,
        };
        let mut module = read_module(&text, &options).map_err(|error| {
            self.diagnostics.report(&self.sources, error.into());
            Error::Reported
        })?;
        if module.target() != self.target {
            self.target = module.target();
            module.symbols.relocation = self.options.relocation_for(self.target);
        }
        Ok(module)
    }

    fn is_parallel(&self, module: &Module) -> bool {
        let values: usize = module.functions().map(|(_, function)| function.value_count()).sum();
        (values >= PARALLEL_VALUES || self.options.jobs.is_some()) && threads::start_pool(self.options.jobs)
    }

    /// Runs the mid end. An `observer` sees each function after each pass, and makes it collect every remark.
    pub fn optimise(&mut self, module: &mut Module, observer: Option<&(dyn Fn(PassEvent) + Sync)>) -> Result<Report> {
        let (options, inspection) = (self.options, &self.options.inspection);
        let dumper = Dumper::new(inspection, module);
        let dump = |event: PassEvent| dumper.observe(event);
        let settings = minicc_midend::Options {
            level: options.frontend.opt_level,
            disabled: &options.disabled_passes,
            only: options.only_passes.as_deref(),
            bisect_limit: options.bisect_limit,
            verify: inspection.verify,
            time: inspection.time_report,
            remarks: inspection.wants_remarks() || observer.is_some(),
            parallel: self.is_parallel(module),
            observer: observer.or(inspection.dumps_ir().then_some(&dump)),
        };
        let report = self.stage("mid end", |_| minicc_midend::optimise(module, costs(module.target()), &settings))?;
        self.add_parts(report.times.iter().map(|(&pass, &time)| (pass, time)).collect());
        self.log += &observe::bisection_log(&report.bisected, options.bisect_limit.unwrap_or(0));
        for remark in report.remarks.iter().filter_map(|remark| inspection.show(remark)) {
            self.diagnostics.report(&self.sources, remark);
        }
        Ok(report)
    }

    /// Runs the target's back end.
    pub fn generate(&mut self, module: &mut Module, format: Format, listings: bool) -> Result<minicc_codegen::Output> {
        let (options, parallel) = (self.options, self.is_parallel(module));
        let compile =
            if module.target().is_aarch64() { minicc_backend_aarch64::compile } else { minicc_backend_arm::compile };
        let output = self.stage("back end", |unit| {
            let settings = minicc_codegen::Options {
                format,
                level: options.frontend.opt_level,
                function_sections: options.function_sections,
                data_sections: options.data_sections,
                frame_pointer: options.frame_pointer,
                stack_protector: match options.frontend.stack_protector {
                    minicc_frontend::StackProtector::Off => StackProtector::None,
                    minicc_frontend::StackProtector::Basic => StackProtector::Basic,
                    minicc_frontend::StackProtector::Strong => StackProtector::Strong,
                    minicc_frontend::StackProtector::All => StackProtector::All,
                },
                stack_clash_protection: options.stack_clash_protection,
                sources: Some(&unit.sources),
                verbose_asm: options.inspection.verbose_asm,
                debug_info: options.frontend.debug_info,
                debug_prefix_map: &options.debug_prefix_map,
                listings,
                verify: options.inspection.verify,
                time: options.inspection.time_report,
                parallel,
            };
            compile(module, &settings)
        });
        let output = output.map_err(|errors| {
            errors.into_iter().for_each(|error| self.diagnostics.report(&self.sources, error));
            Error::Reported
        })?;
        self.add_parts(output.timings.clone());
        Ok(output)
    }

    fn add_parts(&mut self, parts: Vec<(&'static str, std::time::Duration)>) {
        if let Some(stage) = self.times.last_mut() {
            stage.parts = parts;
        }
    }

    /// The diagnostics and reports since the last call, as text for standard error.
    pub fn take_messages(&mut self) -> Vec<u8> {
        let (diagnostics, mut text) = (self.diagnostics.take(), Vec::new());
        if !diagnostics.is_empty() {
            let renderer = Renderer::new(&self.sources);
            let mut out = output::text_buffer(self.options.colour, std::io::stderr());
            _ = diagnostics.iter().try_for_each(|diagnostic| renderer.render(&mut out, diagnostic));
            text = out.into_inner();
        }
        text.extend(std::mem::take(&mut self.log).into_bytes());
        text
    }
}
