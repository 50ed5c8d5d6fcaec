//! Prints a module: its symbols, data and metadata.

mod function;
mod instruction;
mod signature;
mod vector;

use std::fmt::Write;

use cranelift_entity::{EntitySet, PrimaryMap};

use super::spelling::{ALIAS_CLASSES, LINKAGES, TYPES, VA_PACK_LENGTH, VISIBILITIES, identifier, quote};
use crate::target::Fpu;
use crate::{
    AliasClass, Data, DataRelocation, Function, Global, Linkage, Module, Op, Symbol, SymbolKind, Symbols, Variable,
    VariableInfo,
};
use function::Numbering;

const AARCH64_LAYOUT: &str =
    "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32";
const THUMB_LAYOUT: &str = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64";

/// Appends to the printer's text, which cannot fail.
macro_rules! put {
    ($printer:expr, $($arguments:tt)*) => {{ _ = write!($printer.out, $($arguments)*); }};
}
use put;

pub fn print_module(module: &Module) -> String {
    let mut printer = Printer::new(&module.symbols, &module.variables);
    printer.module(module);
    printer.out
}

/// One function, for a dump. Values and blocks go by their ids, as in the verifier's messages, and the function
/// need not be valid.
pub fn print_function(
    global: Global,
    func: &Function,
    symbols: &Symbols,
    variables: &PrimaryMap<Variable, VariableInfo>,
) -> String {
    let mut printer = Printer::new(symbols, variables);
    printer.function(global, func, Numbering::Ids);
    printer.out
}

struct Printer<'m> {
    symbols: &'m Symbols,
    variables: &'m PrimaryMap<Variable, VariableInfo>,
    out: String,
    /// A bit for each alias class that an instruction has named.
    alias_classes: u32,
    uses_va_pack_length: bool,
}

impl<'m> Printer<'m> {
    fn new(symbols: &'m Symbols, variables: &'m PrimaryMap<Variable, VariableInfo>) -> Self {
        Self { symbols, variables, out: String::new(), alias_classes: 0, uses_va_pack_length: false }
    }

    fn module(&mut self, module: &Module) {
        let target = module.target();
        put!(self, "source_filename = {}\n", quote(module.source_name.as_bytes()));
        put!(self, "target datalayout = \"{}\"\n", if target.is_aarch64() { AARCH64_LAYOUT } else { THUMB_LAYOUT });
        put!(self, "target triple = \"{}\"\n", target.triple());
        module.assembly.iter().for_each(|text| put!(self, "module asm {}\n", quote(text)));

        let referenced = referenced_symbols(module);
        let symbols = || module.symbols.table.iter().filter(|&(id, it)| it.defined || referenced.contains(id));
        let start = self.out.len();
        for (global, symbol) in symbols() {
            match &symbol.kind {
                SymbolKind::Data(data) => self.data(global, data),
                SymbolKind::Alias(aliasee) => {
                    put!(
                        self,
                        "{} = {}alias i8, ptr {}\n",
                        self.name(global),
                        self.linkage(global),
                        self.name(*aliasee)
                    );
                }
                SymbolKind::Function { .. } => {}
            }
        }
        for (name, functions) in [("global_ctors", &module.constructors), ("global_dtors", &module.destructors)] {
            let entry =
                |&(priority, global): &(u16, _)| format!("{{ i32 {priority}, ptr {}, ptr null }}", self.name(global));
            self.appending_array(name, "{ i32, ptr, ptr }", functions.iter().map(entry).collect(), "");
        }
        let used = symbols().filter(|(_, symbol)| symbol.used).map(|(global, _)| self.name(global)).collect();
        self.appending_array("compiler.used", "ptr", used, ", section \"llvm.metadata\"");
        if self.out.len() > start {
            self.out.insert(start, '\n');
        }

        for (global, symbol) in symbols() {
            let SymbolKind::Function { signature, .. } = &symbol.kind else { continue };
            self.out.push('\n');
            match &module.bodies[global] {
                Some(func) if symbol.defined => self.function(global, func, Numbering::Dense),
                _ => {
                    self.header("declare", global, signature, &[]);
                    self.out.push('\n');
                }
            }
        }
        if self.uses_va_pack_length {
            put!(self, "\ndeclare i32 @{VA_PACK_LENGTH}()\n");
        }
        self.alias_metadata();
    }

    fn name(&self, global: Global) -> String {
        identifier('@', &self.symbols[global].name)
    }

    /// The words before a symbol's type, each followed by a space.
    fn linkage(&self, global: Global) -> String {
        let symbol = &self.symbols[global];
        let linkage = match symbol.linkage {
            Linkage::Weak if !symbol.defined => "extern_weak",
            _ if !symbol.defined && symbol.data().is_some() => "external",
            _ if !symbol.defined => "",
            linkage => LINKAGES.of(linkage),
        };
        if symbol.defined && symbol.linkage.is_internal() {
            return spaced([linkage]);
        }
        let locality = if self.symbols.is_local(global) { "dso_local" } else { "" };
        spaced([linkage, locality, VISIBILITIES.of(symbol.visibility)])
    }

