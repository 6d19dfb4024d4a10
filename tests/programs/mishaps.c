/* A training loop on the public header, to which things happen.
 *
 *   mishaps COUNT [STEP ACTION]
 *
 * It prints a hash of the weights of every step. No action in `actions` changes that. */
#include <pthread.h>
#include <reprocheck.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LENGTH = 16,
    THREADS = 3,
    FORKS = 20,
    CROWD = 40,
    RINGFUL = 20000 /* kernels whose records are more than a ring holds */
};

static const int64_t length = LENGTH;
static atomic_long progress;
static atomic_bool enough;
static volatile sig_atomic_t interrupts;

static rc_tensor tensor(const float *data)
{
    return (rc_tensor){.name = "values", .data = data, .dtype = RC_FLOAT32, .rank = 1, .sizes = &length};
}

/* `inside` runs while the operator's scope is open. */
static void update(const char *name, float *values, void (*inside)(void))
{
    rc_tensor operand = tensor(values);
    rc_scope_begin(&(rc_operator){.name = name, .reads = &operand, .read_count = 1});
    if (inside)
        inside();
    for (int i = 0; i < LENGTH; i++)
        values[i] = 3.9F * (values[i] + 1e-3F * (float)(i + 1)) * (0.98F - values[i]);
    rc_scope_end(&(rc_result){.writes = &operand, .write_count = 1});
}

static void work_aside(long count, void (*inside)(void))
{
    float own[LENGTH] = {0};
    for (long i = 0; i < count; i++, progress++)
        update("aside", own, inside);
}

static void mark_step(const float *weights)
{
    rc_tensor state = tensor(weights);
    rc_step_mark("descent", 0, &state, 1, NULL);
}

static void reap(void)
{
    for (int status; wait(&status) > 0;)
        if (status && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
            exit(5);
}

static void say(const char *text)
{
    if (printf("%s %d\n", text, getpid()) < 0 || fflush(stdout) != 0)
        exit(4);
}

static void wait_for_line(void)
{
    say("waiting");
    if (getchar() == EOF)
        exit(4);
    say("resumed");
}

static void count_interrupt(int number)
{
    interrupts += number == SIGINT;
}

/* As a program does that saves a checkpoint on Ctrl-C. A second signal would come within the pause. */
static void outlast_interrupt(void)
{
    signal(SIGINT, count_interrupt);
    say("waiting");
    while (!interrupts)
        usleep(1000);
    usleep(300000);
    if (interrupts != 1)
        exit(6);
}

static void leave(int number)
{
    exit(number); // NOLINT(bugprone-signal-handler,cert-sig30-c): unsafe, and what many programs do
}

static void exit_on_interrupt(void)
{
    signal(SIGINT, leave);
    wait_for_line();
}

static void *work_until_enough(void *unused)
{
    while (!enough) {
        work_aside(1, NULL);
        pthread_testcancel();
    }
    return unused;
}

static pid_t forked;

static void fork_here(void)
{
    forked = fork();
}

/* Every other fork is inside an operator. It prints how many kernels ran aside, in all processes. */
static void fork_among_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work_until_enough, NULL);
    for (int i = 0; i < FORKS; i++) {
        i % 2 ? work_aside(1, fork_here) : fork_here();
        if (forked == 0) {
            work_aside(100 - i % 2, NULL);
            exit(0);
        }
    }
    enough = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    reap();
    fprintf(stderr, "aside %ld\n", progress + 100L * FORKS);
}

/* The collector, which is the parent, is stopped so that the thread is waiting for room by then. */
static void cancel_a_thread(void)
{
    pthread_t thread;
    kill(getppid(), SIGSTOP);
    pthread_create(&thread, NULL, work_until_enough, NULL);
    for (long seen = 0; !seen || seen != progress; usleep(50000))
        seen = progress;
    pthread_cancel(thread);
    usleep(20000);
    kill(getppid(), SIGCONT);
    pthread_join(thread, NULL);
}

static void die(void)
{
    raise(SIGKILL);
}

static void lose_worker(bool trains)
{
    if (fork() == 0) {
        work_aside(10, NULL);
        if (trains)
            mark_step((float[LENGTH]){0});
        work_aside(1, die);
    }
    reap();
}

static void lose_a_helper(void)
{
    lose_worker(false);
}

static void lose_a_trainer(void)
{
    lose_worker(true);
}

static void run_worker(bool has_descriptors)
{
    if (fork() == 0) {
        if (!has_descriptors)
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){0});
        work_aside(10, NULL);
        exit(0);
    }
    reap();
}

static void run_a_worker(void)
{
    run_worker(true);
}

static void starve_a_worker(void)
{
    run_worker(false);
}

/* No worker ends before all have done their work, of which the last has much. */
static void run_a_crowd(void)
{
    int done[2], leave_now[2];
    char nothing;
    if (pipe(done) != 0 || pipe(leave_now) != 0)
        exit(4);
    for (int i = 1; i <= CROWD; i++) {
        if (fork() == 0) {
            close(leave_now[1]);
            work_aside(i == CROWD ? RINGFUL : 1, NULL);
            exit(write(done[1], "", 1) != 1 || read(leave_now[0], &nothing, 1) != 0);
        }
        if (read(done[0], &nothing, 1) != 1)
            exit(4);
    }
    close(leave_now[1]);
    reap();
}

static const struct {
    const char *name;
    void (*act)(void);
} actions[] = {{"wait", wait_for_line},      {"outlast", outlast_interrupt}, {"exit", exit_on_interrupt},
               {"fork", fork_among_threads}, {"cancel", cancel_a_thread},    {"helper", lose_a_helper},
               {"trainer", lose_a_trainer},  {"worker", run_a_worker},       {"starve", starve_a_worker},
               {"crowd", run_a_crowd}};

int main(int argc, char **argv)
{
    static float weights[LENGTH];
    long count = argc > 1 ? atol(argv[1]) : 0, when = argc > 3 ? atol(argv[2]) : -1;
    uint32_t hash = 0;
    rc_allocation_add(weights, sizeof weights, RC_HOST);
    for (long step = 0; step < count; step++) {
        for (size_t i = 0; step == when && i < sizeof actions / sizeof *actions; i++)
            if (strcmp(argv[3], actions[i].name) == 0)
                actions[i].act();
        update("update", weights, NULL);
        mark_step(weights);
        for (size_t i = 0; i < sizeof weights; i++)
            hash = hash * 31 + ((const uint8_t *)weights)[i];
    }
    printf("weights %08x\n", hash);
    return 0;
}
