/* What replay says of results that are made up here. */
#include "replay/judgement.h"
#include "tests/unit/support.h"
#include "trace/view.h"

#include <math.h>

enum {
    COUNT = 16
};

typedef struct made_output {
    union {
        float floats[COUNT];
        int32_t integers[COUNT];
    } result, eager;
    double reference[COUNT];
} made_output;

static rc_values values_of(const void *data, rc_dtype dtype, size_t count)
{
    return (rc_values){{.data = data, .size = count * rc_dtype_size(dtype)}, dtype, count};
}

static rc_output output_of(const made_output *made, rc_dtype dtype, size_t count)
{
    return (rc_output){.first = values_of(&made->result, dtype, count),
                       .eager = values_of(&made->eager, dtype, count),
                       .reference = values_of(made->reference, RC_FLOAT64, count)};
}

static rc_output floats(made_output *made, size_t count, float result, float eager, double reference)
{
    for (size_t i = 0; i < count; i++) {
        made->result.floats[i] = result;
        made->eager.floats[i] = eager;
        made->reference[i] = reference;
    }
    return output_of(made, RC_FLOAT32, count);
}

static rc_output integer(made_output *made, int32_t result, int32_t right, bool is_exact)
{
    made->result.integers[0] = result;
    made->reference[0] = made->eager.integers[0] = right;
    rc_output output = output_of(made, RC_INT32, 1);
    output.is_exact = is_exact;
    return output;
}

typedef struct answer {
    rc_judgement judgement, sides[2];
    rc_cause cause;
    bool confirmed;
} answer;

/* Both sides have `count` outputs, and recorded their last. The traces suggested another order of a sum. */
static answer replay(rc_output *a, rc_output *b, size_t count, bool same_operator, char *no_reference)
{
    rc_results results[2] = {{2, 1, {.items = a, .count = count}, ""},
                             {2, 1, {.items = b, .count = count}, no_reference}};
    rc_subject subject = {
        .names = {"a", "b"},
        .digests = {rc_values_digest(&a[count - 1].first), rc_values_digest(&b[count - 1].first)},
        .same_operator = same_operator};
    rc_origin origin = {.cause = RC_CAUSE_REDUCTION_ORDER};
    rc_measurement measurement;
    rc_measurement_take(&measurement, results, &subject);
    rc_measurement_conclude(&measurement, &subject, &origin);
    answer found = {measurement.judgement,
                    {measurement.sides[0].accuracy.judgement, measurement.sides[1].accuracy.judgement},
                    origin.cause,
                    origin.confirmed};
    rc_measurement_clear(&measurement);
    rc_origin_clear(&origin);
    return found;
}

#define NEXT_TO_ONE (1 + 0x1p-23F)

static void a_last_bit_is_rounding_unless_an_output_went_unchecked(void **state)
{
    (void)state;
    made_output made[2];
    rc_output a = floats(&made[0], COUNT, 1, 1, 1), b = floats(&made[1], COUNT, NEXT_TO_ONE, 1, 1);
    answer found = replay(&a, &b, 1, false, "");
    assert_int_equal(found.judgement, RC_ROUNDING);
    assert_true(found.confirmed && found.cause == RC_CAUSE_REDUCTION_ORDER);
    assert_int_equal(replay(&a, &b, 1, false, "it writes values that no operator has").judgement,
                     RC_UNJUDGED);
}

static void a_wrong_fused_kernel_is_no_other_order(void **state)
{
    (void)state;
    made_output made[2];
    rc_output a = floats(&made[0], COUNT, 1, 1, 1), b = floats(&made[1], COUNT, 1.25F, 1, 1);
    answer found = replay(&a, &b, 1, false, "");
    assert_int_equal(found.judgement, RC_BEYOND_ROUNDING);
    assert_int_equal(found.sides[0], RC_ROUNDING);
    assert_int_equal(found.cause, RC_CAUSE_DIFFERENT_KERNEL);
}

static void an_operator_that_is_wrong_in_float32_is_blamed_in_that_run_alone(void **state)
{
    (void)state;
    made_output made[2];
    rc_output a = floats(&made[0], COUNT, 1, 1, 1), b = floats(&made[1], COUNT, 1.25F, 1.25F, 1);
    answer found = replay(&a, &b, 1, true, "");
    assert_int_equal(found.judgement, RC_BEYOND_ROUNDING);
    assert_int_equal(found.sides[0], RC_ROUNDING);
    assert_int_equal(found.sides[1], RC_BEYOND_ROUNDING);
    assert_true(!found.confirmed && found.cause == RC_CAUSE_UNKNOWN);

    b = floats(&made[1], COUNT, 1.0001F, 1.0001F, 1);
    assert_int_equal(replay(&a, &b, 1, true, "").judgement, RC_UNJUDGED);
}

