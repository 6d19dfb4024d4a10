#include "diff/accept.h"
#include "tests/unit/support.h"

static size_t matching_line(const void *text, size_t size)
{
    rc_site site = {.name = "aten::index_put_"};
    rc_origin origin = {.sides = {{.site = &site}, {.site = &site}},
                        .sources = {{.file = "/home/me/my project/train.py", .line = 16}},
                        .source_count = 1,
                        .cause = RC_CAUSE_ATOMIC_ORDER};
    rc_accept_list list = {0};
    rc_error error;
    assert_true(rc_accept_parse(&list, "known.txt", text, size, &error));
    const rc_accepted *entry = rc_accept_find(&list, &origin);
    size_t number = entry ? entry->number : 0;
    rc_accept_clear(&list);
    return number;
}

#define MATCHING_LINE(text) matching_line(text, sizeof(text) - 1)

static void every_word_of_a_line_must_match(void **state)
{
    (void)state;
    assert_int_equal(MATCHING_LINE("aten::index_put_"), 1);
    assert_int_equal(MATCHING_LINE("index_put*  train.py:16  Atomic-Order"), 1);
    assert_int_equal(MATCHING_LINE("\"my project/train.py:16\""), 1);
    assert_int_equal(MATCHING_LINE("index_put* train.py:17\nrain.py:16\nindex_put_ race\nindex"), 0);
    assert_int_equal(MATCHING_LINE(""), 0);
}

static void lists_are_read_as_editors_save_them(void **state)
{
    (void)state;
    assert_int_equal(MATCHING_LINE("\xEF\xBB\xBF# known\r\n\r\n\t train.py:16\t# ours\r\n"), 3);
    assert_int_equal(MATCHING_LINE("mm\rtrain.py:16#ours"), 2);
    assert_int_equal(MATCHING_LINE("atomic-order\xC2\xA0\xE2\x80\x9Cmy project/train.py:16\xE2\x80\x9D"), 1);
    assert_int_equal(MATCHING_LINE("\xE2\x80\x98my project/train.py:16\xE2\x80\x99"), 1);
    assert_int_equal(MATCHING_LINE("\xFF\xFE\r\0\n\0*\0p\0u\0t\0*\0"), 2);
}

static void a_bad_line_is_named_by_number(void **state)
{
    (void)state;
    static const char *const lines[][2] = {{"train.py:x", "FILE:LINE"},
                                           {"train.py", "needs a line number"},
                                           {"the old race", "second kernel"},
                                           {"\"open", "not closed"},
                                           {"$%!", "not a kernel"},
                                           {"race argument", "second cause"},
                                           {"16", "not a kernel"},
                                           {"atomic-ordr", "not a kernel"},
                                           {"a.py:1 b.py:2", "second source line"}};
    for (size_t i = 0; i < RC_COUNT(lines); i++) {
        char *text = rc_string_format("# fine\r\nmm\r\n%s\r\n", lines[i][0]);
        rc_accept_list list = {0};
        rc_error error;
        assert_false(rc_accept_parse(&list, "known.txt", text, strlen(text), &error));
        assert_non_null(strstr(error.message, "known.txt, line 3:"));
        assert_non_null(strstr(error.message, lines[i][1]));
        rc_accept_clear(&list);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_word_of_a_line_must_match),
        cmocka_unit_test(lists_are_read_as_editors_save_them),
        cmocka_unit_test(a_bad_line_is_named_by_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
