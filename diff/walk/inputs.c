/* Reads pair by position, with three exceptions. The two of a commutative operator may change places. Of an
 * operator on lists, only the tensors at its result's place count. And in any other list, as of torch.stack,
 * equal tensors pair wherever they are. */
#include "diff/walk/inputs.h"

#include "diff/frameworks/operators.h"

/* Neighbouring slots with one name. */
typedef struct list {
    uint32_t first, length;
} list;

static list list_around(const rc_site *site, uint32_t slot)
{
    uint32_t least = slot < site->read_count ? 0 : site->read_count,
             most = slot < site->read_count ? site->read_count : site->slot_count, first = slot,
             end = slot + 1;
    while (first > least && strcmp(site->slots[first - 1].name, site->slots[slot].name) == 0)
        first--;
    while (end < most && strcmp(site->slots[end].name, site->slots[slot].name) == 0)
        end++;
    return (list){first, end - first};
}

static bool are_equal(const rc_node nodes[2], uint32_t in_a, uint32_t in_b)
{
    const rc_operand *a = &nodes[0].event->operands[in_a], *b = &nodes[1].event->operands[in_b];
    return a->sight == RC_SEEN && b->sight == RC_SEEN && a->digest == b->digest;
}

static uint64_t writer_key(const rc_differ *differ, const rc_node nodes[2], int side, uint32_t slot)
{
    const rc_operand *read = &nodes[side].event->operands[slot];
    if (!read->writer_count)
        return 0;
    rc_ref write = read->writers[read->writer_count - 1];
    return rc_site_key(rc_differ_node(differ, side, &write).site);
}

/* As in a + b against b + a. If both differ, the kernels that wrote them tell. */
static bool have_changed_places(const rc_differ *differ, const rc_node nodes[2])
{
    if (nodes[0].site->read_count != 2 || nodes[1].site->read_count != 2 || are_equal(nodes, 0, 0) ||
        are_equal(nodes, 1, 1) || !rc_operator_is_commutative(nodes[0].site))
        return false;
    if (are_equal(nodes, 0, 1) || are_equal(nodes, 1, 0))
        return are_equal(nodes, 0, 1) != are_equal(nodes, 1, 0);
    uint64_t first = writer_key(differ, nodes, 0, 0), second = writer_key(differ, nodes, 0, 1);
    return first != second && first == writer_key(differ, nodes, 1, 1) &&
           second == writer_key(differ, nodes, 1, 0);
}

static void add(rc_pairs *reads, rc_pair kernels, uint32_t in_a, uint32_t in_b)
{
    kernels.at[0].operand = in_a;
    kernels.at[1].operand = in_b;
    RC_PUSH(reads, kernels);
}

static bool pair_list(const rc_node nodes[2], rc_pair kernels, list of, rc_pairs *reads)
{
    rc_map unpaired = {0}; /* by digest: 1 + the first such place in B, which `next` links to the others */
    uint32_t *next = rc_memory_new(of.length, sizeof *next),
             *partners = rc_memory_new(of.length, sizeof *partners);
    bool *is_taken = rc_memory_new(of.length, sizeof *is_taken), is_reordered = false;
    const rc_operand *a = nodes[0].event->operands + of.first, *b = nodes[1].event->operands + of.first;
    for (uint32_t i = of.length; i--;) {
        is_taken[i] = are_equal(nodes, of.first + i, of.first + i);
        partners[i] = is_taken[i] ? i + 1 : 0;
        if (!is_taken[i] && b[i].sight == RC_SEEN) {
            uint64_t *head = rc_map_at(&unpaired, b[i].digest);
            next[i] = (uint32_t)*head;
            *head = i + 1;
        }
    }
    for (uint32_t i = 0; i < of.length; i++) {
        uint64_t *head = partners[i] || a[i].sight != RC_SEEN ? NULL : rc_map_find(&unpaired, a[i].digest);
        if (head && *head) {
            partners[i] = (uint32_t)*head;
            is_taken[*head - 1] = is_reordered = true;
            *head = next[*head - 1];
        }
    }
    /* Short values are equal by chance, so unless all have found their like, each stays in its place. */
    for (uint32_t i = 0; i < of.length; i++)
        is_reordered &= is_taken[i];
    for (uint32_t i = 0; i < of.length; i++)
        add(reads, kernels, of.first + i, of.first + (is_reordered ? partners[i] - 1 : i));
    rc_map_clear(&unpaired);
    free(next);
    free(partners);
    free(is_taken);
    return is_reordered;
}

bool rc_inputs_pair(const rc_differ *differ, rc_pair kernels, rc_pairs *reads)
{
    rc_node nodes[2] = {rc_differ_node(differ, 0, &kernels.at[0]), rc_differ_node(differ, 1, &kernels.at[1])};
    const rc_site *a = nodes[0].site, *b = nodes[1].site;
    bool is_reordered = false, crossed = have_changed_places(differ, nodes),
         is_elementwise = rc_operator_takes_lists(a) && kernels.at[0].operand >= a->read_count &&
                          kernels.at[1].operand >= b->read_count;
    list results[2] = {list_around(a, kernels.at[0].operand), list_around(b, kernels.at[1].operand)};
    reads->count = 0;
    for (uint32_t i = 0; i < a->read_count && i < b->read_count;) {
        list own = list_around(a, i), other = list_around(b, i);
        bool is_list = own.length > 1 && own.first == i && other.first == i && own.length == other.length;
        if (is_list && is_elementwise && own.length == results[0].length && own.length == results[1].length)
            add(reads, kernels, i + kernels.at[0].operand - results[0].first,
                i + kernels.at[1].operand - results[1].first);
        else if (is_list &&
                 !(a->flags & (RC_OPERATOR_GENERATED | RC_OPERATOR_LAUNCH | RC_OPERATOR_COLLECTIVE)))
            is_reordered |= pair_list(nodes, kernels, own, reads);
        else
            for (uint32_t j = i; j < own.first + own.length && j < b->read_count; j++)
                add(reads, kernels, j, crossed ? 1 - j : j);
        i = own.first + own.length;
    }
    return is_reordered;
}
