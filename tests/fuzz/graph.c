/* Pairs of runs that decode well and make no sense: any kinds, flags, writers, steps and outcomes, in up to
 * four processes. They reach the parts of the differ that changes to encoded bytes rarely do. */
#include "tests/fuzz/graph.h"

#include "base/words.h"
#include "store/database.h"
#include "store/folder.h"
#include "store/step_times.h"
#include "store/writer.h"
#include "tests/fuzz/fuzz.h"
#include "trace/hash.h"

#include <elf.h>
#include <float.h>
#include <math.h>

enum {
    INSTRUCTIONS = 256,
    SAMPLES = 40
};

typedef struct made {
    uint64_t digest;
    uint32_t operands;
} made;

typedef struct builder {
    rc_writer *writer;
    int side;
    uint32_t processes;
    made events[PROCESSES][INSTRUCTIONS];
} builder;

/* Returns the digest that the read has if its writers tell the truth. */
static uint64_t link_read(builder *state, const instruction *in, uint32_t process, uint32_t i,
                          rc_ref writers[2], rc_operand *read)
{
    uint32_t owner = in->writers & 64 ? process / 2 : process;
    uint64_t count = rc_writer_peek(state->writer, owner)->events, digest = i;
    read->writers = writers;
    for (uint64_t j = 0; j < (1U + (in->writers >> 2 * i)) % 4 % 3 && in->back[i] % 16 + j < count; j++) {
        uint64_t event = count - 1 - in->back[i] % 16 - j;
        const made *writer = &state->events[owner][event % INSTRUCTIONS];
        if (writer->operands)
            writers[read->writer_count++] =
                (rc_ref){event, owner, (writer->operands - 1) >> in->back[i] / 128};
        digest = j ? rc_hash_mix(digest, writer->digest) : writer->digest;
    }
    read->exported = in->writers & 128 ? rc_writer_peek(state->writer, process)->events / 2 : 0;
    return digest;
}

static const double numbers[] = {1, -1e-3, 0, DBL_TRUE_MIN, DBL_MAX / 8, -DBL_MAX / 8, INFINITY, NAN};

static void add_marks(builder *state, const instruction *in, uint32_t process, const rc_site *site,
                      const rc_event *event, uint64_t digest)
{
    const rc_process *manifest = rc_writer_peek(state->writer, process);
    if (site->kind == RC_STATE || in->lie == 1)
        rc_writer_add_step(state->writer, process,
                           &(rc_step){.event = manifest->events,
                                      .signature = in->scalar % 3,
                                      .state = digest,
                                      .results = digest,
                                      .unseen = in->lie == 2,
                                      .site = event->site,
                                      .fingerprint = {(uint16_t)digest}});
    if (event->operand_count && (site->kind == RC_READBACK || in->outcome))
        rc_writer_add_outcome(state->writer, process,
                              &(rc_outcome){.event = in->lie == 3 ? manifest->events / 2 : manifest->events,
                                            .operand = in->outcome & 128 ? event->operand_count - 1 : 0,
                                            .site = event->site,
                                            .step = in->lie == 4 ? UINT64_MAX : event->step,
                                            .thread = event->thread,
                                            .flags = in->outcome % 64,
                                            .key = rc_site_key(site),
                                            .digest = digest,
                                            .value = PICK(numbers, in->shape) * (double)(digest % 7)});
}

static void add_step_time(builder *state, const instruction *in, uint32_t process, uint32_t site)
{
    uint64_t time = in->lie == 7 ? UINT64_MAX : (uint64_t)in->name << (10 + 4 * state->side);
    rc_step_time step_time = {
        .end = in->kind % RC_STEP_TIME_END_COUNT, .own = in->draw, .running = time, .queueing = in->sight};
    step_time.activities[in->place % RC_ACTIVITY_COUNT] = time;
    rc_bytes encoding = {0};
    rc_step_time_encode(&encoding, &step_time,
                        &(rc_step_time_entry){site, 1 - in->counts / 128, time / 2, in->shape}, 1);
    for (int i = 0; i < 1 + in->process / 64; i++)
        rc_writer_add_step_time(state->writer, process, &encoding);
    rc_bytes_clear(&encoding);
}

