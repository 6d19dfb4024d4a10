/* Times from made-up ticks, so every figure is known exactly. */
#include "diff/timing/timing.h"
#include "tests/unit/fake_run.h"
#include "tests/unit/support.h"
#include "trace/hash.h"

#define MILLISECOND 1e6
#define assert_near(value, expected) assert_float_equal(value, expected, 1e-3)

typedef struct pacer {
    fake_run run;
    rc_tick tick; /* the next */
    uint64_t device_clock;
} pacer;

/* All in milliseconds. `gap` and `own` come before the kernel. */
typedef struct work {
    const char *name;
    rc_phase phase;
    rc_kind kind;
    uint32_t flags, thread;
    double gap, own, host, device;
} work;

static pacer begin(const char *name)
{
    return (pacer){.run = fake_begin(name), .tick.now = 1000, .device_clock = 1};
}

static void pass(pacer *clock, double milliseconds)
{
    clock->tick.now += (uint64_t)(milliseconds * MILLISECOND);
    clock->tick.running += (uint64_t)(milliseconds * MILLISECOND);
}

static void enter(pacer *clock, double gap, rc_span span)
{
    pass(clock, gap);
    rc_tick tick = clock->tick;
    tick.kind = RC_TICK_SPAN;
    tick.span = span;
    rc_flow_add_tick(clock->run.flow, &tick);
}

static void spend(pacer *clock, rc_span span, double milliseconds)
{
    enter(clock, 0, span);
    enter(clock, milliseconds, RC_SPAN_NONE);
}

static void perform(pacer *clock, work what)
{
    if (!what.thread)
        pass(clock, what.gap + what.own + what.host);
    rc_tick tick = clock->tick;
    tick.thread = what.thread;
    tick.own = (uint64_t)(what.own * MILLISECOND);
    tick.duration = (uint64_t)(what.host * MILLISECOND);
    if (what.device > 0) {
        tick.stamps[0] = clock->device_clock += 12345;
        tick.stamps[1] = clock->device_clock += (uint64_t)(what.device * MILLISECOND);
    }
    rc_flow_add_tick(clock->run.flow, &tick);
    rc_bytes site = {0};
    rc_site_put_operator(&site, &(rc_operator){.name = what.name, .kind = what.kind, .flags = what.flags});
    rc_site_put_place(&site, &(rc_place){.phase = what.phase});
    if (what.kind == RC_STATE)
        rc_site_put_signature(&site, rc_hash_mix_string(0, what.name));
    rc_flow_add(clock->run.flow,
                rc_sites_add(clock->run.sites, rc_hash_bytes(site.data, site.size), site.data, site.size),
                &(rc_event){0});
    rc_bytes_clear(&site);
}

static void step(pacer *clock)
{
    perform(clock, (work){"SGD.step", .kind = RC_STATE, .own = 3});
}

/* A run of one kernel a step. */
static void make_run(const char *name, int steps, double (*length)(int step), double queueing)
{
    pacer clock = begin(name);
    for (int i = 0; i < steps; i++) {
        clock.tick.queueing += (uint64_t)(queueing * MILLISECOND);
        perform(&clock, (work){"mm", RC_PHASE_FORWARD, .host = length(i)});
        perform(&clock, (work){"SGD.step", .kind = RC_STATE});
    }
    fake_end(&clock.run);
}

static struct {
    rc_run *runs[2];
    rc_timing timing;
} answer;

static int forget(void **state)
{
    (void)state;
    rc_timing_clear(&answer.timing);
    for (int side = 0; side < 2; side++) {
        rc_run_close(answer.runs[side]);
        answer.runs[side] = NULL;
    }
    return 0;
}

static const rc_timing_rank *compare(const char *a, const char *b)
{
    rc_error error;
    forget(NULL);
    assert_non_null(answer.runs[0] = rc_run_open(test_path(a), &error));
    assert_non_null(answer.runs[1] = rc_run_open(test_path(b), &error));
    assert_true(rc_timing_compare(answer.runs[0], answer.runs[1], &answer.timing, &error));
    return &answer.timing.ranks.items[answer.timing.chosen];
}

static rc_pace pace(const char *a, const char *b)
{
    return compare(a, b)->activities[RC_ACTIVITY_ALL].change.pace;
}

static void assert_parts(const rc_timing_rank *rank, const double expected[RC_ACTIVITY_COUNT])
{
    double sum = 0;
    for (int i = 0; i < RC_ACTIVITY_COUNT; sum += expected[i++])
        assert_near(rank->activities[i].median[0], expected[i]);
    assert_near(rank->activities[RC_ACTIVITY_ALL].median[0], sum);
}

