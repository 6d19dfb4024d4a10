/* Plants one fault in a random training program, among harmless differences, and expects it back.
 *
 * A program is a random graph that runs once a step. A value's digest is a hash of how it was computed. Each
 * run orders the graph in its own way, recomputes some kernels and logs others. A compiled run fuses some. */
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"
#include "trace/hash.h"

enum {
    SOURCES = 4, /* three parameters, then the batch */
    NODES = 28,
    STEPS = 4,
    PROGRAMS = 400
};

typedef enum fault {
    NO_FAULT,
    ARGUMENT,
    RACE,
    GENERATOR,
    EXTRA_WORK,
    OUTSIDE_WRITE,
    FUSED_ROUNDING,
    FAULT_COUNT
} fault;

static const char *const names[] = {"aten::add", "aten::mul", "aten::mm"};

typedef struct program {
    int inputs[NODES][2], name[NODES], readers[NODES];
    bool compiled[2];
    uint64_t fusion_seed;
    fault fault;
    int node, step; /* where the fault is */
} program;

typedef struct execution {
    const program *program;
    bool faulty;
    uint64_t seed;
    fake_run run;
    int step;
    fake_value values[NODES];
    bool done[NODES], fused[NODES]; /* a fused node is computed inside its one reader */
} execution;

static program make_program(uint64_t seed)
{
    program made = {.fault = (fault)(seed % FAULT_COUNT)};
    for (int i = SOURCES; i < NODES; i++) {
        made.name[i] = (int)test_below(&seed, 3);
        made.inputs[i][0] = i - 1 - (int)test_below(&seed, 3);
        made.inputs[i][1] = (int)test_below(&seed, (uint64_t)i);
        made.readers[made.inputs[i][0]]++;
        made.readers[made.inputs[i][1]]++;
    }
    made.node = SOURCES + 3 + (int)test_below(&seed, NODES - SOURCES - 3);
    made.step = (int)test_below(&seed, STEPS);
    made.compiled[0] = test_below(&seed, 2);
    made.compiled[1] = test_below(&seed, 2);
    made.fusion_seed = seed;
    return made;
}

static uint64_t compute(int node, uint64_t a, uint64_t b)
{
    return rc_hash_mix(rc_hash_mix((uint64_t)node, a), b);
}

static bool strikes(const execution *state, int node, fault kind)
{
    return state->faulty && state->program->fault == kind && state->program->node == node &&
           state->program->step == state->step;
}

static void run_fused(execution *state, int node)
{
    int inner = state->program->inputs[node][0];
    const int *inputs = state->program->inputs[inner];
    fake_value reads[3] = {state->values[inputs[0]], state->values[inputs[1]],
                           state->values[state->program->inputs[node][1]]};
    uint64_t digest = compute(node, compute(inner, reads[0].digest, reads[1].digest), reads[2].digest);
    fake_call call = {.name = "cpp_fused_0",
                      .flags = RC_OPERATOR_GENERATED,
                      .line = (uint32_t)node,
                      .fused_line = (uint32_t)inner,
                      .reads = reads,
                      .read_count = 3};
    state->values[node] = fake_kernel(&state->run, call, digest);
}

