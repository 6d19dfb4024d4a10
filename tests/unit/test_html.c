/* The formatter, the bound on a page's size, and the alignment of listings. */
#include "report/html/page.h"
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"

#include <math.h>

enum {
    MANY = 150
};

static char longest[5000];

static void fill(rc_strings *list)
{
    for (int i = 0; i < MANY; i++)
        RC_PUSH(list, rc_string_copy(longest));
}

/* Every other line differs, or every eighth, which makes the most gaps. */
static void fill_listing(rc_listing *listing, size_t period)
{
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < 1000; i++)
            rc_listing_add(&listing->sides[side], longest, sizeof longest - 1,
                           2 * i + (side && i % period == 0), true);
    rc_listing_align(listing);
}

static void fill_chart_data(rc_chart_data *chart_data, const rc_site *site)
{
    chart_data->axis = rc_axis_over(UINT64_MAX / 4, UINT64_MAX / 2);
    chart_data->curves.items = rc_memory_new(RC_CURVE_LIMIT, sizeof(rc_curve));
    for (chart_data->curves.count = 0; chart_data->curves.count < RC_CURVE_LIMIT;
         chart_data->curves.count++) {
        rc_curve *curve = &chart_data->curves.items[chart_data->curves.count];
        curve->site = site;
        curve->axis = chart_data->axis;
        curve->points[0] = curve->points[1] = curve->pairs = 2;
        for (size_t i = 0; i < 3 * chart_data->axis.bins; i++) {
            rc_bin *bin = &(i % 3 == 2 ? curve->gaps : curve->values[i % 3])[i / 3];
            uint64_t position = chart_data->axis.first + i / 3 * chart_data->axis.width;
            rc_bin_add(bin, position, i % 3 == 2 ? 5e-324 : -1.7e308);
            rc_bin_add(bin, position + 1, 1.7e308);
            rc_bin_add(bin, position + 2, NAN);
        }
    }
    chart_data->spread.step_count = RC_SPREAD_COLUMNS;
    for (int i = 0; i < RC_SPREAD_ROWS; i++) {
        rc_spread_row row = {.name = rc_string_copy(longest), .last_name = rc_string_copy(longest)};
        memset(row.cells, 0xFF, sizeof row.cells);
        RC_PUSH(&chart_data->spread.rows, row);
    }
}

static void the_fullest_page_is_under_five_megabytes(void **state)
{
    (void)state;
    memset(longest, '"', sizeof longest - 1);
    fake_run run = fake_begin("a");
    fake_end(&run);
    fake_diff diff = fake_compare("a", "a", (rc_diff_options){0});
    rc_slot *slots = rc_memory_new(MANY, sizeof *slots);
    rc_launch launches[MANY];
    for (int i = 0; i < MANY; i++) {
        slots[i] = (rc_slot){.name = longest, .label = ""};
        launches[i] = (rc_launch){.name = longest};
    }
    rc_site site = {.name = longest,
                    .variant = longest,
                    .arguments = longest,
                    .settings = longest,
                    .origins = longest,
                    .module = longest,
                    .slots = slots,
                    .slot_count = MANY,
                    .read_count = MANY / 2,
                    .launches = launches,
                    .launch_count = MANY};
    rc_finding *finding = &diff.finding;
    fill(&finding->ledger.open);
    fill(&finding->notes);
    fill(&finding->could_race);
    for (int i = 0; i < 10 * MANY; i++)
        RC_PUSH(&finding->environment, (rc_change){.key = longest, .values = {longest, longest}});
    for (int i = 0; i < 100; i++) {
        rc_origin origin = {.sides = {{.site = &site}, {.site = &site}}, .remedy = rc_string_copy(longest)};
        rc_origin_add_source(&origin, &(rc_line){.file = longest, .function = longest, .text = longest},
                             "call");
        if (i < RC_PAGE_CODES) {
            fill(&origin.evidence);
            fill(&origin.sides[0].region);
            fill(&origin.sides[1].region);
        }
        RC_PUSH(&finding->origins, origin);
    }
    rc_page *page = rc_memory_new(1, sizeof *page);
    page->finding = finding;
    page->origins = finding->origins.items;
    page->origin_count = finding->origins.count;
    page->runs[0] = page->runs[1] = diff.runs[0];
    fill_chart_data(&page->chart_data, &site);
    for (int i = 0; i < RC_PAGE_CODES; i++) {
        fill_listing(&page->codes[i].source, 2);
        fill_listing(&page->codes[i].instructions, 8);
    }

    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    rc_page_print(file, page);
    fclose(file);
    assert_in_range(size, 3000000, 4999999);
    assert_non_null(strstr(text, "more, which <code>--json</code> lists"));
    assert_non_null(strstr(text, "</html>"));
    assert_null(strstr(text, "nan"));

    free(text);
    for (int i = 0; i < RC_PAGE_CODES; i++)
        rc_origin_code_clear(&page->codes[i]);
    rc_chart_data_clear(&page->chart_data);
    free(page);
    free(slots);
    fake_diff_clear(&diff);
}

static void rows_hold_each_line_once_and_in_order(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        rc_origin_code code = {0};
        rc_listing *listing = &code.source;
        for (int side = 0; side < 2; side++)
            for (uint64_t i = test_below(&seed, 30); i--;)
                rc_listing_add(&listing->sides[side], "x", 1, test_below(&seed, 4), false);
        rc_listing_align(listing);
        const rc_listing_lines *sides = listing->sides;
        size_t done[2] = {0, 0};
        for (size_t i = 0; i < listing->rows.count; i++) {
            const rc_listing_row *row = &listing->rows.items[i];
            for (int side = 0; side < 2; side++)
                if (row->lines[side])
                    assert_int_equal(row->lines[side], ++done[side]);
            if (!row->differs && sides[0].count && sides[1].count)
                assert_int_equal(sides[0].items[row->lines[0] - 1].key,
                                 sides[1].items[row->lines[1] - 1].key);
        }
        assert_int_equal(done[0], sides[0].count);
        assert_int_equal(done[1], sides[1].count);
        rc_origin_code_clear(&code);
    }
}

static void every_conversion_takes_its_arguments_and_is_escaped(void **state)
{
    (void)state;
    char *page;
    size_t size;
    rc_html out = {.file = open_memstream(&page, &size)};
    rc_html_put(&out, "<p>%u %x %ld %lld %c %5.1f %e %Lg %*d %.*s %-3s %zu%% %.2s %s</p>", 1U, 255U, -3L,
                -4LL, '<', 2.25, 1.0, 0.5L, 3, 7, 2, "<b>", "&", (size_t)9, "long", "\"last\"");
    assert_int_equal(fclose(out.file), 0);
    assert_string_equal(
        page, "<p>1 ff -3 -4 &lt;   2.2 1.000000e+00 0.5   7 &lt;b &amp;   9% lo… &quot;last&quot;</p>");
    free(page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_conversion_takes_its_arguments_and_is_escaped),
        cmocka_unit_test(the_fullest_page_is_under_five_megabytes),
        cmocka_unit_test(rows_hold_each_line_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
