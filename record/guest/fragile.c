#include "record/guest/fragile.h"

#include "record/guest/host_digest.h"
#include "trace/digest/digest.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static const int faults[2] = {SIGSEGV, SIGBUS};

/* The handlers are the process's, so one thread at a time borrows them. */
static pthread_mutex_t borrowing = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t fork_handlers = PTHREAD_ONCE_INIT;
static struct sigaction before[2];
static pthread_t borrower;
static sigjmp_buf way_out;

static void lock(void)
{
    pthread_mutex_lock(&borrowing);
}

static void unlock(void)
{
    pthread_mutex_unlock(&borrowing);
}

static void hold_across_fork(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void on_fault(int number, siginfo_t *about, void *context)
{
    bool was_sent = about->si_code <= 0;
    if (!was_sent && pthread_equal(pthread_self(), borrower))
        siglongjmp(way_out, 1);
    const struct sigaction *theirs = &before[number == SIGBUS];
    if (theirs->sa_handler == SIG_DFL || theirs->sa_handler == SIG_IGN) {
        sigaction(number, theirs, NULL); /* a fault comes again by itself */
        if (was_sent)
            raise(number);
    } else if (theirs->sa_flags & SA_SIGINFO) {
        theirs->sa_sigaction(number, about, context);
    } else {
        theirs->sa_handler(number);
    }
}

static bool try_work(void (*work)(void *), void *context)
{
    if (sigsetjmp(way_out, 0))
        return false;
    work(context);
    return true;
}

bool rc_fragile_run(void (*work)(void *context), void *context)
{
    /* Other signals wait: a handler that forked or recorded would ask for the lock again. */
    sigset_t others, mask;
    sigfillset(&others);
    for (int i = 0; i < 2; i++)
        sigdelset(&others, faults[i]);
    pthread_once(&fork_handlers, hold_across_fork);
    pthread_sigmask(SIG_SETMASK, &others, &mask);
    lock();
    borrower = pthread_self();
    for (int i = 0; i < 2; i++)
        sigaction(faults[i],
                  &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                  &before[i]);
    bool read = try_work(work, context);
    for (int i = 0; i < 2; i++) {
        struct sigaction meanwhile;
        sigaction(faults[i], &before[i], &meanwhile);
        if (meanwhile.sa_sigaction != on_fault) /* another thread has set its own */
            sigaction(faults[i], &meanwhile, NULL);
    }
    unlock();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return read;
}

typedef struct reading {
    const rc_view *view;
    uint64_t digest;
} reading;

static void digest_alone(void *context)
{
    reading *job = context;
    job->digest = rc_digest_view(job->view);
}

bool rc_fragile_digest(const rc_view *view, uint64_t *digest)
{
    reading job = {view, 0};
    bool is_read = rc_fragile_run(digest_alone, &job);
    rc_host_digest_count(view->bytes);
    *digest = job.digest;
    return is_read;
}
