#include "diff/walk/writers.h"

enum {
    WRITER_LIMIT = 1 << 16 /* bounds the time for one read, whose joins can stand for a whole run's writes */
};

static bool find_write(rc_run *run, uint32_t process, uint64_t digest, rc_ref *found)
{
    for (uint64_t i = 0; i < rc_run_process(run, process)->events && !rc_run_is_damaged(run); i++) {
        rc_node node = rc_run_node(run, process, i);
        for (uint32_t j = node.site->read_count; node.site->kind == RC_KERNEL && j < node.site->slot_count;
             j++) {
            if (node.event->operands[j].sight == RC_SEEN && node.event->operands[j].digest == digest) {
                *found = (rc_ref){i, process, j};
                return true;
            }
        }
        rc_run_trim(run);
    }
    return false;
}

/* A worker's dataset comes from the process that trains, and that process's batches from the workers. */
static void find_sender(rc_run *run, rc_senders *senders, rc_ref *write, uint64_t digest)
{
    const rc_process *receiver = rc_run_process(run, write->process);
    uint64_t key = digest + write->process;
    if (!rc_map_find(&senders->found, key)) {
        rc_ref found;
        *rc_map_at(&senders->found, key) = 0;
        for (uint32_t i = 0; i < rc_run_process_count(run) && !rc_map_get(&senders->found, key); i++) {
            const rc_process *process = rc_run_process(run, i);
            if (i != write->process && rc_process_rank(process) == rc_process_rank(receiver) &&
                !(rc_process_is_loader(process) && rc_process_is_loader(receiver)) &&
                find_write(run, i, digest, &found)) {
                RC_PUSH(&senders->refs, found);
                *rc_map_at(&senders->found, key) = senders->refs.count;
            }
        }
    }
    uint64_t index = rc_map_get(&senders->found, key);
    if (index)
        *write = senders->refs.items[index - 1];
}

static void push_writers(rc_run *run, rc_ref read, rc_ref_list *stack)
{
    const rc_event *event = rc_run_follow(run, &read).event;
    const rc_operand *operand = &event->operands[read.operand];
    for (uint32_t i = operand->writer_count; i--;)
        RC_PUSH(stack, operand->writers[i]);
}

void rc_writers_of(rc_run *run, rc_ref read, rc_senders *senders, rc_ref_list *writers)
{
    rc_ref_list stack = {0};
    writers->count = 0;
    push_writers(run, read, &stack);
    for (size_t visited = 0; stack.count && visited < WRITER_LIMIT; visited++) {
        rc_ref write = stack.items[--stack.count];
        rc_node node = rc_run_follow(run, &write);
        const rc_operand *operand = &node.event->operands[write.operand];
        if (node.site->kind == RC_JOIN) {
            if (node.site->read_count)
                push_writers(run, (rc_ref){write.event, write.process, 0}, &stack);
            continue;
        }
        if (senders && node.site->flags & RC_OPERATOR_RECEIVED && operand->sight == RC_SEEN)
            find_sender(run, senders, &write, operand->digest);
        RC_PUSH(writers, write);
    }
    free(stack.items);
}

void rc_senders_clear(rc_senders *senders)
{
    rc_map_clear(&senders->found);
    free(senders->refs.items);
}
