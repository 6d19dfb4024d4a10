/* Long runs are compared without reading the blocks on which they agree. That must change no answer. */
#include "diff/verdict/equal_prefix.h"
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"

#define NEVER UINT64_MAX

/* The steps at which things happen. */
typedef struct script {
    uint64_t end, weights_differ, metric_differs, extra_reading, other_line, unseen, second_optimizer;
} script;

static const script plain = {4200, NEVER, NEVER, NEVER, NEVER, NEVER, NEVER};

static void write_run(const char *name, script plan, bool has_prefix_hashes)
{
    fake_run run = fake_begin(name);
    rc_writer_process(run.writer, 0)->has_prefix_hashes = has_prefix_hashes;
    for (uint64_t step = 0; step < plan.end; step++) {
        fake_value loss = fake_kernel(&run, (fake_call){.name = "sum", .line = 2},
                                      2 * step + (step == plan.metric_differs));
        for (int i = 0; i < 2 + (step == plan.extra_reading); i++)
            fake_read_back(&run, 3, loss);
        if (step == 0 || step == plan.other_line)
            fake_read_back(&run, 4, loss);
        fake_value state[2] = {fake_kernel(&run, (fake_call){.name = "add", .line = 5},
                                           ~(2 * step + (step == plan.weights_differ)))};
        state[1] = step == plan.unseen ? (fake_value){.flags = RC_TENSOR_OPAQUE} : state[0];
        fake_add(&run, (fake_call){.name = "SGD.step",
                                   .kind = RC_STATE,
                                   .reads = state,
                                   .read_count = 2,
                                   .signature = step == plan.second_optimizer ? 2 : 1});
        rc_flow_free_buffer(run.flow, loss.buffer);
        rc_flow_free_buffer(run.flow, state[0].buffer);
    }
    fake_end(&run);
}

static void assert_same_strings(const rc_strings *a, const rc_strings *b)
{
    assert_int_equal(a->count, b->count);
    for (size_t i = 0; i < a->count; i++)
        assert_string_equal(a->items[i], b->items[i]);
}

static void check(script a, script b, rc_verdict verdict, uint64_t step)
{
    fake_diff diffs[2];
    for (int i = 0; i < 2; i++) {
        write_run("a", a, i);
        write_run("b", b, i);
        diffs[i] = fake_compare("a", "b", (rc_diff_options){0});
    }
    const rc_finding *read = &diffs[0].finding, *skipped = &diffs[1].finding;
    assert_int_equal(read->verdict, verdict);
    assert_int_equal(skipped->verdict, verdict);
    if (verdict == RC_DIVERGED)
        assert_int_equal(skipped->origins.items[0].step, step);
    assert_int_equal(skipped->weights, read->weights);
    assert_int_equal(skipped->metrics, read->metrics);
    assert_int_equal(skipped->ledger.matched[RC_COMPARED_STEP], read->ledger.matched[RC_COMPARED_STEP]);
    assert_int_equal(skipped->ledger.matched[RC_COMPARED_VALUE], read->ledger.matched[RC_COMPARED_VALUE]);
    assert_same_strings(&skipped->notes, &read->notes);
    assert_same_strings(&skipped->ledger.open, &read->ledger.open);
    fake_diff_clear(&diffs[0]);
    fake_diff_clear(&diffs[1]);
}

static void one_differing_step_is_found_on_either_side_of_a_boundary(void **state)
{
    (void)state;
    static const uint64_t steps[] = {7, 1023, 2047, 2048, 4096, 4199};
    for (size_t i = 0; i < RC_COUNT(steps); i++) {
        script weights = plain, metric = plain;
        weights.weights_differ = metric.metric_differs = steps[i];
        check(plain, weights, RC_DIVERGED, steps[i]);
        check(metric, plain, RC_DIVERGED, steps[i]);
    }
}

static void notes_and_doubts_are_those_of_a_full_reading(void **state)
{
    (void)state;
    script extra = plain, other = plain, unseen = plain, shorter = plain, second = plain;
    extra.extra_reading = other.other_line = 4100;
    unseen.unseen = second.second_optimizer = 1500;
    shorter.end = 4096;
    check(plain, plain, RC_IDENTICAL, 0);
    check(plain, extra, RC_INCONCLUSIVE, 0);
    check(other, plain, RC_IDENTICAL, 0);
    check(unseen, unseen, RC_INCONCLUSIVE, 0);
    check(plain, shorter, RC_INCONCLUSIVE, 0);
    check(second, second, RC_IDENTICAL, 0);
    script bent = second;
    bent.weights_differ = second.second_optimizer;
    check(second, bent, RC_DIVERGED, bent.weights_differ);
}

