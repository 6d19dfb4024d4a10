#include "diff/verdict/readbacks.h"

#include "diff/walk/writers.h"
#include "trace/hash.h"

enum {
    FEW_KERNELS = 16,          /* as in record/collect/history.c, which decides this for later formats */
    SHORT_LIST_BYTES = 1 << 16 /* likewise, as in record/collect/outcomes.c */
};

bool rc_readback_is_hosts(rc_run *run, rc_ref read)
{
    rc_ref_list reads = {0}, writers = {0};
    bool is_hosts = true;
    size_t kernels = 0;
    RC_PUSH(&reads, read);
    while (is_hosts && reads.count) {
        rc_ref at = reads.items[--reads.count];
        const rc_site *reader = rc_run_follow(run, &at).site;
        rc_writers_of(run, at, NULL, &writers);
        is_hosts = writers.count && reader->slots[at.operand].rank <= 1 &&
                   reader->slots[at.operand].span <= SHORT_LIST_BYTES;
        for (size_t i = 0; is_hosts && i < writers.count; i++) {
            at = writers.items[i];
            rc_node node = rc_run_follow(run, &at);
            if (node.site->kind == RC_IMPORT && !(node.site->flags & RC_OPERATOR_RECEIVED))
                continue;
            is_hosts = node.site->kind == RC_KERNEL && node.site->read_count && !node.event->drew &&
                       ++kernels <= FEW_KERNELS;
            for (at.operand = 0; is_hosts && at.operand < node.site->read_count; at.operand++)
                RC_PUSH(&reads, at);
        }
    }
    free(reads.items);
    free(writers.items);
    return is_hosts && kernels;
}

uint64_t rc_readback_key(rc_run *run, rc_ref read, uint64_t writer, rc_fallback kind)
{
    rc_node node = rc_run_follow(run, &read);
    const rc_operand *operand = &node.event->operands[read.operand];
    const rc_line *line = rc_site_line(node.site, RC_LINE_USER);
    const rc_slot *slot = &node.site->slots[read.operand];
    uint64_t key = rc_hash_bytes(slot->sizes, slot->rank * sizeof *slot->sizes);
    key = rc_hash_mix_string(rc_hash_mix(key, rc_process_rank(rc_run_process(run, read.process))),
                             node.site->name);
    if (line && writer && kind == RC_BY_WRITER)
        return rc_hash_mix(key, writer);
    if (!line || !operand->writer_count)
        return 0;
    rc_ref write = operand->writers[operand->writer_count - 1];
    const rc_site *kernel = rc_run_follow(run, &write).site;
    if (kind == RC_BY_WRITER)
        return rc_hash_mix(key, rc_site_key(kernel));
    return rc_hash_mix(rc_hash_mix_string(rc_hash_mix_string(key, kernel->name), line->function),
                       line->number);
}
