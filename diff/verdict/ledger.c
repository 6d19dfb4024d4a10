#include "diff/verdict/ledger.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    SENTENCE_LIMIT = 12 /* of each kind. The entries past it count all the same */
};

__attribute__((format(printf, 3, 0))) static void enter(rc_strings *list, const char *settle,
                                                        const char *format, va_list arguments)
{
    char *text;
    if (list->count > SENTENCE_LIMIT)
        return;
    if (list->count == SENTENCE_LIMIT) {
        RC_PUSH(list, rc_string_copy("There may be more of this kind."));
        return;
    }
    if (vasprintf(&text, format, arguments) < 0)
        rc_memory_exhausted();
    if (settle)
        rc_string_append(&text, " %s", settle);
    rc_strings_add_once(list, text);
}

void rc_ledger_open(rc_ledger *ledger, rc_topic topic, const char *settle, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enter(&ledger->open, settle, format, arguments);
    va_end(arguments);
    ledger->is_open[topic] = true;
}

void rc_ledger_extra(rc_ledger *ledger, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enter(&ledger->extra, NULL, format, arguments);
    va_end(arguments);
}

void rc_ledger_excuse(rc_ledger *ledger, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    enter(&ledger->excused, NULL, format, arguments);
    va_end(arguments);
}

void rc_ledger_add_run(rc_ledger *ledger, const char *name, const rc_summary *summary)
{
    if (!summary->kernels && !summary->outlined && !summary->steps)
        rc_ledger_open(ledger, RC_RUNS, "`reprocheck doctor` says what can be recorded here.",
                       "Nothing was recorded in %s.", name);
    for (size_t i = 0; i < summary->gaps.count; i++)
        rc_ledger_open(ledger, RC_RUNS, summary->cures.items[i], "%s is incomplete: %s.", name,
                       summary->gaps.items[i]);
    for (size_t i = 0; i < summary->failures.count; i++)
        rc_ledger_open(ledger, RC_RUNS, "Mend that, and record it again.", "%s failed: %s.", name,
                       summary->failures.items[i]);
    for (size_t i = 0; i < summary->refusals.count; i++)
        rc_ledger_open(ledger, RC_RUNS, "Change that, and record it again.", "In %s, %s.", name,
                       summary->refusals.items[i]);
}

void rc_ledger_add_result(rc_ledger *ledger, const char *name, const rc_file *result)
{
    if (result->flags & RC_FILE_UNREAD)
        rc_ledger_open(ledger, RC_METRICS, "Make it readable, and record again.",
                       "The result %s of %s could not be read.", result->path, name);
    else
        rc_ledger_open(ledger, RC_METRICS, "Give --result a path that the command writes.",
                       "%s did not write its result %s%s.", name, result->path,
                       result->flags & RC_FILE_STALE ? ", which was there before" : "");
}

static bool has_matches(const rc_ledger *ledger, rc_topic topic)
{
    const uint64_t *matched = ledger->matched;
    bool weights = matched[RC_COMPARED_STEP] || matched[RC_COMPARED_WEIGHT],
         metrics = matched[RC_COMPARED_VALUE] || matched[RC_COMPARED_FILE];
    return topic == RC_WEIGHTS   ? weights
           : topic == RC_METRICS ? metrics
                                 : weights || metrics || matched[RC_COMPARED_KERNEL];
}

bool rc_ledger_has_outcomes(const rc_ledger *ledger)
{
    return has_matches(ledger, RC_RUNS) || ledger->conflicts[RC_WEIGHTS] || ledger->conflicts[RC_METRICS];
}

/* What a run lacks as a whole could have been of either topic. */
rc_verdict rc_ledger_verdict_on(const rc_ledger *ledger, rc_topic topic)
{
    if (ledger->conflicts[topic])
        return RC_DIVERGED;
    if (!has_matches(ledger, topic))
        return ledger->is_open[topic] ? RC_INCONCLUSIVE : RC_ABSENT;
    return ledger->is_open[topic] || ledger->is_open[RC_RUNS] ? RC_INCONCLUSIVE : RC_IDENTICAL;
}

rc_verdict rc_ledger_verdict(const rc_ledger *ledger)
{
    bool conflicts = false;
    for (rc_topic topic = 0; topic < RC_TOPIC_COUNT; topic++)
        conflicts |= ledger->conflicts[topic];
    if (conflicts && !ledger->is_accepted)
        return RC_DIVERGED;
    return ledger->open.count || !has_matches(ledger, RC_RUNS) ? RC_INCONCLUSIVE : RC_IDENTICAL;
}

void rc_ledger_clear(rc_ledger *ledger)
{
    rc_strings_clear(&ledger->open);
    rc_strings_clear(&ledger->extra);
    rc_strings_clear(&ledger->excused);
    *ledger = (rc_ledger){0};
}

const char *rc_verdict_name(rc_verdict verdict)
{
    static const char *const names[] = {"absent", "identical", "inconclusive", "diverged"};
    return names[verdict];
}

const char *rc_compared_name(rc_compared unit)
{
    static const char *const names[RC_COMPARED_COUNT] = {"step", "final weight", "computed value", "file",
                                                         "kernel"};
    return names[unit];
}
