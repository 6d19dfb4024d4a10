#include "tests/unit/support.h"
#include "trace/map.h"

#include <string.h>

static void it_behaves_like_an_array(void **state)
{
    (void)state;
    enum {
        KEYS = 300
    };
    uint64_t seed = 2, model[KEYS] = {0};
    rc_map map = {0};
    for (uint64_t round = 1; round < 20000; round++) {
        uint64_t key = test_below(&seed, KEYS);
        if (test_below(&seed, 2)) {
            *rc_map_insert(&map, key << 40) = model[key] = round;
        } else {
            rc_map_remove(&map, key << 40);
            model[key] = 0;
        }
        if (round % 3001 == 0) {
            rc_map_empty(&map);
            memset(model, 0, sizeof model);
        }
        size_t present = 0;
        for (key = 0; round % 50 == 0 && key < KEYS; key++) {
            assert_int_equal(rc_map_get(&map, key << 40), model[key]);
            present += model[key] != 0;
        }
        assert_true(round % 50 || present == map.count);
    }
    rc_map_clear(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_behaves_like_an_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
