//! Which section each symbol goes to, in what order, and which symbols can share a base address.

use cranelift_entity::SecondaryMap;
use minicc_ir::{Data, Global, Linkage, OptLevel, RelocationModel, Symbol, SymbolKind, Symbols};
use object::elf::{self, SectionFlags, SectionType};
use rustc_hash::FxHashMap;

use crate::Options;

/// Every member of a group starts within this many bytes of its anchor, which a load's offset reaches on any target.
const GROUP_BYTES: u64 = 4095;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct SectionKind {
    pub name: String,
    pub ty: SectionType,
    pub flags: SectionFlags,
    pub entry_size: u64,
}

impl SectionKind {
    pub fn new(name: impl Into<String>, ty: SectionType, flags: SectionFlags) -> Self {
        Self { name: name.into(), ty, flags, entry_size: 0 }
    }

    pub(super) fn of_function(symbol: &Symbol, options: &Options) -> Self {
        let own = || if options.function_sections { format!(".text.{}", symbol.name) } else { ".text".into() };
        Self::new(symbol.section.clone().unwrap_or_else(own), elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR)
    }

    /// For constants, with addresses in them or not. `owner` names the section of its own that it may get.
    pub(super) fn read_only(is_relocated: bool, owner: Option<&str>) -> Self {
        let (name, flags) = match is_relocated {
            true => (".data.rel.ro", elf::SHF_ALLOC | elf::SHF_WRITE),
            false => (".rodata", elf::SHF_ALLOC),
        };
        Self::new(suffixed(name, owner), elf::SHT_PROGBITS, flags)
    }

    fn of_data(symbol: &Symbol, data: &Data, relocation: RelocationModel, options: &Options) -> Self {
        let is_relocated = !data.relocations.is_empty() && relocation != RelocationModel::Static;
        let is_zero = data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
        let owner = options.data_sections.then_some(symbol.name.as_str());
        let writable =
            |name: &str, ty, more| Self::new(suffixed(name, owner), ty, elf::SHF_ALLOC | elf::SHF_WRITE | more);
        let usual = match (data.thread_local, is_zero) {
            (true, true) => writable(".tbss", elf::SHT_NOBITS, elf::SHF_TLS),
            (true, false) => writable(".tdata", elf::SHT_PROGBITS, elf::SHF_TLS),
            _ if symbol.section.is_none() && is_mergeable_string(symbol, data) => {
                let flags = elf::SHF_ALLOC | elf::SHF_MERGE | elf::SHF_STRINGS;
                Self { entry_size: 1, ..Self::new(".rodata.str1.1", elf::SHT_PROGBITS, flags) }
            }
            _ if data.constant => Self::read_only(is_relocated, owner),
            (false, true) => writable(".bss", elf::SHT_NOBITS, SectionFlags(0)),
            (false, false) => writable(".data", elf::SHT_PROGBITS, SectionFlags(0)),
        };
        let Some(name) = &symbol.section else { return usual };
        let is = |family: &str| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let ty = match () {
            _ if is_zero && (is(".bss") || is(".tbss") || is(".noinit")) => elf::SHT_NOBITS,
            _ if is(".init_array") => elf::SHT_INIT_ARRAY,
            _ if is(".fini_array") => elf::SHT_FINI_ARRAY,
            _ if is(".preinit_array") => elf::SHT_PREINIT_ARRAY,
            _ if is(".note") => elf::SHT_NOTE,
            _ => elf::SHT_PROGBITS,
        };
        Self::new(name, ty, usual.flags)
    }
}

fn suffixed(name: &str, owner: Option<&str>) -> String {
    owner.map_or_else(|| name.into(), |owner| format!("{name}.{owner}"))
}

fn is_mergeable_string(symbol: &Symbol, data: &Data) -> bool {
    let length = data.bytes.iter().position(|&byte| byte == 0).unwrap_or(data.bytes.len());
    data.mergeable
        && data.constant
        && symbol.align == 1
        && data.relocations.is_empty()
        && length as u64 + 1 == data.size
}

#[derive(Default)]
pub(crate) struct Placement {
    pub(super) sections: Vec<SectionKind>,
    pub(super) section_of: SecondaryMap<Global, usize>,
    /// The data to write and its alignment, in order, section by section. Common symbols are not here.
    pub(super) data: Vec<(Global, u64)>,
    anchors: SecondaryMap<Global, Option<(Global, u32)>>,
}

impl Placement {
    pub fn new(symbols: &Symbols, options: &Options) -> Self {
        let mut this = Self::default();
        let mut by_name = FxHashMap::default();
        for (global, symbol) in symbols.table.iter().filter(|(_, symbol)| symbol.is_emitted()) {
            let kind = match &symbol.kind {
                SymbolKind::Function { .. } => SectionKind::of_function(symbol, options),
                SymbolKind::Data(data) if symbol.linkage != Linkage::Common => {
                    this.data.push((global, symbol.align));
                    SectionKind::of_data(symbol, data, symbols.relocation, options)
                }
                _ => continue,
            };
            let index = *by_name.entry(kind.name.clone()).or_insert(this.sections.len());
            match this.sections.get_mut(index) {
                // A section that the user names must suit all that is put there.
                Some(known) => {
                    known.flags |= kind.flags;
                    known.ty = if known.ty == elf::SHT_NOBITS { kind.ty } else { known.ty };
                }
                None => this.sections.push(kind),
            }
            this.section_of[global] = index;
        }
        let shares = |global: Global| {
            let (symbol, kind) = (&symbols[global], &this.sections[this.section_of[global]]);
            let is_plain = !kind.flags.intersects(elf::SHF_TLS | elf::SHF_MERGE) && symbol.section.is_none();
            let is_bound = symbols.is_local(global) && symbols.has_final_definition(global);
            is_plain && is_bound && options.level != OptLevel::O0
        };
        let size = |global: Global| symbols[global].data().map_or(0, |data| data.size);
        this.data.sort_by_cached_key(|&(global, _)| {
            (this.section_of[global], if shares(global) { size(global).next_power_of_two() } else { u64::MAX })
        });
        let mut group: Option<(usize, u64)> = None;
        for at in 0..this.data.len() {
            let (global, align) = this.data[at];
            let joins = |&(first, end): &(usize, u64)| {
                this.section_of[this.data[first].0] == this.section_of[global]
                    && end.next_multiple_of(align) <= GROUP_BYTES
            };
            group = shares(global).then(|| group.filter(joins).unwrap_or((at, 0)));
            if let Some((first, end)) = &mut group {
                let offset = end.next_multiple_of(align);
                *end = offset + size(global);
                this.data[*first].1 = this.data[*first].1.max(align);
                this.anchors[global] = Some((this.data[*first].0, offset as u32));
            }
        }
        this
    }

    /// The first symbol of the group that a symbol is laid out in, and the distance from it.
    pub fn anchor(&self, global: Global) -> Option<(Global, u32)> {
        self.anchors[global]
    }
}
