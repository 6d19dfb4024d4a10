/* `diff --all` on long runs of which one is compiled. */
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"
#include "trace/hash.h"

#include <string.h>

enum {
    STEPS = 3000, /* to search each one's whole past would use up the walk's budget many times */
    LATE = 2900,
    UPDATES = 8,
    LAYERS = 8
};

static fake_value compute(fake_run *run, const char *name, uint32_t line, fake_value input, uint32_t flags)
{
    fake_call call = {.name = name, .line = line, .flags = flags, .reads = &input, .read_count = 1};
    return fake_kernel(run, call, rc_hash_mix_string(input.digest, name));
}

static fake_value activate(fake_run *run, uint32_t line, fake_value input, bool compiled)
{
    return compiled ? compute(run, "cpp_fused_exp_sum_0", line, input, RC_OPERATOR_GENERATED)
                    : compute(run, "aten::sum", line, compute(run, "aten::exp", line, input, 0), 0);
}

/* From step LATE on, a metric that owes nothing to the weights differs too. */
static void train(const char *name, bool compiled)
{
    fake_run run = fake_begin(name);
    fake_value weight = fake_kernel(&run, (fake_call){.name = "aten::ones", .line = 1}, 1);
    for (uint64_t step = 0; step < STEPS; step++) {
        fake_value loss = activate(&run, 2, weight, compiled);
        fake_read_back(&run, 3, loss);
        fake_value batch = fake_kernel(&run, (fake_call){.name = "aten::rand", .line = 4}, 100 + step);
        fake_read_back(&run, 6, activate(&run, 5, batch, compiled && step >= LATE));
        weight = loss;
        for (uint32_t i = 0; i < UPDATES; i++)
            weight = compute(&run, "aten::mul", 10 + i, weight, 0);
        fake_step(&run, &weight, 1);
    }
    fake_end(&run);
}

static void the_past_is_searched_once_and_a_late_origin_is_found(void **state)
{
    (void)state;
    train("eager", false);
    train("compiled", true);
    fake_diff diff = fake_compare("eager", "compiled", (rc_diff_options){.all = true});
    const rc_finding *finding = &diff.finding;
    for (size_t i = 0; i < finding->notes.count; i++)
        assert_null(strstr(finding->notes.items[i], "cut short"));
    assert_int_equal(finding->origins.count, 2);
    assert_int_equal(finding->origins.items[0].step, 0);
    assert_int_equal(finding->origins.items[0].sources[0].line, 2);
    assert_int_equal(finding->origins.items[1].step, LATE);
    assert_int_equal(finding->origins.items[1].sources[0].line, 5);
    assert_int_equal(finding->origins.items[1].count, STEPS - LATE);
    fake_diff_clear(&diff);
}

static fake_value combine(fake_run *run, const char *name, uint32_t line, fake_value a, fake_value b)
{
    fake_call call = {.name = name, .line = line, .reads = (fake_value[]){a, b}, .read_count = 2};
    return fake_kernel(run, call, rc_hash_mix_string(rc_hash_mix(a.digest, b.digest), name));
}

/* Its layers have one line and one shape, and it has more kernels than one comparison visits. */
static void train_layers(const char *name, bool compiled)
{
    fake_run run = fake_begin(name);
    fake_value weights[LAYERS], gradients[LAYERS];
    for (uint64_t i = 0; i < LAYERS; i++)
        weights[i] = fake_kernel(&run, (fake_call){.name = "aten::normal_", .line = 1}, i + 1);
    for (uint64_t step = 0; step < STEPS; step++) {
        fake_value value = fake_kernel(&run, (fake_call){.name = "aten::rand", .line = 2}, 100 + step);
        for (size_t i = 0; i < LAYERS; i++)
            value = activate(&run, 4, combine(&run, "aten::mm", 3, value, weights[i]), compiled);
        if (step % 100 == 99)
            fake_read_back(&run, 5, value);
        for (size_t i = LAYERS; i--;)
            gradients[i] = value =
                activate(&run, 7, combine(&run, "aten::mm", 6, value, weights[i]), compiled);
        for (size_t i = 0; i < LAYERS; i++)
            weights[i] = combine(&run, "aten::add", 8, weights[i], gradients[i]);
        fake_step(&run, weights, LAYERS);
    }
    fake_end(&run);
}

static void like_layers_are_not_mixed_up_where_a_comparison_ends(void **state)
{
    (void)state;
    train_layers("eager-layers", false);
    train_layers("compiled-layers", true);
    fake_diff diff = fake_compare("eager-layers", "compiled-layers", (rc_diff_options){.all = true});
    assert_int_equal(diff.finding.origins.count, 1);
    assert_int_equal(diff.finding.origins.items[0].sources[0].line, 4);
    fake_diff_clear(&diff);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_past_is_searched_once_and_a_late_origin_is_found),
        cmocka_unit_test(like_layers_are_not_mixed_up_where_a_comparison_ends)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
