#include "diff/frameworks/remedies.h"
const char *rc_remedy_text_for_trainer(rc_remedy remedy, rc_trainer trainer)
{
    (void)remedy;
    (void)trainer;
    return 0;
}
