// Ends a sample at the first CUDA call that fails.
#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(call) check((int)(call), #call)

inline void check(int status, const char *call)
{
    if (status) {
        fprintf(stderr, "%s failed with error %d\n", call, status);
        exit(1);
    }
}
