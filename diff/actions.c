#include "diff/actions.h"

#include <string.h>

rc_actions rc_actions_before(rc_run *run, uint32_t process, uint64_t event, const char *name,
                             const char *subject)
{
    return (rc_actions){.run = run,
                        .process = process,
                        .before = event,
                        .left = rc_run_process(run, process)->actions,
                        .name = name,
                        .subject = subject};
}

bool rc_actions_previous(rc_actions *at)
{
    while (at->left && !rc_run_is_damaged(at->run)) {
        at->action = rc_run_action(at->run, at->process, --at->left);
        at->site = rc_run_site(at->run, at->action.site);
        if (at->action.event <= at->before && strcmp(at->site->name, at->name) == 0 &&
            (!at->subject || strcmp(at->site->variant, at->subject) == 0))
            return true;
    }
    at->site = NULL;
    return false;
}

rc_actions rc_actions_last(rc_run *run, uint32_t process, uint64_t event, const char *name,
                           const char *subject)
{
    rc_actions at = rc_actions_before(run, process, event, name, subject);
    rc_actions_previous(&at);
    return at;
}

rc_actions rc_actions_graph_launch(rc_run *run, rc_node kernel)
{
    return kernel.site->flags & RC_OPERATOR_IN_GRAPH
               ? rc_actions_last(run, kernel.process, kernel.index, RC_ACTION_GRAPH_LAUNCH, NULL)
               : (rc_actions){0};
}
