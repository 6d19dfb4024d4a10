/* A receive may have come from any send nearby, even one that depends on it. The walk still has to end. */
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"

#include <sys/resource.h>

static fake_value exchange(fake_run *run, const char *name, const fake_value *sent, uint64_t digest)
{
    fake_call call = {
        .name = name, .flags = RC_OPERATOR_COLLECTIVE, .line = 2, .reads = sent, .read_count = sent != NULL};
    return fake_kernel(run, call, digest);
}

/* Two stages of a pipeline, with two batches in a step. The first stage starts with `first`. */
static void write_pipeline(const char *name, uint64_t first)
{
    fake_run stages[2] = {fake_begin(name)};
    stages[1] = stages[0];
    stages[1].flow = rc_flow_new(stages[0].writer, stages[0].sites);
    rc_process *second = rc_writer_process(stages[1].writer, 1);
    rc_facts_set(&second->facts, RC_FACT_RANK, "1");
    second->ended = true;
    fake_value value = fake_kernel(&stages[0], (fake_call){.name = "embed", .line = 1}, first);
    for (int turn = 0; turn < 4; turn++) {
        exchange(&stages[turn % 2], "c10d::send", &value, 0);
        value = exchange(&stages[1 - turn % 2], "c10d::recv_", NULL, value.digest);
        value = fake_kernel(&stages[1 - turn % 2],
                            (fake_call){.name = "layer", .line = 3, .reads = &value, .read_count = 1},
                            value.digest + 10);
    }
    fake_step(&stages[0], &value, 1);
    rc_flow_end(stages[1].flow, true);
    fake_end(&stages[0]);
}

static void ranks_that_send_to_each_other(void **state)
{
    (void)state;
    write_pipeline("a", 1);
    write_pipeline("b", 2);
    fake_diff diff = fake_compare("a", "b", (rc_diff_options){0});
    assert_int_equal(diff.finding.verdict, RC_DIVERGED);
    assert_string_equal(diff.finding.origins.items[0].sides[0].site->name, "embed");
    fake_diff_clear(&diff);
}

int main(void)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){5, 5});
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranks_that_send_to_each_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
