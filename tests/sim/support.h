/* What every part of the simulator needs: failing, allocating, switches and random numbers. */
#ifndef SIM_SUPPORT_H
#define SIM_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SIM_EXPORT __attribute__((visibility("default")))
#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Grows a heap array by one zeroed element, and yields a pointer to it. */
#define SIM_APPEND(array, count) ((array) = sim_grow((array), (count), sizeof *(array)), &(array)[(count)++])

/* Prints the message and aborts. */
_Noreturn void sim_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed memory. Aborts when there is none. */
void *sim_allocate(size_t size) __attribute__((returns_nonnull));

/* A copy of size bytes with a NUL after them. */
void *sim_duplicate(const void *bytes, size_t size) __attribute__((returns_nonnull));

/* Makes element number count exist, zeroed, in an array that only this function has sized. */
void *sim_grow(void *array, size_t count, size_t element_size) __attribute__((returns_nonnull));

/* The integer in an environment variable, or the fallback when it is unset. */
uint64_t sim_switch(const char *name, uint64_t fallback);

/* Advances the state and returns its next number (SplitMix64). */
uint64_t sim_random(uint64_t *state);

/* Fills memory with bytes that depend on the seed and differ from call to call. */
void sim_scribble(void *bytes, size_t size);

static inline uint64_t sim_round_up(uint64_t value, uint64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

#endif
