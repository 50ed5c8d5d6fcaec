//! Checks that `-c` gives the same code, data and relocations as the GNU assembler makes of `-S`.

use std::collections::BTreeMap;

use object::{
    File, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags, SymbolKind, elf,
};

use crate::target::Target;
use crate::tools::{Outcome, Run, Sandbox, ensure, same_text};

#[derive(Default)]
struct Section {
    size: u64,
    bytes: Vec<u8>,
    /// One a line.
    relocations: String,
}

/// Leaves `direct.o` and `assembled.o` in the sandbox.
pub fn check_encoding(sandbox: &Sandbox, target: &Target, compiler: &Run) -> Outcome {
    compiler.clone().words("-c -o direct.o").succeed()?;
    compiler.clone().words("-S -o text.s").succeed()?;
    target.gcc(sandbox).words("-Wa,--fatal-warnings -c text.s -o assembled.o").succeed()?;
    let (direct, assembled) = (sandbox.read("direct.o")?, sandbox.read("assembled.o")?);
    let (direct, assembled) = (File::parse(&*direct)?, File::parse(&*assembled)?);
    same_text(&symbols(&direct)?, &symbols(&assembled)?, "against the assembler's, the symbol table of -c")?;
    let (direct, assembled) = (sections(&direct)?, sections(&assembled)?);
    ensure!(direct.keys().eq(assembled.keys()), "-c has {:?}, but the assembler {:?}", direct.keys(), assembled.keys());
    for ((name, ours), theirs) in direct.iter().zip(assembled.values()) {
        let at = ours.bytes.iter().zip(&theirs.bytes).take_while(|(a, b)| a == b).count() & !1;
        let excerpt = |section: &Section| {
            section.bytes.iter().skip(at).take(8).map(|byte| format!("{byte:02x} ")).collect::<String>()
        };
        ensure!(
            (ours.size, &ours.bytes) == (theirs.size, &theirs.bytes),
            "{name}+{at:#x}: -c has {}of {} bytes, but the assembler {}of {}",
            excerpt(ours),
            ours.size,
            excerpt(theirs),
            theirs.size,
        );
        same_text(
            &ours.relocations,
            &theirs.relocations,
            &format!("against the assembler's, the relocations of -c in {name}"),
        )?;
    }
    Ok(())
}

/// The definitions that other objects see.
fn symbols(file: &File) -> Outcome<String> {
    let mut lines = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined()) {
        lines.push(format!("{} {:#x} {} {:?}\n", symbol.name()?, symbol.address(), symbol.size(), symbol.flags()));
    }
    lines.sort();
    Ok(lines.concat())
}

/// The sections that are loaded, but for the unwind tables, which can say the same in several ways.
fn sections(file: &File) -> Outcome<BTreeMap<String, Section>> {
    let mut sections = BTreeMap::new();
    for section in file.sections() {
        let is_loaded =
            matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC));
        if !is_loaded || section.size() == 0 || section.name()? == ".eh_frame" || section.name()?.starts_with(".ARM.ex")
        {
            continue;
        }
        let (mut bytes, mut relocations) = (section.data()?.to_vec(), Vec::new());
        for (offset, relocation) in section.relocations() {
            let (RelocationFlags::Elf { r_type }, RelocationTarget::Symbol(index)) =
                (relocation.flags(), relocation.target())
            else {
                return Err(format!("{relocation:?} has no symbol").into());
            };
            // An assembler may name a local symbol, or its section and an offset.
            let (symbol, mut addend) = (file.symbol_by_index(index)?, relocation.addend());
            if relocation.has_implicit_addend() && [elf::R_ARM_ABS32, elf::R_ARM_REL32].contains(&r_type) {
                let word: &mut [u8; 4] =
                    bytes[offset as usize..].first_chunk_mut().ok_or("a relocation is out of range")?;
                addend = i32::from_le_bytes(std::mem::take(word)).into();
            }
            let (base, addend) = match symbol.section_index() {
                Some(home) if symbol.is_local() && symbol.kind() != SymbolKind::Tls => {
                    (file.section_by_index(home)?.name()?, addend + symbol.address() as i64)
                }
                _ => (symbol.name()?, addend),
            };
            relocations.push(format!("{offset:#08x} {r_type:?} {base}{addend:+}\n"));
        }
        relocations.sort();
        sections
            .insert(section.name()?.into(), Section { size: section.size(), bytes, relocations: relocations.concat() });
    }
    Ok(sections)
}