static void run_node(execution *state, int node)
{
    const program *graph = state->program;
    fake_value reads[2] = {state->values[graph->inputs[node][0]], state->values[graph->inputs[node][1]]};
    fake_call call = {
        .name = names[graph->name[node]], .line = (uint32_t)node, .reads = reads, .read_count = 2};
    rc_draw draw = {.before = strikes(state, node, GENERATOR), .after = 2};
    bool perturbed = draw.before || strikes(state, node, RACE);
    if (node == graph->node) {
        call.flags = graph->fault == RACE ? RC_OPERATOR_ATOMIC : 0;
        call.draw = graph->fault == GENERATOR ? &draw : NULL;
    }
    if (strikes(state, node, ARGUMENT))
        call.scalar = perturbed = true;
    if (strikes(state, node, FUSED_ROUNDING)) {
        call.name = "cpp_fused_1";
        call.flags = RC_OPERATOR_GENERATED;
        perturbed = true;
    }
    if (strikes(state, node, OUTSIDE_WRITE))
        reads[0].digest++;
    uint64_t digest = compute(node, reads[0].digest, reads[1].digest) + perturbed;
    state->values[node] = fake_kernel(&state->run, call, digest);
    if (!perturbed && test_below(&state->seed, 8) == 0) {
        rc_flow_free_buffer(state->run.flow, state->values[node].buffer);
        state->values[node] = fake_kernel(&state->run, call, digest);
    }
    if (strikes(state, node, EXTRA_WORK)) {
        fake_call extra = {.name = "aten::clamp", .line = 99, .reads = &state->values[node], .read_count = 1};
        state->values[node] = fake_kernel(&state->run, extra, digest + 1);
    }
}

static void log_something(execution *state, int node)
{
    uint32_t line = 100 + state->faulty;
    fake_call call = {.name = names[test_below(&state->seed, 3)],
                      .line = line,
                      .reads = &state->values[node],
                      .read_count = 1};
    fake_read_back(&state->run, line, fake_kernel(&state->run, call, test_random(&state->seed)));
}

static bool is_ready(const execution *state, int node)
{
    return !state->done[node] && state->done[state->program->inputs[node][0]] &&
           state->done[state->program->inputs[node][1]];
}

static void choose_fusions(execution *state, uint64_t seed)
{
    const program *graph = state->program;
    for (int node = SOURCES; node < NODES; node++) {
        int inner = graph->inputs[node][0];
        bool near_fault = node == graph->node || inner == graph->node;
        if (inner >= SOURCES && graph->readers[inner] == 1 && !near_fault &&
            !state->fused[graph->inputs[inner][0]] && test_below(&seed, 2))
            state->fused[inner] = true;
    }
}

static void run_step(execution *state)
{
    const program *graph = state->program;
    state->values[SOURCES - 1] = fake_kernel(&state->run, (fake_call){.name = "aten::randn", .line = 3},
                                             1000 + (uint64_t)state->step % 2);
    for (int node = 0; node < NODES; node++)
        state->done[node] = node < SOURCES;
    for (int left = NODES - SOURCES; left;) {
        int node = SOURCES + (int)test_below(&state->seed, NODES - SOURCES);
        if (!is_ready(state, node))
            continue;
        state->done[node] = true;
        left--;
        if (state->fused[node])
            continue;
        if (state->fused[graph->inputs[node][0]])
            run_fused(state, node);
        else
            run_node(state, node);
        /* Two runs that each log values of their own are inconclusive, unless something else differs. */
        if (test_below(&state->seed, 6) == 0 && (graph->fault || state->faulty))
            log_something(state, node);
    }
    /* Whatever nothing else reads goes into the weights, so that every kernel matters. */
    for (int node = SOURCES; node < NODES; node++) {
        fake_value *weight = &state->values[node % (SOURCES - 1)], reads[2] = {*weight, state->values[node]};
        if (graph->readers[node])
            continue;
        weight->digest = compute(0, reads[0].digest, reads[1].digest);
        fake_add(
            &state->run,
            (fake_call){.name = "aten::add_", .line = 90, .reads = reads, .read_count = 2, .write = weight});
    }
    fake_step(&state->run, state->values, SOURCES - 1);
}

static void execute(const program *graph, const char *name, bool faulty, uint64_t seed)
{
    execution state = {.program = graph, .faulty = faulty, .seed = seed, .run = fake_begin(name)};
    if (graph->compiled[faulty])
        choose_fusions(&state, graph->fusion_seed);
    for (int i = 0; i < SOURCES - 1; i++)
        state.values[i] =
            fake_kernel(&state.run, (fake_call){.name = "aten::uniform_", .line = 2}, (uint64_t)i);
    for (; state.step < STEPS; state.step++)
        run_step(&state);
    fake_end(&state.run);
}

