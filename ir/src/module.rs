//! A translation unit: its symbols, data and function bodies.

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::debug::DebugInfo;
use crate::{Attributes, Function, Global, Op, RelocationModel, Signature, Span, Target, Value, Variable};

#[derive(Clone, Debug)]
pub struct Module {
    pub source_name: String,
    pub symbols: Symbols,
    /// Apart from `symbols`, so that a body can change while the symbols are read.
    pub bodies: SecondaryMap<Global, Option<Box<Function>>>,
    pub variables: PrimaryMap<Variable, VariableInfo>,
    /// Functions to run before and after `main`, with their priorities (65,535 by default).
    pub constructors: Vec<(u16, Global)>,
    pub destructors: Vec<(u16, Global)>,
    /// The text of file-scope `asm` statements.
    pub assembly: Vec<Vec<u8>>,
    pub debug: Option<DebugInfo>,
}

impl Module {
    pub fn new(source_name: String, target: Target, relocation: RelocationModel) -> Self {
        Self {
            source_name,
            symbols: Symbols { target, relocation, table: PrimaryMap::new() },
            bodies: SecondaryMap::new(),
            variables: PrimaryMap::new(),
            constructors: Vec::new(),
            destructors: Vec::new(),
            assembly: Vec::new(),
            debug: None,
        }
    }

    pub fn target(&self) -> Target {
        self.symbols.target
    }

    /// Gives a declared function its body.
    pub fn define(&mut self, global: Global, body: Function) {
        self.symbols[global].defined = true;
        self.bodies[global] = Some(Box::new(body));
    }

    /// The functions with bodies, in the order of their symbols.
    pub fn functions(&self) -> impl Iterator<Item = (Global, &Function)> {
        self.bodies.iter().filter_map(|(global, body)| Some((global, body.as_deref()?)))
    }
}

/// The module's symbols, and the target that gives them their meaning.
#[derive(Clone, Debug)]
pub struct Symbols {
    pub target: Target,
    pub relocation: RelocationModel,
    pub table: PrimaryMap<Global, Symbol>,
}

impl Symbols {
    /// Whether the symbol is sure to be in the same executable or library, so that code reaches it without the GOT.
    pub fn is_local(&self, global: Global) -> bool {
        let symbol = &self[global];
        let may_be_null = symbol.linkage == Linkage::Weak && !symbol.defined;
        match self.relocation {
            _ if symbol.linkage.is_internal() => true,
            _ if may_be_null => self.relocation == RelocationModel::Static && !self.target.is_aarch64(),
            _ if symbol.visibility != Visibility::Default => true,
            RelocationModel::Static => true,
            RelocationModel::Pie => symbol.is_emitted() && symbol.linkage != Linkage::Common,
            RelocationModel::Pic => false,
        }
    }

    /// Whether the program is sure to use this definition or an equivalent. As in clang, a library's own
    /// definitions count even though the dynamic linker could interpose others.
    pub fn has_final_definition(&self, global: Global) -> bool {
        self[global].defined && !matches!(self[global].linkage, Linkage::Weak | Linkage::Common)
    }

    /// The attributes of a call instruction together with those of the function that it names.
    #[inline]
    pub fn call_attributes(&self, func: &Function, call: Value) -> Attributes {
        let Op::Call(id) = func.op(call) else { return Attributes::empty() };
        let own = func.calls[id].attributes;
        func.callee(call).map_or(own, |callee| own | self[callee].attributes())
    }
}

impl Index<Global> for Symbols {
    type Output = Symbol;
    fn index(&self, global: Global) -> &Symbol {
        &self.table[global]
    }
}

impl IndexMut<Global> for Symbols {
    fn index_mut(&mut self, global: Global) -> &mut Symbol {
        &mut self.table[global]
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// As the linker sees it, and unique in the module. A back end puts `.L` before a private name.
    pub name: String,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    /// Whether this module has the body or the data. Undefined symbols that nothing uses are not written out.
    pub defined: bool,
    /// `__attribute__((used))`: kept as it is even if nothing refers to it.
    pub used: bool,
    pub section: Option<String>,
    /// In bytes. For a function, 1 leaves it to the back end.
    pub align: u64,
    pub span: Span,
}

impl Symbol {
    /// An external declaration.
    pub fn new(name: String, kind: SymbolKind) -> Self {
        Self {
            name,
            kind,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            defined: false,
            used: false,
            section: None,
            align: 1,
            span: Span::default(),
        }
    }

    /// Whether the object file defines it.
    pub fn is_emitted(&self) -> bool {
        self.defined && self.linkage != Linkage::AvailableExternally
    }

    pub fn attributes(&self) -> Attributes {
        match self.kind {
            SymbolKind::Function { attributes, .. } => attributes,
            _ => Attributes::empty(),
        }
    }

    pub fn data(&self) -> Option<&Data> {
        match &self.kind {
            SymbolKind::Data(data) => Some(data),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    Function {
        signature: Signature,
        attributes: Attributes,
    },
    Data(Data),
    /// Another name for a symbol that this module defines.
    Alias(Global),
}

#[derive(Clone, Debug, Default)]
pub struct Data {
    /// Zero for a declaration of unknown size.
    pub size: u64,
    /// The first bytes; the rest are zero, as are those under a relocation.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub relocations: Vec<DataRelocation>,
    pub constant: bool,
    pub thread_local: bool,
    /// A string literal or the like, which may share its address with equal data.
    pub mergeable: bool,
}

/// A pointer-sized address in initialised data.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct DataRelocation {
    pub offset: u64,
    pub target: Global,
    /// The address is that of the block with this label in the function `target`.
    pub label: Option<u32>,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Linkage {
    External,
    /// `static`.
    Internal,
    /// Internal, and absent from the symbol table.
    Private,
    Weak,
    Common,
    /// An inline definition: only for inlining, never written out.
    AvailableExternally,
}

impl Linkage {
    pub fn is_internal(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// A variable as the user wrote it, for remarks and readable IR.
#[derive(Clone, Debug)]
pub struct VariableInfo {
    pub name: String,
    /// Its name in the declaration.
    pub span: Span,
    /// For a variable of integer type, its width and whether it is signed.
    pub integer: Option<(u8, bool)>,
}