static void add_event(builder *state, const instruction *in, twist how)
{
    uint32_t process = in->process % state->processes;
    rc_process *manifest = rc_writer_process(state->writer, process);
    rc_site *site = fuzz_graph_site(in);
    rc_operand operands[SLOTS] = {0};
    rc_ref writers[READS][2];
    rc_sketch sketches[SLOTS] = {0};
    uint64_t digest = rc_hash_mix(in->name, in->scalar);
    for (uint32_t i = 0; i < site->slot_count; i++) {
        rc_operand *operand = &operands[i];
        operand->sight = i == in->sight / 4 % SLOTS ? in->sight % RC_PENDING : RC_SEEN;
        operand->buffer = 1 + in->back[i % READS] / 16 % 4;
        operand->offset = in->sight / 128;
        operand->digest = i < site->read_count
                              ? link_read(state, in, process, i, writers[i], operand) + (how == READ)
                              : digest + (how == RESULT);
        digest = i < site->read_count ? rc_hash_mix(digest, operand->digest) : operand->digest;
        rc_sketch_add_element(&sketches[i], 0,
                              (double)(operand->digest % 5) + (double)(operand->digest % 3) * 1e-7);
        bool has_sketch = rc_writer_part(state->writer)->measured &&
                          (i >= site->read_count || site->kind != RC_KERNEL || in->scalar % 2);
        operand->sketch = has_sketch ? &sketches[i] : NULL;
    }
    uint64_t step = rc_writer_part(state->writer)->first_step + manifest->steps;
    rc_event event = {.step = in->lie == 5   ? UINT64_MAX
                              : in->lie == 6 ? step - 1
                                             : step,
                      .duration = in->draw,
                      .site = rc_writer_add_site(state->writer, site),
                      .thread = in->process / 128,
                      .operand_count = site->slot_count,
                      .scalar_count = site->scalar_count,
                      .operands = operands,
                      .scalars = &(uint64_t){in->scalar % 4},
                      .drew = in->draw,
                      .draw = {in->draw / 128, in->draw % 8, in->draw / 8 % 8}};
    add_marks(state, in, process, site, &event, digest);
    add_step_time(state, in, process, event.site);
    state->events[process][manifest->events % INSTRUCTIONS] = (made){digest, site->slot_count};
    manifest->kernels += site->kind == RC_KERNEL;
    manifest->results += digest;
    rc_writer_add_event(state->writer, process, &event);
    free(site);
}

/* Enough steps and outcomes that agree for the differ to pass over some. */
static void add_prelude(builder *state)
{
    rc_site *site = fuzz_graph_site(&(instruction){0});
    rc_operand operands[SLOTS] = {0};
    rc_event event = {.step = rc_writer_part(state->writer)->first_step,
                      .site = rc_writer_add_site(state->writer, site),
                      .operand_count = site->slot_count,
                      .operands = operands};
    for (uint64_t i = 0; i < 2 * RC_BLOCK_MARKS; i++, event.step++) {
        rc_writer_add_step(state->writer, 0, &(rc_step){.event = i});
        rc_writer_add_outcome(state->writer, 0, &(rc_outcome){.event = i, .step = event.step});
        rc_writer_add_event(state->writer, 0, &event);
    }
    free(site);
}

static void add_processes(builder *state, const setting *in)
{
    for (uint32_t i = 0; i < state->processes; i++) {
        rc_process *process = rc_writer_process(state->writer, rc_writer_add_process(state->writer));
        uint8_t role = in->roles[i];
        process->ended = in->endings[state->side] != 1 + i;
        process->outlined = in->windows[state->side] > 0;
        rc_facts_set(&process->facts, RC_FACT_RANK, rc_words_format("%u", role & 1 ? 0 : i).text);
        if (role & 2)
            rc_facts_set(&process->facts, RC_FACT_ROLE, "loader");
        if (role & 4)
            rc_facts_set(&process->facts, RC_FACT_WORLD, rc_words_format("%u", role / 64U).text);
        if (role & 8)
            rc_facts_set(&process->facts, role & 16 ? "cpu" : "process.generator.numpy.first",
                         state->side ? "x" : "y");
    }
}

