/* Reads a 64-bit ELF image in memory: a shared object or a cubin. Every offset is checked, since images come
 * from other people's runs. Nothing is allocated, so code inside the user's process may use it too. */
#ifndef RC_BASE_ELF_H
#define RC_BASE_ELF_H

#include "trace/bytes.h"

#include <elf.h>

typedef struct rc_elf {
    const uint8_t *data;
    size_t size;
    Elf64_Ehdr header;
    size_t section_count, symbol_count;
    rc_cursor section_names, symbols, symbol_names;
} rc_elf;

typedef struct rc_elf_symbol {
    const char *name; /* points into the image */
    unsigned type;    /* STT_FUNC, STT_OBJECT... */
    uint32_t section; /* SHN_UNDEF if it is defined elsewhere */
    uint64_t size;
} rc_elf_symbol;

/* False if the bytes are no such image. They must outlive `elf`. */
bool rc_elf_open(rc_elf *elf, const void *data, size_t size);

/* The contents of the section whose name is `prefix` followed by `name`; empty if there is none. */
rc_cursor rc_elf_section(const rc_elf *elf, const char *prefix, const char *name);

/* `index` is below `symbol_count`. */
rc_elf_symbol rc_elf_symbol_at(const rc_elf *elf, size_t index);

/* The index of the symbol that defines this function, or 0. */
size_t rc_elf_find_function(const rc_elf *elf, const char *name);

#endif
