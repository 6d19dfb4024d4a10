/* NaNs in runs that have no sketches at all, as on a GPU without --measure. */
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"
#include "trace/digest/digest.h"

enum {
    LENGTH = 300
};

static uint64_t digest_of(uint32_t bits)
{
    uint32_t elements[LENGTH];
    for (size_t i = 0; i < LENGTH; i++)
        elements[i] = bits;
    rc_tensor tensor = {.data = elements, .dtype = RC_FLOAT32, .rank = 1, .sizes = &(int64_t){LENGTH}};
    rc_view view;
    assert_true(rc_view_init(&view, &tensor));
    return rc_digest_view(&view);
}

/* From step 4 on, each element of the weight has these bits. */
static void train(const char *name, uint32_t bits)
{
    fake_run run = fake_begin(name);
    fake_value weight = {.buffer = ++run.buffers, .length = LENGTH};
    for (uint32_t step = 0; step < 9; step++) {
        weight.digest = digest_of(step < 4 ? step : bits);
        fake_add(&run, (fake_call){.name = "update", .write = &weight});
        fake_step(&run, &weight, 1);
    }
    fake_add(&run, (fake_call){.name = "last",
                               .kind = RC_INSPECT,
                               .flags = RC_INSPECT_WEIGHT,
                               .reads = &weight,
                               .read_count = 1});
    fake_end(&run);
}

static void a_weight_of_nans_is_known_by_its_digest(void **state)
{
    (void)state;
    train("finite", 0x3F800000);
    train("nan", 0x7FFFFFFF);
    fake_diff diff = fake_compare("finite", "nan", (rc_diff_options){0});
    const rc_non_finite *found = &diff.finding.non_finite;
    assert_false(found->in_run[0]);
    assert_true(found->in_run[1] && found->is_nan);
    assert_int_equal(found->origin.step, 4);
    assert_int_equal(found->origin.relation, RC_UNRECORDED);
    fake_diff_clear(&diff);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_weight_of_nans_is_known_by_its_digest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
