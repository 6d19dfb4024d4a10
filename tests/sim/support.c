#include "support.h"

#include <stdarg.h>

void sim_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    fputs("sim: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *sim_allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        sim_fail("no host memory for %zu bytes", size);
    return memory;
}

void *sim_duplicate(const void *bytes, size_t size)
{
    void *copy = sim_allocate(size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void *sim_grow(void *array, size_t count, size_t element_size)
{
    if (!array || (count & (count - 1)) == 0) {
        void *larger = realloc(array, (count ? 2 * count : 1) * element_size);
        if (!larger)
            sim_fail("no host memory for %zu elements", count);
        array = larger;
    }
    memset((char *)array + count * element_size, 0, element_size);
    return array;
}

uint64_t sim_switch(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (*end)
        sim_fail("%s must be an integer, not '%s'", name, text);
    return value;
}

uint64_t sim_random(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

void sim_scribble(void *bytes, size_t size)
{
    static uint64_t state;
    if (!state)
        state = ~sim_switch("SIM_SEED", 0) * 0xd1342543de82ef95;
    for (size_t offset = 0; offset < size; offset += 8) {
        uint64_t word = sim_random(&state);
        memcpy((char *)bytes + offset, &word, size - offset < 8 ? size - offset : 8);
    }
}
