//! Turns a dense switch whose arms only pick integer constants into a range check and a table for each result.

use minicc_ir::{BinOp, Block, Function, IntPred, Module, Op, Position, Value};

use crate::analysis::knowledge::Knowledge;
use crate::edit::sweep_blocks_if;
use crate::edit::table::Lookups;
use crate::pattern::Pattern;

const FEWEST_CASES: usize = 4;
const MOST_ENTRIES_PER_CASE: u64 = 8;

pub fn run(module: &mut Module, _: &mut Knowledge) -> bool {
    let (mut lookups, mut changed) = (Lookups::new(&mut module.symbols, "switch.table."), false);
    for func in module.bodies.values_mut().flatten() {
        let before = func.cfg_version();
        for block in
            func.blocks().filter(|&block| matches!(func.op(func.terminator(block)), Op::Switch(_))).collect::<Vec<_>>()
        {
            if let Some(tables) = Tables::of(func, block) {
                tables.install(func, &mut lookups, block);
            }
        }
        changed |= sweep_blocks_if(func, func.cfg_version() != before);
    }
    changed
}

struct Tables {
    join: Block,
    first: u64,
    /// For each value of the switch from `first` on, what the phis of `join` take.
    rows: Vec<Vec<u64>>,
}

impl Tables {
    fn of(func: &Function, block: Block) -> Option<Self> {
        let Op::Switch(id) = func.op(func.terminator(block)) else { return None };
        let cases = func.cases(id);
        let (first, last) = (cases.first()?.value, cases.last()?.value);
        if cases.len() < FEWEST_CASES || (last - first) / MOST_ENTRIES_PER_CASE >= cases.len() as u64 {
            return None;
        }
        let last_edge = |succ| match func.first_inst(succ).map(|inst| func.op(inst)) {
            Some(Op::Br) => (succ, func.succs(succ)[0]),
            _ => (block, succ),
        };
        let join = last_edge(func.succs(block)[1]).1;
        let row = |value| {
            let (from, _) = Some(last_edge(func.successor_for(block, value))).filter(|&(_, to)| to == join)?;
            let constant = |&arg: &Value| func.as_const(arg).filter(|_| func.ty(arg).is_small_int());
            func.edge_args(from, join).iter().map(constant).collect::<Option<Vec<_>>>().filter(|row| !row.is_empty())
        };
        Some(Self { join, first, rows: (first..=last).map(row).collect::<Option<_>>()? })
    }

    fn install(self, func: &mut Function, lookups: &mut Lookups<'_>, block: Block) {
        let (switch, default) = (func.terminator(block), func.succs(block)[0]);
        let (on, loc, default_args) = (func.arg(switch, 0), func.loc(switch), func.edge_args(block, default));
        let types: Vec<_> = func.phis(self.join).map(|phi| func.ty(phi)).collect();
        func.remove_terminator(block);
        let lookup = func.add_block();
        let mut builder = func.build(Position::End(block), loc);
        let offset = builder.bin_const(BinOp::Add, on, self.first.wrapping_neg());
        let is_listed = builder.icmp_const(IntPred::Ule, offset, self.rows.len() as u64 - 1);
        builder.cond_br(is_listed, lookup, default, None);
        builder.func.push_phi_args(default, &default_args);
        builder.at = Position::End(lookup);
        let column = |(column, ty): (usize, _)| {
            let entries: Vec<_> = self.rows.iter().map(|row: &Vec<u64>| row[column]).collect();
            lookups.build(&mut builder, &entries, offset, ty)
        };
        let results: Vec<_> = types.into_iter().enumerate().map(column).collect();
        builder.br(self.join);
        func.push_phi_args(self.join, &results);
    }
}
