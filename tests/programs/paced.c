/* A training loop whose kernels only sleep, so that their times are known from below.
 *
 * Usage: paced [NAME=NUMBER]...   The names are in `settings`. Times are in milliseconds. */
#include <reprocheck.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static long steps = 12, data, matmul, digest, between, compile, result, optimizer = 1;

static const struct {
    const char *name;
    long *value;
} settings[] = {{"steps", &steps},     {"data", &data},       {"matmul", &matmul}, {"digest", &digest},
                {"between", &between}, {"compile", &compile}, {"result", &result}, {"optimizer", &optimizer}};

static float values[1 << 16];

static void sleep_for(long milliseconds)
{
    if (milliseconds)
        nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static uint32_t two(void)
{
    return 2;
}

/* Lent to the recorder, to make its digests slow. */
static void run_slowly(uint32_t count, void (*work)(void *context, uint32_t i), void *context)
{
    sleep_for(digest);
    for (uint32_t i = 0; i < count; i++)
        work(context, i);
}

static rc_tensor tensor(int64_t *length)
{
    return (rc_tensor){.name = "values", .data = values, .dtype = RC_FLOAT32, .rank = 1, .sizes = length};
}

static void kernel(const char *name, rc_phase phase, uint32_t line, int64_t length, long milliseconds)
{
    rc_line source = {
        .role = RC_LINE_USER, .number = line, .file = "model.c", .function = "main", .text = name};
    rc_tensor operand = tensor(&length);
    rc_scope_begin(&(rc_operator){
        .name = name,
        .place = rc_place_intern(&(rc_place){.phase = phase, .lines = &source, .line_count = 1}),
        .reads = &operand,
        .read_count = 1});
    sleep_for(milliseconds);
    values[0] += (float)(1 + result);
    rc_scope_end(&(rc_result){.writes = &operand, .write_count = 1});
}

int main(int count, char **words)
{
    for (int i = 1; i < count; i++)
        for (size_t j = 0; j < sizeof settings / sizeof *settings; j++)
            if (strncmp(words[i], settings[j].name, strlen(settings[j].name)) == 0)
                *settings[j].value = strtol(strchr(words[i], '=') + 1, NULL, 10);
    rc_workers_set(&(rc_workers){two, run_slowly});
    rc_allocation_add(values, sizeof values, RC_HOST);
    for (long step = 0; step < steps; step++) {
        sleep_for(data);
        kernel("collate", RC_PHASE_DATA, 1, 16, 0);
        if (compile && step == steps - 2) {
            rc_pause();
            sleep_for(compile);
            rc_resume();
        }
        kernel("matmul", RC_PHASE_FORWARD, 2, sizeof values / sizeof *values, matmul);
        kernel("gradient", RC_PHASE_BACKWARD, 3, 16, 0);
        sleep_for(between);
        kernel("update", RC_PHASE_OPTIMIZER, 4, 16, 0);
        rc_tensor weight = tensor(&(int64_t){16});
        if (optimizer)
            rc_step_mark("SGD.step", 1, &weight, 1, NULL);
    }
    return 0;
}
