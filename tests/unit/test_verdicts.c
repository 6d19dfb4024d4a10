/* Which differences count, on runs small enough to write out. */
#include "diff/listing/text_diff.h"
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"

#include <ctype.h>

/* Each character of the script reads back a value: a capital on a line of its own, and others on one line.
 * '|' ends a step, and '-' one that changes nothing. */
static void write_readings(const char *name, const char *script)
{
    fake_run run = fake_begin(name);
    fake_value weight = fake_kernel(&run, (fake_call){.name = "zeros", .line = 1}, 0);
    for (; *script; script++) {
        weight.digest += *script == '|';
        if (*script == '|' || *script == '-')
            fake_step(&run, &weight, 1);
        else
            fake_read_back(&run, isupper(*script) ? (uint32_t)*script : 3,
                           fake_kernel(&run,
                                       (fake_call){.name = "sum",
                                                   .line = isupper(*script) ? 100 + (uint32_t)*script : 2},
                                       (uint64_t)tolower(*script)));
    }
    fake_end(&run);
}

static rc_verdict verdict_of(rc_diff_options options)
{
    fake_diff forward = fake_compare("a", "b", options), swapped = fake_compare("b", "a", options);
    rc_verdict verdict = forward.finding.verdict;
    assert_int_equal(swapped.finding.verdict, verdict);
    fake_diff_clear(&forward);
    fake_diff_clear(&swapped);
    return verdict;
}

static void readings_differ_only_where_both_runs_read(void **state)
{
    (void)state;
    static const struct {
        const char *a, *b;
        rc_verdict verdict;
    } table[] = {
        {"x|y|z|", "x|y|z|", RC_IDENTICAL},
        {"x|y|z|", "x|y|w|", RC_DIVERGED},
        {"x|y|z|", "x||z|", RC_IDENTICAL},       /* logs less often */
        {"|b||d||f|", "||c|||f|", RC_IDENTICAL}, /* at another interval */
        {"xy|z||", "x|y|z|", RC_IDENTICAL},      /* prefetches */
        {"0110", "0101", RC_DIVERGED},           /* the same values in another order */
        {"x|y|", "y|x|", RC_DIVERGED},
        {"abc", "wabc", RC_INCONCLUSIVE},      /* Python may add them up */
        {"x||z|", "|y||", RC_INCONCLUSIVE},    /* no match on the line */
        {"x|", "x|A", RC_IDENTICAL},           /* one does more */
        {"x|A", "x|B", RC_INCONCLUSIVE},       /* each has something of its own */
        {"x|y|", "x|Y|", RC_IDENTICAL},        /* one step's value moves to a line of its own */
        {"|y", "|Y", RC_IDENTICAL},            /* a line is reworded */
        {"|yy", "|YYY", RC_INCONCLUSIVE},      /* and its loop runs longer */
        {"x|yz|w|", "x|y-z|w|", RC_IDENTICAL}, /* marks the step that an overflow made idle */
        {"x|yz|w|", "x|y-z|v|", RC_DIVERGED},
        {"x|y", "x|y-", RC_IDENTICAL},
        {"x|y|z|", "x|y-z-", RC_DIVERGED}, /* has stopped learning */
        {"x|y|z|", "x|y|", RC_INCONCLUSIVE},
        {"x|", "x", RC_INCONCLUSIVE},
    };
    for (size_t i = 0; i < RC_COUNT(table); i++) {
        write_readings("a", table[i].a);
        write_readings("b", table[i].b);
        assert_string_equal(rc_verdict_name(verdict_of((rc_diff_options){0})),
                            rc_verdict_name(table[i].verdict));
    }
}

static void write_discarding(const char *name, uint64_t discarded)
{
    fake_run run = fake_begin(name);
    fake_value weight = fake_kernel(&run, (fake_call){.name = "zeros", .line = 1}, 0);
    fake_value unused = fake_kernel(
        &run, (fake_call){.name = "sum", .line = 2, .reads = &weight, .read_count = 1}, discarded);
    rc_flow_free_buffer(run.flow, unused.buffer);
    fake_step(&run, &weight, 1);
    fake_end(&run);
}

static void a_difference_that_dies_out_counts_only_when_strict(void **state)
{
    (void)state;
    write_discarding("a", 1);
    write_discarding("b", 2);
    assert_int_equal(verdict_of((rc_diff_options){.strict = true}), RC_DIVERGED);
    fake_diff diff = fake_compare("a", "b", (rc_diff_options){0});
    assert_int_equal(diff.finding.verdict, RC_IDENTICAL);
    assert_int_equal(diff.finding.notes.count, 1);
    assert_non_null(strstr(diff.finding.notes.items[0], "sum at train.py:2 differs at step 0"));
    fake_diff_clear(&diff);
}

