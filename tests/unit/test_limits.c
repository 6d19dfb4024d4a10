/* Runs with good checksums and hostile contents, and machine code that is made to be slow. */
#include "base/elf.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/shell.h"
#include "store/database.h"
#include "store/folder.h"
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"
#include "trace/digest/digest.h"
#include "trace/hash.h"

#include <dlfcn.h>
#include <lmdb.h>
#include <sys/resource.h>

#define PART(members) "{\"format\":1,\"digest\":\"" RC_DIGEST_NAME "\"," members "}"

static rc_database *begin(const char *part)
{
    rc_error error;
    assert_true(rc_folder_join(test_path("forged"), NULL, true, &error));
    rc_database *database = rc_database_create(test_path("forged/part-0.mdb"), &error);
    assert_non_null(database);
    rc_database_put(database, (rc_key){RC_TABLE_PART, 0, 0}, part, strlen(part));
    return database;
}

static rc_database *begin_process(const char *part, const char *process)
{
    rc_database *database = begin(part);
    rc_database_put(database, (rc_key){RC_TABLE_PROCESS, 0, 0}, process, strlen(process));
    return database;
}

/* Ends `database` unless it is NULL. */
static void is_refused(rc_database *database, const char *words)
{
    rc_error error;
    assert_true(!database || rc_database_commit(database, false, &error));
    rc_database_close(database);
    rc_finding finding = {0};
    rc_run *run = rc_run_open(test_path("forged"), &error);
    assert_false(run && rc_diff(run, run, &(rc_diff_options){0}, &finding, &error));
    if (!strstr(error.message, words))
        fail_msg("'%s' is not in: %s", words, error.message);
    rc_finding_clear(&finding);
    rc_run_close(run);
}

static void counts_past_a_limit_or_the_file_are_refused(void **state)
{
    (void)state;
    is_refused(begin(PART("\"processes\":5e6")), "limit of 4,194,304 processes in a run");
    is_refused(begin(PART("\"sites\":9e15")), "limit of 268,435,456 sites in a run");
    is_refused(begin(PART("\"sites\":2e8")), "more than a file of its size can hold");
    is_refused(begin_process(PART("\"processes\":1"), "{\"steps\":9e15}"),
               "events, steps or values in a process");
    is_refused(begin_process(PART("\"processes\":1"), "{\"events\":1e12}"), "more than a file of its size");
}

static void a_small_file_cannot_unpack_into_a_large_one(void **state)
{
    (void)state;
    size_t size = 40 * RC_MIB;
    char *blanks = memset(rc_memory_new(size, 1), ' ', size);
    rc_database *database = begin_process(PART("\"processes\":1"), "{\"events\":1,\"steps\":1}");
    rc_database_put(database, (rc_key){RC_TABLE_STEPS, 0, 0}, blanks, size);
    is_refused(database, "limit of 32 MiB for one block");

    blanks[0] = '{';
    blanks[1] = '}';
    database = begin(PART("\"processes\":10"));
    for (uint32_t i = 0; i < 10; i++)
        rc_database_put(database, (rc_key){RC_TABLE_PROCESS, i, 0}, blanks, 15 * RC_MIB);
    is_refused(database, "limit of 1 GiB for the memory of a run");
    free(blanks);
}

static void a_frame_that_declares_a_terabyte_is_refused(void **state)
{
    (void)state;
    rc_database_close(begin(""));
    uint8_t key[13] = {RC_TABLE_PART}, value[24] = {0x28, 0xB5, 0x2F, 0xFD, 0xE0, 0, 0, 0, 0, 0, 1, 0, 0, 1};
    uint64_t sum = rc_hash_mix(rc_hash_bytes(key, sizeof key), rc_hash_bytes(value, 16));
    memcpy(value + 16, &sum, sizeof sum);
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_dbi table;
    assert_false(
        mdb_env_create(&environment) ||
        mdb_env_open(environment, test_path("forged/part-0.mdb"), MDB_NOSUBDIR | MDB_NOLOCK, 0600) ||
        mdb_txn_begin(environment, NULL, 0, &transaction) || mdb_dbi_open(transaction, NULL, 0, &table) ||
        mdb_put(transaction, table, &(MDB_val){sizeof key, key}, &(MDB_val){sizeof value, value}, 0) ||
        mdb_txn_commit(transaction));
    mdb_env_close(environment);
    is_refused(NULL, "limit of 1 GiB for one unpacked block");
}

