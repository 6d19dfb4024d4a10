/* What the names and labels of a state's slots say. */
#include "store/state_slot.h"
#include "tests/unit/support.h"

#include <string.h>

static void each_slot_has_its_role_and_weight(void **state)
{
    (void)state;
    static const struct {
        const char *name, *label;
        rc_state_role role;
        const char *kind, *weight;
    } slots[] = {
        {"3", "up.weight", RC_STATE_PARAMETER, "", "up.weight"},
        {"3", "bag of words.weight", RC_STATE_PARAMETER, "", "bag of words.weight"},
        {"3._local_tensor", "up.weight", RC_STATE_PARAMETER, "", "up.weight"},
        {"weights", "", RC_STATE_PARAMETER, "", "weights"},
        {"3.exp_avg", "exp_avg of up.weight", RC_STATE_OF_OPTIMIZER, "exp_avg", "up.weight"},
        {"3.exp_avg._local_tensor", "exp_avg of up.weight", RC_STATE_OF_OPTIMIZER, "exp_avg", "up.weight"},
        {"3.sum of squares", "sum of squares of up.bias", RC_STATE_OF_OPTIMIZER, "sum of squares", "up.bias"},
        {"3.left.inverse", "left.inverse of up.bias", RC_STATE_OF_OPTIMIZER, "left.inverse", "up.bias"},
        {"0/mix of norms.mean", "mix of norms.mean", RC_STATE_BUFFER, "", "mix of norms.mean"},
    };
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++) {
        rc_state_slot read = rc_state_slot_read(&(rc_slot){.name = slots[i].name, .label = slots[i].label});
        assert_int_equal(read.role, slots[i].role);
        assert_int_equal(read.kind_length, strlen(slots[i].kind));
        assert_int_equal(strncmp(read.kind, slots[i].kind, read.kind_length), 0);
        assert_string_equal(read.weight, slots[i].weight);
    }
}

static bool share_family(const char *a, const char *b)
{
    return rc_state_slots_share_family(&(rc_slot){.name = a}, &(rc_slot){.name = b});
}

static void a_family_is_a_parameter_or_a_module(void **state)
{
    (void)state;
    assert_true(share_family("3", "3.exp_avg"));
    assert_false(share_family("3", "30"));
    assert_true(share_family("0/a.norm.mean", "0/a.norm.variance"));
    assert_false(share_family("0/a.norm.mean", "0/a.other.mean"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_slot_has_its_role_and_weight),
                                       cmocka_unit_test(a_family_is_a_parameter_or_a_module)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
