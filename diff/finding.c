#include "diff/finding.h"

#include <stdarg.h>
#include <stdio.h>

void rc_origin_set_remedy(rc_origin *origin, rc_remedy remedy)
{
    free(origin->remedy);
    origin->kind_of_remedy = remedy;
    origin->remedy = rc_string_copy(rc_remedy_text(remedy, origin->in_pytorch));
}

bool rc_origin_is_worth_replaying(const rc_origin *origin)
{
    return !rc_cause_outside_kernel(origin->cause) &&
           (origin->relation == RC_SAME_OPERATOR || origin->relation == RC_REGIONS);
}

void rc_origin_init_unrecorded(rc_origin *origin, uint64_t step, uint64_t rank)
{
    static const rc_site blank = {RC_SITE_BLANK};
    *origin = (rc_origin){.step = step,
                          .rank = rank,
                          .count = 1,
                          .relation = RC_UNRECORDED,
                          .sides = {{.site = &blank}, {.site = &blank}},
                          .cause = RC_CAUSE_UNKNOWN};
}

void rc_origin_add_source(rc_origin *origin, const rc_line *line, const char *role)
{
    for (size_t i = 0; line && i < origin->source_count; i++)
        if (origin->sources[i].line == line->number && strcmp(origin->sources[i].file, line->file) == 0)
            return;
    if (line && origin->source_count < RC_SOURCE_LIMIT)
        origin->sources[origin->source_count++] =
            (rc_source){rc_string_copy(line->file), rc_string_copy(line->function),
                        rc_string_copy(line->text), line->number, role};
}

void rc_origin_clear(rc_origin *origin)
{
    for (int side = 0; side < 2; side++) {
        rc_strings_clear(&origin->sides[side].region);
        free(origin->sides[side].launch);
    }
    for (size_t i = 0; i < origin->source_count; i++) {
        free(origin->sources[i].file);
        free(origin->sources[i].function);
        free(origin->sources[i].text);
    }
    rc_strings_clear(&origin->evidence);
    rc_strings_clear(&origin->source_diff);
    rc_strings_clear(&origin->commands);
    free(origin->remedy);
    *origin = (rc_origin){0};
}

void rc_finding_note_machines(rc_finding *finding)
{
    for (size_t i = 0; i < finding->environment.count && !finding->has_other_machines; i++) {
        const char *key = finding->environment.items[i].key;
        finding->has_other_machines =
            !strcmp(key, "cpu") || !strcmp(key, "cpu.capability") || !strcmp(key, "gpu");
    }
    if (finding->has_other_machines)
        rc_say(&finding->notes, "%s and %s are from different kinds of machine.", finding->paths[0],
               finding->paths[1]);
}

void rc_finding_close(rc_finding *finding)
{
    const rc_ledger *ledger = &finding->ledger;
    finding->verdict = rc_ledger_verdict(ledger);
    finding->weights = rc_ledger_verdict_on(ledger, RC_WEIGHTS);
    finding->metrics = rc_ledger_verdict_on(ledger, RC_METRICS);
    for (size_t i = 0; i < ledger->excused.count; i++)
        rc_say(&finding->notes, "Not compared: %s", ledger->excused.items[i]);
    for (size_t i = 0; i < ledger->extra.count; i++)
        rc_say(&finding->notes, "%s", ledger->extra.items[i]);
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < finding->summaries[side].cautions.count; i++)
            rc_say(&finding->notes, "%s", finding->summaries[side].cautions.items[i]);
}

void rc_finding_clear(rc_finding *finding)
{
    for (size_t i = 0; i < finding->origins.count; i++)
        rc_origin_clear(&finding->origins.items[i]);
    free(finding->origins.items);
    rc_origin_clear(&finding->non_finite.origin);
    for (size_t i = 0; i < finding->environment.count; i++) {
        free(finding->environment.items[i].brief[0]);
        free(finding->environment.items[i].brief[1]);
    }
    free(finding->environment.items);
    for (size_t i = 0; i < finding->inputs.count; i++)
        free(finding->inputs.items[i].sentence);
    free(finding->inputs.items);
    free(finding->choice_of_trial);
    rc_ledger_clear(&finding->ledger);
    rc_strings_clear(&finding->differing_files);
    rc_strings_clear(&finding->notes);
    rc_strings_clear(&finding->could_race);
    rc_summary_clear(&finding->summaries[0]);
    rc_summary_clear(&finding->summaries[1]);
    *finding = (rc_finding){0};
}

void rc_say(rc_strings *list, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        rc_memory_exhausted();
    va_end(arguments);
    rc_strings_add_once(list, text);
}