static void unseen_weights_are_never_identical(void **state)
{
    (void)state;
    for (int side = 0; side < 2; side++) {
        fake_run run = fake_begin(side ? "b" : "a");
        fake_value weights[2] = {fake_kernel(&run, (fake_call){.name = "zeros"}, 0),
                                 {.flags = RC_TENSOR_OPAQUE}};
        fake_step(&run, weights, 2);
        fake_end(&run);
    }
    assert_int_equal(verdict_of((rc_diff_options){0}), RC_INCONCLUSIVE);
}

static void write_rows(const char *name, int64_t odd_scalar)
{
    enum {
        ROWS = 3000,
        ODD_ROW = 5
    };
    fake_run run = fake_begin(name);
    fake_value bank = {.buffer = ++run.buffers, .length = 16L * ROWS, .digest = 7 + (uint64_t)odd_scalar};
    for (uint64_t row = 0; row < ROWS; row++) {
        int64_t scalar = row == ODD_ROW ? odd_scalar : 0;
        fake_value slice = {
            .buffer = bank.buffer, .offset = 64 * row, .digest = 100 + 2 * row + (uint64_t)scalar};
        fake_add(&run, (fake_call){.name = "fill_", .line = 4, .write = &slice, .scalar = scalar});
    }
    fake_read_back(&run, 5, bank);
    fake_end(&run);
}

static void one_row_is_found_among_thousands(void **state)
{
    (void)state;
    write_rows("a", 0);
    write_rows("b", 1);
    fake_diff diff = fake_compare("a", "b", (rc_diff_options){0});
    assert_int_equal(diff.finding.verdict, RC_DIVERGED);
    assert_int_equal(diff.finding.origins.items[0].cause, RC_CAUSE_ARGUMENT);
    assert_int_equal(diff.finding.origins.items[0].sides[0].at.event, 5);
    fake_diff_clear(&diff);
}

static void write_two_stages(const char *name, bool compiled)
{
    fake_run run = fake_begin(name);
    fake_value value = fake_kernel(&run, (fake_call){.name = "aten::randn", .line = 1}, 1);
    fake_call call = {.flags = compiled ? RC_OPERATOR_GENERATED : 0, .reads = &value, .read_count = 1};
    const char *const names[2][2] = {{"aten::add", "aten::layer_norm"},
                                     {"cpp_fused_add_0", "cpp_fused_layer_norm_0"}};
    for (uint32_t stage = 0; stage < 2; stage++) {
        call.name = names[compiled][stage];
        call.line = 2 + stage;
        value = fake_kernel(&run, call, 10 * (stage + 1) + compiled);
    }
    fake_read_back(&run, 9, value);
    fake_end(&run);
}

static void a_fused_kernel_is_named_with_the_operators_that_it_replaced(void **state)
{
    (void)state;
    write_two_stages("a", false);
    write_two_stages("b", true);
    fake_diff diff = fake_compare("a", "b", (rc_diff_options){0});
    const rc_side *sides = diff.finding.origins.items[0].sides;
    assert_string_equal(sides[0].site->name, "aten::add");
    assert_string_equal(sides[1].site->name, "cpp_fused_add_0");
    assert_int_equal(sides[0].region.count, 1);
    fake_diff_clear(&diff);
}

static void generated_source_is_compared_by_line(void **state)
{
    (void)state;
    rc_bytes a = {0}, b = {0};
    rc_strings lines = {0};
    rc_bytes_put(&a, "one\n  two\nthree\n", 16);
    rc_bytes_put(&b, "one\n  2\nthree\nfour", 18);
    rc_text_diff(&a, &b, &lines);
    static const char *const expected[] = {"@ 2", "- two", "+ 2", "@ 4", "+ four"};
    assert_int_equal(lines.count, RC_COUNT(expected));
    for (size_t i = 0; i < RC_COUNT(expected); i++)
        assert_string_equal(lines.items[i], expected[i]);
    rc_strings_clear(&lines);
    rc_bytes_clear(&a);
    rc_bytes_clear(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_differ_only_where_both_runs_read),
        cmocka_unit_test(a_difference_that_dies_out_counts_only_when_strict),
        cmocka_unit_test(unseen_weights_are_never_identical),
        cmocka_unit_test(one_row_is_found_among_thousands),
        cmocka_unit_test(a_fused_kernel_is_named_with_the_operators_that_it_replaced),
        cmocka_unit_test(generated_source_is_compared_by_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