static void parts_of_a_run_that_disagree_are_refused(void **state)
{
    (void)state;
    is_refused(begin_process(PART("\"processes\":1,\"seal\":\"1234\""), "{}"), "from different times");
    rc_database *database = begin_process(PART("\"processes\":1"), "{\"events\":9,\"steps\":2}");
    rc_step steps[2] = {{.event = 5}, {.event = 4}};
    rc_database_put(database, (rc_key){RC_TABLE_STEPS, 0, 0}, steps, sizeof steps);
    is_refused(database, "a block is malformed");
}

static void reasons_past_a_thousand_are_counted_together(void **state)
{
    (void)state;
    rc_counts counts = {0};
    for (int i = 0; i < 1500; i++)
        rc_counts_add(&counts, rc_path_format("reason %d", i % 1200).text, 1);
    assert_int_equal(counts.count, 1001);
    assert_int_equal(counts.items[1000].count, 200);
    assert_int_equal(rc_counts_total(&counts), 1500);
    rc_counts_clear(&counts);
}

/* In time that grew with the square of their size, these would outlast the limit that main() sets. */
static void long_inputs_take_time_in_proportion(void **state)
{
    (void)state;
    enum {
        WORDS = 1 << 19,
        SYMBOLS = 1 << 19
    };
    char **words = rc_memory_new(WORDS + 1, sizeof *words);
    for (size_t i = 0; i < WORDS; i++)
        words[i] = "data/sample.jpg";
    char *line = rc_shell_join(words);
    assert_int_equal(strlen(line), WORDS * sizeof "data/sample.jpg" - 1);
    free(line);
    free(words);

    struct image {
        Elf64_Ehdr header;
        Elf64_Shdr sections[2];
        Elf64_Sym symbols[SYMBOLS];
        char names[16 * RC_MIB];
    } *image = rc_memory_new(1, sizeof *image);
    image->header = (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                                 .e_shoff = offsetof(struct image, sections),
                                 .e_shentsize = sizeof(Elf64_Shdr),
                                 .e_shnum = 2};
    image->sections[0] =
        (Elf64_Shdr){.sh_offset = offsetof(struct image, names), .sh_size = sizeof image->names};
    image->sections[1] = (Elf64_Shdr){.sh_type = SHT_SYMTAB,
                                      .sh_offset = offsetof(struct image, symbols),
                                      .sh_size = sizeof image->symbols};
    memset(image->names, 'x', sizeof image->names);
    rc_elf elf;
    assert_true(rc_elf_open(&elf, image, sizeof *image));
    assert_int_equal(elf.symbol_count, SYMBOLS);
    assert_int_equal(rc_elf_find_function(&elf, "kernel"), 0);
    free(image);
}

int main(void)
{
    if (!dlsym(RTLD_DEFAULT, "__asan_init")) /* which reserves terabytes */
        setrlimit(RLIMIT_AS, &(struct rlimit){256 * RC_MIB, 256 * RC_MIB});
    setrlimit(RLIMIT_CPU, &(struct rlimit){60, 60});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_past_a_limit_or_the_file_are_refused),
        cmocka_unit_test(a_small_file_cannot_unpack_into_a_large_one),
        cmocka_unit_test(a_frame_that_declares_a_terabyte_is_refused),
        cmocka_unit_test(parts_of_a_run_that_disagree_are_refused),
        cmocka_unit_test(reasons_past_a_thousand_are_counted_together),
        cmocka_unit_test(long_inputs_take_time_in_proportion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
