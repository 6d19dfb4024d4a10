/* Finds the kernels of two regions to name.
 *
 * What goes into a generated kernel and what comes out of it are values that an eager run computes too. So
 * the first such value that the other run lacks is where the runs part, however much else the regions hold.
 */
#include "diff/frameworks/operators.h"
#include "diff/walk/regions_inside.h"

enum {
    CONSIDERED = 256 /* of a region's kernels, for naming it */
};

static bool is_generated(const rc_regions *regions, int side, rc_ref at)
{
    return rc_regions_node(regions, side, at).site->flags & RC_OPERATOR_GENERATED;
}

/* Adds to `set` the kernels whose writes this one reads, where the other run lacks them. */
static void add_sources(rc_regions *regions, int side, rc_ref at, rc_map *set)
{
    uint32_t reads = rc_regions_node(regions, side, at).site->read_count;
    for (at.operand = 0; at.operand < reads; at.operand++) {
        if (rc_regions_other_holds(regions, side, at))
            continue;
        rc_writers_of(regions->differ->runs[side], at, NULL, &regions->writers);
        for (size_t i = 0; i < regions->writers.count; i++)
            rc_map_add(set, rc_event_key(regions->writers.items[i]));
    }
}

/* A kernel that also has a shared result may only have added a by-product, such as a mask for its gradient.
 */
static bool has_shared_result(const rc_regions *regions, int side, rc_ref at)
{
    const rc_site *site = rc_regions_node(regions, side, at).site;
    for (at.operand = site->read_count; at.operand < site->slot_count; at.operand++)
        if (rc_regions_other_holds(regions, side, at))
            return true;
    return false;
}

static void keep_only(rc_ref_list *kernels, const rc_map *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < kernels->count; i++)
        if (rc_map_find(kept, rc_event_key(kernels->items[i])))
            kernels->items[count++] = kernels->items[i];
    kernels->count = count;
}

/* Keeps the first kernel at a generated kernel's boundary, with its ancestors. False if there is none. */
static bool cut(rc_regions *regions, int side)
{
    rc_ref_list *kernels = &regions->found.kernels[side];
    rc_map feeding = {0}, kept = {0};
    for (size_t i = 0; i < kernels->count; i++)
        if (is_generated(regions, side, kernels->items[i]))
            add_sources(regions, side, kernels->items[i], &feeding);
    for (size_t i = 0; i < kernels->count && !kept.count; i++) {
        rc_ref at = kernels->items[i];
        /* A compiler's seeds for its own generator, and its half-done products, are no such boundary. */
        rc_node node = rc_regions_node(regions, side, at);
        bool feeds = rc_map_find(&feeding, rc_event_key(at)) && !node.event->drew &&
                     !rc_site_line(node.site, RC_LINE_FUSED);
        if ((feeds || is_generated(regions, side, at)) && !has_shared_result(regions, side, at))
            rc_map_add(&kept, rc_event_key(at));
    }
    for (size_t i = kernels->count; i--;)
        if (rc_map_find(&kept, rc_event_key(kernels->items[i])))
            add_sources(regions, side, kernels->items[i], &kept);
    bool found = kept.count;
    if (found)
        keep_only(kernels, &kept);
    rc_map_clear(&feeding);
    rc_map_clear(&kept);
    return found;
}

typedef enum fusion {
    NOT_KNOWN,
    NAMED,   /* a generated kernel of the other side is named after it */
    LEFT_OUT /* they say which lines they came from, and have neither its line nor its name */
} fusion;

static fusion fusion_of(const rc_regions *regions, int side, rc_node node)
{
    const char *colons = strstr(node.site->name, "::");
    rc_phrase name = rc_words_format("%s", colons ? colons + 2 : "");
    size_t length = strlen(name.text);
    if (!length || node.event->drew)
        return NOT_KNOWN;
    name.text[length - (name.text[length - 1] == '_')] = 0;
    const rc_ref_list *others = &regions->found.kernels[!side];
    bool has_lines = false, has_line = false;
    for (size_t i = 0; i < others->count && i < CONSIDERED; i++) {
        const rc_site *other = rc_regions_node(regions, !side, others->items[i]).site;
        if (other->flags & RC_OPERATOR_GENERATED && strstr(other->name, name.text))
            return NAMED;
        has_lines |= other->flags & RC_OPERATOR_GENERATED && rc_site_line(other, RC_LINE_FUSED);
        has_line |= rc_site_was_fused_from(other, node.site) || other->line_key == node.site->line_key;
    }
    return has_lines && !has_line && !rc_site_line(node.site, RC_LINE_FUSED) ? LEFT_OUT : NOT_KNOWN;
}

