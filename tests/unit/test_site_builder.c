/* A site that a thread recalls must be the one that it would have encoded. The channel and the places are
 * stand-ins. */
#include "record/guest/channel.h"
#include "record/guest/outline.h"
#include "record/guest/places.h"
#include "record/guest/site_builder.h"
#include "tests/unit/support.h"

#include <stdio.h>

static struct {
    uint64_t forks, encoded;
} fake;

uint64_t rc_channel_generation(void)
{
    return fake.forks;
}

bool rc_channel_first_use(uint64_t key)
{
    (void)key;
    fake.encoded++;
    return false;
}

void rc_channel_lock(void)
{
}

void rc_channel_unlock(void)
{
}

void rc_channel_break(void)
{
    fail();
}

void rc_channel_write(rc_record_type type, const void *first, size_t first_size, const void *second,
                      size_t second_size)
{
    (void)type, (void)first, (void)first_size, (void)second, (void)second_size;
}

const rc_interned_place *rc_place_find(uint32_t handle)
{
    static const rc_interned_place place = {.key = 7};
    return handle ? &place : NULL;
}

static const char *const words[] = {"one", "other"};

/* Each field takes the next bit of `*bits`. */
static uint32_t bit(uint64_t *bits)
{
    uint32_t low = *bits & 1;
    *bits >>= 1;
    return low;
}

typedef struct operands {
    rc_tensor tensor;
    int64_t sizes[2], strides[2];
    rc_scalar scalar;
    size_t count, scalar_count;
} operands;

static void vary(operands *made, uint64_t *bits)
{
    *made = (operands){.tensor.sizes = made->sizes};
    for (int d = 0; d < 2; d++) {
        made->sizes[d] = 2 + bit(bits);
        made->strides[d] = 2 + bit(bits);
    }
    made->tensor.strides = bit(bits) ? NULL : made->strides;
    made->tensor.name = words[bit(bits)];
    made->tensor.label = words[bit(bits)];
    made->tensor.dtype = bit(bits) ? RC_INT32 : RC_FLOAT32;
    made->tensor.rank = 2 - bit(bits);
    made->tensor.device = bit(bits);
    made->tensor.flags = bit(bits);
    made->scalar.name = words[bit(bits)];
    made->scalar.type = bit(bits) ? RC_SCALAR_REAL : RC_SCALAR_INTEGER;
    made->count = !bit(bits);
    made->scalar_count = !bit(bits);
}

enum {
    FIELDS = 44
};

static uint64_t key_of(rc_site_builder *builder, uint64_t bits, bool lasting)
{
    /* These two stay at one address whatever they say, as they do in the binding. */
    static char arguments[8], settings[8];
    snprintf(arguments, sizeof arguments, "a=%u", bit(&bits));
    snprintf(settings, sizeof settings, "s=%u", bit(&bits));
    operands reads, writes;
    vary(&reads, &bits);
    vary(&writes, &bits);
    rc_operator op = {.arguments = arguments,
                      .settings = settings,
                      .reads = &reads.tensor,
                      .read_count = reads.count,
                      .scalars = &reads.scalar,
                      .scalar_count = reads.scalar_count};
    op.name = words[bit(&bits)];
    op.variant = words[bit(&bits)];
    op.origins = words[bit(&bits)];
    op.kind = bit(&bits) ? RC_IMPORT : RC_KERNEL;
    op.flags = bit(&bits);
    op.threads = bit(&bits);
    op.place = bit(&bits);
    op.code = bit(&bits);
    op.source = bit(&bits);
    rc_site_builder_open(builder, &op, lasting);
    if (bit(&bits))
        rc_site_put_launch(&builder->items, &(rc_launch){.name = "launch"});
    if (bit(&bits))
        rc_site_put_slot(&builder->trace_slots, &writes.tensor, true);
    rc_result result = {.writes = &writes.tensor,
                        .write_count = writes.count,
                        .scalars = &writes.scalar,
                        .scalar_count = writes.scalar_count};
    return rc_site_builder_close(builder, bit(&bits) ? NULL : &result);
}

static void every_field_tells_two_sites_apart(void **state)
{
    (void)state;
    rc_site_builder recalled = {0}, encoded = {0};
    for (int field = 0; field < FIELDS; field++) {
        uint64_t before = key_of(&recalled, 0, true), after = key_of(&recalled, 1ULL << field, true);
        assert_int_equal(before, key_of(&encoded, 0, false));
        assert_int_equal(after, key_of(&encoded, 1ULL << field, false));
        assert_int_not_equal(before, after);
    }
    rc_site_builder_clear(&recalled);
    rc_site_builder_clear(&encoded);
}

static void ever_new_sites_are_right_and_take_bounded_memory(void **state)
{
    (void)state;
    rc_site_builder recalled = {0}, encoded = {0};
    uint64_t seed = 1, bits = 0;
    for (int round = 0; round < 250000; round++) {
        bits ^= 1ULL << test_below(&seed, FIELDS);
        assert_int_equal(key_of(&recalled, bits, true), key_of(&encoded, bits, false));
        assert_true(recalled.site_cache.all.size + recalled.site_cache.encodings.size < 17 << 20);
    }
    rc_site_builder_clear(&recalled);
    rc_site_builder_clear(&encoded);
}

static void a_site_is_encoded_once_and_again_after_a_fork(void **state)
{
    (void)state;
    rc_site_builder builder = {0};
    fake.encoded = 0;
    for (fake.forks = 0; fake.forks < 3; fake.forks++)
        for (int repeat = 0; repeat < 5; repeat++)
            key_of(&builder, 0, true);
    assert_int_equal(fake.encoded, 3);
    rc_site_builder_clear(&builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_tells_two_sites_apart),
        cmocka_unit_test(ever_new_sites_are_right_and_take_bounded_memory),
        cmocka_unit_test(a_site_is_encoded_once_and_again_after_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
