/* The table of remedies. */
#include "diff/causes/kinds.h"
#include "tests/unit/support.h"

#include <string.h>

static void every_remedy_is_a_sentence_for_every_program(void **state)
{
    (void)state;
    for (rc_remedy remedy = 0; remedy < RC_REMEDY_COUNT; remedy++) {
        for (int for_pytorch = 0; for_pytorch < 2; for_pytorch++) {
            const char *text = rc_remedy_text(remedy, for_pytorch);
            assert_non_null(text);
            assert_int_equal(text[strlen(text) - 1], '.');
        }
    }
}

static void only_pytorch_programs_hear_of_pytorch(void **state)
{
    (void)state;
    static const char *const words[] = {"torch", "aten_", " nn.", "state_dict", "dataloader", "cpp_wrapper"};
    for (rc_remedy remedy = 0; remedy < RC_REMEDY_COUNT; remedy++)
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            assert_null(strcasestr(rc_remedy_text(remedy, false), words[i]));
    assert_non_null(strstr(rc_remedy_text(rc_cause_remedy(RC_CAUSE_RNG_STATE), true), "torch.manual_seed"));
}

static void every_cause_has_a_name(void **state)
{
    (void)state;
    for (rc_cause cause = 0; cause < RC_CAUSE_COUNT; cause++)
        assert_non_null(rc_cause_name(cause));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_remedy_is_a_sentence_for_every_program),
                                       cmocka_unit_test(only_pytorch_programs_hear_of_pytorch),
                                       cmocka_unit_test(every_cause_has_a_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
