/* One value of a run, under a good checksum: a manifest, or a block of sites, events, steps or outcomes.
 *
 * An input is the number of a pair of runs, the number of a value of its second run, whether the first run
 * gets the value too, and the bytes that replace it. */
#include "store/database.h"
#include "store/folder.h"
#include "store/manifest.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

enum {
    PAIRS = 6,
    HEAD = 3,
    PROCESSES = 4, /* at most, and as many pieces of code */
};

typedef struct value {
    rc_key key;
    rc_bytes bytes;
} value;

typedef RC_ARRAY(value) values;

static values pairs[PAIRS][2];

/* All seeds of a pair make the same runs, and libFuzzer would keep only one if nothing told them apart. */
__attribute__((section("__libfuzzer_extra_counters"))) static volatile uint8_t chosen[PAIRS][32];

/* A part without a seal takes any manifests of processes. */
static void remove_seal(rc_bytes *text)
{
    rc_part part = {0};
    FUZZ_REQUIRE(rc_part_decode(&part, text->data, text->size));
    part.seal = 0;
    char *unsealed = rc_part_encode(&part);
    text->size = 0;
    rc_bytes_put(text, unsealed, strlen(unsealed));
    free(unsealed);
    rc_part_clear(&part);
}

static void load(values *into, const char *run)
{
    rc_error error;
    rc_database *database = rc_database_open(rc_path_format("%s/part-0.mdb", run).text, &error);
    FUZZ_REQUIRE(database);
    for (rc_table table = 'A'; table <= 'Z'; table++) {
        for (uint32_t i = 0; i <= PROCESSES; i++) {
            value found = {.key = table == RC_TABLE_CODE ? (rc_key){table, 0, i} : (rc_key){table, i, 0}};
            if (rc_database_get(database, found.key, &found.bytes, &error) != RC_FOUND)
                continue;
            if (table == RC_TABLE_PART)
                remove_seal(&found.bytes);
            RC_PUSH(into, found);
        }
    }
    rc_database_close(database);
}

static void store(const values *all, const char *name, const value *replacement)
{
    rc_error error;
    rc_path path = rc_path_format("%s/part-0.mdb", fuzz_path(name).text);
    unlink(path.text);
    rc_database *database = rc_database_create(path.text, &error);
    FUZZ_REQUIRE(database);
    for (size_t i = 0; i < all->count; i++)
        rc_database_put(database, all->items[i].key, all->items[i].bytes.data, all->items[i].bytes.size);
    if (replacement)
        rc_database_put(database, replacement->key, replacement->bytes.data, replacement->bytes.size);
    FUZZ_REQUIRE(rc_database_commit(database, false, &error));
    rc_database_close(database);
}

static void prepare(void)
{
    static const char *const samples[][2] = {{"plain", "scaled"}, {"scaled", "outline"}};
    rc_error error;
    for (size_t i = 0; i < PAIRS; i++) {
        size_t size;
        uint8_t *program = fuzz_graph_sample(i, &size);
        for (int side = 0; side < 2; side++) {
            rc_path run = i < RC_COUNT(samples) ? fuzz_sample(samples[i][side]) : fuzz_path("made");
            if (i >= RC_COUNT(samples))
                fuzz_graph_write(run.text, side, program, size);
            load(&pairs[i][side], run.text);
        }
        free(program);
    }
    FUZZ_REQUIRE(rc_folder_join(fuzz_path("a").text, NULL, true, &error));
    FUZZ_REQUIRE(rc_folder_join(fuzz_path("b").text, NULL, true, &error));
}

static void make_seeds(void)
{
    for (size_t pair = 0; pair < PAIRS; pair++) {
        for (size_t i = 0; i < pairs[pair][1].count; i++) {
            const rc_bytes *bytes = &pairs[pair][1].items[i].bytes;
            fuzz_add_seed((uint8_t[HEAD]){(uint8_t)pair, (uint8_t)i, 0}, HEAD, bytes->data, bytes->size);
        }
    }
}

static void test(const uint8_t *data, size_t size)
{
    if (size < HEAD)
        return;
    const values *pair = pairs[data[0] % PAIRS];
    size_t index = data[1] % pair[1].count;
    chosen[data[0] % PAIRS][index % sizeof *chosen] = 1;
    value replacement = {pair[1].items[index].key, {.data = (uint8_t *)data + HEAD, .size = size - HEAD}};
    store(&pair[0], "a", data[2] & 1 ? &replacement : NULL);
    store(&pair[1], "b", &replacement);
    fuzz_commands(fuzz_path("a").text, fuzz_path("b").text);
}

const fuzz_target fuzz_values = {"values", prepare, make_seeds, test};
