#include "report/non_finite.h"

#include "diff/describe.h"
#include "diff/non_finite/non_finite.h"

rc_phrase rc_non_finite_headline(const rc_non_finite *found, const char *const *paths)
{
    const rc_origin *origin = &found->origin;
    bool in_both = found->in_run[0] && found->in_run[1];
    rc_phrase whose = !paths    ? (rc_phrase){0}
                      : in_both ? rc_words_format(" of both runs")
                                : rc_words_format(" of %.100s", paths[origin->culprit]);
    return rc_words_format("%s reached an outcome%s, %s%s", rc_non_finite_name(found), whose.text,
                           rc_non_finite_when(found).text,
                           rc_finding_phase_phrase(origin->sides[origin->culprit].site->phase));
}

void rc_non_finite_print(rc_terminal out, const rc_non_finite *found, const char *const *paths)
{
    if (!rc_non_finite_exists(found))
        return;
    const rc_origin *origin = &found->origin;
    const rc_site *site = origin->sides[origin->culprit].site;
    rc_terminal_put(out, RC_DOUBTFUL, "%s", rc_non_finite_headline(found, paths).text);
    rc_terminal_end_line(out);
    rc_terminal_end_line(out);
    if (origin->relation != RC_UNRECORDED) {
        rc_terminal_put(out, RC_BOLD, "  %s", rc_describe_name(site->name).text);
        if (*site->module)
            rc_terminal_put(out, RC_PLAIN, "  of module %s", site->module);
        if (paths && found->in_run[!origin->culprit] &&
            strcmp(site->name, origin->sides[!origin->culprit].site->name) != 0)
            rc_terminal_put(out, RC_FAINT, "  (%s)", paths[origin->culprit]);
        rc_terminal_end_line(out);
        rc_origin_print_sources(out, origin);
        rc_terminal_end_line(out);
    }
    rc_terminal_list(out, "seen", &origin->evidence);
    rc_terminal_field(out, origin->cause == RC_CAUSE_UNKNOWN ? "next" : "fix", "%s", origin->remedy);
    rc_terminal_end_line(out);
}

void rc_non_finite_add_json(cJSON *document, const rc_non_finite *found)
{
    if (!rc_non_finite_exists(found)) {
        cJSON_AddNullToObject(document, "non_finite");
        return;
    }
    cJSON *object = cJSON_AddObjectToObject(document, "non_finite");
    rc_origin_fill_json(object, &found->origin);
    cJSON_AddStringToObject(object, "value", found->is_nan ? "nan" : "infinity");
    cJSON_AddStringToObject(object, "outcome", found->outcome.text);
    cJSON_AddBoolToObject(object, "step_is_exact", found->origin.relation != RC_UNRECORDED);
    cJSON *runs = cJSON_AddArrayToObject(object, "runs");
    for (int side = 0; side < 2; side++) {
        if (found->in_run[side])
            cJSON_AddItemToArray(runs, cJSON_CreateString(rc_side_name(side)));
        if (!*found->origin.sides[side].site->name)
            cJSON_ReplaceItemInObjectCaseSensitive(object, rc_side_name(side), cJSON_CreateNull());
    }
}
