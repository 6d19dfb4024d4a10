#include "store/block.h"
#include "store/folder.h"
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KERNELS = 10000,
    KERNELS_A_STEP = 100
};

static void write_chain(const char *name, uint64_t last_digest)
{
    rc_error error;
    fake_run run = fake_begin(name);
    fake_value value = fake_kernel(&run, (fake_call){.name = "zeros", .line = 1}, 0);
    for (uint64_t i = 1; i <= KERNELS; i++) {
        fake_call call = {.name = "add",
                          .line = 1 + (uint32_t)(i % 300),
                          .reads = &value,
                          .read_count = 1,
                          .scalar = -(int64_t)i};
        value = fake_kernel(&run, call, i == KERNELS ? last_digest : i * 0x9E3779B97F4A7C15U);
        if (i % KERNELS_A_STEP == 0)
            fake_step(&run, &value, 1);
        if (i % 1777 == 0)
            assert_true(rc_writer_commit(run.writer, &error));
    }
    fake_end(&run);
}

static void events_read_back_across_blocks_and_commits(void **state)
{
    (void)state;
    write_chain("run", KERNELS * 0x9E3779B97F4A7C15U);
    rc_error error;
    rc_run *run = rc_run_open(test_path("run"), &error);
    assert_non_null(run);
    assert_int_equal(rc_run_process(run, 0)->kernels, KERNELS + 1);
    assert_int_equal(rc_run_process(run, 0)->steps, KERNELS / KERNELS_A_STEP);
    for (uint64_t i = KERNELS; i > 1; i--) {
        rc_node node = rc_run_node(run, 0, i + (i - 1) / KERNELS_A_STEP);
        assert_string_equal(node.site->name, "add");
        assert_int_equal(node.site->lines[0].number, 1 + i % 300);
        assert_int_equal(node.event->step, (i - 1) / KERNELS_A_STEP);
        assert_int_equal(node.event->scalars[0], -i);
        assert_int_equal(node.event->operands[1].digest, i * 0x9E3779B97F4A7C15U);
        assert_int_equal(node.event->operands[0].writer_count, 1);
        assert_int_equal(node.event->operands[0].writers[0].event, i - 1 + (i - 2) / KERNELS_A_STEP);
        rc_run_trim(run);
    }
    assert_true(rc_run_check(run, &error));
    rc_run_close(run);
}

static void a_live_run_is_refused(void **state)
{
    (void)state;
    rc_error error;
    fake_run live = fake_begin("live");
    assert_true(rc_writer_commit(live.writer, &error));
    assert_null(rc_run_open(test_path("live"), &error));
    assert_non_null(strstr(error.message, "still being recorded"));
    assert_false(rc_folder_join(test_path("live"), NULL, true, &error));
    fake_end(&live);
}

/* The runs differ only at their very end, which is what damage could hide. */
static void damage_never_gives_identical(void **state)
{
    (void)state;
    write_chain("a", 1);
    write_chain("b", 2);
    int file = open(test_path("b/part-0.mdb"), O_RDWR);
    struct stat status;
    assert_int_equal(fstat(file, &status), 0);
    size_t size = (size_t)status.st_size, refused = 0;
    uint8_t *whole = rc_memory_new(size, 1);
    assert_int_equal(pread(file, whole, size, 0), size);
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        uint64_t noise[4] = {test_random(&seed), test_random(&seed), 0, UINT64_MAX};
        off_t page = (off_t)test_below(&seed, size / 4096) * 4096,
              at = page + (off_t)test_below(&seed, round % 2 ? 64 : 4064);
        assert_int_equal(pwrite(file, whole, size, 0), size);
        assert_true(round % 10 ? pwrite(file, noise + round % 4, 1 + test_below(&seed, 8), at) > 0
                               : ftruncate(file, at) == 0);
        rc_error error;
        rc_finding finding = {0};
        rc_run *a = rc_run_open(test_path("a"), &error), *b = rc_run_open(test_path("b"), &error);
        if (b && rc_diff(a, b, &(rc_diff_options){.strict = true}, &finding, &error))
            assert_int_not_equal(finding.verdict, RC_IDENTICAL);
        else
            refused += strstr(error.message, "damaged") != NULL;
        rc_finding_clear(&finding);
        rc_run_close(a);
        rc_run_close(b);
    }
    assert_true(refused >= 30);
    free(whole);
    close(file);
}

/* Checksums stop accidents. These are the bytes behind a checksum that someone has recomputed. */
static void decoders_survive_any_bytes(void **state)
{
    (void)state;
    rc_bytes valid[2] = {0};
    rc_block_encoder encoder = {0};
    for (uint64_t i = 1; i <= 20; i++) {
        rc_operand operand = {
            .buffer = i, .digest = i % 3, .writer_count = 1, .writers = &(rc_ref){i - 1, 0, 0}};
        rc_block_add(&encoder, &(rc_event){.operand_count = 1, .operands = &operand, .drew = true},
                     (rc_ref){.event = i});
    }
    rc_block_encode(&encoder, &valid[0]);
    rc_block_clear(&encoder);
    rc_site_put_operator(&valid[1], &(rc_operator){.name = "mm"});
    rc_site_put_slot(&valid[1], &(rc_tensor){.rank = 2, .sizes = (int64_t[]){3, 400}}, false);
    rc_site_put_launch(&valid[1], &(rc_launch){.name = "gemm"});
    uint64_t seed = 4;
    size_t accepted[2] = {0, 0};
    for (int round = 0; round < 20000; round++) {
        const rc_bytes *from = &valid[round % 2];
        size_t size = round % 7 ? from->size : test_below(&seed, from->size);
        uint8_t *bytes = rc_memory_copy(from->data, size);
        for (uint64_t changes = test_below(&seed, 4); size && changes--;)
            bytes[test_below(&seed, size)] = (uint8_t)test_random(&seed);
        void *decoded = round % 2 ? (void *)rc_site_decode(bytes, size)
                                  : (void *)rc_block_decode(bytes, size, (rc_ref){.event = 1}, 20, true);
        accepted[round % 2] += decoded != NULL;
        free(decoded);
        free(bytes);
    }
    for (int i = 0; i < 2; i++) {
        assert_in_range(accepted[i], 1000, 9000);
        rc_bytes_clear(&valid[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_read_back_across_blocks_and_commits),
        cmocka_unit_test(a_live_run_is_refused),
        cmocka_unit_test(damage_never_gives_identical),
        cmocka_unit_test(decoders_survive_any_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
