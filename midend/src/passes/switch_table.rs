//! Turns a dense switch whose arms only pick integer constants into a range check and a table for each result.

use minicc_ir::{
    Access, BinOp, Block, Data, Flags, Function, IntPred, Linkage, Module, Op, Position, Symbol, SymbolKind, Symbols,
    Type, Value,
};

use crate::analysis::knowledge::Knowledge;
use crate::pattern::Pattern;

const FEWEST_CASES: usize = 4;
const MOST_ENTRIES_PER_CASE: u64 = 8;

pub fn run(module: &mut Module, _: &mut Knowledge) -> bool {
    let before = module.symbols.table.len();
    for (global, body) in module.bodies.iter_mut() {
        let Some(func) = body else { continue };
        let count = module.symbols.table.len();
        for block in
            func.blocks().filter(|&block| matches!(func.op(func.terminator(block)), Op::Switch(_))).collect::<Vec<_>>()
        {
            if let Some(tables) = Tables::of(func, block) {
                let name = module.symbols[global].name.clone();
                tables.install(func, &mut module.symbols, block, &name);
            }
        }
        if module.symbols.table.len() != count {
            func.remove_unreachable_blocks();
        }
    }
    module.symbols.table.len() != before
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

    fn install(self, func: &mut Function, symbols: &mut Symbols, block: Block, function: &str) {
        let (switch, default, word) = (func.terminator(block), func.succs(block)[0], symbols.target.word());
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
        let index = builder.resize(offset, word, false);
        let mut results = Vec::new();
        for (column, ty) in types.into_iter().enumerate() {
            let values = || self.rows.iter().map(|row| row[column]);
            let fits = |narrow: Type, signed| {
                values().all(|bits| crate::analysis::fact::Fact::exactly(ty, bits).fits(narrow, signed))
            };
            let widths =
                [Type::I8, Type::I16, Type::I32].into_iter().flat_map(|narrow| [(narrow, false), (narrow, true)]);
            let (element, signed) =
                widths.into_iter().find(|&(narrow, signed)| fits(narrow, signed)).unwrap_or((Type::I64, false));
            let size = symbols.target.size_of(element);
            let bytes: Vec<u8> = values().flat_map(|bits| bits.to_le_bytes().into_iter().take(size as usize)).collect();
            let data = Data { size: bytes.len() as u64, bytes, constant: true, ..Data::default() };
            let symbol =
                Symbol::new(format!("switch.table.{function}.{}", symbols.table.len()), SymbolKind::Data(data));
            let table = symbols.table.push(Symbol { linkage: Linkage::Private, defined: true, align: size, ..symbol });
            let (base, scaled) =
                (builder.func.global_address(table), builder.bin_const(BinOp::Shl, index, size.ilog2().into()));
            let address = builder.ptr_add(base, scaled, Flags::INBOUNDS);
            let loaded = builder.load(element, address, Access::aligned(size));
            results.push(builder.resize(loaded, ty, signed));
        }
        builder.br(self.join);
        func.push_phi_args(self.join, &results);
    }
}
