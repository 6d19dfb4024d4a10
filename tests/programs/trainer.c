/* A training loop on the public header, with a fault wherever the environment plants one.
 *
 *   STEPS, FIRST     it runs steps FIRST to STEPS - 1, as if resumed from a checkpoint
 *   LAYERS, READS    how many weights it has, and how many values it reads back in each step
 *   RANK, WORLD      it plays one rank, and works out by itself what the others would send
 *   FAULT, AT, ON    the kind of fault (see the calls of `planted`), its step and its rank
 *   NOTE, SOURCE     a fact to record; the file that its lines are said to be in
 *   MANUAL, GROWING  one weight belongs to no optimizer; one kernel has a new shape in each step
 *   WORKER           its batches come from a data loader's worker
 *   EXTRA_LOG, NO_OPTIMIZER, STATUS */
#include <reprocheck.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LAYER_LIMIT = 512,
    DELAY = 5 /* steps between two uses of the average */
};

typedef struct cell {
    double value;
    uint64_t buffer;
    uint32_t flags;
} cell;

static long step, rank, world;
static cell weights[LAYER_LIMIT], manual, average;

static long setting(const char *name, long usual)
{
    const char *text = getenv(name);
    return text ? atol(text) : usual;
}

static bool planted_on(const char *fault, long on)
{
    const char *kind = getenv("FAULT");
    return kind && strcmp(kind, fault) == 0 && step == setting("AT", 0) && on == setting("ON", on);
}

static bool planted(const char *fault)
{
    return planted_on(fault, rank);
}

static rc_tensor tensor(cell *of, const char *name)
{
    of->buffer = of->buffer ? of->buffer : rc_buffer_new();
    return (rc_tensor){
        .name = name, .data = &of->value, .dtype = RC_FLOAT64, .buffer = of->buffer, .flags = of->flags};
}

static uint32_t place(const char *text)
{
    const char *file = getenv("SOURCE") ? getenv("SOURCE") : "/home/student/thesis/train.py";
    rc_line line = {.number = (uint32_t)strlen(text), .file = file, .function = "train", .text = text};
    return rc_place_intern(&(rc_place){.lines = &line, .line_count = 1});
}

static void kernel(const char *name, uint32_t flags, cell *x, cell *y, cell *out, double result)
{
    rc_tensor reads[2] = {tensor(x, "x"), tensor(y, "y")};
    rc_scope_begin(&(rc_operator){
        .name = name, .flags = flags, .threads = 2, .place = place(name), .reads = reads, .read_count = 2});
    if (strcmp(name, "gradient") == 0 && planted("crash"))
        raise(SIGKILL);
    if (strcmp(name, "gradient") == 0 && x == weights && planted("hang")) {
        printf("%d\n", getpid());
        fflush(stdout);
        for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
            continue;
    }
    out->value = result;
    rc_tensor write = tensor(out, "out");
    write.flags = flags & RC_OPERATOR_COLLECTIVE ? RC_TENSOR_DEFERRED : 0;
    rc_scope_end(&(rc_result){.writes = &write, .write_count = 1});
}

static void read_back(cell *value, const char *line)
{
    rc_tensor read = tensor(value, "self");
    rc_scope_begin(&(rc_operator){.name = "item",
                                  .kind = RC_READBACK,
                                  .flags = RC_OPERATOR_VALUE,
                                  .place = place(line),
                                  .reads = &read,
                                  .read_count = 1});
    rc_scalar result = {.name = "value", .type = RC_SCALAR_REAL, .value.real = value->value};
    rc_scope_end(&(rc_result){.scalars = &result, .scalar_count = 1});
}

static double gradient_on(long on, long layer, double input)
{
    return (weights[layer].value - input) / (double)(3 + on) + (layer == 1 && planted_on("kernel", on));
}

static void train_layer(long layer, cell *batch)
{
    cell gradient = {0}, *weight = &weights[layer];
    kernel("gradient", layer == 1 ? RC_OPERATOR_ATOMIC : 0, weight, batch, &gradient,
           gradient_on(rank, layer, batch->value));
    double sum = layer == 1 && planted("collective");
    for (long on = 0; on < world; on++)
        sum += gradient_on(on, layer, batch->value);
    if (world > 1)
        kernel("all_reduce", RC_OPERATOR_COLLECTIVE, &gradient, &gradient, &gradient, sum);
    kernel("update", 0, weight, &gradient, weight, weight->value - gradient.value / 8);
    rc_buffer_free(gradient.buffer);
}

