/* A model of many small layers on the public header, with phases, modules and a loss, for reports.
 *
 *   STEPS, LAYERS, REPEATS  each step runs each layer so often, forward and then backward
 *   AT, IN                  from this step on, this layer's kernel gives other results
 *   BLOWS_UP                from this step on, the loss is infinite and then NaN
 *   EVERY, READS            it logs in every so many steps, and then so often
 *   TEXT, FACTS             text to put into every name; how many facts to note with it
 *   CODE                    a file that holds the machine code of the forward kernel
 *   TRAINER                 its lines are in a library, which one line of the user's calls
 *   LENGTHS                 the batch has so many different lengths
 *   RANK, WORLD, NO_OPTIMIZER, LOSS_ONLY */
#include <reprocheck.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct cell {
    double values[8];
    int64_t sizes[2];
    uint64_t buffer;
} cell;

typedef struct layer {
    cell weight;
    char *module, *slot, *label;
    uint32_t places[2];
} layer;

static const char *text;
static long step;
static uint64_t machine_code;

static long setting(const char *name, long usual)
{
    const char *value = getenv(name);
    return value ? atol(value) : usual;
}

static char *named(const char *format, long number)
{
    size_t size = strlen(format) + strlen(text) + 24;
    char *name = malloc(size);
    if (!name)
        abort();
    int length = snprintf(name, size, format, number);
    snprintf(name + length, size - (size_t)length, "%s", text);
    return name;
}

static rc_tensor tensor(cell *of, const char *name)
{
    of->buffer = of->buffer ? of->buffer : rc_buffer_new();
    for (int i = 0; i < 2; i++)
        of->sizes[i] = of->sizes[i] ? of->sizes[i] : 1;
    return (rc_tensor){.name = name,
                       .data = of->values,
                       .dtype = RC_FLOAT64,
                       .rank = 2,
                       .sizes = of->sizes,
                       .buffer = of->buffer};
}

static uint32_t place(rc_phase phase, const char *module, uint32_t number, const char *code)
{
    char *file = named("model.py", 0), *function = named("train", 0), *words = named(code, 0);
    rc_line lines[2] = {{.number = number, .file = file, .function = function, .text = words}};
    bool in_library = getenv("TRAINER");
    if (in_library) {
        lines[1] = (rc_line){RC_LINE_LIBRARY, number, "/lib/site-packages/trainer/loop.py", function, words};
        lines[0] = (rc_line){RC_LINE_USER, 1, file, function, "trainer.fit()"};
    }
    uint32_t handle = rc_place_intern(
        &(rc_place){.phase = phase, .module = module, .lines = lines, .line_count = 1 + in_library});
    free(file);
    free(function);
    free(words);
    return handle;
}

static void run(rc_operator op, cell *x, cell *y, cell *out, double result)
{
    rc_tensor reads[2] = {tensor(x, "x"), tensor(y, "y")};
    op.reads = reads;
    op.read_count = 2;
    rc_scope_begin(&op);
    out->values[0] = result;
    rc_tensor write = tensor(out, "out");
    rc_scope_end(&(rc_result){.writes = &write, .write_count = 1});
}

static void read_back(cell *value, uint32_t at)
{
    rc_tensor read = tensor(value, "self");
    rc_scope_begin(&(rc_operator){.name = "item",
                                  .kind = RC_READBACK,
                                  .flags = RC_OPERATOR_VALUE,
                                  .place = at,
                                  .reads = &read,
                                  .read_count = 1});
    rc_scalar result = {.name = "value", .type = RC_SCALAR_REAL, .value.real = value->values[0]};
    rc_scope_end(&(rc_result){.scalars = &result, .scalar_count = 1});
}

/* The loss is 1 / (step + 1) and a little of the model's output. The accuracy is read first, on the same
 * line. */
