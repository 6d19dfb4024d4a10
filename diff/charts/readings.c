#include "diff/charts/readings.h"

#include "diff/describe.h"
#include "diff/frameworks/pytorch.h"

const rc_line *rc_readings_line(const rc_site *site)
{
    const rc_line *library = rc_site_line(site, RC_LINE_LIBRARY);
    return library && !rc_pytorch_owns_line(library) ? library : rc_describe_line(site);
}

static const rc_site *last_write(rc_run *run, rc_ref read, rc_ref *write)
{
    rc_node node = rc_run_follow(run, &read);
    const rc_operand *operand = &node.event->operands[read.operand];
    if (!operand->writer_count)
        return NULL;
    *write = operand->writers[operand->writer_count - 1];
    return rc_run_follow(run, write).site;
}

const rc_site *rc_readings_writer(rc_run *run, uint32_t process, const rc_outcome *outcome)
{
    rc_ref write;
    const rc_site *site =
        last_write(run, (rc_ref){outcome->event, process, (uint32_t)outcome->operand}, &write);
    return site && site->kind == RC_KERNEL ? site : NULL;
}

static uint32_t look_up(rc_run *run, rc_strands *place, rc_ref read)
{
    rc_ref write;
    const rc_site *site = last_write(run, read, &write);
    /* A fused kernel computes several quantities, each as an operand of its own. */
    uint64_t writer = site ? rc_site_key(site) + write.operand : 0;
    place->looked_up++;
    for (uint32_t i = 0; i < place->writer_count; i++)
        if (place->writers[i] == writer)
            return i;
    if (place->writer_count < RC_STRAND_LIMIT)
        place->writers[place->writer_count++] = writer;
    return place->writer_count - 1;
}

static uint32_t strand_of(rc_readings *readings, const rc_outcome *outcome)
{
    uint64_t *index = rc_map_at(&readings->by_key, outcome->key);
    if (!*index) {
        RC_PUSH(&readings->places, (rc_strands){0});
        *index = readings->places.count;
    }
    rc_strands *place = &readings->places.items[*index - 1];
    if (place->step != outcome->step)
        place->readings = place->looked_up = place->writer_count = 0;
    place->step = outcome->step;
    rc_ref read = {outcome->event, readings->process, (uint32_t)outcome->operand};
    uint64_t ordinal = place->readings++;
    bool is_early = ordinal < RC_STRAND_LIMIT;
    if (is_early)
        place->early[ordinal].read = read;
    uint64_t distance = read.event - place->early[0].read.event;
    if (is_early && !place->looked_up && place->early[ordinal].distance == distance)
        return place->early[ordinal].strand;
    while (place->looked_up < ordinal)
        look_up(readings->run, place, place->early[place->looked_up].read);
    uint32_t strand = look_up(readings->run, place, read);
    if (is_early) {
        place->early[ordinal].distance = distance;
        place->early[ordinal].strand = strand;
    }
    return strand;
}

bool rc_readings_next(rc_readings *readings, rc_reading *reading)
{
    while (readings->next < readings->end && !rc_run_is_damaged(readings->run)) {
        rc_run_trim(readings->run);
        rc_outcome outcome = rc_run_outcome(readings->run, readings->process, readings->next++);
        if (outcome.flags & (RC_OUTCOME_INCIDENTAL | RC_OUTCOME_ADDED) ||
            (readings->key && outcome.key != *readings->key))
            continue;
        if (outcome.flags & RC_OUTCOME_BUNDLE)
            readings->bundled |= (rc_run_site(readings->run, outcome.site)->flags & RC_OPERATOR_VALUE) != 0;
        /* What a data loader reads back, such as a sampler's seed, is no measurement. */
        if (outcome.flags & RC_OUTCOME_NUMBER &&
            rc_run_site(readings->run, outcome.site)->phase != RC_PHASE_DATA) {
            *reading = (rc_reading){outcome, readings->next - 1, strand_of(readings, &outcome)};
            return true;
        }
    }
    return false;
}

void rc_readings_clear(rc_readings *readings)
{
    free(readings->places.items);
    rc_map_clear(&readings->by_key);
}
