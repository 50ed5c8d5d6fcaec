//! Lookup tables that passes make.

use minicc_ir::{Access, BinOp, Builder, Data, Flags, Global, Linkage, Symbol, SymbolKind, Symbols, Type, Value};
use rustc_hash::FxHashMap;

use crate::analysis::fact::Fact;

/// The tables of one run of a pass. Equal ones are shared.
pub struct Lookups<'a> {
    symbols: &'a mut Symbols,
    prefix: &'static str,
    /// The least number that no symbol of the input has after the prefix, once that is needed.
    first_number: Option<u64>,
    made: FxHashMap<(u64, Vec<u8>), Global>,
}

impl<'a> Lookups<'a> {
    pub fn new(symbols: &'a mut Symbols, prefix: &'static str) -> Self {
        Self { symbols, prefix, first_number: None, made: FxHashMap::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.made.is_empty()
    }

    /// Reads entry `index` of a table of constants of type `ty`, each as narrow as all allow.
    pub fn build(&mut self, builder: &mut Builder<'_>, entries: &[u64], index: Value, ty: Type) -> Value {
        let all = entries.iter().fold(Fact::NONE, |all, &bits| all.union(&Fact::exactly(ty, bits)));
        let mut widths =
            [Type::I8, Type::I16, Type::I32].into_iter().flat_map(|narrow| [(narrow, false), (narrow, true)]);
        let (element, signed) = widths.find(|&(narrow, signed)| all.fits(narrow, signed)).unwrap_or((Type::I64, false));
        let (size, word) = (self.symbols.target.size_of(element), self.symbols.target.word());
        let table = self
            .table(size, entries.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size as usize)).collect());
        let (base, index) = (builder.func.global_address(table), builder.resize(index, word, false));
        let scaled = builder.bin_const(BinOp::Shl, index, size.ilog2().into());
        let address = builder.ptr_add(base, scaled, Flags::INBOUNDS);
        let loaded = builder.load(element, address, Access::aligned(size));
        builder.resize(loaded, ty, signed)
    }

    fn table(&mut self, align: u64, bytes: Vec<u8>) -> Global {
        let Self { symbols, prefix, first_number, made } = self;
        *made.entry((align, bytes)).or_insert_with_key(|(_, bytes)| {
            // IR that has been optimised before has such tables already.
            let number_of = |symbol: &Symbol| symbol.name.strip_prefix(*prefix)?.parse::<u32>().ok();
            let first = first_number.get_or_insert_with(|| {
                symbols.table.values().filter_map(number_of).max().map_or(0, |last| u64::from(last) + 1)
            });
            let data = Data { size: bytes.len() as u64, bytes: bytes.clone(), constant: true, ..Data::default() };
            let symbol =
                Symbol::new(format!("{prefix}{}", *first + symbols.table.len() as u64), SymbolKind::Data(data));
            symbols.table.push(Symbol { linkage: Linkage::Private, defined: true, align, ..symbol })
        })
    }
}
