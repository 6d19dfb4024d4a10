#include "record/guest/libraries.h"

#include "record/guest/reprocheck.h"
#include "trace/bytes.h"

#include <link.h>
#include <stdio.h>

static const char *const numerical[] = {
    "libtorch_cpu", "libtorch_cuda", "libm.",       "libmvec.", "libgomp",   "libomp",
    "libiomp",      "libmkl",        "libopenblas", "libdnnl",  "libsleef",  "libcuda.",
    "libcudart",    "libcublas",     "libcudnn",    "libcufft", "libcurand", "libnccl",
    "libnvrtc.",    "libcusparse",   "libcusolver", "libblas",  "liblapack", "libscipy_openblas"};

static bool is_numerical(const char *name)
{
    for (size_t i = 0; i < sizeof numerical / sizeof *numerical; i++)
        if (strncmp(name, numerical[i], strlen(numerical[i])) == 0)
            return true;
    return false;
}

static void find_build_id(rc_cursor notes, size_t alignment, char *text, size_t size)
{
    while (notes.left >= sizeof(ElfW(Nhdr))) {
        ElfW(Nhdr) note;
        rc_cursor_read(&notes, &note, sizeof note);
        size_t name_end = (sizeof note + note.n_namesz + alignment - 1) / alignment * alignment;
        const char *owner = rc_cursor_take(&notes, name_end - sizeof note);
        const uint8_t *id = rc_cursor_take(&notes, (note.n_descsz + alignment - 1) / alignment * alignment);
        if (id && owner && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && !memcmp(owner, "GNU", 4))
            for (size_t i = 0; i < note.n_descsz && 2 * i + 2 < size; i++)
                snprintf(text + 2 * i, 3, "%02x", id[i]);
    }
}

static int visit(struct dl_phdr_info *library, size_t size, void *found)
{
    (void)size;
    const char *slash = strrchr(library->dlpi_name, '/'), *name = slash ? slash + 1 : library->dlpi_name;
    if (!is_numerical(name))
        return 0;
    char key[128], id[65] = "no build id";
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        rc_cursor notes = {.at = (const uint8_t *)(library->dlpi_addr + segment->p_vaddr),
                           .left = segment->p_memsz};
        if (segment->p_type == PT_NOTE)
            find_build_id(notes, segment->p_align == 8 ? 8 : 4, id, sizeof id);
    }
    snprintf(key, sizeof key, "library.%s", name);
    rc_bytes_put_string(found, key);
    rc_bytes_put_string(found, id);
    return 0;
}

void rc_libraries_note(void)
{
    /* Gathered first, so that the guest's lock is never taken under the loader's. */
    rc_bytes found = {0};
    dl_iterate_phdr(visit, &found);
    for (rc_cursor in = {.at = found.data, .left = found.failed ? 0 : found.size}; in.left;) {
        const char *key = rc_cursor_string(&in);
        rc_fact_set(key, rc_cursor_string(&in));
    }
    rc_bytes_clear(&found);
}
