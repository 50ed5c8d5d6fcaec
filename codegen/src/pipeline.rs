//! A module's way through a back end.

use std::time::{Duration, Instant};

use cranelift_entity::EntityRef;
use minicc_ir::diagnostic::Diagnostic;
use minicc_ir::{Function, Global, Module, Op, OptLevel, Span, SymbolKind, Symbols, Target, parallel};

use crate::emit::{self, Emitted, FunctionDebug, Placement, SourceFiles};
use crate::machine::Machine;
use crate::prepare::Guard;
use crate::{
    Format, Listing, Options, Output, StackProtector, layout, legalise, prepare, regalloc, select, shrink_wrap,
};

/// What every function of a module may read.
pub struct Context<'a> {
    pub options: &'a Options<'a>,
    pub symbols: &'a Symbols,
    /// Without its bodies.
    pub(crate) module: &'a Module,
    pub(crate) placement: Placement,
    pub(crate) guard: Option<Guard>,
    /// Present with debug information.
    pub(crate) files: Option<SourceFiles<'a>>,
}

impl Context<'_> {
    pub fn target(&self) -> Target {
        self.symbols.target
    }

    /// The symbol that an alias is another name for, and any other symbol itself.
    pub(crate) fn resolve_alias(&self, mut global: Global) -> Global {
        for _ in 0..self.symbols.table.len() {
            let SymbolKind::Alias(target) = self.symbols[global].kind else { break };
            global = target;
        }
        global
    }
}

/// Adds up the time of each stage, if asked to.
pub(crate) struct Timer {
    last: Option<Instant>,
    laps: Vec<(&'static str, Duration)>,
}

impl Timer {
    fn new(is_on: bool) -> Self {
        Self { last: is_on.then(Instant::now), laps: Vec::new() }
    }

    /// Ends a stage.
    pub fn lap(&mut self, stage: &'static str) {
        if let Some(last) = &mut self.last {
            let start = std::mem::replace(last, Instant::now());
            let time = *last - start;
            self.add(stage, time);
        }
    }

