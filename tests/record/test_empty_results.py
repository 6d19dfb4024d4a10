"""A result with no elements is a result: a search may find nothing in one run, and something in the other."""

import pytest

SEARCH = """
#include <reprocheck.h>
#include <stdlib.h>

static void read_back(const char *name, const rc_tensor *tensor)
{
    rc_scope_begin(&(rc_operator){.name = name, .kind = RC_READBACK, .reads = tensor, .read_count = 1});
    rc_scope_end(NULL);
}

static rc_tensor compute(const char *name, const int64_t *sizes)
{
    static const float values[9] = {1, 2, 3};
    rc_tensor result = {.name = "result", .data = values, .dtype = RC_FLOAT32, .rank = 2, .sizes = sizes};
    rc_scalar wanted = {"rows", RC_SCALAR_INTEGER, {.integer = sizes[0]}};
    result.buffer = rc_buffer_new();
    rc_scope_begin(&(rc_operator){.name = name, .scalars = &wanted, .scalar_count = 1});
    rc_scope_end(&(rc_result){.writes = &result, .write_count = 1});
    return result;
}

int main(int argc, char **argv)
{
    int64_t one[] = {1, 1}, found[] = {atoi(argv[1]), atoi(argv[argc - 1])};
    rc_tensor results[] = {compute("agree", one), compute("search", found)};
    read_back("item", &results[0]);
    read_back("tolist", &results[1]);
    rc_step_mark("descent", 0, &results[0], 1, NULL);
}
"""


@pytest.fixture(scope="module")
def search(shared_shell):
    return shared_shell.compile_c("search", SEARCH)


@pytest.mark.parametrize("level", ["kernel", "step"])
@pytest.mark.parametrize(
    ("sizes", "verdict"), [((0, 3), "identical"), ((2, 3), "diverged"), ((1, 0), "diverged")]
)
def test_an_empty_result_is_compared(shell, search, level, sizes, verdict):
    shell.record("a", search, 0, 3, options=("--level", level))
    shell.record("b", search, *sizes, options=("--level", level))
    assert shell.diff("a", "b")["verdict"] == shell.diff("b", "a")["verdict"] == verdict


def test_the_kernel_that_found_nothing_is_blamed(shell, search):
    shell.record("a", search, 0, 3)
    shell.record("b", search, 2, 3)
    first = shell.diff()["first"]
    assert (first["a"]["kernel"], first["b"]["kernel"], first["cause"]) == ("search", "search", "argument")