static void every_moment_but_the_recorders_has_one_part(void **state)
{
    (void)state;
    pacer clock = begin("a");
    for (int i = 0; i < 10; i++) {
        spend(&clock, RC_SPAN_DATA, 100);
        perform(&clock, (work){"mm", RC_PHASE_FORWARD, .gap = 0.5, .own = 7, .host = 10});
        perform(&clock, (work){"pin", .thread = 1, .own = 50, .host = 40});
        perform(&clock, (work){"relu", RC_PHASE_FORWARD, .gap = 1, .own = 7, .host = 2});
        enter(&clock, 0.25, RC_SPAN_BACKWARD);
        perform(&clock, (work){"mm", RC_PHASE_BACKWARD, .gap = 1, .host = 20});
        perform(&clock, (work){"allreduce", RC_PHASE_BACKWARD, .flags = RC_OPERATOR_COLLECTIVE, .host = 1});
        perform(&clock, (work){"mm", RC_PHASE_BACKWARD, .gap = 1, .host = 20});
        perform(&clock, (work){"copy", .gap = 30, .host = 2});
        enter(&clock, 4, RC_SPAN_NONE);
        perform(&clock, (work){"add", RC_PHASE_OPTIMIZER, .host = 5});
        step(&clock);
    }
    fake_end(&clock.run);
    const rc_timing_rank *rank = compare("a", "a");
    assert_parts(rank, (double[]){100, 13, 42, 5, 37, 0, 0.75});
    assert_near(rank->sides[0].own, 17);
    assert_int_equal(rank->sides[0].steps, 8);
    assert_string_equal(answer.timing.kernels.items[3].name, "mm");
    assert_near(answer.timing.kernels.items[3].change.typical[0], 50);
    assert_near(answer.timing.kernels.items[3].calls[0], 3);
    assert_near(answer.timing.kernels.items[4].change.typical[0], 40);
    assert_int_equal(rc_run_node(answer.runs[0], 0, 0).event->duration, 10 * MILLISECOND);
}

/* The host's wait of 500 ms is mostly for digests. */
static void make_device_run(const char *name, bool synchronises)
{
    pacer clock = begin(name);
    for (int i = 0; i < 10; i++) {
        perform(&clock, (work){"mm", RC_PHASE_FORWARD, .own = 5, .host = 1, .device = 30});
        perform(&clock, (work){"add", RC_PHASE_OPTIMIZER, .gap = 2, .host = 200, .device = 4});
        if (synchronises)
            spend(&clock, RC_SPAN_DEVICE, 500);
        spend(&clock, RC_SPAN_DATA, 20);
        step(&clock);
    }
    fake_end(&clock.run);
}

static void a_busy_device_hides_the_host_until_it_is_waited_for(void **state)
{
    (void)state;
    make_device_run("a", false);
    assert_parts(compare("a", "a"), (double[]){0, 30, 0, 4, 0, 0, 0});
    make_device_run("b", true);
    assert_parts(compare("b", "b"), (double[]){20, 30, 0, 4, 0, 0, 0});
}

static double ten(int step)
{
    return step < 3 ? 500 : 10;
}

static double slightly_more(int step)
{
    return ten(step) * 1.08;
}

static double twice(int step)
{
    return ten(step) * 2;
}

static double every_fourth(int step)
{
    return step % 4 ? 10 : 90;
}

static double one_checkpoint(int step)
{
    return step == 30 ? 5000 : 10;
}

static double busy_for_a_while(int step)
{
    return step < 35 ? 30 : 10;
}

static double after_warm_up(int step)
{
    return step < 20 ? 999 : step - 20;
}

static void quantiles_leave_out_warm_up(void **state)
{
    (void)state;
    make_run("a", 121, after_warm_up, 0);
    make_run("b", 40020, after_warm_up, 0);
    const rc_timing_activity *whole = &compare("a", "b")->activities[RC_ACTIVITY_ALL];
    assert_near(whole->median[0], 50);
    assert_near(whole->p90[0], 90);
    assert_float_equal(whole->median[1], 20000, 400);
    assert_float_equal(whole->p90[1], 36000, 400);
}