static void no_run_is_blamed_if_the_references_differ(void **state)
{
    (void)state;
    made_output made[2];
    rc_output a = floats(&made[0], COUNT, 1, 1, 1), b = floats(&made[1], COUNT, 1.25F, 1.25F, 1.25);
    answer found = replay(&a, &b, 1, true, "");
    assert_int_equal(found.judgement, RC_BEYOND_ROUNDING);
    assert_int_equal(found.sides[0], RC_UNJUDGED);
    assert_int_equal(found.sides[1], RC_UNJUDGED);
}

static void a_by_product_does_not_speak_for_the_main_result(void **state)
{
    (void)state;
    made_output made[4];
    rc_output a[2] = {floats(&made[0], COUNT, 2, 2, 2), floats(&made[1], 2, 1, 1, 1)};
    rc_output b[2] = {floats(&made[2], COUNT, 3, 3, 3), floats(&made[3], 2, NEXT_TO_ONE, 1, 1)};
    assert_int_equal(replay(a, b, 2, false, "").judgement, RC_UNJUDGED);
    b[0] = floats(&made[2], COUNT, 2, 2, 2);
    assert_int_equal(replay(a, b, 2, false, "").judgement, RC_ROUNDING);
}

static void a_sum_of_integers_has_no_order(void **state)
{
    (void)state;
    made_output made[2];
    for (int is_exact = 0; is_exact < 2; is_exact++) {
        rc_output a = integer(&made[0], 100, 100, is_exact), b = integer(&made[1], 99, 100, is_exact);
        answer found = replay(&a, &b, 1, false, "");
        assert_int_equal(found.judgement, is_exact ? RC_BEYOND_ROUNDING : RC_UNJUDGED);
        assert_false(found.confirmed && found.cause == RC_CAUSE_REDUCTION_ORDER);
    }
}

static rc_judgement judge(double floor, rc_judgement row, char *unchecked, double gap)
{
    rc_site site = {.name = "fused"};
    rc_surveyed kernel = {.site = &site, .accuracy = {.judgement = row}, .unchecked = unchecked};
    rc_judged judged = rc_judge(&(rc_measurement){.judgement = RC_ROUNDING, .floor = floor},
                                &(rc_survey){.items = &kernel, .count = 1},
                                &(rc_gap){.site = gap ? &site : NULL, .values = {1, 1 - gap}, .size = gap});
    rc_judgement judgement = judged.judgement;
    assert_true(judged.grounds.count >= 2);
    rc_judged_clear(&judged);
    return judgement;
}

static void the_whole_is_rounding_only_if_every_part_is(void **state)
{
    (void)state;
    double single = rc_accuracy_floor(RC_FLOAT32), brain = rc_accuracy_floor(RC_BFLOAT16);
    assert_int_equal(judge(single, RC_ROUNDING, NULL, 1e-7), RC_ROUNDING);
    assert_int_equal(judge(single, RC_BEYOND_ROUNDING, NULL, 1e-7), RC_BEYOND_ROUNDING);
    assert_int_equal(judge(single, RC_ROUNDING, "a reason", 1e-7), RC_UNJUDGED);
    assert_int_equal(judge(single, RC_UNJUDGED, NULL, 1e-7), RC_UNJUDGED);
    assert_int_equal(judge(single, RC_ROUNDING, NULL, 5e-3), RC_UNJUDGED);
    assert_int_equal(judge(single, RC_ROUNDING, NULL, 0), RC_UNJUDGED);
    assert_int_equal(judge(brain, RC_ROUNDING, NULL, 5e-3), RC_ROUNDING);
    assert_int_equal(judge(brain, RC_ROUNDING, NULL, INFINITY), RC_UNJUDGED);
}

static void a_gap_is_a_share_of_the_larger_number(void **state)
{
    (void)state;
    assert_true(rc_gap_size(3, 4) == 0.25 && rc_gap_size(-1e308, 1e308) == 2);
    assert_true(rc_gap_size(0.0, -0.0) == 0 && rc_gap_size(NAN, -NAN) == 0);
    assert_true(isinf(rc_gap_size(1, NAN)) && isinf(rc_gap_size(INFINITY, 1)));
    rc_gap gap = {.site = &(rc_site){0}, .step = 3, .values = {2.302585, 2.302586}, .size = 4.3e-7};
    assert_string_equal(rc_gap_describe(&gap).text,
                        "2.302585 and 2.302586 in step 3, a relative gap of 4.3e-07");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_last_bit_is_rounding_unless_an_output_went_unchecked),
        cmocka_unit_test(a_wrong_fused_kernel_is_no_other_order),
        cmocka_unit_test(an_operator_that_is_wrong_in_float32_is_blamed_in_that_run_alone),
        cmocka_unit_test(no_run_is_blamed_if_the_references_differ),
        cmocka_unit_test(a_by_product_does_not_speak_for_the_main_result),
        cmocka_unit_test(a_sum_of_integers_has_no_order),
        cmocka_unit_test(the_whole_is_rounding_only_if_every_part_is),
        cmocka_unit_test(a_gap_is_a_share_of_the_larger_number)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
