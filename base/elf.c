#include "base/elf.h"

static Elf64_Shdr section_header(const rc_elf *elf, size_t index)
{
    Elf64_Shdr section = {0};
    if (index < elf->section_count)
        memcpy(&section, elf->data + elf->header.e_shoff + index * sizeof section, sizeof section);
    return section;
}

static rc_cursor contents(const rc_elf *elf, Elf64_Shdr section)
{
    if (section.sh_type == SHT_NOBITS || section.sh_offset > elf->size ||
        section.sh_size > elf->size - section.sh_offset)
        return (rc_cursor){0};
    return (rc_cursor){.at = elf->data + section.sh_offset, .left = section.sh_size};
}

/* Up to its last terminator, so that every string in it ends. */
static rc_cursor string_table(const rc_elf *elf, size_t index)
{
    rc_cursor table = contents(elf, section_header(elf, index));
    while (table.left && table.at[table.left - 1])
        table.left--;
    return table;
}

static const char *string_at(rc_cursor table, size_t offset)
{
    return offset < table.left ? (const char *)table.at + offset : "";
}

bool rc_elf_open(rc_elf *elf, const void *data, size_t size)
{
    *elf = (rc_elf){.data = data, .size = size};
    const Elf64_Ehdr *header = &elf->header;
    if (size < sizeof *header)
        return false;
    memcpy(&elf->header, data, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_shentsize != sizeof(Elf64_Shdr) ||
        header->e_shoff > size - sizeof(Elf64_Shdr))
        return false;

    /* Numbers too large for the file's header are kept in that of section 0. */
    elf->section_count = 1;
    Elf64_Shdr first = section_header(elf, 0);
    elf->section_count = header->e_shnum ? header->e_shnum : first.sh_size;
    if (elf->section_count > (size - header->e_shoff) / sizeof first)
        return false;
    size_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    elf->section_names = string_table(elf, names);

    for (size_t i = 0; i < elf->section_count && !elf->symbol_count; i++) {
        Elf64_Shdr section = section_header(elf, i);
        if (section.sh_type != SHT_SYMTAB)
            continue;
        elf->symbols = contents(elf, section);
        elf->symbol_count = elf->symbols.left / sizeof(Elf64_Sym);
        if (elf->symbol_count)
            elf->symbol_names = string_table(elf, section.sh_link);
    }
    return true;
}

rc_cursor rc_elf_section(const rc_elf *elf, const char *prefix, const char *name)
{
    size_t length = strlen(prefix);
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr section = section_header(elf, i);
        const char *found = string_at(elf->section_names, section.sh_name);
        if (strncmp(found, prefix, length) == 0 && strcmp(found + length, name) == 0)
            return contents(elf, section);
    }
    return (rc_cursor){0};
}

rc_elf_symbol rc_elf_symbol_at(const rc_elf *elf, size_t index)
{
    Elf64_Sym symbol;
    memcpy(&symbol, elf->symbols.at + index * sizeof symbol, sizeof symbol);
    return (rc_elf_symbol){.name = string_at(elf->symbol_names, symbol.st_name),
                           .type = ELF64_ST_TYPE(symbol.st_info),
                           .section = symbol.st_shndx,
                           .size = symbol.st_size};
}

size_t rc_elf_find_function(const rc_elf *elf, const char *name)
{
    for (size_t i = 1; i < elf->symbol_count; i++) {
        rc_elf_symbol symbol = rc_elf_symbol_at(elf, i);
        if (symbol.type == STT_FUNC && symbol.section != SHN_UNDEF && strcmp(symbol.name, name) == 0)
            return i;
    }
    return 0;
}
