#include "diff/accept.h"
#include "tests/fuzz/fuzz.h"

static void make_seeds(void)
{
    static const char list[] = "\xEF\xBB\xBF# known\r\naten::index_put*  train.py:16  atomic-order # ours\n"
                               "'void k<[a-z]*>(int)'\xC2\xA0\xE2\x80\x9C./my model.py:40\xE2\x80\x9D\r";
    static const char wide[] = "\xFF\xFE*\0m\0m\0\n\0";
    fuzz_add_seed(NULL, 0, list, sizeof list - 1);
    fuzz_add_seed(NULL, 0, wide, sizeof wide - 1);
}

static void test(const uint8_t *data, size_t size)
{
    static const rc_site sites[2] = {{.name = "aten::index_put_"}, {.name = "void k<float>(int)"}};
    static const rc_origin origin = {.sides = {{.site = &sites[0]}, {.site = &sites[1]}},
                                     .sources = {{.file = "project/train.py", .line = 16}},
                                     .source_count = 1,
                                     .cause = RC_CAUSE_ATOMIC_ORDER};
    rc_accept_list list = {0};
    rc_error error;
    if (rc_accept_parse(&list, "list", data, size, &error)) {
        const rc_accepted *entry = rc_accept_find(&list, &origin);
        FUZZ_REQUIRE(!entry || entry->kernel || entry->file || entry->has_cause);
    }
    rc_accept_clear(&list);
}

const fuzz_target fuzz_accept = {"accept", NULL, make_seeds, test};
