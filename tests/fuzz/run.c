/* The bytes of a part's file, as a disk or a copy would damage them. The run diverges from `plain`. */
#include "store/folder.h"
#include "tests/fuzz/fuzz.h"

static void prepare(void)
{
    rc_error error;
    FUZZ_REQUIRE(rc_folder_join(fuzz_path("b").text, NULL, true, &error));
}

static void make_seeds(void)
{
    rc_mapping file = fuzz_read(fuzz_sample("scaled/part-0.mdb").text);
    fuzz_add_seed(NULL, 0, file.data, file.size);
    rc_file_unmap(&file);
}

static void test(const uint8_t *data, size_t size)
{
    fuzz_write(fuzz_path("b/part-0.mdb").text, data, size);
    FUZZ_REQUIRE(fuzz_commands(fuzz_sample("plain").text, fuzz_path("b").text) != RC_IDENTICAL);
}

const fuzz_target fuzz_run = {"run", prepare, make_seeds, test};
