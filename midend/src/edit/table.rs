//! Lookup tables that passes make.

use minicc_ir::{Access, BinOp, Builder, Data, Flags, Linkage, Symbol, SymbolKind, Symbols, Type, Value};

use crate::analysis::fact::Fact;

/// Adds a table of constants of type `ty`, each as narrow as all allow, and reads entry `index` of it.
pub fn build_lookup(
    builder: &mut Builder<'_>,
    symbols: &mut Symbols,
    name: &str,
    entries: &[u64],
    index: Value,
    ty: Type,
) -> Value {
    let all = entries.iter().fold(Fact::NONE, |all, &bits| all.union(&Fact::exactly(ty, bits)));
    let mut widths = [Type::I8, Type::I16, Type::I32].into_iter().flat_map(|narrow| [(narrow, false), (narrow, true)]);
    let (element, signed) = widths.find(|&(narrow, signed)| all.fits(narrow, signed)).unwrap_or((Type::I64, false));
    let size = symbols.target.size_of(element);
    let bytes: Vec<u8> = entries.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size as usize)).collect();
    let is_same = |symbol: &Symbol| {
        symbol.name.starts_with(name) && symbol.align == size && symbol.data().is_some_and(|data| data.bytes == bytes)
    };
    let made = symbols.table.iter().rev().take_while(|(_, symbol)| symbol.name.contains(".table."));
    let table = made.take(64).find(|(_, symbol)| is_same(symbol)).map(|(global, _)| global).unwrap_or_else(|| {
        let data = Data { size: bytes.len() as u64, bytes: bytes.clone(), constant: true, ..Data::default() };
        let symbol = Symbol::new(format!("{name}.{}", symbols.table.len()), SymbolKind::Data(data));
        symbols.table.push(Symbol { linkage: Linkage::Private, defined: true, align: size, ..symbol })
    });
    let (base, index) = (builder.func.global_address(table), builder.resize(index, symbols.target.word(), false));
    let scaled = builder.bin_const(BinOp::Shl, index, size.ilog2().into());
    let address = builder.ptr_add(base, scaled, Flags::INBOUNDS);
    let loaded = builder.load(element, address, Access::aligned(size));
    builder.resize(loaded, ty, signed)
}
