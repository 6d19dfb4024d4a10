#include "certify/non_finite.h"

#include "certify/scrub.h"
#include "diff/describe.h"
#include "diff/non_finite/non_finite.h"

static void add_scrubbed(cJSON *object, const char *name, const char *text)
{
    char *clean = rc_scrub_text(text);
    cJSON_AddStringToObject(object, name, clean);
    free(clean);
}

static void fill(cJSON *object, const rc_non_finite *found)
{
    const rc_origin *origin = &found->origin;
    const rc_site *site = origin->sides[0].site;
    bool has_kernel = origin->relation != RC_UNRECORDED;
    rc_phrase kernel = rc_words_format("%s%s", rc_describe_name(site->name).text, rc_describe_at(site).text);
    char *sentence = rc_string_format("%s reached %s, %s%s%s", rc_non_finite_name(found), found->outcome.text,
                                      rc_non_finite_when(found).text, has_kernel ? ", in " : "", kernel.text);
    add_scrubbed(object, "what", sentence);
    free(sentence);
    cJSON_AddStringToObject(object, "value", found->is_nan ? "nan" : "infinity");
    cJSON_AddNumberToObject(object, "step", (double)origin->step);
    cJSON_AddBoolToObject(object, "step_is_exact", has_kernel);
    cJSON_AddNumberToObject(object, "rank", (double)origin->rank);
    if (has_kernel)
        add_scrubbed(object, "kernel", kernel.text);
    else
        cJSON_AddNullToObject(object, "kernel");
}

void rc_certified_non_finite_add(cJSON *document, const rc_agreement *agreement)
{
    rc_non_finite found = {0};
    for (size_t i = 0; i < agreement->count; i++)
        rc_non_finite_add(&found, 0, agreement->runs[i], &agreement->summaries[i]);
    if (rc_non_finite_exists(&found))
        fill(cJSON_AddObjectToObject(document, "non_finite"), &found);
    else
        cJSON_AddNullToObject(document, "non_finite");
    rc_origin_clear(&found.origin);
}