static void expect_fault(const program *graph, const rc_finding *finding, int faulty_side)
{
    static const rc_cause causes[FAULT_COUNT] = {
        [ARGUMENT] = RC_CAUSE_ARGUMENT,        [RACE] = RC_CAUSE_ATOMIC_ORDER,
        [GENERATOR] = RC_CAUSE_RNG_STATE,      [EXTRA_WORK] = RC_CAUSE_DIFFERENT_KERNEL,
        [OUTSIDE_WRITE] = RC_CAUSE_INPUT_DATA, [FUSED_ROUNDING] = RC_CAUSE_DIFFERENT_KERNEL};
    assert_int_equal(finding->verdict, graph->fault ? RC_DIVERGED : RC_IDENTICAL);
    if (!graph->fault)
        return;
    const rc_origin *origin = &finding->origins.items[0];
    assert_int_equal(origin->step, graph->step);
    assert_int_equal(origin->sides[faulty_side].site->lines[0].number,
                     graph->fault == EXTRA_WORK ? 99 : graph->node);
    assert_string_equal(rc_cause_name(origin->cause), rc_cause_name(causes[graph->fault]));
}

static bool claims(const rc_origin *origin, const char *words)
{
    bool found = false;
    for (size_t i = 0; i < origin->evidence.count; i++)
        found |= strstr(origin->evidence.items[i], words) != NULL;
    return found;
}

/* What every origin says of its kernels has to be in the runs. */
static void expect_true_evidence(const fake_diff *diff)
{
    for (size_t i = 0; i < diff->finding.origins.count; i++) {
        const rc_origin *origin = &diff->finding.origins.items[i];
        rc_ref at[2] = {origin->sides[0].at, origin->sides[1].at};
        rc_node a = rc_run_follow(diff->runs[0], &at[0]), b = rc_run_follow(diff->runs[1], &at[1]);
        bool reads_agree = a.site->read_count == b.site->read_count;
        for (uint32_t j = 0; reads_agree && j < a.site->read_count; j++)
            reads_agree = a.event->operands[j].digest == b.event->operands[j].digest;
        assert_int_not_equal(a.event->operands[at[0].operand].digest,
                             b.event->operands[at[1].operand].digest);
        assert_false(claims(origin, "Its input '") && reads_agree);
        assert_false(claims(origin, "identical, and the result") && !reads_agree);
        assert_false(claims(origin, "random draw")); /* both runs make the same ones */
    }
}

static void the_planted_fault_comes_back(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        program graph = make_program(seed);
        execute(&graph, "a", false, 2 * seed);
        execute(&graph, "b", true, 2 * seed + 1);
        fake_diff forward = fake_compare("a", "b", (rc_diff_options){0});
        fake_diff swapped = fake_compare("b", "a", (rc_diff_options){0});
        fake_diff itself = fake_compare("b", "b", (rc_diff_options){.strict = true});
        expect_fault(&graph, &forward.finding, 1);
        expect_fault(&graph, &swapped.finding, 0);
        fake_diff all = fake_compare("a", "b", (rc_diff_options){.all = true});
        expect_true_evidence(&forward);
        expect_true_evidence(&swapped);
        expect_true_evidence(&all);
        fake_diff_clear(&all);
        for (int side = 0; graph.fault && side < 2; side++)
            assert_int_equal(forward.finding.origins.items[0].sides[side].at.event,
                             swapped.finding.origins.items[0].sides[!side].at.event);
        assert_int_equal(itself.finding.verdict, RC_IDENTICAL);
        fake_diff_clear(&forward);
        fake_diff_clear(&swapped);
        fake_diff_clear(&itself);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_planted_fault_comes_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
