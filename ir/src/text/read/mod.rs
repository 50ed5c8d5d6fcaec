//! Turns parsed LLVM IR into a module. This file reads the symbols; the others read what is inside them.

mod attributes;
mod data;
mod expand;
mod function;
mod instruction;
mod intrinsic;
mod memory;
mod metadata;
mod outline;
mod types;
mod vector;

use lalrpop_util::ParseError;
use rustc_hash::FxHashMap;

use super::ast::{self, Attribute, Item, Key, Modifiers, Name};
use super::lexer::{Lexer, Token};
use super::spelling::{LINKAGES, VA_PACK_LENGTH, VISIBILITIES, unescape};
use super::{ReadError, Result, error, grammar};
use crate::{Data, Global, Linkage, Module, RelocationModel, Span, Symbol, SymbolKind, Target};
use metadata::MetadataTable;
use types::Types;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Stands when the text has no `source_filename`.
    pub source_name: String,
    /// Overrides the text's triple. With neither, or with a triple of another architecture, the target is AArch64.
    pub target: Option<Target>,
    pub relocation: RelocationModel,
    /// The offset of the text's first byte in spans: see `SourceFile::start`.
    pub base: u32,
}

/// Reads and verifies a module.
pub fn read_module(text: &[u8], options: &ReadOptions) -> Result<Module> {
    let items = grammar::ModuleParser::new().parse(Lexer::new(text, options.base));
    let items = items.map_err(|fault| syntax_error(fault, text, options.base))?;
    let target = choose_target(&items, options.target)?;
    let mut reader = Reader {
        module: Module::new(options.source_name.clone(), target, options.relocation),
        target,
        types: Types::new(target),
        metadata: MetadataTable::default(),
        groups: FxHashMap::default(),
        globals: FxHashMap::default(),
        labels: FxHashMap::default(),
    };
    items.iter().for_each(|item| reader.collect(item));
    items.iter().try_for_each(|item| reader.declare(item))?;
    // Data goes first: it may take the addresses of blocks.
    items.iter().try_for_each(|item| reader.initialise(item))?;
    reader.resolve_aliases()?;
    for item in &items {
        if let Item::Function(function) = item
            && let Some(lines) = &function.body
        {
            reader.define(function, lines)?;
        }
    }
    Ok(reader.module)
}

fn syntax_error(fault: ParseError<u32, Token, ReadError>, text: &[u8], base: u32) -> ReadError {
    const MOST_ALTERNATIVES: usize = 4;
    let (start, end, expected) = match fault {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedEof { location, .. } | ParseError::InvalidToken { location } => {
            let span = Span::new(location.max(base), location.max(base));
            return ReadError { span, message: "the text ends in the middle of a definition".into() };
        }
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => (start, end, expected),
        ParseError::ExtraToken { token: (start, _, end) } => (start, end, Vec::new()),
    };
    let found = String::from_utf8_lossy(&text[(start - base) as usize..(end - base) as usize]);
    let mut message = format!("unexpected `{}`", found.chars().take(40).collect::<String>());
    if (1..=MOST_ALTERNATIVES).contains(&expected.len()) && expected.iter().all(|token| token.starts_with('"')) {
        message += &format!(", expected {}", expected.join(" or ").replace('"', "`"));
    }
    ReadError { span: Span::new(start, end), message }
}

fn choose_target(items: &[Item], chosen: Option<Target>) -> Result<Target> {
    let setting = |wanted: &str| {
        items.iter().find_map(|item| match item {
            Item::Target(Attribute::Word(key, _), value, span) if *key == wanted => Some((text_of(value), *span)),
            _ => None,
        })
    };
    let target = chosen.or_else(|| Target::from_triple(&setting("triple")?.0)).unwrap_or(Target::AARCH64_LINUX);
    if let Some((layout, span)) = setting("datalayout") {
        let pointer = layout.split('-').find_map(|part| part.strip_prefix("p:")?.split(':').next()).unwrap_or("64");
        if layout.split('-').any(|part| part == "E") {
            return error(span, "big-endian IR is not supported");
        }
        if pointer.parse() != Ok(target.word().bits()) {
            return error(span, format!("this IR has {pointer}-bit pointers, which {} does not", target.triple()));
        }
    }
    Ok(target)
}

fn text_of(quoted: &[u8]) -> String {
    String::from_utf8_lossy(&ast::string(quoted)).into_owned()
}

/// The name by which the linker knows a global. A leading 1 tells LLVM not to mangle it.
fn symbol_name(key: Key) -> String {
    match key {
        Key::Number(number) => format!("__unnamed_{number}"),
        Key::Text(text) => String::from_utf8_lossy(&unescape(text)).trim_start_matches('\x01').into(),
    }
}

/// Whether the name is that of an operation or a table that LLVM or minicc itself defines.
fn is_reserved(key: Key) -> bool {
    matches!(key, Key::Text(name) if name.starts_with(b"llvm.") || name == VA_PACK_LENGTH.as_bytes())
}

