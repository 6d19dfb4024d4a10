#include "report/capsule.h"

#include "diff/describe.h"
#include "replay/description.h"
#include "report/replay.h"

#include <string.h>

static void replace(cJSON *object, const char *name, cJSON *item)
{
    cJSON_DeleteItemFromObject(object, name);
    cJSON_AddItemToObject(object, name, item);
}

cJSON *rc_capsule_json(const rc_capsule *capsule, const rc_replay *replay)
{
    const rc_origin *origin = &capsule->origin;
    rc_verdict verdict = rc_measurement_verdict(&replay->measurement);
    cJSON *document = cJSON_Duplicate(capsule->finding, true);
    cJSON *first = cJSON_DetachItemFromObject(document, "first"), *origins = cJSON_CreateArray();
    replace(first, "cause", cJSON_CreateString(rc_cause_name(origin->cause)));
    replace(first, "confidence", cJSON_CreateString(origin->confirmed ? "confirmed" : "suspected"));
    replace(first, "remedy", cJSON_CreateString(origin->remedy));
    for (int side = 0; side < 2; side++)
        if (origin->sides[side].launch && cJSON_IsObject(cJSON_GetObjectItem(first, rc_side_name(side))))
            replace(cJSON_GetObjectItem(first, rc_side_name(side)), "launch",
                    cJSON_CreateString(origin->sides[side].launch));
    cJSON_DeleteItemFromObject(first, "evidence");
    rc_json_add_strings(first, "evidence", &origin->evidence);
    if (verdict == RC_DIVERGED)
        cJSON_AddItemToArray(origins, cJSON_Duplicate(first, true));
    replace(document, "verdict", cJSON_CreateString(rc_verdict_name(verdict)));
    replace(document, "first", verdict == RC_DIVERGED ? cJSON_Duplicate(first, true) : cJSON_CreateNull());
    replace(document, "origins", origins);
    cJSON_Delete(first);
    cJSON_DeleteItemFromObject(document, "replay");
    rc_replay_add_json(document, replay);
    return document;
}

static void print_captured(rc_terminal out, const cJSON *first)
{
    const char *a = rc_description_text(cJSON_GetObjectItem(first, "a"), "kernel");
    const char *b = rc_description_text(cJSON_GetObjectItem(first, "b"), "kernel");
    rc_terminal_put(out, RC_BOLD, "  %s", rc_describe_name(a).text);
    if (strcmp(a, b) != 0)
        rc_terminal_put(out, RC_BOLD, " against %s", rc_describe_name(b).text);
    rc_terminal_line(out, "  from step %.0f", cJSON_GetNumberValue(cJSON_GetObjectItem(first, "step")));
    const cJSON *source = cJSON_GetArrayItem(cJSON_GetObjectItem(first, "sources"), 0);
    if (source)
        rc_terminal_line(out, "    %s:%.0f", rc_describe_file(rc_description_text(source, "file")),
                         cJSON_GetNumberValue(cJSON_GetObjectItem(source, "line")));
    if (*rc_description_text(source, "text"))
        rc_terminal_line(out, "        %s", rc_description_text(source, "text"));
    rc_terminal_end_line(out);
}

void rc_capsule_print(rc_terminal out, const rc_capsule *capsule, const rc_replay *replay)
{
    static const struct {
        rc_style style;
        const char *meaning;
    } verdicts[] = {
        [RC_IDENTICAL] = {RC_GOOD, "here, both sides gave one result in every repeat"},
        [RC_INCONCLUSIVE] = {RC_DOUBTFUL, "each side repeats itself, and the two cannot be compared"},
        [RC_DIVERGED] = {RC_BAD, "the capsule's results still differ"}};
    const rc_origin *origin = &capsule->origin;
    rc_verdict verdict = rc_measurement_verdict(&replay->measurement);
    rc_terminal_put(out, verdicts[verdict].style, "%s", rc_verdict_name(verdict));
    rc_terminal_line(out, ": %s", verdicts[verdict].meaning);
    rc_terminal_end_line(out);
    print_captured(out, cJSON_GetObjectItem(capsule->finding, "first"));
    if (origin->sides[0].launch)
        rc_terminal_field(out, "launch", "%s", rc_describe_name(origin->sides[0].launch).text);
    rc_terminal_field(out, verdict == RC_DIVERGED ? "cause" : "was", "%s (%s)", rc_cause_name(origin->cause),
                      origin->confirmed ? "confirmed" : "suspected");
    for (size_t i = 0; i < origin->evidence.count; i++)
        rc_terminal_field(out, "", "%s", origin->evidence.items[i]);
    if (verdict == RC_DIVERGED) {
        rc_terminal_field(out, "fix", "%s", origin->remedy);
        rc_judged_print(out, &replay->judged);
    }
}