/* Whether the other run fused this operator into a kernel that its region no longer has. */
static bool is_fused_elsewhere(rc_regions *regions, int side, rc_node node)
{
    if (fusion_of(regions, side, node) != LEFT_OUT)
        return false;
    rc_node other = rc_regions_node(regions, !side, regions->found.kernels[!side].items[0]);
    const rc_step_index *step = rc_regions_index_step(regions, !side, other.process, other.event->step);
    for (uint32_t i = 0; i < node.site->line_count; i++)
        if (rc_map_find(&step->fused_lines, rc_line_key(&node.site->lines[i])))
            return true;
    return false;
}

/* Visits the digests that identify a read: its own, and those of the writes that it is a view of. */
static bool any_digest(rc_regions *regions, int side, rc_ref read, bool (*visit)(rc_map *, uint64_t),
                       rc_map *set)
{
    bool any = false;
    rc_writers_of(regions->differ->runs[side], read, NULL, &regions->writers);
    RC_PUSH(&regions->writers, read);
    for (size_t i = 0; i < regions->writers.count; i++) {
        rc_ref at = regions->writers.items[i];
        const rc_event *event = rc_differ_node(regions->differ, side, &at).event;
        if (event->operands[at.operand].sight == RC_SEEN)
            any |= visit(set, event->operands[at.operand].digest);
    }
    return any;
}

static bool contains(rc_map *set, uint64_t digest)
{
    return rc_map_find(set, digest);
}

/* Keeps the kernels that compute only from what the other side's read, or else the first that reads any of
 * it. */
static void keep_replaced(rc_regions *regions, int side)
{
    rc_ref_list *kernels = &regions->found.kernels[side];
    const rc_ref_list *others = &regions->found.kernels[!side];
    rc_map values = {0}, kept = {0}, first_reader = {0};
    for (size_t i = 0; i < others->count; i++) {
        rc_ref at = others->items[i];
        uint32_t reads = rc_regions_node(regions, !side, at).site->read_count;
        for (at.operand = 0; at.operand < reads; at.operand++)
            any_digest(regions, !side, at, rc_map_add, &values);
    }
    bool reads_any = false;
    for (size_t i = 0; i < kernels->count; i++) {
        rc_ref at = kernels->items[i];
        rc_node node = rc_regions_node(regions, side, at);
        uint32_t known = 0, unknown = 0;
        for (at.operand = 0; at.operand < node.site->read_count; at.operand++) {
            bool is_known = any_digest(regions, side, at, contains, &values);
            known += is_known;
            unknown += !is_known && node.site->slots[at.operand].span &&
                       node.event->operands[at.operand].sight == RC_SEEN;
        }
        if (known && !first_reader.count)
            rc_map_add(&first_reader, rc_event_key(at));
        if (unknown || is_fused_elsewhere(regions, side, node))
            continue;
        reads_any |= known > 0;
        rc_map_add(&kept, rc_event_key(at));
        for (uint32_t j = node.site->read_count; j < node.site->slot_count; j++)
            rc_map_add(&values, node.event->operands[j].digest);
    }
    if (reads_any || first_reader.count)
        keep_only(kernels, reads_any ? &kept : &first_reader);
    rc_map_clear(&values);
    rc_map_clear(&kept);
    rc_map_clear(&first_reader);
}

void rc_regions_narrow(rc_regions *regions)
{
    size_t before[2] = {regions->found.kernels[0].count, regions->found.kernels[1].count};
    bool was_cut[2] = {cut(regions, 0), cut(regions, 1)};
    RC_EACH_SIDE (side)
        if (!was_cut[side] && was_cut[!side] && regions->found.kernels[!side].count < before[!side])
            keep_replaced(regions, side);
}

rc_ref rc_regions_name(rc_regions *regions, int side)
{
    /* They are 3 apart, so that a reduction's 2 decides only among kernels with the same bonus. */
    static const int bonuses[] = {[NOT_KNOWN] = 0, [NAMED] = 3, [LEFT_OUT] = 6};
    const rc_ref_list *kernels = &regions->found.kernels[side];
    size_t best = kernels->count - 1;
    int best_score = -1;
    for (size_t i = kernels->count; i-- && kernels->count - i <= CONSIDERED;) {
        rc_node node = rc_regions_node(regions, side, kernels->items[i]);
        int score = 2 * rc_operator_is_reduction(node.site) + bonuses[fusion_of(regions, side, node)];
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return kernels->items[best];
}
