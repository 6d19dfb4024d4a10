#include "certify/inputs.h"

#include "base/files.h"
#include "base/table.h"
#include "certify/document.h"
#include "certify/scrub.h"
#include "diff/input_changes.h"
#include "trace/hash.h"

enum {
    LISTED_BYTES = 40000, /* of each kind, so that the certificate fits RC_CERTIFICATE_BYTES */
    ITEM_BYTES = 100      /* about what one takes besides its texts */
};

static uint64_t last_name(const rc_run_input *input)
{
    return rc_hash_mix_string(rc_hash_mix_string(0, input->kind), rc_path_name(input->name));
}

/* Namesakes keep their folders' names, as train/cat and val/cat do. */
static rc_run_inputs make_public(const rc_run_inputs *inputs)
{
    rc_run_inputs made = {0};
    rc_map namesakes = {0};
    for (size_t i = 0; i < inputs->count; i++)
        *rc_map_at(&namesakes, last_name(&inputs->items[i])) +=
            !i || strcmp(inputs->items[i - 1].name, inputs->items[i].name) != 0;
    for (size_t i = 0; i < inputs->count; i++) {
        rc_run_input input = inputs->items[i];
        char **texts[] = {&input.kind, &input.version, &input.missing, &input.git};
        input.name = rc_map_get(&namesakes, last_name(&input)) > 1 ? rc_scrub_path_with_folder(input.name)
                                                                   : rc_scrub_path(input.name);
        for (size_t j = 0; j < RC_COUNT(texts); j++)
            *texts[j] = rc_scrub_text(*texts[j]);
        RC_PUSH(&made, input);
    }
    rc_map_clear(&namesakes);
    return made;
}

static uint64_t identity(const rc_run_input *input)
{
    return rc_hash_mix_string(rc_hash_mix_string(input->given && input->files, input->kind), input->name);
}

/* What any run had: the first may have downloaded what the others read. */
static rc_run_inputs merge(const rc_agreement *agreement)
{
    rc_run_inputs all = {0};
    rc_map versions = {0}, unlike = {0};
    for (size_t run = 0; run < agreement->count; run++) {
        const rc_run_inputs *own = &agreement->summaries[run].inputs;
        rc_map sums = {0}; /* a program may use two revisions of one model */
        for (size_t i = 0; i < own->count; i++)
            *rc_map_at(&sums, identity(&own->items[i])) += rc_hash_mix_string(0, own->items[i].version);
        for (size_t i = 0; i < own->count; i++) {
            uint64_t key = identity(&own->items[i]), *known = rc_map_at(&versions, key);
            *known = *known ? *known : rc_map_get(&sums, key);
            if (*known != rc_map_get(&sums, key))
                rc_map_add(&unlike, key);
        }
        rc_map_clear(&sums);
    }
    for (size_t run = 0; run < agreement->count; run++) {
        for (size_t i = 0; i < agreement->summaries[run].inputs.count; i++) {
            rc_run_input input = agreement->summaries[run].inputs.items[i];
            if (rc_map_find(&unlike, identity(&input))) {
                input.version = NULL;
                input.missing = RC_INPUT_NOT_ALIKE;
                input.git = strcmp(input.git, RC_GIT_COMMITTED) == 0 ? RC_GIT_CHANGED : input.git;
            }
            rc_run_inputs_add(&all, input);
        }
    }
    rc_map_clear(&versions);
    rc_map_clear(&unlike);
    rc_run_inputs_tidy(&all);
    return all;
}

/* A commit vouches for the others, and the author has named those that are given. */
static bool comes_first(const rc_run_input *input)
{
    return input->given || !*input->version || (*input->git && strcmp(input->git, RC_GIT_COMMITTED) != 0);
}

