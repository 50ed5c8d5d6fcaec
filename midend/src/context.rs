//! What a pass may consult while it changes one function.

use std::cell::OnceCell;
use std::rc::Rc;

use minicc_ir::costs::Costs;
use minicc_ir::graph::{Dominators, Frequencies, Loops};
use minicc_ir::remark::{Outcome, Remark};
use minicc_ir::{Function, Loc, OptLevel, Symbols, Target, Type, predict};

use crate::Report;
use crate::analysis::knowledge::World;
use crate::analysis::ranges::Ranges;
use crate::pipeline::Pass;

pub struct Context<'a> {
    pub world: World<'a>,
    pub costs: &'a dyn Costs,
    pub level: OptLevel,
    pub(crate) pass: &'static str,
    pub(crate) disabled: &'a [String],
    pub(crate) wants_remarks: bool,
    pub(crate) counts_rules: bool,
    pub(crate) report: Report,
    /// How many values the function had when they were last in order.
    pub(crate) compact_size: usize,
    /// Whether it started the stage too large for the costliest passes.
    pub(crate) is_huge: bool,
    pub(crate) cfg: Option<Rc<Cfg>>,
    /// The passes that have found nothing to do since the function last changed.
    pub(crate) idle_passes: smallvec::SmallVec<[&'static Pass; 32]>,
}

/// The analyses of a function's graph, as it was when they were made.
pub struct Cfg {
    version: u32,
    pub dominators: Dominators,
    pub loops: Loops,
    frequencies: OnceCell<Frequencies>,
}

impl Cfg {
    /// The first call must come before the graph changes.
    pub fn frequencies(&self, func: &Function, symbols: &Symbols) -> &Frequencies {
        self.frequencies.get_or_init(|| {
            debug_assert_eq!(self.version, func.cfg_version());
            predict::frequencies(func, symbols, &self.loops)
        })
    }

    pub fn new(func: &Function) -> Rc<Self> {
        let dominators = Dominators::new(func);
        let loops = Loops::new(func, &dominators);
        Rc::new(Self { version: func.cfg_version(), dominators, loops, frequencies: OnceCell::new() })
    }
}

impl<'a> Context<'a> {
    pub fn symbols(&self) -> &'a Symbols {
        self.world.symbols()
    }

    pub fn target(&self) -> Target {
        self.symbols().target
    }

    pub fn word(&self) -> Type {
        self.target().word()
    }

    /// Whether a pass has not been turned off.
    pub fn is_enabled(&self, pass: &str) -> bool {
        !self.disabled.iter().any(|name| name == pass)
    }

    pub fn for_size(&self) -> bool {
        self.level == OptLevel::Os
    }

    /// The analyses of the graph as it is now. They are made again only if it has changed.
    pub fn cfg(&mut self, func: &Function) -> Rc<Cfg> {
        let current = self.cfg.take().filter(|cfg| cfg.version == func.cfg_version());
        Rc::clone(self.cfg.insert(current.unwrap_or_else(|| Cfg::new(func))))
    }

    pub fn ranges(&mut self, func: &Function) -> Ranges {
        Ranges::new(func, self.world, self.cfg(func))
    }

    /// Records a decision. The message is built only if remarks are on.
    pub fn remark(&mut self, outcome: Outcome, loc: Loc, message: impl FnOnce() -> String) {
        if self.wants_remarks {
            let remark = Remark { pass: self.pass, function: self.world.current, loc, outcome, message: message() };
            self.report.remarks.push(remark);
        }
    }
}
