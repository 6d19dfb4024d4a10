/* A stranger's capsule, which is refused, and then the results that a front end might have made of it.
 * Nothing in it is run.
 *
 * The first byte says what the rest is: a capsule, one that lacks only its checksum, or files to pack into
 * one, each as its name, a zero byte, its content and a byte 0xFF. */
#include "replay/capsule.h"
#include "report/capsule.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>
#include <zstd.h>

enum {
    WHOLE,
    UNSEALED,
    FILES,
    MODES
};

#define FILE_OF(name, content) name "\0" content "\xFF"

static const char files[] = FILE_OF(
    "capsule.json",
    "{\"a\":{\"run\":\"a\",\"digest\":\"1\"},\"same_operator\":true,\"finding\":{\"first\":{\"step\":1,"
    "\"cause\":"
    "\"race\",\"evidence\":[\"e\"],\"a\":{\"kernel\":\"k\"},\"sources\":[{\"file\":\"f\",\"text\":\"t\"}]}}}")
    FILE_OF("a/kernel.json", "{\"front_end\":\"pytorch\",\"target\":\"t\",\"environment\":{\"A\":\"1\"}}")
        FILE_OF("b/kernel.json", "{\"front_end\":\"cuda\"}") FILE_OF(
            "a/results.json", "{\"repeats\":2,\"distinct\":2,\"outputs\":[\"float32\"],\"launches\":[\"l\"]}")
            FILE_OF("b/results.json",
                    "{\"repeats\":2,\"distinct\":1,\"outputs\":[\"bfloat16\"],\"no_reference\":\"\"}")
                FILE_OF("a/result-0-0", "ab\x80?") FILE_OF("a/result-1-0", "cd\x80?")
                    FILE_OF("a/eager-0", "ac\x80?") FILE_OF("a/reference-0", "aaaaaa\xF0?")
                        FILE_OF("b/result-0-0", "\x80?") FILE_OF("b/eager-0", "\x81?")
                            FILE_OF("b/reference-0", "aaaaaa\xF0?");

static char *find(const char *relative)
{
    return rc_string_copy(relative);
}

static void pack(rc_bytes *capsule, rc_cursor in)
{
    static ZSTD_CCtx *context;
    context = context ? context : ZSTD_createCCtx();
    rc_bytes members = {0};
    uint64_t count = 0;
    for (const uint8_t *end; in.left; count++) {
        rc_bytes_put_string(&members, rc_cursor_string(&in));
        size_t size = (end = memchr(in.at, 0xFF, in.left)) ? (size_t)(end - in.at) : in.left;
        rc_bytes_put_word(&members, size);
        FUZZ_REQUIRE(rc_bytes_reserve(&members, ZSTD_compressBound(size)));
        members.size +=
            ZSTD_compressCCtx(context, members.data + members.size, ZSTD_compressBound(size), in.at, size, 1);
        rc_cursor_take(&in, size + 1);
    }
    rc_bytes_put(capsule, "reprocheck capsule\n", strlen("reprocheck capsule\n"));
    rc_bytes_put_word(capsule, RC_CAPSULE_FORMAT);
    rc_bytes_put_word(capsule, count);
    rc_bytes_put(capsule, members.data, members.size);
    rc_bytes_clear(&members);
}

static void make_seeds(void)
{
    static const char *const samples[] = {"operator.capsule", "launch.capsule"};
    rc_bytes packed = {0};
    pack(&packed, (rc_cursor){.at = (const uint8_t *)files, .left = sizeof files - 1});
    fuzz_add_seed(&(uint8_t){FILES}, 1, files, sizeof files - 1);
    fuzz_add_seed(&(uint8_t){UNSEALED}, 1, packed.data, packed.size);
    rc_bytes_clear(&packed);
    for (size_t i = 0; i < RC_COUNT(samples); i++) {
        rc_mapping file = fuzz_read(fuzz_sample(samples[i]).text);
        fuzz_add_seed(&(uint8_t){WHOLE}, 1, file.data, file.size);
        fuzz_add_seed(&(uint8_t){UNSEALED}, 1, file.data, file.size - sizeof(rc_sha256));
        rc_file_unmap(&file);
    }
}

/* Each side's folder stands for its results too. */
static void measure(const char *path, rc_capsule *capsule, rc_replay *replay)
{
    rc_error error;
    rc_archive archive;
    FUZZ_REQUIRE(rc_archive_open(&archive, path, &error));
    if (rc_archive_unpack(&archive, RC_UNPACK_REST, replay->scratch, &error) &&
        symlink(".", rc_path_format("%s/results", replay->kernels[0]).text) == 0 &&
        symlink(".", rc_path_format("%s/results", replay->kernels[1]).text) == 0 &&
        rc_replay_measure(replay, &capsule->origin, &error)) {
        rc_capsule_print(fuzz_output(), capsule, replay);
        rc_json_print(rc_capsule_json(capsule, replay), fuzz_output().file);
    }
    rc_archive_close(&archive);
}

static void test(const uint8_t *data, size_t size)
{
    if (size < 2)
        return;
    rc_bytes file = {0};
    if (data[0] % MODES == FILES)
        pack(&file, (rc_cursor){.at = data + 1, .left = size - 1});
    else
        rc_bytes_put(&file, data + 1, size - 1);
    rc_sha256 checksum = rc_sha256_of(file.data, file.size);
    rc_bytes_put(&file, &checksum, data[0] % MODES == WHOLE ? 0 : sizeof checksum);
    rc_path path = fuzz_path("capsule");
    fuzz_write(path.text, file.data, file.size);
    rc_bytes_clear(&file);

    rc_error error;
    rc_capsule capsule;
    rc_replay replay;
    rc_replay_options options = {.host = &(rc_host){.find = find}};
    FUZZ_REQUIRE(!rc_capsule_replay(path.text, &options, &capsule, &replay, &error));
    if (strncmp(error.message, "you did not save", strlen("you did not save")) == 0)
        measure(path.text, &capsule, &replay);
    rc_replay_clear(&replay);
    rc_capsule_clear(&capsule);
}

const fuzz_target fuzz_capsule = {"capsule", NULL, make_seeds, test};
