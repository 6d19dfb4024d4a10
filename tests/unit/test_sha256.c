/* SHA-256 against known answers. */
#include "base/memory.h"
#include "base/sha256.h"
#include "tests/unit/support.h"

#include <stdio.h>
#include <string.h>

/* The empty message and the next three are NIST's examples. The others, from Python's hashlib, lie on each
 * side of the lengths at which the padding takes another block, or have bytes above 127. */
static const struct {
    const char *text;
    size_t repeats;
    const char *answer;
} known[] = {
    {"", 1, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    {"abc", 1, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"},
    {"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq", 1,
     "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"},
    {"a", 1000000, "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0"},
    {"a", 55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318"},
    {"a", 56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a"},
    {"a", 63, "7d3e74a05d7db15bce4ad9ec0658ea98e3f06eeecf16b4c6fff2da457ddc2f34"},
    {"a", 64, "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"},
    {"a", 65, "635361c48bb9eab14198e76ea8ab7f1a41685d6ad62aa9146d301d4f17eb0ae0"},
    {"a", 119, "31eba51c313a5c08226adf18d4a359cfdfd8d2e816b13f4af952f7ea6584dcfb"},
    {"a", 120, "2f3d335432c70b580af0e8e1b3674a7c020d683aa5f73aaaedfdc55af904c21c"},
    {"é", 100, "f42ec48e1e4b487e590e0b3d4e58437c8327efa855d769709f4942a4f73a7eb6"},
};

static void it_gives_the_known_answers(void **state)
{
    (void)state;
    for (size_t i = 0; i < RC_COUNT(known); i++) {
        size_t length = strlen(known[i].text);
        char *message = rc_memory_new(known[i].repeats * length + 1, 1);
        for (size_t j = 0; j < known[i].repeats; j++)
            memcpy(message + j * length, known[i].text, length);
        rc_sha256 sum = rc_sha256_of(message, known[i].repeats * length);
        char hex[2 * sizeof sum.bytes + 1];
        for (size_t j = 0; j < sizeof sum.bytes; j++)
            snprintf(hex + 2 * j, 3, "%02x", sum.bytes[j]);
        assert_string_equal(hex, known[i].answer);
        free(message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_gives_the_known_answers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