static void only_a_lasting_change_is_clear(void **state)
{
    (void)state;
    static const struct {
        double (*length)(int step);
        double queueing;
        int steps;
        rc_pace pace;
    } cases[] = {{twice, 0, 50, RC_PACE_SLOWER},
                 {every_fourth, 0, 50, RC_PACE_SLOWER},
                 {twice, 1, 50, RC_PACE_SLOWER},
                 {twice, 10, 50, RC_PACE_UNCLEAR},
                 {slightly_more, 0, 50, RC_PACE_UNCLEAR},
                 {one_checkpoint, 0, 50, RC_PACE_UNCLEAR},
                 {busy_for_a_while, 0, 50, RC_PACE_UNCLEAR},
                 {every_fourth, 0, 6, RC_PACE_UNKNOWN}};
    make_run("a", 50, ten, 0);
    for (size_t i = 0; i < RC_COUNT(cases); i++) {
        make_run("b", cases[i].steps, cases[i].length, cases[i].queueing);
        assert_int_equal(pace("a", "b"), cases[i].pace);
        assert_int_equal(pace("b", "a"), cases[i].pace == RC_PACE_SLOWER ? RC_PACE_FASTER : cases[i].pace);
        forget(NULL);
    }
    make_run("a", 50, one_checkpoint, 0);
    make_run("b", 50, twice, 0);
    assert_int_equal(pace("a", "b"), RC_PACE_SLOWER);
}

static void make_probed_run(const char *name, const char *processor, double slowness)
{
    pacer clock = begin(name);
    rc_facts_set(&rc_writer_part(clock.run.writer)->facts, "cpu", processor);
    clock.tick.probe = (uint64_t)(1000 * slowness);
    for (int i = 0; i < 20; i++) {
        perform(&clock, (work){"mm", RC_PHASE_FORWARD, .host = 10 * slowness});
        step(&clock);
    }
    fake_end(&clock.run);
}

static void a_slowed_processor_is_noise_and_another_model_is_not(void **state)
{
    (void)state;
    make_probed_run("a", "new", 1);
    make_probed_run("b", "new", 1.5);
    make_probed_run("c", "old", 1.5);
    assert_int_equal(pace("a", "b"), RC_PACE_UNCLEAR);
    assert_non_null(strstr(answer.timing.notes.items[0], "1.5x as long"));
    assert_int_equal(pace("a", "c"), RC_PACE_SLOWER);
}

static double uniform(void)
{
    static uint64_t seed = 7;
    return (double)(test_random(&seed) >> 11) * 0x1p-53;
}

/* Each stretch takes up to half as long again, and one in ten up to five times as long. */
static rc_stretches noisy(double length)
{
    rc_stretches made;
    for (int i = 0; i < RC_STRETCHES_MOST; i++)
        made.means[i] = length * (1 + uniform() * (uniform() < 0.1 ? 4 : 0.5));
    return made;
}

static void heavy_noise_is_rarely_called_a_change(void **state)
{
    (void)state;
    for (size_t stretches = RC_STRETCHES_FEWEST; stretches <= RC_STRETCHES_MOST; stretches += 5) {
        rc_noise noise[2] = {{stretches, .step = 10}, {stretches, .step = 10}};
        int alarms = 0, found = 0;
        for (int i = 0; i < 10000; i++) {
            alarms += rc_noise_judge((rc_stretches[]){noisy(10), noisy(10)}, noise).pace != RC_PACE_UNCLEAR;
            found += rc_noise_judge((rc_stretches[]){noisy(10), noisy(30)}, noise).pace == RC_PACE_SLOWER;
        }
        assert_in_range(alarms, 0, 25);
        assert_in_range(found, 7500, 10000);
    }
}

static void make_compiling_run(const char *name, int period)
{
    pacer clock = begin(name);
    for (int i = 0; i < 20; i++) {
        perform(&clock, (work){"mm", RC_PHASE_FORWARD, .host = 10});
        if (i % period == 0)
            spend(&clock, RC_SPAN_PAUSE, 1000);
        step(&clock);
    }
    fake_end(&clock.run);
}

static void compiling_is_warm_up_unless_it_never_ends(void **state)
{
    (void)state;
    make_compiling_run("a", 7);
    make_compiling_run("b", 1);
    const rc_timing_rank *rank = compare("a", "b");
    assert_int_equal(rank->sides[0].skipped, 6);
    assert_near(rank->sides[0].compiling, 3000);
    assert_near(rank->activities[RC_ACTIVITY_ALL].p90[0], 10);
    assert_int_equal(rc_timing_main_activity(rank), RC_ACTIVITY_COMPILING);
}