static void blocks_that_agree_are_passed_over(void **state)
{
    (void)state;
    script late = plain;
    late.weights_differ = late.metric_differs = 4100;
    write_run("a", plain, true);
    write_run("b", late, true);
    fake_diff diff = fake_compare("a", "b", (rc_diff_options){0});
    rc_differ differ = {.runs = {diff.runs[0], diff.runs[1]}, .finding = &diff.finding};
    assert_int_equal(rc_equal_prefix_find(&differ, &(rc_process_pair){0}, RC_STEPS).count, 3072);
    assert_int_equal(rc_equal_prefix_find(&differ, &(rc_process_pair){0}, RC_OUTCOMES).count, 7168);
    fake_diff_clear(&diff);
}

/* Each step logs a timing 64 times, so 64 steps fill a stretch. In the step `real` it logs a result instead.
 */
static void write_timings(const char *name, uint64_t side, uint64_t real)
{
    fake_run run = fake_begin(name);
    for (uint64_t step = 0; step < 460; step++) {
        fake_value timing =
            fake_kernel(&run, (fake_call){.name = "tensor", .kind = RC_IMPORT, .line = 1}, 4 * step + side);
        fake_add(&run, (fake_call){.name = "numbers",
                                   .kind = RC_INSPECT,
                                   .flags = RC_INSPECT_LITERAL,
                                   .reads = &timing,
                                   .read_count = 1});
        fake_call call = {.name = "median", .line = 2, .reads = &timing, .read_count = 1};
        fake_value logged = fake_kernel(&run, step == real ? (fake_call){.name = "sum", .line = 2} : call,
                                        4 * step + 2 + side);
        for (int i = 0; i < 64; i++)
            fake_read_back(&run, 3, logged);
        fake_value weight = fake_kernel(&run, (fake_call){.name = "add", .line = 5}, ~step);
        fake_step(&run, &weight, 1);
        rc_flow_free_buffer(run.flow, timing.buffer);
        rc_flow_free_buffer(run.flow, logged.buffer);
        rc_flow_free_buffer(run.flow, weight.buffer);
    }
    fake_end(&run);
}

static void a_conflict_is_found_after_many_that_do_not_count(void **state)
{
    (void)state;
    static const uint64_t steps[] = {191, 192, 300, 459, NEVER};
    for (size_t i = 0; i < RC_COUNT(steps); i++) {
        write_timings("a", 0, steps[i]);
        write_timings("b", 1, steps[i]);
        fake_diff diff = fake_compare("a", "b", (rc_diff_options){0});
        assert_int_equal(diff.finding.verdict, steps[i] == NEVER ? RC_IDENTICAL : RC_DIVERGED);
        if (steps[i] != NEVER)
            assert_int_equal(diff.finding.origins.items[0].step, steps[i]);
        fake_diff_clear(&diff);
    }
}

static void the_steps_of_several_optimizers_are_given_no_number(void **state)
{
    (void)state;
    script longer = plain;
    longer.second_optimizer = 3;
    longer.end = 12;
    script shorter = longer;
    shorter.end = 10;
    write_run("a", longer, true);
    write_run("b", shorter, true);
    fake_diff diff = fake_compare("a", "b", (rc_diff_options){0});
    assert_int_equal(diff.finding.ledger.open.count, 1);
    assert_non_null(strstr(diff.finding.ledger.open.items[0], "b stops stepping one of its optimizers"));
    fake_diff_clear(&diff);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_differing_step_is_found_on_either_side_of_a_boundary),
        cmocka_unit_test(notes_and_doubts_are_those_of_a_full_reading),
        cmocka_unit_test(blocks_that_agree_are_passed_over),
        cmocka_unit_test(a_conflict_is_found_after_many_that_do_not_count),
        cmocka_unit_test(the_steps_of_several_optimizers_are_given_no_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
