/* fuzz --target=NAME --scratch=FOLDER [--seeds=FOLDER] [libFuzzer's options]
 *
 * With --seeds it writes the target's seeds there, and exits. libFuzzer passes over options with two dashes.
 */
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static const fuzz_target *const targets[] = {&fuzz_run,         &fuzz_values,      &fuzz_graph,
                                             &fuzz_capsule,     &fuzz_certificate, &fuzz_cubin,
                                             &fuzz_disassembly, &fuzz_accept};
static const fuzz_target *target;
static const char *scratch, *seeds;

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: it is not true that %s\n", file, line, condition);
    abort();
}

rc_path fuzz_path(const char *name)
{
    return rc_path_format("%s/%s", scratch, name);
}

rc_path fuzz_sample(const char *name)
{
    return rc_path_format(FUZZ_SAMPLES "/%s", name);
}

void fuzz_write(const char *path, const void *data, size_t size)
{
    rc_error error;
    FUZZ_REQUIRE(rc_file_write(path, size ? data : "", size, &error));
}

rc_mapping fuzz_read(const char *path)
{
    rc_mapping file;
    FUZZ_REQUIRE(rc_file_map(path, &file));
    return file;
}

void fuzz_add_seed(const void *head, size_t head_size, const void *body, size_t size)
{
    static unsigned count;
    rc_bytes seed = {0};
    rc_bytes_put(&seed, head, head_size);
    rc_bytes_put(&seed, body, size);
    fuzz_write(rc_path_format("%s/%04u", seeds, count++).text, seed.data, seed.size);
    rc_bytes_clear(&seed);
}

rc_terminal fuzz_output(void)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
    return (rc_terminal){.file = nowhere};
}

static const char *option(char **words, const char *prefix)
{
    for (; *words; words++)
        if (strncmp(*words, prefix, strlen(prefix)) == 0)
            return *words + strlen(prefix);
    return NULL;
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
    (void)count;
    const char *name = option(*words, "--target=");
    scratch = option(*words, "--scratch=");
    seeds = option(*words, "--seeds=");
    for (size_t i = 0; name && i < RC_COUNT(targets); i++)
        target = strcmp(name, targets[i]->name) == 0 ? targets[i] : target;
    FUZZ_REQUIRE(target && scratch);
    /* No capsule is this user's own there, so none is ever run. */
    setenv("XDG_STATE_HOME", fuzz_path("state").text, true);
    setenv("TMPDIR", scratch, true);
    if (target->prepare)
        target->prepare();
    if (seeds) {
        target->make_seeds();
        exit(0);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->test(data, size);
    return 0;
}
