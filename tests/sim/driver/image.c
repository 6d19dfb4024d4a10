/* Finds the PTX to run and the cubin to report in PTX text, a cubin or a fatbin. */
#include "driver.h"

#include <elf.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FATBIN_MAGIC 0xba55ed50
#define WRAPPER_MAGIC 0x466243b1
enum {
    ENTRY_PTX = 1,
    ENTRY_CUBIN = 2,
    COMPRESSED = 0xa000,
    ARCHITECTURE = 90
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint32_t compressed_size, unknown, code_version, architecture, name_offset, name_size;
    uint64_t flags;
};

/* The newest architecture that the device can run is best, then the oldest that it cannot. */
static int fitness(uint32_t architecture)
{
    return architecture <= ARCHITECTURE ? 1000 + (int)architecture : 1000 - (int)architecture;
}

static void read_cubin(struct sim_image *image, const char *bytes)
{
    Elf64_Ehdr header;
    Elf64_Shdr names, section;
    memcpy(&header, bytes, sizeof header);
    memcpy(&names, bytes + header.e_shoff + header.e_shstrndx * sizeof names, sizeof names);
    size_t size = header.e_shoff + header.e_shnum * sizeof section,
           segments_end = header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
    size = segments_end > size ? segments_end : size;
    for (size_t index = 0; index < header.e_shnum; index++) {
        memcpy(&section, bytes + header.e_shoff + index * sizeof section, sizeof section);
        if (section.sh_type == SHT_PROGBITS && section.sh_offset + section.sh_size > size)
            size = section.sh_offset + section.sh_size;
        if (image->ptx || strncmp(bytes + names.sh_offset + section.sh_name, ".nv_debug_ptx_txt", 17) != 0)
            continue;
        image->ptx = sim_duplicate(bytes + section.sh_offset, section.sh_size);
        for (size_t offset = 0; offset < section.sh_size; offset++)
            image->ptx[offset] = image->ptx[offset] ? image->ptx[offset] : '\n';
    }
    image->cubin = sim_duplicate(bytes, size);
    image->cubin_size = size;
}

static void read_fatbin(struct sim_image *image, const char *bytes)
{
    struct fatbin_header header;
    struct fatbin_entry entry;
    struct {
        const char *bytes;
        size_t size;
        int fitness;
    } best[ENTRY_CUBIN + 1] = {0};
    memcpy(&header, bytes, sizeof header);
    for (const char *at = bytes + header.header_size; at < bytes + header.header_size + header.size;
         at += entry.header_size + entry.size) {
        memcpy(&entry, at, sizeof entry);
        if (entry.kind > ENTRY_CUBIN || entry.flags & COMPRESSED ||
            fitness(entry.architecture) <= best[entry.kind].fitness)
            continue;
        best[entry.kind].bytes = at + entry.header_size;
        best[entry.kind].size = entry.size;
        best[entry.kind].fitness = fitness(entry.architecture);
    }
    if (best[ENTRY_PTX].bytes)
        image->ptx = sim_duplicate(best[ENTRY_PTX].bytes, best[ENTRY_PTX].size);
    if (best[ENTRY_CUBIN].bytes)
        read_cubin(image, best[ENTRY_CUBIN].bytes);
}

/* Stands in for the driver's JIT compiler. */
static CUresult assemble(struct sim_image *image, char *assembler)
{
    int input = memfd_create("ptx", 0), output = memfd_create("cubin", 0), status = 1;
    char input_path[32], output_path[32];
    snprintf(input_path, sizeof input_path, "/dev/fd/%d", input);
    snprintf(output_path, sizeof output_path, "/dev/fd/%d", output);
    char *arguments[] = {assembler,   strstr(image->ptx, "sm_90a") ? "-arch=sm_90a" : "-arch=sm_90",
                         input_path,  "-o",
                         output_path, NULL};
    pid_t child;
    if (dprintf(input, "%s", image->ptx) < 0 ||
        posix_spawnp(&child, assembler, NULL, NULL, arguments, environ) != 0)
        sim_fail("cannot run SIM_PTXAS (%s)", assembler);
    waitpid(child, &status, 0);
    image->cubin_size = lseek(output, 0, SEEK_END);
    image->cubin = sim_allocate(image->cubin_size);
    bool assembled = status == 0 && pread(output, image->cubin, image->cubin_size, 0) > 0;
    close(input);
    close(output);
    return assembled ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

static CUresult read_any(struct sim_image *image, const char *bytes)
{
    uint32_t magic = 0;
    memcpy(&magic, bytes, strnlen(bytes, sizeof magic));
    if (magic == WRAPPER_MAGIC)
        return read_any(image, ((const char *const *)bytes)[1]);
    if (magic == FATBIN_MAGIC)
        read_fatbin(image, bytes);
    else if (memcmp(&magic, ELFMAG, SELFMAG) == 0)
        read_cubin(image, bytes);
    else if (strstr(bytes, ".version"))
        image->ptx = sim_duplicate(bytes, strlen(bytes));
    else
        return CUDA_ERROR_INVALID_IMAGE;
    if (!image->ptx) {
        fputs("sim: this image has no readable PTX; build it with -no-compress, and with PTX or -lineinfo\n",
              stderr);
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    }
    if (image->cubin)
        return CUDA_SUCCESS;
    image->needs_compiler = true;
    char *assembler = getenv("SIM_PTXAS");
    if (assembler && *assembler)
        return assemble(image, assembler);
    image->cubin_size = strlen(image->ptx);
    image->cubin = sim_duplicate(image->ptx, image->cubin_size);
    return CUDA_SUCCESS;
}

CUresult sim_image_read(struct sim_image *image, const void *bytes)
{
    *image = (struct sim_image){0};
    CUresult result = bytes ? read_any(image, bytes) : CUDA_ERROR_INVALID_VALUE;
    if (result != CUDA_SUCCESS)
        sim_image_free(image);
    return result;
}

void sim_image_free(struct sim_image *image)
{
    free(image->ptx);
    free(image->cubin);
    *image = (struct sim_image){0};
}
