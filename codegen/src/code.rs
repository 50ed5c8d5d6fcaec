//! A function as one sequence of labels, instructions and unwinding rules, and the relaxation of its branches.

use cranelift_entity::packed_option::PackedOption;
use minicc_ir::{Global, Value};

use crate::machine::{Instruction, Label};

pub struct Code<I> {
    pub global: Global,
    pub items: Vec<Item<I>>,
    pub tables: Vec<Table>,
    pub align_log2: u8,
    /// What `emit` gives each instruction.
    pub origin: PackedOption<Value>,
    /// Set by `relax`: the offset of each label, and of the end.
    pub labels: Vec<u32>,
    pub size: u32,
}

#[derive(Clone, Debug)]
pub enum Item<I> {
    Inst(I, PackedOption<Value>),
    /// A place that code or data may refer to.
    Label(Label),
    /// The start of a block, which control may only fall into unless a label follows.
    Block {
        frequency: f32,
        loop_depth: u32,
    },
    Cfi(Cfi),
}

/// A change to the rules for unwinding. Registers have their DWARF numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cfi {
    /// The stack pointer at entry is this far above the register.
    Cfa {
        register: u16,
        offset: u64,
    },
    /// The same register as before, and a new distance.
    CfaOffset(u64),
    /// The register is saved this far from the stack pointer at entry.
    Saved {
        register: u16,
        offset: i32,
    },
    Restored {
        register: u16,
    },
    RememberState,
    RestoreState,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub targets: Vec<Label>,
    pub storage: TableStorage,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TableStorage {
    /// The target's instruction writes it into the code, or nothing uses it.
    Inline,
    /// At `Symbol::Table`, as addresses.
    Absolute,
    /// At `Symbol::Table`, as 32-bit distances from the table's start.
    Relative,
}

/// Where a function's labels are.
#[derive(Clone, Copy)]
pub struct Offsets<'a> {
    labels: &'a [u32],
    pub tables: &'a [Table],
}

impl Offsets<'_> {
    pub fn of(&self, label: Label) -> u32 {
        self.labels[label.0 as usize]
    }

    pub fn distance(&self, from: u32, to: Label) -> i64 {
        i64::from(self.of(to)) - i64::from(from)
    }
}

impl<I: Instruction> Code<I> {
    pub fn emit(&mut self, inst: I) {
        self.items.push(Item::Inst(inst, self.origin));
    }

    pub fn cfi(&mut self, rule: Cfi) {
        self.items.push(Item::Cfi(rule));
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() as u32 - 1)
    }

    /// Adds items, each before the one that has that index now. The indices must not fall.
    pub fn insert(&mut self, items: Vec<(usize, Item<I>)>) {
        let Some(&(first, _)) = items.first() else { return };
        let (mut rest, mut next) = (self.items.split_off(first).into_iter(), first);
        self.items.reserve(rest.len() + items.len());
        for (index, item) in items {
            self.items.extend(rest.by_ref().take(index - std::mem::replace(&mut next, index)));
            self.items.push(item);
        }
        self.items.extend(rest);
    }

    /// Passes each instruction that `wants` picks to `replace`, which emits what stands for it. Says whether there was
    /// any.
    pub fn expand(&mut self, wants: impl Fn(&I) -> bool, mut replace: impl FnMut(&mut Self, I)) -> bool {
        let Some(first) = self.items.iter().position(|item| matches!(item, Item::Inst(inst, _) if wants(inst))) else {
            return false;
        };
        for item in self.items.split_off(first) {
            match item {
                Item::Inst(inst, origin) if wants(&inst) => {
                    self.origin = origin;
                    replace(self, inst);
                }
                item => self.items.push(item),
            }
        }
        true
    }

    pub fn offsets(&self) -> Offsets<'_> {
        Offsets { labels: &self.labels, tables: &self.tables }
    }

    /// Lengthens instructions until each reaches what it refers to, and says whether any grew. None ever shrinks, so
    /// this ends.
    pub fn relax(&mut self) -> bool {
        // The labels and the instructions that may change, each with the bytes that come before it, since the last.
        let (mut marks, mut bytes) = (Vec::with_capacity(self.labels.len() + 8), 0);
        for item in &mut self.items {
            match item {
                Item::Inst(inst, _) if inst.has_fixed_size() => bytes += inst.size(0),
                Item::Inst(..) | Item::Label(_) => marks.push((std::mem::take(&mut bytes), item)),
                _ => {}
            }
        }
        let mut has_grown = false;
        loop {
            let mut at = 0;
            for (before, item) in &marks {
                at += before;
                match item {
                    Item::Inst(inst, _) => at += inst.size(at),
                    Item::Label(label) => self.labels[label.0 as usize] = at,
                    _ => {}
                }
            }
            self.size = at + bytes;
            let offsets = Offsets { labels: &self.labels, tables: &self.tables };
            let (mut at, mut grew) = (0, false);
            for (before, item) in &mut marks {
                at += *before;
                if let Item::Inst(inst, _) = item {
                    let size = inst.size(at);
                    grew |= inst.relax(at, &offsets);
                    at += size;
                }
            }
            if !grew {
                return has_grown;
            }
            has_grown = true;
        }
    }
}
