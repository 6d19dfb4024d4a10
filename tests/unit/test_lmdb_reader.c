/* Our reader finds in a file exactly what LMDB put there. */
#include "base/memory.h"
#include "store/lmdb_reader.h"
#include "tests/unit/support.h"
#include "trace/hash.h"

#include <lmdb.h>

enum {
    KEYS = 30000,
    COMMITS = 5,
    LONGEST = 20000
};

/* Most are small, some lie around the size at which they leave their page, and a few take several. */
static size_t size_of(uint64_t key, int commit)
{
    uint64_t random = rc_hash_mix(key, (uint64_t)commit);
    return random % 100 == 0   ? 1 + random / 100 % LONGEST
           : random % 100 == 1 ? 1980 + key % 80
                               : 1 + key % 60;
}

/* Keys differ in length, and some start with others. */
static size_t length_of(uint64_t key)
{
    return 7 + key % 2;
}

static bool is_written(uint64_t key, int commit)
{
    return key % 3 && (!commit || rc_hash_mix((uint64_t)commit, key) % 8 == 0);
}

static void every_value_is_found_and_no_other(void **state)
{
    (void)state;
    static uint8_t noise[LONGEST + KEYS];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)test_random(&seed);
    MDB_env *environment;
    assert_false(mdb_env_create(&environment) || mdb_env_set_mapsize(environment, 1 << 26) ||
                 mdb_env_open(environment, test_path("file"),
                              MDB_NOSUBDIR | MDB_NOLOCK | MDB_WRITEMAP | MDB_NOSYNC, 0600));
    for (int commit = 0; commit < COMMITS; commit++) {
        MDB_txn *transaction;
        MDB_dbi table;
        assert_false(mdb_txn_begin(environment, NULL, 0, &transaction) ||
                     mdb_dbi_open(transaction, NULL, 0, &table));
        for (uint64_t key = 0; key < KEYS; key++)
            assert_false(is_written(key, commit) &&
                         mdb_put(transaction, table, &(MDB_val){length_of(key), &(uint64_t){key / 2}},
                                 &(MDB_val){size_of(key, commit), noise + key}, 0));
        assert_false(mdb_txn_commit(transaction));
    }
    MDB_stat statistics;
    assert_true(mdb_env_stat(environment, &statistics) == 0 && statistics.ms_depth > 1);
    mdb_env_close(environment);

    rc_error error;
    rc_bytes value = {0};
    rc_lmdb_reader *pages = rc_lmdb_reader_open(test_path("file"), &error);
    assert_non_null(pages);
    for (uint64_t key = 0; key < KEYS; key++) {
        int last = COMMITS - 1;
        while (last >= 0 && !is_written(key, last))
            last--;
        rc_lookup result = rc_lmdb_reader_find(pages, &(uint64_t){key / 2}, length_of(key), &value, &error);
        assert_int_equal(result, last < 0 ? RC_NOT_FOUND : RC_FOUND);
        assert_true(last < 0 ||
                    (value.size == size_of(key, last) && memcmp(value.data, noise + key, value.size) == 0));
    }
    rc_bytes_clear(&value);
    rc_lmdb_reader_close(pages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_value_is_found_and_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
