/* read_sketches RUN: prints a line for each operand that has a digest. Tabs separate its kernel, its name,
 * its digest, and, if it has a sketch, the NaNs, the infinities, the squared norm and the sums. */
#include "store/run.h"

#include <inttypes.h>
#include <stdio.h>

static void print(const rc_site *site, uint32_t slot, const rc_operand *operand)
{
    const rc_sketch *sketch = operand->sketch;
    printf("%s\t%s\t%016" PRIx64, site->name, site->slots[slot].name, operand->digest);
    if (sketch)
        printf("\t%" PRIu64 "\t%" PRIu64 "\t%.17g", sketch->nans, sketch->infinities, sketch->squares);
    for (size_t i = 0; sketch && i < RC_SKETCH_SUMS; i++)
        printf("\t%.17g", sketch->sums[i]);
    puts("");
}

int main(int count, char **arguments)
{
    rc_error error;
    rc_run *run = count == 2 ? rc_run_open(arguments[1], &error) : NULL;
    if (!run)
        return 2;
    for (uint32_t process = 0; process < rc_run_process_count(run); process++) {
        for (uint64_t index = 0; index < rc_run_process(run, process)->events; index++) {
            rc_node node = rc_run_node(run, process, index);
            for (uint32_t slot = 0; slot < node.event->operand_count; slot++)
                if (node.event->operands[slot].sight == RC_SEEN)
                    print(node.site, slot, &node.event->operands[slot]);
        }
    }
    bool whole = rc_run_check(run, &error);
    rc_run_close(run);
    return !whole;
}