static void do_side_work(cell *batch)
{
    cell unused = {0};
    /* Later ranks do more, so that an event's number says nothing about its time. */
    for (long i = 0; i <= 20 * rank; i++)
        kernel("statistics", 0, batch, batch, &unused, planted("dying"));
    cell seconds = {.value = planted("clock")};
    kernel("throughput", 0, &seconds, batch, &unused, seconds.value);
    rc_buffer_free(seconds.buffer);
    rc_buffer_free(unused.buffer);
    if (getenv("MANUAL"))
        kernel("by_hand", 0, &manual, batch, &manual, manual.value + 1 + planted("manual"));
    if (getenv("GROWING")) {
        rc_tensor empty = {.name = "x", .rank = 2, .sizes = (int64_t[]){0, step}};
        rc_scope_begin(&(rc_operator){.name = "pad", .reads = &empty, .read_count = 1});
        rc_scope_end(NULL);
    }
}

static double batch_value(void)
{
    return 1 / (double)(step + 3) + planted("batch");
}

static void run_worker(long steps)
{
    if (fork()) {
        wait(NULL);
        return;
    }
    rc_fact_set("process.role", "loader");
    for (; step < steps; step++) {
        cell sample = {.value = (double)step}, batch = {0};
        kernel("augment", 0, &sample, &sample, &batch, batch_value());
    }
    exit(0);
}

static void receive(cell *batch)
{
    rc_tensor write = tensor(batch, "tensor");
    rc_scope_begin(&(rc_operator){.name = "receive", .kind = RC_IMPORT, .flags = RC_OPERATOR_RECEIVED});
    rc_scope_end(&(rc_result){.writes = &write, .write_count = 1});
}

static void train_step(long layers)
{
    static char names[LAYER_LIMIT][2][48];
    cell batch = {.value = batch_value()}, loss = {0};
    if (getenv("WORKER"))
        receive(&batch);
    kernel("average", 0, &average, &batch, &average, average.value / 2 + batch.value + planted("carried"));
    if (step % DELAY == DELAY - 1)
        kernel("blend", 0, &weights[0], &average, &weights[0], weights[0].value + average.value / 1024);
    do_side_work(&batch);
    for (long i = setting("READS", 1); i--;) {
        kernel("loss", 0, &weights[0], &batch, &loss,
               weights[0].value * (double)(i + 1) + (!i && planted("metric")));
        read_back(&loss, "log(loss.item())");
    }
    if (getenv("EXTRA_LOG"))
        read_back(&loss, "print(loss.item())");
    rc_tensor state[LAYER_LIMIT];
    for (long layer = 0; layer < layers; layer++) {
        train_layer(layer, &batch);
        snprintf(names[layer][0], sizeof names[layer][0], "%ld", layer);
        snprintf(names[layer][1], sizeof names[layer][1], "layer%ld.weight", layer);
        state[layer] = tensor(&weights[layer], names[layer][0]);
        state[layer].label = names[layer][1];
    }
    if (!getenv("NO_OPTIMIZER"))
        rc_step_mark("SGD.step", 1, state, (size_t)layers, NULL);
    rc_buffer_free(batch.buffer);
    rc_buffer_free(loss.buffer);
}

int main(void)
{
    long layers = setting("LAYERS", 3), first = setting("FIRST", 0), steps = setting("STEPS", 20);
    rank = setting("RANK", 0);
    world = setting("WORLD", 1);
    if (world > 1) {
        rc_fact_set("process.rank", getenv("RANK"));
        rc_fact_set("process.world", getenv("WORLD"));
    }
    rc_fact_set("note", getenv("NOTE"));
    manual.flags = RC_TENSOR_PARAMETER;
    for (long layer = 0; layer < layers; layer++)
        weights[layer].value = (double)layer;
    if (getenv("WORKER"))
        run_worker(steps);
    rc_pause();
    for (; step < first; step++)
        train_step(layers);
    rc_resume();
    for (; step < steps; step++)
        train_step(layers);
    return (int)setting("STATUS", 0);
}
