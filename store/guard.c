#include "store/guard.h"

#include "base/memory.h"

#include <setjmp.h>
#include <signal.h>

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
static sigjmp_buf escape;

static void leave(int number)
{
    (void)number;
    siglongjmp(escape, 1);
}

int rc_guard_call(int (*call)(void *context), void *context, int fault)
{
    struct sigaction guard = {.sa_handler = leave}, before[RC_COUNT(faults)];
    for (size_t i = 0; i < RC_COUNT(faults); i++)
        sigaction(faults[i], &guard, &before[i]);
    volatile int status = fault;
    if (sigsetjmp(escape, 1) == 0)
        status = call(context);
    for (size_t i = 0; i < RC_COUNT(faults); i++)
        sigaction(faults[i], &before[i], NULL);
    return status;
}