struct Reader<'t> {
    module: Module,
    target: Target,
    types: Types<'t>,
    metadata: MetadataTable<'t>,
    groups: FxHashMap<u32, &'t Modifiers<'t>>,
    globals: FxHashMap<String, Global>,
    /// For each function, the blocks whose addresses data holds, with their label numbers.
    labels: FxHashMap<Global, FxHashMap<Key<'t>, (u32, Span)>>,
}

impl<'t> Reader<'t> {
    /// Notes what other items may refer to before it is defined.
    fn collect(&mut self, item: &'t Item<'t>) {
        match item {
            Item::SourceName(name) => self.module.source_name = text_of(name),
            Item::Assembly(text) => self.module.assembly.push(ast::string(text)),
            Item::Type(name, ty) => self.types.define(name.key, ty.as_ref()),
            Item::AttributeGroup(id, attributes) => _ = self.groups.insert(*id, attributes),
            Item::Metadata(name, node) => self.metadata.define(name, node),
            _ => {}
        }
    }

    fn declare(&mut self, item: &'t Item<'t>) -> Result<()> {
        match item {
            Item::Data(data) if !is_reserved(data.name.key) => {
                let (span, modifiers) = (data.name.span, &data.modifiers);
                let is_unsized = data.value.is_none() && self.types.is_opaque(&data.ty);
                let layout = if is_unsized { None } else { Some(self.types.layout(&data.ty, span)?) };
                let kind = SymbolKind::Data(Data {
                    size: layout.as_ref().map_or(0, |layout| layout.size),
                    constant: data.constant,
                    thread_local: modifiers.has("thread_local"),
                    mergeable: data.constant && modifiers.has("unnamed_addr") && modifiers.has("private"),
                    ..Data::default()
                });
                let align = layout.map_or(1, |layout| layout.align);
                self.add_symbol(data.name, kind, data.value.is_some(), align, &[modifiers])
            }
            Item::Alias(name, modifiers, _) => {
                let itself = self.module.symbols.table.next_key();
                self.add_symbol(*name, SymbolKind::Alias(itself), true, 1, &[modifiers])
            }
            Item::Function(function) if !is_reserved(function.name.key) || function.body.is_some() => {
                let params = function.params.iter().map(|param| (&param.ty, &param.modifiers, param.span));
                let named = function.variadic.then_some(function.params.len());
                let signature =
                    self.signature(&function.result, &function.modifiers, params, named, function.name.span)?;
                let attributes = self.attributes(&function.modifiers) | self.attributes(&function.trailing);
                let kind = SymbolKind::Function { signature, attributes };
                self.add_symbol(
                    function.name,
                    kind,
                    function.body.is_some(),
                    1,
                    &[&function.modifiers, &function.trailing],
                )
            }
            _ => Ok(()),
        }
    }

    /// The last of `modifiers` has the alignment and the section; the first has the linkage.
    fn add_symbol(
        &mut self,
        name: Name,
        kind: SymbolKind,
        defined: bool,
        align: u64,
        modifiers: &[&Modifiers],
    ) -> Result<()> {
        let (first, last) = (modifiers[0], modifiers[modifiers.len() - 1]);
        let symbol = Symbol {
            linkage: first.words().find_map(|word| LINKAGES.parse(word)).unwrap_or(Linkage::External),
            visibility: first.words().find_map(|word| VISIBILITIES.parse(word)).unwrap_or_default(),
            defined,
            section: last.section().map(text_of),
            // Something outside the module writes it, so its initialiser says nothing.
            used: first.has("externally_initialized"),
            align: attributes::alignment(last, name.span)?.unwrap_or(align),
            span: name.span,
            ..Symbol::new(symbol_name(name.key), kind)
        };
        if symbol.name.is_empty() || symbol.name.contains('\0') || is_reserved(Key::Text(symbol.name.as_bytes())) {
            return error(name.span, "this is not a valid name for a symbol");
        }
        if !defined && !matches!(symbol.linkage, Linkage::External | Linkage::Weak) {
            return error(name.span, format!("`@{}` has a linkage that needs a definition", name.key));
        }
        if symbol.linkage == Linkage::Common && symbol.data().is_none() {
            return error(name.span, "only a variable can be `common`");
        }
        if self.globals.insert(symbol.name.clone(), self.module.symbols.table.push(symbol)).is_some() {
            return error(name.span, format!("`@{}` is defined twice", name.key));
        }
        Ok(())
    }

    fn global(&self, key: Key, span: Span) -> Result<Global> {
        self.globals
            .get(&symbol_name(key))
            .copied()
            .map_or_else(|| error(span, format!("`@{key}` is not declared")), Ok)
    }

    /// Makes each alias name a definition directly.
    fn resolve_aliases(&mut self) -> Result<()> {
        const LONGEST_CHAIN: usize = 100;
        let table = &mut self.module.symbols.table;
        for global in table.keys() {
            let aliasee =
                |global: &Global| if let SymbolKind::Alias(next) = table[*global].kind { Some(next) } else { None };
            let Some(last) = std::iter::successors(aliasee(&global), aliasee).take(LONGEST_CHAIN).last() else {
                continue;
            };
            if aliasee(&last).is_some() || !table[last].is_emitted() {
                return error(table[global].span, "an alias must lead to a definition");
            }
            table[global].kind = SymbolKind::Alias(last);
        }
        Ok(())
    }
}
