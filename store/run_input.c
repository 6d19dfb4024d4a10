#include "store/run_input.h"

#include "base/json.h"
#include "base/words.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    const char *kind, *noun;
} kinds[] = {{RC_INPUT_DATA, "data file"},
             {RC_INPUT_DATASET, "dataset"},
             {RC_INPUT_MODEL, "pretrained model"},
             {RC_INPUT_SOURCE, "source file"},
             {RC_INPUT_PACKAGE, "package"}};

bool rc_run_input_is(const rc_run_input *input, const char *kind)
{
    return strcmp(input->kind, kind) == 0;
}

bool rc_run_input_is_file(const rc_run_input *input)
{
    return rc_run_input_is(input, RC_INPUT_DATA) || rc_run_input_is(input, RC_INPUT_SOURCE);
}

static size_t index_of_kind(const rc_run_input *input)
{
    size_t index = 0;
    while (index < RC_COUNT(kinds) && !rc_run_input_is(input, kinds[index].kind))
        index++;
    return index;
}

const char *rc_run_input_noun(const rc_run_input *input)
{
    size_t index = index_of_kind(input);
    return input->files ? "data folder" : index < RC_COUNT(kinds) ? kinds[index].noun : "input";
}

void rc_run_inputs_add(rc_run_inputs *inputs, rc_run_input input)
{
    char **texts[] = {&input.kind, &input.name, &input.version, &input.missing, &input.git};
    for (size_t i = 0; i < RC_COUNT(texts); i++)
        *texts[i] = rc_string_copy(*texts[i] ? *texts[i] : "");
    RC_PUSH(inputs, input);
}

static void clear(rc_run_input *input)
{
    free(input->kind);
    free(input->name);
    free(input->version);
    free(input->missing);
    free(input->git);
}

static int by_identity(const rc_run_input *a, const rc_run_input *b)
{
    int order = RC_ORDER(index_of_kind(a), index_of_kind(b));
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(b->version, a->version);
}

static int given_first(const void *left, const void *right)
{
    const rc_run_input *a = left, *b = right;
    return by_identity(a, b) ? by_identity(a, b) : RC_ORDER(b->given, a->given);
}

void rc_run_inputs_tidy(rc_run_inputs *inputs)
{
    size_t kept = 0;
    RC_SORT(inputs, given_first);
    for (size_t i = 0; i < inputs->count; i++) {
        if (kept && by_identity(&inputs->items[kept - 1], &inputs->items[i]) == 0)
            clear(&inputs->items[i]);
        else
            inputs->items[kept++] = inputs->items[i];
    }
    inputs->count = kept;
}

void rc_run_inputs_clear(rc_run_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        clear(&inputs->items[i]);
    free(inputs->items);
    *inputs = (rc_run_inputs){0};
}

cJSON *rc_run_inputs_json(const rc_run_inputs *inputs)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < inputs->count; i++) {
        const rc_run_input *input = &inputs->items[i];
        rc_phrase names = input->names ? rc_words_format("%016" PRIx64, input->names) : (rc_phrase){0};
        const char *texts[][2] = {{"kind", input->kind},       {"name", input->name},
                                  {"version", input->version}, {"missing", input->missing},
                                  {"git", input->git},         {"names", names.text}};
        cJSON *item = rc_json_append(list);
        for (size_t j = 0; j < RC_COUNT(texts); j++)
            if (*texts[j][1])
                cJSON_AddStringToObject(item, texts[j][0], texts[j][1]);
        if (input->files)
            cJSON_AddNumberToObject(item, "files", (double)input->files);
        if (input->given)
            cJSON_AddTrueToObject(item, "given");
    }
    return list;
}
