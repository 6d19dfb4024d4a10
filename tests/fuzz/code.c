/* Machine code: a cubin or a shared object, and the text that a disassembler makes of one.
 *
 * The link replaces both disassemblers with fixed listings, so that no program is started. */
#include "base/elf.h"
#include "cupti/signature.h"
#include "disassembly/host_code.h"
#include "disassembly/machine_code.h"
#include "disassembly/sass.h"
#include "tests/fuzz/fuzz.h"

static const struct {
    unsigned machine;
    const char *text;
} listings[] = {
    {EM_CUDA, "\t//## File \"/usr/include/a.h\", line 3 inlined at \"k.cu\", line 9\n"
              "\t//## File \"k.cu\", line 9\n"
              "  /*0000*/   FFMA.FTZ R1, R2, R3, R4 ;\n"
              "  /*0010*/   HFMA2.MMA R5, R1, 1, 1, -RZ ;\n"
              "  /*0020*/ { @!P0 PRMT R6, -|R5|, 0x5410, R1 ;\n"
              "  /*0030*/   ATOMG.E.CAS.STRONG.GPU PT, R7, [R8], R2, R6 ;\n"
              "  /*0040*/   RED.E.ADD.F32.FTZ.RN [R8.64], R1 ;\n"
              "  /*0050*/   NOP;\n"},
    {EM_CUDA, "  /*0000*/   FMUL R1, R2, R3 ;\n  /*0010*/   FADD R1, R1, R4 ;\n"},
    {EM_X86_64, "0000000000001000 <kernel>:\n"
                "    1000:\tcall   1020 <part@plt>\n"
                "    1005:\tvfmadd231ps %ymm0,%ymm1,%ymm2\n"
                "    100a:\tlock cmpxchg %ecx,(%rdx)\n"
                "    100e:\tjne    1005 <kernel+0x5>\n"
                "    1010:\tret\n"
                "0000000000001020 <part._omp_fn.0>:\n"
                "    1020:\tjmp    1000 <kernel>\n"},
    {EM_AARCH64, "0000000000001000 <kernel>:\n"
                 "    1000:\tldaxr\tw1, [x0]\n"
                 "    1004:\tfadd\ts0, s0, s1\n"
                 "    1008:\tstlxr\tw2, w1, [x0]\n"
                 "    100c:\tcbnz\tw2, 1000 <kernel>\n"
                 "    1010:\tbl\t2000 <__aarch64_cas4_relax>\n"
                 "    1014:\tb.ne\t1004 <kernel+0x4>\n"},
};

char *__wrap_rc_disassembler_list_cubin(const rc_elf *elf, size_t symbol, rc_error *error)
{
    (void)symbol, (void)error;
    return rc_string_copy(listings[elf->header.e_flags % 2].text);
}

char *__wrap_rc_disassembler_list_host(const rc_elf *elf, rc_error *error)
{
    (void)error;
    return rc_string_copy(listings[elf->header.e_machine == EM_AARCH64 ? 3 : 2].text);
}

rc_bytes fuzz_image(unsigned machine, int variant)
{
    static const char names[] = "\0kernel\0.note.nv.tkinfo\0.nv.info.kernel", note[] = "ptxas\0-arch sm_90 ";
    static const uint8_t layout[] = {4, 0x17, 12, 0, 0, 0, 0, 0, 1, 0, 8, 0, 0, 0, 0x20, 0};
    static const Elf64_Sym symbols[2] = {{0}, {.st_name = 1, .st_info = STT_FUNC, .st_shndx = 1}};
    const void *contents[] = {"", names, symbols, note, layout};
    Elf64_Shdr sections[] = {{0},
                             {.sh_type = SHT_STRTAB, .sh_size = sizeof names},
                             {.sh_type = SHT_SYMTAB, .sh_size = sizeof symbols, .sh_link = 1},
                             {.sh_name = 8, .sh_type = SHT_NOTE, .sh_size = sizeof note},
                             {.sh_name = 24, .sh_type = SHT_LOPROC, .sh_size = sizeof layout}};
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                         .e_machine = (Elf64_Half)machine,
                         .e_shoff = sizeof header,
                         .e_flags = (Elf64_Word)variant,
                         .e_shentsize = sizeof *sections,
                         .e_shnum = RC_COUNT(sections),
                         .e_shstrndx = 1};
    for (size_t i = 0, at = sizeof header + sizeof sections; i < RC_COUNT(sections);
         at += sections[i++].sh_size)
        sections[i].sh_offset = at;
    rc_bytes image = {0};
    rc_bytes_put(&image, &header, sizeof header);
    rc_bytes_put(&image, sections, sizeof sections);
    for (size_t i = 0; i < RC_COUNT(sections); i++)
        rc_bytes_put(&image, contents[i], sections[i].sh_size);
    return image;
}

static void make_images(void)
{
    for (size_t i = 0; i < RC_COUNT(listings); i++) {
        rc_bytes image = fuzz_image(listings[i].machine, (int)i);
        fuzz_add_seed(NULL, 0, image.data, image.size);
        rc_bytes_clear(&image);
    }
}

static void test_image(const uint8_t *data, size_t size)
{
    rc_error error;
    rc_code_facts facts = {0};
    rc_machine_code_add(&facts, data, size, "kernel", &error);
    rc_elf elf;
    if (!rc_elf_open(&elf, data, size))
        return;
    rc_bytes layout = {0};
    rc_signature_read_layout(&elf, "kernel", &layout);
    rc_bytes_clear(&layout);
    for (size_t i = 0; i < elf.symbol_count; i++) {
        rc_parameter parameters[2] = {0};
        rc_signature_read_types(rc_elf_symbol_at(&elf, i).name, parameters, RC_COUNT(parameters));
    }
}

static void make_listings(void)
{
    for (size_t i = 0; i < RC_COUNT(listings); i++)
        fuzz_add_seed(&(uint8_t){(uint8_t)i}, 1, listings[i].text, strlen(listings[i].text));
}

/* The first byte chooses the instruction set. */
static void test_listing(const uint8_t *data, size_t size)
{
    if (!size)
        return;
    unsigned machine = listings[data[0] % RC_COUNT(listings)].machine;
    char *text = memcpy(rc_memory_new(size, 1), data + 1, size - 1);
    rc_code_facts facts = {0};
    if (machine == EM_CUDA)
        rc_sass_count(text, &facts);
    else
        rc_host_code_count(text, machine, "kernel", &facts);
    FUZZ_REQUIRE(facts.fused <= facts.instructions && facts.instructions < size);
    free(text);
}

const fuzz_target fuzz_cubin = {"cubin", NULL, make_images, test_image};
const fuzz_target fuzz_disassembly = {"disassembly", NULL, make_listings, test_listing};
