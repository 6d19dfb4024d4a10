/* Finds and runs the disassemblers. Listings are for free(); NULL comes with a message. */
#ifndef RC_DISASSEMBLY_DISASSEMBLER_H
#define RC_DISASSEMBLY_DISASSEMBLER_H

#include "base/elf.h"
#include "base/error.h"

#define RC_NVDISASM_REMEDY "pip install nvidia-cuda-nvdisasm"

/* The path of nvdisasm, for free(), or NULL. It is sought on PATH, in the CUDA toolkit, and in the wheels of
 * the Python on PATH and of the one beside this command. */
char *rc_disassembler_find_nvdisasm(void);

/* The path of a program on PATH, for free(), or NULL. */
char *rc_disassembler_find_on_path(const char *name);

/* One function of a cubin, by the index of its symbol. */
char *rc_disassembler_list_cubin(const rc_elf *elf, size_t symbol, rc_error *error);

/* All of a shared object. */
char *rc_disassembler_list_host(const rc_elf *elf, rc_error *error);

#endif