static void make_stepless_run(const char *name, rc_step_time_end unit, int logging)
{
    pacer clock = begin(name);
    for (int i = 0; i < 20; i++) {
        if (unit <= RC_STEP_TIME_BATCH)
            spend(&clock, RC_SPAN_DATA, 0);
        perform(&clock, (work){"mm", RC_PHASE_FORWARD, .host = 10});
        if (i % logging == 0)
            perform(&clock, (work){"item", .kind = RC_READBACK});
        if (unit <= RC_STEP_TIME_BACKWARD)
            perform(&clock, (work){"mm", .phase = RC_PHASE_BACKWARD});
        if (unit == RC_STEP_TIME_STEP) {
            perform(&clock, (work){"critic", .kind = RC_STATE});
            perform(&clock, (work){"generator", .kind = RC_STATE});
        }
    }
    fake_end(&clock.run);
}

static void a_step_is_one_turn_of_the_loop(void **state)
{
    (void)state;
    for (rc_step_time_end unit = RC_STEP_TIME_STEP; unit < RC_STEP_TIME_PROCESS; unit++) {
        make_stepless_run("a", unit, 1);
        const rc_timing_rank *rank = compare("a", "a");
        assert_int_equal(rank->unit, unit);
        assert_near(rank->activities[RC_ACTIVITY_ALL].median[0], 10);
        assert_near(rank->activities[RC_ACTIVITY_ALL].p90[0], 10);
        forget(NULL);
    }
    make_stepless_run("b", RC_STEP_TIME_READBACK, 2);
    const rc_timing_rank *rank = compare("a", "b");
    assert_int_equal(rank->unit, RC_STEP_TIME_PROCESS);
    assert_int_equal(rank->activities[RC_ACTIVITY_ALL].change.pace, RC_PACE_UNKNOWN);
    assert_near(rank->activities[RC_ACTIVITY_ALL].median[1], 200);
}

static void make_ranks(const char *name, double delay)
{
    pacer clock = begin(name);
    for (int rank = 0; rank < 3; rank++) {
        if (rank) {
            rc_flow_end(clock.run.flow, true);
            clock.run.flow = rc_flow_new(clock.run.writer, clock.run.sites);
        }
        rc_facts_set(&rc_writer_process(clock.run.writer, rc_flow_process(clock.run.flow))->facts,
                     RC_FACT_RANK, (char[]){(char)('0' + rank), 0});
        for (int i = 0; i < 10; i++) {
            spend(&clock, rank == 1 ? RC_SPAN_DATA : RC_SPAN_COLLECTIVE, delay);
            perform(&clock, (work){"mm", RC_PHASE_FORWARD, .host = 10});
            step(&clock);
        }
    }
    fake_end(&clock.run);
}

static void the_rank_that_the_others_wait_for_is_named(void **state)
{
    (void)state;
    make_ranks("a", 0);
    make_ranks("b", 50);
    assert_int_equal(compare("b", "a")->rank, 1);
    const rc_timing_rank *rank = compare("a", "b");
    assert_int_equal(rank->rank, 1);
    assert_int_equal(rc_timing_main_activity(rank), RC_ACTIVITY_DATA);
    assert_int_equal(rc_timing_main_activity(&answer.timing.ranks.items[2]), RC_ACTIVITY_COLLECTIVES);
}

static void malformed_step_times_are_damage(void **state)
{
    (void)state;
    rc_error error;
    rc_bytes whole = {0};
    rc_step_time_encode(&whole, &(rc_step_time){.activities = {1000}},
                        &(rc_step_time_entry){.site = 99, .calls = 1}, 1);
    for (size_t size = 1; size <= whole.size; size++) {
        fake_run run = fake_begin("a");
        rc_writer_add_step_time(run.writer, 0, &(rc_bytes){.data = whole.data, .size = size});
        fake_end(&run);
        assert_non_null(answer.runs[0] = rc_run_open(test_path("a"), &error));
        assert_false(rc_timing_compare(answer.runs[0], answer.runs[0], &answer.timing, &error));
        assert_non_null(strstr(error.message, "is damaged"));
        forget(NULL);
    }
    rc_bytes_clear(&whole);
}

#define TEST(name) cmocka_unit_test_teardown(name, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(every_moment_but_the_recorders_has_one_part),
                                       TEST(a_busy_device_hides_the_host_until_it_is_waited_for),
                                       TEST(quantiles_leave_out_warm_up),
                                       TEST(only_a_lasting_change_is_clear),
                                       TEST(a_slowed_processor_is_noise_and_another_model_is_not),
                                       TEST(heavy_noise_is_rarely_called_a_change),
                                       TEST(compiling_is_warm_up_unless_it_never_ends),
                                       TEST(a_step_is_one_turn_of_the_loop),
                                       TEST(the_rank_that_the_others_wait_for_is_named),
                                       TEST(malformed_step_times_are_damage)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