    fn data(&mut self, global: Global, data: &Data) {
        let symbol = &self.symbols[global];
        let kind = spaced([
            if data.thread_local { "thread_local" } else { "" },
            if data.mergeable { "unnamed_addr" } else { "" },
            if data.constant { "constant" } else { "global" },
        ]);
        put!(self, "{} = {}{kind}", self.name(global), self.linkage(global));
        match &self.data_fields(data)[..] {
            _ if !symbol.defined => put!(self, "[{} x i8]", data.size),
            [] => put!(self, "[0 x i8] zeroinitializer"),
            [(ty, value)] => put!(self, "{ty} {value}"),
            fields => {
                let types = commas(fields.iter().map(|(ty, _)| ty));
                put!(
                    self,
                    "<{{ {types} }}> <{{ {} }}>",
                    commas(fields.iter().map(|(ty, value)| format!("{ty} {value}")))
                );
            }
        }
        self.section(symbol, ", ");
        put!(self, ", align {}\n", symbol.align);
    }

    fn section(&mut self, symbol: &Symbol, separator: &str) {
        if let Some(section) = &symbol.section {
            put!(self, "{separator}section {}", quote(section.as_bytes()));
        }
    }

    /// The type and value of each run of bytes, of zeros and of each address.
    fn data_fields(&self, data: &Data) -> Vec<(String, String)> {
        const LONGEST_SPELLED_PADDING: u64 = 16;
        let mut fields = Vec::new();
        let mut start = 0;
        for relocation in data.relocations.iter().map(Some).chain([None]) {
            let end = relocation.map_or(data.size, |relocation| relocation.offset);
            let clamp = |offset: u64| data.bytes.len().min(offset as usize);
            let mut bytes = data.bytes[clamp(start)..clamp(end)].to_vec();
            bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            if !bytes.is_empty() && end - start <= bytes.len() as u64 + LONGEST_SPELLED_PADDING {
                bytes.resize((end - start) as usize, 0);
            }
            if !bytes.is_empty() {
                fields.push((format!("[{} x i8]", bytes.len()), format!("c{}", quote(&bytes))));
            }
            if let zeros @ 1.. = end - start - bytes.len() as u64 {
                fields.push((format!("[{zeros} x i8]"), "zeroinitializer".into()));
            }
            fields.extend(relocation.map(|relocation| ("ptr".into(), self.address(relocation))));
            start = end + self.symbols.target.pointer_bytes();
        }
        fields
    }

    fn address(&self, relocation: &DataRelocation) -> String {
        let name = self.name(relocation.target);
        let base = relocation.label.map_or(name.clone(), |label| format!("blockaddress({name}, %label.{label})"));
        match relocation.addend {
            0 => base,
            addend => format!("getelementptr (i8, ptr {base}, {} {addend})", TYPES.of(self.symbols.target.word())),
        }
    }

    fn appending_array(&mut self, name: &str, ty: &str, elements: Vec<String>, section: &str) {
        if !elements.is_empty() {
            let list = commas(elements.iter().map(|element| format!("{ty} {element}")));
            put!(self, "@llvm.{name} = appending global [{} x {ty}] [{list}]{section}\n", elements.len());
        }
    }

    /// What `llc` has to be told about the floating-point unit, beyond what the triple implies.
    fn target_features(&self) -> Option<&'static str> {
        match self.symbols.target.fpu {
            Fpu::Fpv4SpD16 => Some("+vfp4d16sp"),
            Fpu::Fpv5SpD16 => Some("+fp-armv8d16sp"),
            Fpu::Fpv5D16 => Some("+fp-armv8d16"),
            Fpu::None | Fpu::Vfpv3D16 | Fpu::Armv8 => None,
        }
    }

    /// The number of the metadata node that tags accesses of a class. That of the class's type is one less.
    fn alias_tag(&mut self, class: AliasClass) -> u32 {
        self.alias_classes |= 1 << class as u32;
        2 * class as u32 + 1
    }

    fn alias_metadata(&mut self) {
        if self.alias_classes != 0 {
            put!(self, "\n!0 = !{{!\"Simple C/C++ TBAA\"}}\n!1 = !{{!\"omnipotent char\", !0, i64 0}}\n");
        }
        for &(class, name) in ALIAS_CLASSES.0 {
            if self.alias_classes & 1 << class as u32 != 0 {
                let tag = self.alias_tag(class);
                let ty = tag - 1;
                put!(self, "!{ty} = !{{!\"{name}\", !1, i64 0}}\n!{tag} = !{{!{ty}, !{ty}, i64 0}}\n");
            }
        }
    }
}

fn referenced_symbols(module: &Module) -> EntitySet<Global> {
    let mut referenced = EntitySet::new();
    for (_, func) in module.functions() {
        for leaf in func.leaves() {
            if let Op::Global(global) = func.op(leaf) {
                referenced.insert(global);
            }
        }
    }
    let data = module.symbols.table.values().filter(|symbol| symbol.defined).filter_map(Symbol::data);
    referenced.extend(data.flat_map(|data| &data.relocations).map(|relocation| relocation.target));
    referenced.extend(module.constructors.iter().chain(&module.destructors).map(|&(_, global)| global));
    referenced
}

fn commas(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        text += if index == 0 { "" } else { ", " };
        text += item.as_ref();
    }
    text
}

/// The words that are not empty, each followed by a space.
fn spaced<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().filter(|word| !word.is_empty()).flat_map(|word| [word, " "]).collect()
}
