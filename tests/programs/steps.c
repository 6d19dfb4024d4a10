/* A training loop on the public header alone.
 *
 *   steps COUNT [STEP ACTION]
 *
 * At STEP it does ACTION: "scale" changes an argument, "kill" and "exit" end the process inside an operator,
 * "wait" waits for a line of input, and "fork" and "threads" run operators elsewhere too. */
#include <pthread.h>
#include <reprocheck.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const int64_t length = 64;

static rc_tensor tensor(const char *name, const float *data)
{
    return (rc_tensor){.name = name, .data = data, .dtype = RC_FLOAT32, .rank = 1, .sizes = &length};
}

static void scale(float *values, double factor, const char *action)
{
    rc_line line = {.number = __LINE__, .file = __FILE__, .function = __func__};
    rc_tensor operand = tensor("values", values);
    rc_scope_begin(&(rc_operator){.name = getenv("KERNEL_NAME") ? getenv("KERNEL_NAME") : "scale",
                                  .place = rc_place_intern(&(rc_place){.lines = &line, .line_count = 1}),
                                  .reads = &operand,
                                  .read_count = 1,
                                  .scalars = &(rc_scalar){"factor", RC_SCALAR_REAL, {.real = factor}},
                                  .scalar_count = 1});
    if (strcmp(action, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(action, "exit") == 0)
        exit(3);
    for (int i = 0; i < length; i++)
        values[i] = values[i] * (float)factor + (float)i;
    rc_scope_end(&(rc_result){.writes = &operand, .write_count = 1});
}

static void *scale_a_lot(void *unused)
{
    float own[64] = {0};
    for (int i = 0; i < 20000; i++)
        scale(own, 0.5, "");
    return unused;
}

static void work_elsewhere(const char *action)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, scale_a_lot, NULL);
    if (strcmp(action, "fork") == 0 && fork() == 0) {
        scale_a_lot(NULL);
        _exit(0);
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
}

int main(int argc, char **argv)
{
    static float weights[64], scratch[64];
    long count = argc > 1 ? atol(argv[1]) : 0, when = argc > 3 ? atol(argv[2]) : -1;
    rc_allocation_add(weights, sizeof weights, RC_HOST);
    for (long step = 0; step < count; step++) {
        const char *action = step == when ? argv[3] : "";
        if (strcmp(action, "wait") == 0 && (puts("waiting") < 0 || fflush(stdout) != 0 || getchar() == EOF))
            return 4;
        if (strcmp(action, "fork") == 0 || strcmp(action, "threads") == 0)
            work_elsewhere(action);
        rc_pause();
        scale(scratch, getpid(), "");
        rc_resume();
        scale(weights, strcmp(action, "scale") == 0 ? 0.25 : step % 2 ? -0.7 : 0.999, action);
        rc_tensor state = tensor("weights", weights);
        rc_step_mark("descent", 0, &state, 1, NULL);
    }
    printf("%a\n", weights[63]);
    return 0;
}