static void add_code(rc_writer *writer)
{
    rc_writer_add_code(writer, 1, "a\nb\n", 4);
    rc_writer_add_code(writer, 2, "a\n c", 4);
    for (int variant = 0; variant < 2; variant++) {
        rc_bytes image = fuzz_image(EM_CUDA, variant);
        rc_writer_add_code(writer, 3 + (uint64_t)variant, image.data, image.size);
        rc_bytes_clear(&image);
    }
}

void fuzz_graph_write(const char *path, int side, const uint8_t *data, size_t size)
{
    rc_error error;
    rc_cursor input = {.at = data, .left = size};
    setting chosen;
    rc_cursor_read(&input, &chosen, sizeof chosen);
    FUZZ_REQUIRE(rc_folder_join(path, NULL, true, &error));
    builder state = {rc_writer_create(path, "0", &error), side, 1 + chosen.processes % PROCESSES, {{{0}}}};
    FUZZ_REQUIRE(state.writer);
    rc_part *part = rc_writer_part(state.writer);
    part->id = rc_string_copy(side ? "b" : "a");
    part->first_step = chosen.first_steps[side] % 3;
    part->windowed = chosen.windows[side];
    part->window_from = chosen.windows[side] % 4;
    part->window_to = chosen.windows[side] / 4 % 8;
    part->finished = true;
    part->measured = chosen.processes / PROCESSES % 4;
    add_processes(&state, &chosen);
    add_code(state.writer);
    if (chosen.prelude == 1)
        add_prelude(&state);
    for (size_t i = 0; i < INSTRUCTIONS && input.left >= sizeof(instruction); i++) {
        instruction next;
        rc_cursor_read(&input, &next, sizeof next);
        twist how = next.twist % TWISTS;
        if (side && how >= FIELD)
            ((uint8_t *)&next)[(how - FIELD) % sizeof next] ^= 1 << next.twist / TWISTS;
        if (how != (side ? ONLY_FIRST : ONLY_SECOND))
            add_event(&state, &next, side ? how : ALIKE);
    }
    FUZZ_REQUIRE(rc_writer_commit(state.writer, &error));
    rc_writer_close(state.writer);
}

/* Mostly zeros, so that the runs are mostly sane; how many depends on the seed. */
uint8_t *fuzz_graph_sample(uint64_t seed, size_t *size)
{
    *size = sizeof(setting) + (12 + seed % 4 * 4) * sizeof(instruction);
    uint8_t *data = rc_memory_new(*size, 1);
    for (size_t i = 0; i < *size; i++) {
        uint64_t random = rc_hash_mix(seed, i);
        size_t field = (i - sizeof(setting)) % sizeof(instruction);
        bool is_usual = i >= sizeof(setting) && (field <= offsetof(instruction, name));
        data[i] = is_usual || random % (3 + seed % 7) == 0 ? (uint8_t)(random >> 32) : 0;
    }
    data[offsetof(setting, processes)] = (uint8_t)(seed / 2);
    data[offsetof(setting, prelude)] = seed == SAMPLES - 1;
    return data;
}

static void make_seeds(void)
{
    for (uint64_t seed = 0; seed < SAMPLES; seed++) {
        size_t size;
        uint8_t *data = fuzz_graph_sample(seed, &size);
        fuzz_add_seed(NULL, 0, data, size);
        free(data);
    }
}

static void test(const uint8_t *data, size_t size)
{
    fuzz_graph_write(fuzz_path("a").text, 0, data, size);
    fuzz_graph_write(fuzz_path("b").text, 1, data, size);
    fuzz_commands(fuzz_path("a").text, fuzz_path("b").text);
}

const fuzz_target fuzz_graph = {"graph", NULL, make_seeds, test};
