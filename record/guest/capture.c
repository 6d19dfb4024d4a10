#include "record/guest/capture.h"

#include "record/guest/channel.h"
#include "record/guest/device.h"
#include "record/guest/device_digests.h"
#include "record/guest/graft.h"
#include "record/guest/graph_launch.h"
#include "trace/event.h"
#include "trace/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WORD_LIMIT = 1 << 22,           /* so that a damaged plan cannot take the program's memory */
    END_POLL_MICROSECONDS = 100000, /* how long a stopped process may outlive its collector */
    TICKET_MILLISECONDS = 60000     /* a device's queue may be long, but a lost digest must not hang */
};

static char folder[PATH_MAX - 128]; /* leaves room for the name of an entry */
static rc_plan plan;
static uint64_t *expected; /* the plan's digests, then its scalars; NULL if there is no plan */
static _Atomic uint64_t steps, calls;
static _Atomic pid_t owner; /* this process, once it has made the kernel's folder */
static rc_map surveyed;

static _Thread_local struct {
    char *folder; /* of the open scope, if that is being captured */
    bool ends_step, gives_up, must_stop;
} here;

typedef struct path {
    char text[PATH_MAX];
} path;

static path entry(const char *name)
{
    path made;
    snprintf(made.text, sizeof made.text, "%s/%s", folder, name);
    return made;
}

__attribute__((constructor)) void rc_capture_read_plan(void)
{
    free(expected);
    expected = NULL;
    steps = 0;
    rc_graft_expect(NULL, 0);
    const char *given = getenv(RC_PLAN_VARIABLE);
    if (!given || !*given || strlen(given) >= sizeof folder)
        return;
    memcpy(folder, given, strlen(given) + 1);
    FILE *file = fopen(entry(RC_PLAN_FILE).text, "re");
    if (!file)
        return;
    if (fread(&plan, sizeof plan, 1, file) == 1 && plan.read_count < WORD_LIMIT &&
        plan.scalar_count < WORD_LIMIT) {
        size_t count = plan.read_count + plan.scalar_count;
        uint64_t *words = calloc(count + 1, sizeof *words);
        if (words && fread(words, sizeof *words, count, file) == count)
            expected = words;
        else
            free(words);
    }
    if (expected && plan.mode == RC_PLAN_GRAFT)
        rc_graft_expect(expected, plan.read_count);
    fclose(file);
}

/* The command ends this process, with all its others. Going on would let the program run past the point
 * where it was to stop, so if that command has died, the process ends itself. */
_Noreturn static void wait_for_end(const char *marker)
{
    int file = open(entry(marker).text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool told = file >= 0 && write(file, ".", 1) == 1;
    while (told && rc_channel_has_collector())
        usleep(END_POLL_MICROSECONDS);
    raise(SIGKILL);
    abort();
}

static bool has_digest(const rc_record_operand *read, uint64_t digest)
{
    if (read->sight != RC_PENDING)
        return read->sight == RC_SEEN && read->digest == digest;
    uint64_t found = ~digest;
    for (int waited = 0; !rc_device_find_digest(read->digest, &found) && waited < TICKET_MILLISECONDS;
         waited++)
        usleep(1000);
    return found == digest;
}

static bool is_target(const rc_operator *op, const rc_record_operand *reads)
{
    if (op->read_count != plan.read_count || op->scalar_count > plan.scalar_count ||
        rc_form_of_operator(op) != plan.form || calls++ < plan.skip)
        return false;
    for (size_t i = 0; i < op->scalar_count; i++)
        if ((uint64_t)op->scalars[i].value.integer != expected[plan.read_count + i])
            return false;
    for (size_t i = 0; i < op->read_count; i++)
        if (expected[i] && !has_digest(&reads[i], expected[i]))
            return false;
    return true;
}

static bool claim(void)
{
    bool won = mkdir(entry(RC_PLAN_KERNEL).text, 0700) == 0;
    if (won)
        owner = getpid();
    return won;
}

static void survey(const rc_operator *op)
{
    if (!(op->flags & RC_OPERATOR_GENERATED) || steps != plan.step || (owner != getpid() && !claim()))
        return;
    uint64_t form = rc_form_of_operator(op);
    rc_channel_lock();
    uint64_t *count = rc_map_insert(&surveyed, form);
    uint64_t call = count ? (*count)++ : RC_PLAN_SURVEY_CALLS;
    rc_channel_unlock();
    char name[64];
    snprintf(name, sizeof name, RC_PLAN_KERNEL "/%016" PRIx64 "-%" PRIu64, form, call);
    if (call < RC_PLAN_SURVEY_CALLS && mkdir(entry(name).text, 0700) == 0)
        here.folder = strdup(entry(name).text);
}

void rc_capture_consider(const rc_operator *op, const rc_record_operand *reads)
{
    if (!expected)
        return;
    here.ends_step = op->kind == RC_STATE;
    if (rc_is_in_graph)
        return;
    if (plan.mode == RC_PLAN_GRAFT)
        rc_graft_enter(op, steps);
    if (op->kind != RC_KERNEL || plan.mode == RC_PLAN_GRAFT)
        return;
    if (plan.mode == RC_PLAN_SURVEY)
        survey(op);
    else if (plan.mode == RC_PLAN_SINGLE && is_target(op, reads) && claim())
        here.folder = strdup(entry(RC_PLAN_KERNEL).text);
    else
        here.gives_up = plan.limit && calls > plan.limit && owner != getpid();
}

const char *rc_capture_folder(void)
{
    return expected ? here.folder : NULL;
}

void rc_capture_leave(const rc_result *result)
{
    if (!expected)
        return;
    rc_graft_leave(result);
    if (here.folder && plan.mode == RC_PLAN_SINGLE)
        wait_for_end(RC_PLAN_DONE);
    int saved = errno;
    free(here.folder);
    here.folder = NULL;
    here.must_stop |=
        here.gives_up ||
        (here.ends_step && (steps++ == plan.step || access(entry(RC_PLAN_STOP).text, F_OK) == 0));
    here.ends_step = false;
    if (!rc_is_in_graph)
        rc_capture_stop_if_due();
    errno = saved;
}

void rc_capture_stop_if_due(void)
{
    if (!here.must_stop)
        return;
    rc_device_drain();
    wait_for_end(plan.mode == RC_PLAN_SURVEY && owner == getpid() ? RC_PLAN_DONE : RC_PLAN_STOPPED);
}

bool rc_capture_awaits(const char *name)
{
    return expected && plan.mode == RC_PLAN_SINGLE && (!name || rc_plan_name(name) == plan.name);
}