void rc_certified_inputs_add(cJSON *document, const rc_agreement *agreement)
{
    for (size_t i = 0; i < agreement->count; i++)
        if (!agreement->summaries[i].lists_inputs)
            return;
    rc_run_inputs merged = merge(agreement), all = make_public(&merged), listed = {0};
    rc_map bytes = {0};
    for (int later = 0; later < 2; later++) {
        for (size_t i = 0; i < all.count; i++) {
            const rc_run_input *input = &all.items[i];
            uint64_t *taken =
                rc_map_at(&bytes, rc_run_input_is_file(input) ? rc_hash_mix_string(0, input->kind) : 1);
            if (comes_first(input) == later)
                continue;
            *taken += ITEM_BYTES + strlen(input->name) + strlen(input->version) + strlen(input->missing);
            if (*taken <= LISTED_BYTES)
                RC_PUSH(&listed, *input);
        }
    }
    cJSON_AddItemToObject(document, "inputs", rc_run_inputs_json(&listed));
    cJSON_AddNumberToObject(document, "further_inputs", (double)(all.count - listed.count));
    rc_map_clear(&bytes);
    free(listed.items);
    rc_run_inputs_clear(&all);
    rc_run_inputs_clear(&merged);
}

void rc_certified_inputs_read(const cJSON *document, rc_run_inputs *inputs)
{
    for (const cJSON *item = rc_document_first_item(document, "inputs"); item; item = item->next)
        rc_run_inputs_add(inputs, (rc_run_input){.kind = (char *)rc_document_text(item, "kind"),
                                                 .name = (char *)rc_document_text(item, "name"),
                                                 .version = (char *)rc_document_text(item, "version"),
                                                 .missing = (char *)rc_document_text(item, "missing"),
                                                 .git = (char *)rc_document_text(item, "git"),
                                                 .files = rc_document_count(item, "files"),
                                                 .names = strtoull(rc_document_text(item, "names"), NULL, 16),
                                                 .given = cJSON_IsTrue(rc_document_member(item, "given"))});
    rc_run_inputs_tidy(inputs);
}

rc_strings rc_certified_inputs_list_unlike(const cJSON *document)
{
    rc_run_inputs inputs = {0};
    rc_strings unlike = {0};
    rc_certified_inputs_read(document, &inputs);
    for (size_t i = 0; i < inputs.count; i++)
        if (strcmp(inputs.items[i].missing, RC_INPUT_NOT_ALIKE) == 0)
            RC_PUSH(&unlike,
                    rc_string_format("the %s %s", rc_run_input_noun(&inputs.items[i]), inputs.items[i].name));
    rc_run_inputs_clear(&inputs);
    return unlike;
}

void rc_certified_inputs_check(const cJSON *document, rc_finding *finding)
{
    rc_summary *certified = &finding->summaries[0], *run = &finding->summaries[1];
    rc_certified_inputs_read(document, &certified->inputs);
    certified->lists_inputs =
        rc_document_member(document, "inputs") && !rc_document_count(document, "further_inputs");
    rc_run_inputs own = make_public(&run->inputs);
    rc_run_inputs_clear(&run->inputs);
    run->inputs = own;
    rc_input_changes_find(finding);
    const rc_run_input *changed = rc_input_changes_first(finding, NULL);
    for (size_t i = 0; (!changed || rc_run_input_is(changed, RC_INPUT_PACKAGE)) && i < finding->inputs.count;
         i++)
        if (!finding->inputs.items[i].sides[1])
            changed = finding->inputs.items[i].sides[0];
    if (!changed || !finding->origins.count)
        return;
    /* Some package nearly always differs on another machine, and few of them change a result. */
    char **remedy = &finding->origins.items[0].remedy, *further = *remedy;
    bool is_likely = !rc_run_input_is(changed, RC_INPUT_PACKAGE);
    *remedy = is_likely ? rc_string_format("Use the certified %s %s, and verify again.",
                                           rc_run_input_noun(changed), changed->name)
                        : rc_string_format("Install the certified versions of those packages. %s", further);
    free(further);
}