static void log_metrics(cell *output, cell *batch)
{
    static cell loss, accuracy;
    static uint32_t places[3];
    if (!places[0]) {
        places[0] = place(RC_PHASE_OTHER, "", 20, "accuracy = hits.mean()");
        places[1] = place(RC_PHASE_OTHER, "", 21, "loss = criterion(output, target)");
        places[2] = place(RC_PHASE_OTHER, "", 22, "print(accuracy.item(), loss.item())");
    }
    long since = step - setting("BLOWS_UP", step + 1);
    double value =
        since < 0 ? 1 / (double)(step + 1) + output->values[0] / 1024 : strtod(since ? "nan" : "inf", NULL);
    for (long i = step % setting("EVERY", 1) ? 0 : setting("READS", 1); i--;) {
        run((rc_operator){.name = "mean", .place = places[0]}, output, batch, &accuracy, 0.5);
        run((rc_operator){.name = "mse", .place = places[1]}, output, batch, &loss, value);
        if (!getenv("LOSS_ONLY"))
            read_back(&accuracy, places[2]);
        read_back(&loss, places[2]);
    }
}

static void train(layer *layers, long count, rc_tensor *state)
{
    static cell batch, hidden;
    long repeats = setting("REPEATS", 1), planted = step >= setting("AT", step + 1) ? setting("IN", 1) : -1;
    char *name = named("scale", 0), *source = named("void kernel()\n{\n    // ", 0);
    rc_operator forward = {
        .name = name, .settings = text, .code = machine_code, .source = rc_code_add(source, strlen(source))};
    batch.sizes[0] = 2;
    batch.sizes[1] = 1 + step % setting("LENGTHS", 1);
    batch.values[0] = (double)(step % 7);
    for (long i = 0; i < count * repeats; i++) {
        layer *at = &layers[i / repeats];
        cell *input = i ? &hidden : &batch;
        forward.place = at->places[0];
        run(forward, input, &at->weight, &hidden,
            (input->values[0] + at->weight.values[0]) / 2 + (i / repeats == planted));
    }
    log_metrics(&hidden, &batch);
    for (long i = count; i--;) {
        cell *weight = &layers[i].weight;
        run((rc_operator){.name = "descend", .place = layers[i].places[1]}, &hidden, weight, weight,
            (weight->values[0] + hidden.values[0]) / 2);
        state[i] = tensor(weight, layers[i].slot);
        state[i].label = layers[i].label;
    }
    if (!getenv("NO_OPTIMIZER"))
        rc_step_mark("SGD.step", 1, state, (size_t)count, NULL);
    free(name);
    free(source);
}

static uint64_t add_code(const char *path)
{
    static char bytes[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file)
        abort();
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    return rc_code_add(bytes, size);
}

int main(void)
{
    long count = setting("LAYERS", 3);
    layer *layers = calloc((size_t)count, sizeof *layers);
    rc_tensor *state = calloc((size_t)count, sizeof *state);
    text = getenv("TEXT");
    text = text ? text : "";
    const char *code = getenv("CODE");
    machine_code = code ? add_code(code) : 0;
    if (!layers || !state)
        abort();
    if (getenv("RANK")) {
        rc_fact_set("process.rank", getenv("RANK"));
        rc_fact_set("process.world", getenv("WORLD"));
    }
    for (long i = 0; i < setting("FACTS", 0); i++) {
        char *key = named("fact %ld", i), *value = named("%ld", i % 2 * setting("AT", 0));
        rc_fact_set(key, value);
        rc_unseen_add(key);
        free(key);
        free(value);
    }
    for (long i = 0; i < count; i++) {
        layer *at = &layers[i];
        *at = (layer){.module = named("layers.%ld", i),
                      .slot = named("%ld", i),
                      .label = named("layers.%ld.weight", i)};
        at->places[0] = place(RC_PHASE_FORWARD, at->module, 10, "x = self.scale(x)");
        at->places[1] = place(RC_PHASE_BACKWARD, at->module, 30, "backward()");
    }
    for (step = 0; step < setting("STEPS", 20); step++)
        train(layers, count, state);
    for (long i = 0; i < count; i++) {
        free(layers[i].module);
        free(layers[i].slot);
        free(layers[i].label);
    }
    free(layers);
    free(state);
    return 0;
}
