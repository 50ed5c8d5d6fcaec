//! The typed tree to SSA. Only what can be reached from the externally visible definitions is lowered.

mod abi;
mod access;
mod ancestry;
mod atomic;
mod bit_field;
mod call;
mod condition;
mod debug;
mod expression;
mod function;
mod initialize;
mod intrinsic;
mod ssa;
mod statement;
mod variadic;

use std::collections::VecDeque;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use minicc_ir::{
    self as ir, Attributes, CallInfo, Data, DataRelocation, Global, Module, Op, OptLevel, SymbolKind, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::debug::DebugBuilder;
use self::function::{FunctionLowering, Scratch};
use crate::DefaultVisibility;
use crate::session::Session;
use crate::symbol::Symbol;
use crate::tree::*;
use crate::types::{Qualifiers, Ty};

struct ModuleLowering<'u, 'a> {
    session: &'u mut Session<'a>,
    unit: &'u Unit,
    module: Module,
    /// The entity that speaks for all those with one name for the linker.
    by_link_name: SecondaryMap<Symbol, PackedOption<EntityId>>,
    globals: SecondaryMap<EntityId, PackedOption<Global>>,
    /// Private copies of inline definitions that must be inlined, for direct calls.
    inline_copies: SecondaryMap<EntityId, PackedOption<Global>>,
    strings: FxHashMap<(&'u [u8], u64), Global>,
    routines: FxHashMap<Symbol, Global>,
    calls: FxHashSet<Arc<CallInfo>>,
    /// How often each made-up name has been given out.
    made_up_names: FxHashMap<String, u32>,
    /// The definition of each global that nothing has needed yet.
    unneeded: SecondaryMap<Global, PackedOption<EntityId>>,
    queue: VecDeque<(Global, EntityId)>,
    debug: Option<DebugBuilder>,
}

pub fn lower(session: &mut Session, unit: &Unit, source_name: String) -> Module {
    let options = session.options;
    let (by_link_name, globals, inline_copies, strings, routines, calls, made_up_names, unneeded, queue) =
        Default::default();
    let module = Module::new(source_name, options.target, options.relocation_model);
    let debug = options.debug_info.then(DebugBuilder::default);
    let mut this = ModuleLowering {
        session,
        unit,
        module,
        by_link_name,
        globals,
        inline_copies,
        strings,
        routines,
        calls,
        made_up_names,
        unneeded,
        queue,
        debug,
    };
    this.join_link_names();
    for (id, entity) in unit.entities.iter() {
        if this.is_root(entity) {
            this.add_root(id);
        }
    }
    let mut scratch = Scratch::default();
    while let Some((global, id)) = this.queue.pop_front() {
        this.define(global, id, &mut scratch);
    }
    this.module.assembly.clone_from(&unit.assembly);
    this.module.debug = this.debug.map(|debug| debug.info);
    this.module
}

fn alias_of(entity: &Entity) -> Option<(Symbol, ir::Span)> {
    entity.rare.as_ref()?.alias.filter(|_| !entity.marks.contains(Marks::WEAK_REF))
}

impl<'u> ModuleLowering<'u, '_> {
    fn link_name(&mut self, entity: &Entity) -> Option<Symbol> {
        match entity.rare.as_deref() {
            Some(RareAttributes { alias: Some((target, _)), .. }) if entity.marks.contains(Marks::WEAK_REF) => {
                Some(*target)
            }
            Some(RareAttributes { link_name: Some(name), .. }) => Some(self.session.symbols.intern(name.as_bytes())),
            _ => matches!(entity.linkage, Linkage::External | Linkage::Internal).then_some(entity.name),
        }
    }

    /// Whether the object file is to define the entity, if it is needed.
    fn is_defined(&self, entity: &Entity) -> bool {
        alias_of(entity).is_some()
            || !(matches!(entity.definition, Definition::None) || entity.is_inline_only(self.session.options))
    }

    fn join_link_names(&mut self) {
        let unit = self.unit;
        for (id, entity) in unit.entities.iter() {
            let Some(name) = self.link_name(entity) else { continue };
            let Some(old) = self.by_link_name[name].expand().map(|old| &unit.entities[old]) else {
                self.by_link_name[name] = id.into();
                continue;
            };
            let authority = |entity: &Entity| {
                let has = |marks| entity.marks.contains(marks);
                (self.is_defined(entity), !has(Marks::IMPLICIT), has(Marks::REFERENCED), !has(Marks::WEAK_REF))
            };
            if self.is_defined(entity) && self.is_defined(old) {
                self.session.error(entity.span, format!("the symbol '{}' is defined twice", self.session.name(name)));
            } else if authority(entity) > authority(old) {
                self.by_link_name[name] = id.into();
            }
        }
    }

    fn is_root(&self, entity: &Entity) -> bool {
        (entity.linkage == Linkage::External || entity.marks.contains(Marks::USED) || entity.runs_itself())
            && self.is_defined(entity)
    }

    fn add_root(&mut self, id: EntityId) {
        let global = self.global(id);
        self.need(global);
        if let Some(rare) = &self.unit.entities[id].rare {
            self.module.constructors.extend(rare.constructor.map(|priority| (priority, global)));
            self.module.destructors.extend(rare.destructor.map(|priority| (priority, global)));
        }
    }

    fn need(&mut self, global: Global) {
        if let Some(id) = self.unneeded[global].take() {
            self.queue.push_back((global, id));
        }
    }

    /// A name that no identifier can clash with.
    fn made_up_name(&mut self, stem: String) -> String {
        let count = self.made_up_names.entry(stem.clone()).or_default();
        *count += 1;
        if *count == 1 { stem } else { format!("{stem}.{}", *count - 1) }
    }

    /// The symbol of an entity. It is only declared until it is needed.
    fn global(&mut self, id: EntityId) -> Global {
        if let Some(global) = self.globals[id].expand() {
            return global;
        }
        let entity = &self.unit.entities[id];
        let global = match (self.link_name(entity), entity.linkage, &entity.definition) {
            (Some(name), ..) => match self.by_link_name[name].expand() {
                Some(speaker) if speaker != id => self.global(speaker),
                _ => self.declare(id, self.session.name(name)),
            },
            (_, Linkage::String, Definition::Data(image)) => {
                let key = (&image.bytes[..], self.unit.types.align(entity.ty));
                self.strings.get(&key).copied().unwrap_or_else(|| {
                    let name = self.made_up_name(".str".into());
                    let global = self.declare(id, name);
                    self.strings.insert(key, global);
                    global
                })
            }
            (_, Linkage::Local(function), _) => {
                let symbols = &self.session.symbols;
                let name = self.made_up_name(format!(
                    "{}.{}",
                    symbols.text(self.unit.entities[function].name),
                    symbols.text(entity.name)
                ));
                self.declare(id, name)
            }
            _ => {
                let name = self.made_up_name(".literal".into());
                self.declare(id, name)
            }
        };
        self.globals[id] = global.into();
        global
    }

    /// The symbol that a direct call of a function names.
    fn callee(&mut self, id: EntityId) -> Global {
        let entity = &self.unit.entities[id];
        if !(entity.has_inlinable_body()
            && entity.attributes.contains(Attributes::ALWAYS_INLINE)
            && entity.is_inline_only(self.session.options))
        {
            return self.global(id);
        }
        // Such a wrapper, as in glibc's fortified headers, may call the real function of the same name.
        self.inline_copies[id].expand().unwrap_or_else(|| {
            let name = self.made_up_name(format!("{}.inline", self.session.symbols.text(entity.name)));
            let global = self.declare(id, name);
            (self.inline_copies[id], self.unneeded[global]) = (global.into(), id.into());
            global
        })
    }

    fn declare(&mut self, id: EntityId, name: String) -> Global {
        let (entity, types, options) = (&self.unit.entities[id], &self.unit.types, self.session.options);
        let is_defined = self.is_defined(entity);
        let mut align = entity.align.map_or(1, u64::from);
        let kind = match (types.prototype(entity.ty), &entity.definition) {
            (Some(prototype), definition) => {
                let mut attributes = entity.attributes;
                if !is_defined {
                    attributes.remove(Attributes::ALWAYS_INLINE);
                }
                // What returns nothing, or does not return, is called only for its effects.
                if prototype.result.is_void()
                    || attributes.contains(Attributes::NO_RETURN)
                    || abi::returns_in_memory(types, prototype)
                {
                    attributes.remove(Attributes::READ_ONLY | Attributes::READ_NONE);
                }
                if prototype.parameters.iter().any(|&ty| !types.is_scalar(ty)) {
                    attributes.remove(Attributes::READ_NONE);
                }
                let body = if let Definition::Function(body) = definition { Some(&**body) } else { None };
                SymbolKind::Function { signature: abi::declared_signature(self.unit, prototype, body), attributes }
            }
            (None, _) => {
                align = align.max(types.align(entity.ty));
                let element = types.base_element(entity.ty);
                let mergeable = entity.linkage == Linkage::String;
                let constant = mergeable
                    || element.qualifiers & (Qualifiers::CONST | Qualifiers::VOLATILE | Qualifiers::ATOMIC)
                        == Qualifiers::CONST;
                let (size, thread_local) =
                    (types.size(entity.ty).unwrap_or(0), entity.marks.contains(Marks::THREAD_LOCAL));
                SymbolKind::Data(Data { size, constant, thread_local, mergeable, ..Data::default() })
            }
        };
        let default_visibility = match options.visibility {
            DefaultVisibility::Hidden if is_defined => Visibility::Hidden,
            DefaultVisibility::Protected if is_defined => Visibility::Protected,
            _ => Visibility::Default,
        };
        let mut symbol = ir::Symbol { align, span: entity.span, ..ir::Symbol::new(name, kind) };
        if entity.linkage == Linkage::External {
            symbol.visibility = entity.visibility.unwrap_or(default_visibility);
        }
        if entity.marks.intersects(Marks::WEAK | Marks::WEAK_REF) {
            symbol.linkage = ir::Linkage::Weak;
        }
        let global = self.module.symbols.table.push(symbol);
        let is_worth_inlining = options.opt_level != OptLevel::O0
            && !entity.attributes.intersects(Attributes::ALWAYS_INLINE | Attributes::NO_INLINE)
            && entity.has_inlinable_body();
        if is_defined || is_worth_inlining {
            self.unneeded[global] = id.into();
        }
        global
    }

    fn linkage(&self, global: Global, id: EntityId) -> ir::Linkage {
        let (entity, options) = (&self.unit.entities[id], self.session.options);
        let has = |marks| entity.marks.intersects(marks);
        let is_placed = has(Marks::NO_COMMON | Marks::THREAD_LOCAL)
            || entity.rare.as_ref().is_some_and(|rare| rare.section.is_some());
        match entity.linkage {
            Linkage::String | Linkage::Anonymous => ir::Linkage::Private,
            Linkage::Internal | Linkage::Local(_) => ir::Linkage::Internal,
            _ if self.inline_copies[id] == global.into() => ir::Linkage::Internal,
            _ if !self.is_defined(entity) => ir::Linkage::AvailableExternally,
            _ if has(Marks::WEAK) => ir::Linkage::Weak,
            _ if has(Marks::TENTATIVE) && (options.common || has(Marks::COMMON)) && !is_placed => ir::Linkage::Common,
            _ => ir::Linkage::External,
        }
    }

    fn define(&mut self, global: Global, id: EntityId, scratch: &mut Scratch) {
        let (entity, linkage) = (&self.unit.entities[id], self.linkage(global, id));
        match (&entity.definition, alias_of(entity)) {
            (_, Some(target)) => self.define_alias(global, target),
            (Definition::Data(image), _) => {
                self.fill(global, image);
                if let SymbolKind::Data(data) = &mut self.module.symbols[global].kind {
                    data.constant &= linkage != ir::Linkage::Common;
                }
                self.describe_static(global, id);
            }
            (Definition::Function(body), _) => {
                let function = FunctionLowering::lower(self, scratch, global, id, body);
                let used: Vec<_> = function
                    .leaves()
                    .filter_map(|leaf| if let Op::Global(used) = function.op(leaf) { Some(used) } else { None })
                    .collect();
                // An inline definition that calls its own name means the external function.
                if linkage == ir::Linkage::AvailableExternally && used.contains(&global) {
                    return;
                }
                used.into_iter().for_each(|used| self.need(used));
                if let SymbolKind::Function { attributes, .. } = &mut self.module.symbols[global].kind {
                    *attributes |= entity.attributes & Attributes::ALWAYS_INLINE;
                }
                self.module.define(global, function);
            }
            (Definition::None, None) => return,
        }
        let symbol = &mut self.module.symbols[global];
        (symbol.defined, symbol.linkage) = (true, linkage);
        symbol.used = entity.marks.contains(Marks::USED) && linkage != ir::Linkage::AvailableExternally;
        symbol.section = entity.rare.as_ref().and_then(|rare| rare.section.clone());
        if linkage.is_internal() {
            symbol.visibility = Visibility::Default;
        }
    }

    fn define_alias(&mut self, global: Global, (name, span): (Symbol, ir::Span)) {
        let entities = &self.unit.entities;
        let named = |name: Symbol| self.by_link_name[name].expand();
        let chain = std::iter::successors(named(name), |&id| named(alias_of(&entities[id])?.0));
        let target = chain.take(entities.len()).last();
        match target.filter(|&id| alias_of(&entities[id]).is_none() && self.is_defined(&entities[id])) {
            Some(target) => {
                let target = self.global(target);
                self.need(target);
                self.module.symbols[global].kind = SymbolKind::Alias(target);
            }
            None => self
                .session
                .error(span, format!("the alias names '{}', which this file does not define", self.session.name(name))),
        }
    }

    /// Gives a data symbol its bytes and addresses.
    fn fill(&mut self, global: Global, image: &Image) {
        let mut bytes = image.bytes.clone();
        let mut relocations = Vec::with_capacity(image.addresses.len());
        for &(offset, Address { base, addend }) in &image.addresses {
            let (target, label) = match base {
                Base::Null => (None, None),
                Base::Entity(id) => (Some(id), None),
                Base::Label(label) => (self.unit.labels[label].addressed_in, Some(label)),
            };
            let is_number =
                |&id: &EntityId| label.is_some() && self.unit.entities[id].marks.contains(Marks::NUMBERS_LABELS);
            let Some(target) = target.filter(|id| !is_number(id)) else {
                let range = offset as usize..(offset + self.module.target().pointer_bytes()) as usize;
                let number = label.map_or(0, LabelId::number).wrapping_add_signed(addend);
                bytes.resize(bytes.len().max(range.end), 0);
                bytes[range.clone()].copy_from_slice(&number.to_le_bytes()[..range.len()]);
                continue;
            };
            let label = label.map(LabelId::as_u32);
            let target = self.global(target);
            self.need(target);
            relocations.push(DataRelocation { offset, target, label, addend });
        }
        if let SymbolKind::Data(data) = &mut self.module.symbols[global].kind {
            (data.size, data.bytes, data.relocations) = (image.size, bytes, relocations);
        }
    }

    /// A routine of a support library.
    fn routine(&mut self, name: &str, signature: &ir::Signature) -> Global {
        let symbol = self.session.symbols.intern(name.as_bytes());
        if let Some(declared) = self.by_link_name[symbol].expand() {
            return self.global(declared);
        }
        *self.routines.entry(symbol).or_insert_with(|| {
            let kind = SymbolKind::Function { signature: signature.clone(), attributes: Attributes::empty() };
            self.module.symbols.table.push(ir::Symbol::new(name.into(), kind))
        })
    }

    /// Equal calls share one description.
    fn shared_call(&mut self, info: CallInfo) -> Arc<CallInfo> {
        self.calls.get(&info).cloned().unwrap_or_else(|| {
            let shared = Arc::new(info);
            self.calls.insert(shared.clone());
            shared
        })
    }

    /// A private constant to copy a local's initial value from.
    fn constant_image(&mut self, image: &Image, ty: Ty) -> Global {
        let (name, data) =
            (self.made_up_name(".initial".into()), Data { constant: true, mergeable: true, ..Data::default() });
        let symbol = ir::Symbol::new(name, SymbolKind::Data(data));
        let symbol =
            ir::Symbol { linkage: ir::Linkage::Private, defined: true, align: self.unit.types.align(ty), ..symbol };
        let global = self.module.symbols.table.push(symbol);
        self.fill(global, image);
        global
    }
}
