//! The unwind tables of the exception-handling ABI: `.ARM.exidx` and `.ARM.extab` (EHABI 6, 7 and 10).

use std::fmt::{self, Display};

use minicc_codegen::emit::{ObjectFile, Place, Relocation, SectionKind};
use minicc_codegen::machine::{Reg, RegSet, Runtime, Symbol};
use object::elf::{self, SectionFlags, SectionType};

use crate::inst::{LR, core_name, register_list};

const FINISH: u8 = 0xb0;
const CANNOT_UNWIND: u32 = 1;

/// A step of the prologue, or a mark around them.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unwind {
    Start,
    Save(RegSet),
    Pad(u32),
    /// From here on the register holds what the stack pointer does now.
    Base(Reg),
    /// Stands for all the steps on bare metal, where a real entry would link in libgcc's unwinder.
    Never,
    End,
}

impl Display for Unwind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Start => f.write_str(".fnstart"),
            Self::Save(regs) if regs.intersects(RegSet::FLOAT) => write!(f, ".vsave\t{}", register_list(regs)),
            Self::Save(regs) => write!(f, ".save\t{}", register_list(regs)),
            Self::Pad(bytes) => write!(f, ".pad\t#{bytes}"),
            Self::Base(reg) => write!(f, ".movsp\t{}", core_name(reg)),
            Self::Never => f.write_str(".cantunwind"),
            Self::End => f.write_str(".fnend"),
        }
    }
}

impl Unwind {
    /// Puts what undoes this step before the `opcodes` that undo the earlier ones. `Never` is a lone `FINISH`.
    pub fn encode(self, opcodes: &mut Vec<u8>) {
        let undo = match self {
            Self::Start | Self::End => Vec::new(),
            Self::Never => vec![FINISH],
            Self::Base(reg) => vec![0x90 | reg.number() as u8],
            Self::Pad(bytes @ ..=0x100) => vec![(bytes / 4 - 1) as u8],
            Self::Pad(bytes @ ..=0x200) => vec![((bytes - 0x104) / 4) as u8, 0x3f],
            Self::Pad(bytes) => {
                let mut undo = vec![0xb2];
                let rests =
                    std::iter::successors(Some((bytes - 0x204) / 4), |&rest| (rest > 0x7f).then_some(rest >> 7));
                undo.extend(rests.map(|rest| rest as u8 & 0x7f | u8::from(rest > 0x7f) << 7));
                undo
            }
            Self::Save(regs) => match (regs.first().expect("an empty list"), regs - RegSet::of(LR)) {
                (first, _) if first.is_float() => {
                    vec![0xc9, ((first.number() / 2) << 4 | (regs.len() / 2 - 1)) as u8]
                }
                (_, run) if !run.is_empty() && run == RegSet::range(4, 3 + run.len() as u8) => {
                    vec![0xa0 | u8::from(regs.contains(LR)) << 3 | (run.len() - 1) as u8]
                }
                _ => (0x8000 | (regs.0 >> 4) as u16).to_be_bytes().to_vec(),
            },
        };
        opcodes.splice(..0, undo);
    }
}

/// Packs bytes into words, most significant first, and pads the last.
fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.chunks(4).map(|chunk| u32::from_be_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(FINISH))))
}

fn append(object: &mut ObjectFile, section: usize, word: u32, refers_to: Option<(usize, u64)>) {
    let section = &mut object.sections[section];
    let offset = section.size();
    section.relocations.extend(refers_to.map(|(target, addend)| Relocation {
        offset,
        kind: elf::R_ARM_PREL31,
        target: Place::Section(target),
        addend: addend as i64,
    }));
    section.align = 4;
    section.bytes.extend(word.to_le_bytes());
}

/// The section with this prefix that goes with a section of code.
fn companion(object: &mut ObjectFile, code: usize, prefix: &str, ty: SectionType, flags: SectionFlags) -> usize {
    let name = &object.sections[code].kind.name;
    object.section(&SectionKind::new([prefix, if name == ".text" { "" } else { name }].concat(), ty, flags))
}

pub fn add_tables(object: &mut ObjectFile) {
    let (mut linked_routines, mut latest) = (rustc_hash::FxHashSet::default(), None);
    for function in 0..object.functions.len() {
        let function = &object.functions[function];
        let (code, offset, opcodes) = (function.section, function.offset, function.notes);
        let index = match latest {
            Some((section, index)) if section == code => index,
            _ => companion(object, code, ".ARM.exidx", elf::SHT_ARM_EXIDX, elf::SHF_ALLOC | elf::SHF_LINK_ORDER),
        };
        (object.sections[index].link, latest) = (Some(code), Some((code, index)));
        let entry = object.sections[index].size();
        append(object, index, 0, Some((code, offset)));
        let routine = match opcodes.len() {
            1 if opcodes[0] == FINISH => {
                append(object, index, CANNOT_UNWIND, None);
                continue;
            }
            0..=3 => {
                words(&[&[0x80], opcodes].concat()).for_each(|word| append(object, index, word, None));
                Runtime::ShortUnwinder
            }
            count => {
                let table = companion(object, code, ".ARM.extab", elf::SHT_PROGBITS, elf::SHF_ALLOC);
                append(object, index, 0, Some((table, object.sections[table].size())));
                let header = [0x81, (count - 2).div_ceil(4) as u8];
                // A zero word ends the list of handlers, which is empty.
                words(&[&header, opcodes].concat()).chain([0]).for_each(|word| append(object, table, word, None));
                Runtime::LongUnwinder
            }
        };
        if linked_routines.insert((index, routine)) {
            let target = Place::Symbol(Symbol::Runtime(routine));
            object.sections[index].relocations.push(Relocation {
                offset: entry,
                kind: elf::R_ARM_NONE,
                target,
                addend: 0,
            });
        }
    }
}
