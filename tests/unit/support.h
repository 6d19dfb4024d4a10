#ifndef RC_TESTS_SUPPORT_H
#define RC_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* A seeded generator: every property test is repeatable. */
uint64_t test_random(uint64_t *state);
uint64_t test_below(uint64_t *state, uint64_t limit);

/* A path in a folder of this process's own, which is removed when it exits. Valid for the next few calls. */
const char *test_path(const char *name);

#endif
