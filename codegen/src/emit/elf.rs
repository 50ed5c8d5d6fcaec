//! An `ObjectFile` as the bytes of a relocatable ELF file.

use minicc_ir::Visibility;
use object::Endianness;
use object::elf::{self, SymbolInfo, SymbolOther};
use object::write::elf::{FileHeader, Rel, SectionHeader, Sym, Writer};

use super::symbol_table::{SymbolTable, bind_relocations};
use super::{ObjectFile, ObjectFormat};
use crate::Context;

pub(super) fn write(cx: &Context, format: &ObjectFormat, mut object: ObjectFile) -> object::write::Result<Vec<u8>> {
    let mut table = SymbolTable::new(cx, format, &object);
    let bound: Vec<_> = (0..object.sections.len()).map(|at| bind_relocations(&mut table, &mut object, at)).collect();
    let (entries, sections, is_rela) = (&table.entries, &object.sections, format.store_addend.is_none());
    let prefix = if is_rela { ".rela" } else { ".rel" };
    let relocation_names: Vec<_> = sections.iter().map(|section| [prefix, &section.kind.name].concat()).collect();
    let mut order: Vec<_> = (0..entries.len()).collect();
    order.sort_by_key(|&at| (entries[at].bind != elf::STB_LOCAL, entries[at].ty != elf::STT_FILE));

    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, format.is_64, &mut bytes);
    writer.reserve_file_header();
    let mut plans = Vec::with_capacity(sections.len());
    for ((section, relocations), relocation_name) in sections.iter().zip(&bound).zip(&relocation_names) {
        let (index, name) = (writer.reserve_section_index(), writer.add_section_name(section.kind.name.as_bytes()));
        let relocation_name = (!relocations.is_empty()).then(|| {
            writer.reserve_section_index();
            writer.add_section_name(relocation_name.as_bytes())
        });
        plans.push((index, name, relocation_name, writer.reserve(section.bytes.len() as u64, section.align.min(64))));
    }
    writer.reserve_null_symbol_index();
    let (mut numbers, mut names) = (vec![0; entries.len()], vec![None; entries.len()]);
    for &at in &order {
        numbers[at] = writer.reserve_symbol_index(entries[at].section.map(|section| plans[section].0)).0;
        names[at] = (!entries[at].name.is_empty()).then(|| writer.add_string(entries[at].name.as_bytes()));
    }
    let symtab = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab()?;
    let reserve = |list: &Vec<_>| if list.is_empty() { 0 } else { writer.reserve_relocations(list.len(), is_rela) };
    let relocation_offsets: Vec<_> = bound.iter().map(reserve).collect();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab()?;
    writer.reserve_section_headers();

    let (e_machine, e_flags) = (format.machine, object.flags);
    let os_abi = elf::ELFOSABI_NONE;
    writer.write_file_header(&FileHeader {
        os_abi,
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine,
        e_entry: 0,
        e_flags,
    })?;
    for (section, plan) in sections.iter().zip(&plans).filter(|(section, _)| !section.bytes.is_empty()) {
        writer.pad_until(plan.3);
        writer.write(&section.bytes);
    }
    writer.write_null_symbol();
    for &at in &order {
        let entry = &entries[at];
        let visibility = match entry.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        writer.write_symbol(&Sym {
            section: entry.section.map(|section| plans[section].0.0),
            st_name: writer.string_offset(names[at]),
            st_info: SymbolInfo::new(entry.bind, entry.ty),
            st_other: SymbolOther(0).with_visibility(visibility),
            st_shndx: entry.special,
            st_value: entry.value,
            st_size: entry.size,
        });
    }
    writer.write_symtab_shndx();
    writer.write_strtab();
    for list in bound.iter().filter(|list| !list.is_empty()) {
        writer.write_align_relocation();
        for &(r_offset, r_type, entry, r_addend) in list {
            writer.write_relocation(is_rela, &Rel { r_offset, r_sym: numbers[entry], r_type, r_addend });
        }
    }
    writer.write_shstrtab();

    writer.write_null_section_header();
    for (at, (section, &(index, name, relocation_name, offset))) in sections.iter().zip(&plans).enumerate() {
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(Some(name)),
            sh_type: section.kind.ty,
            sh_flags: section.kind.flags,
            sh_addr: 0,
            sh_offset: offset,
            sh_size: section.size(),
            sh_link: section.link.map_or(0, |link| plans[link].0.0),
            sh_info: 0,
            sh_addralign: section.align,
            sh_entsize: section.kind.entry_size,
        });
        if let Some(name) = relocation_name {
            writer.write_relocation_section_header(
                name,
                index,
                symtab,
                relocation_offsets[at],
                bound[at].len(),
                is_rela,
            );
        }
    }
    writer.write_symtab_section_header(1 + entries.iter().filter(|entry| entry.bind == elf::STB_LOCAL).count() as u32);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