    fn add(&mut self, stage: &'static str, time: Duration) {
        match self.laps.iter_mut().find(|lap| lap.0 == stage) {
            Some(lap) => lap.1 += time,
            None => self.laps.push((stage, time)),
        }
    }
}

struct Compiled {
    emitted: Emitted,
    listing: Option<Listing>,
    timer: Timer,
}

/// Compiles a module, whose bodies are left as selection saw them.
pub fn compile<M: Machine>(machine: &M, module: &mut Module, options: &Options) -> Result<Output, Vec<Diagnostic>> {
    if options.format == Format::Object && crate::needs_assembler(module) {
        return Err(vec![Diagnostic::error(Span::NONE, "a module with inline assembly must go through an assembler")]);
    }
    let is_unwritable = |name: &String| name.is_empty() || name.bytes().any(|byte| byte.is_ascii_control());
    let mut symbols = module.symbols.table.values();
    if let Some(symbol) = symbols.find(|symbol| symbol.section.iter().chain([&symbol.name]).any(is_unwritable)) {
        let message = "the name of a symbol or a section cannot be empty or hold control characters";
        return Err(vec![Diagnostic::error(symbol.span, message)]);
    }
    let guard = (options.stack_protector != StackProtector::None).then(|| Guard::declare(&mut module.symbols));
    let mut bodies = std::mem::take(&mut module.bodies);
    let placement = Placement::new(&module.symbols, options);
    let files = SourceFiles::new(module, options, bodies.values().filter_map(Option::as_deref));
    let cx = Context { options, symbols: &module.symbols, module, placement, guard, files };
    let emitted = bodies.iter_mut().filter(|(global, _)| cx.symbols[*global].is_emitted());
    let mut functions: Vec<_> = emitted.filter_map(|(global, body)| Some((global, body.as_deref_mut()?))).collect();
    let output = compile_functions(machine, &cx, &mut functions);
    module.bodies = bodies;
    output
}

fn compile_functions<M: Machine>(
    machine: &M,
    cx: &Context,
    functions: &mut [(Global, &mut Function)],
) -> Result<Output, Vec<Diagnostic>> {
    let run = |(global, func): &mut (Global, &mut Function)| {
        minicc_ir::fault::during("back end", &cx.symbols[*global].name, || compile_function(machine, cx, *global, func))
    };
    let results = parallel::map(functions, cx.options.parallel, |(_, func)| func.value_count(), run);
    let mut timer = Timer::new(cx.options.time);
    let (mut emitted, mut listings, mut errors) = (Vec::with_capacity(results.len()), Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(compiled) => {
                emitted.push(compiled.emitted);
                listings.extend(compiled.listing);
                compiled.timer.laps.into_iter().for_each(|(stage, time)| timer.add(stage, time));
            }
            Err(more) => errors.extend(more),
        }
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let bytes = match cx.options.format {
        Format::Assembly => emit::write_assembly::<M>(cx, &emitted, &referenced_symbols(cx, functions)),
        Format::Object => emit::write_object::<M>(cx, &emitted)
            .map_err(|error| vec![Diagnostic::error(Span::NONE, format!("cannot write the object: {error}"))])?,
    };
    timer.lap("write");
    Ok(Output { bytes, listings, timings: timer.laps })
}

fn compile_function<M: Machine>(
    machine: &M,
    cx: &Context,
    global: Global,
    func: &mut Function,
) -> Result<Compiled, Vec<Diagnostic>> {
    let (mut timer, level) = (Timer::new(cx.options.time), cx.options.level);
    func.remove_unreachable_blocks();
    legalise::legalise(func, cx.target(), level);
    timer.lap("legalise");
    let (prepared, frame) = prepare::prepare(machine, cx, global, func).map_err(|error| vec![error])?;
    if cx.options.verify
        && let Err(fault) = minicc_ir::verify::verify(func, cx.target())
    {
        panic!("preparing `{}` for selection broke it: {fault}", cx.symbols[global].name);
    }
    timer.lap("prepare");
    let mut machine_func = select::select(machine, cx, global, func, &prepared, frame)?;
    (M::STAGES.before_allocation)(cx, &mut machine_func);
    timer.lap("select");
    regalloc::allocate::<M>(cx, &mut machine_func, &prepared, &mut timer);
    (M::STAGES.finish_frame)(cx, &mut machine_func.frame);
    if level != OptLevel::O0 {
        layout::remove_idle_copies(&mut machine_func, prepared.loops.order());
        layout::tidy(&mut machine_func);
    }
    (M::STAGES.after_allocation)(cx, &mut machine_func);
    if level != OptLevel::O0 {
        shrink_wrap::shrink_wrap(&mut machine_func);
    }
    let order = layout::lay_out(&mut machine_func, level);
    let mut code = layout::linearise::<M>(cx, &mut machine_func, &order);
    (M::STAGES.finish)(cx, &machine_func.frame, &mut code);
    if code.size >= M::JUMP_REACH {
        let message = format!("this function's code is {} MiB or larger", M::JUMP_REACH >> 20);
        return Err(vec![Diagnostic::error(cx.symbols[global].span, message)]);
    }
    timer.lap("layout");
    let listing = cx.options.listings.then(|| emit::list_function(cx, func, &code));
    let debug = FunctionDebug::new::<M>(cx, func, &machine_func.frame, &mut code);
    let emitted = emit::emit_function(cx, &M::FORMAT, func, code, debug);
    timer.lap("emit");
    Ok(Compiled { emitted, listing, timer })
}

/// Which symbols the code and data that are written refer to.
fn referenced_symbols(cx: &Context, functions: &[(Global, &mut Function)]) -> Vec<bool> {
    let mut is_referenced = vec![false; cx.symbols.table.len()];
    for (_, func) in functions {
        for leaf in func.addresses() {
            if let Op::Global(global) = func.op(leaf) {
                is_referenced[global.index()] = true;
            }
        }
    }
    let data = cx.symbols.table.values().filter(|symbol| symbol.is_emitted()).filter_map(|symbol| symbol.data());
    data.flat_map(|data| &data.relocations).for_each(|relocation| is_referenced[relocation.target.index()] = true);
    is_referenced
}
