/* The fuzz targets, and what they share. tools/fuzz builds and runs them. */
#ifndef RC_TESTS_FUZZ_H
#define RC_TESTS_FUZZ_H

#include "base/files.h"
#include "report/finding.h"
#include "trace/bytes.h"

#include <stdint.h>

typedef struct fuzz_target {
    const char *name;
    void (*prepare)(void); /* once, before either of the others; may be NULL */
    void (*make_seeds)(void);
    void (*test)(const uint8_t *data, size_t size);
} fuzz_target;

extern const fuzz_target fuzz_run, fuzz_values, fuzz_graph, fuzz_capsule, fuzz_certificate, fuzz_cubin,
    fuzz_disassembly, fuzz_accept;

/* A promise that is broken counts as a crash. */
#define FUZZ_REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Seeds are a head, which chooses a mode, and a body. */
void fuzz_add_seed(const void *head, size_t head_size, const void *body, size_t size);

/* In this process's scratch folder, and in tests/formats/1. */
rc_path fuzz_path(const char *name);
rc_path fuzz_sample(const char *name);

void fuzz_write(const char *path, const void *data, size_t size);
rc_mapping fuzz_read(const char *path);

/* Where reports go unread. */
rc_terminal fuzz_output(void);

/* Prints it in every form. */
void fuzz_report(const rc_finding *finding);

/* Does what `diff`, `show`, `certify` and `verify` do with two runs. Returns the verdict of a plain `diff`,
 * or RC_ABSENT if that refused them. */
rc_verdict fuzz_commands(const char *a, const char *b);

/* graph.c: writes side 0 or 1 of the pair of runs that any bytes describe. */
void fuzz_graph_write(const char *path, int side, const uint8_t *data, size_t size);

/* graph.c: bytes that describe a likely pair, for free(). */
uint8_t *fuzz_graph_sample(uint64_t seed, size_t *size);

/* code.c: an ELF image with the function `kernel`. The two variants seem to disassemble differently. */
rc_bytes fuzz_image(unsigned machine, int variant);

#endif
