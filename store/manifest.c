#include "store/manifest.h"

#include "base/secrets.h"
#include "base/shell.h"
#include "trace/hash.h"

#include <cjson/cJSON.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef enum field_type {
    NUMBER,
    WORD, /* 64 bits, more than a JSON number holds */
    FLAG,
    STRING,
    STRINGS,
    FACTS,
    COUNTS,
    FILES, /* from here on, lists of objects */
    INPUTS,
    TRAININGS
} field_type;

typedef struct field {
    const char *name;
    size_t offset;
    field_type type;
} field;

#define PART(member) #member, offsetof(rc_part, member)
#define FILE_(member) #member, offsetof(rc_file, member)
#define INPUT(member) #member, offsetof(rc_run_input, member)
#define TRAINING(member) #member, offsetof(rc_training, member)
#define PROCESS(member) #member, offsetof(rc_process, member)

/* A field that a document lacks is zero or empty, so later versions can add fields. */
static const field part_fields[] = {{PART(format), NUMBER},
                                    {PART(digest), STRING},
                                    {PART(version), STRING},
                                    {PART(id), STRING},
                                    {PART(name), STRING},
                                    {PART(level), STRING},
                                    {PART(directory), STRING},
                                    {PART(started), STRING},
                                    {PART(command), STRINGS},
                                    {PART(first_step), NUMBER},
                                    {PART(processes), NUMBER},
                                    {PART(sites), NUMBER},
                                    {PART(finished), FLAG},
                                    {PART(status), NUMBER},
                                    {PART(signal), NUMBER},
                                    {PART(lost_processes), NUMBER},
                                    {PART(facts), FACTS},
                                    {PART(job), STRING},
                                    {PART(windowed), FLAG},
                                    {PART(window_from), NUMBER},
                                    {PART(window_to), NUMBER},
                                    {PART(seal), WORD},
                                    {PART(unrecorded), STRINGS},
                                    {PART(files), FILES},
                                    {PART(further_files), NUMBER},
                                    {PART(measured), FLAG},
                                    {PART(reread), FLAG},
                                    {PART(inputs), INPUTS},
                                    {PART(lists_inputs), FLAG},
                                    {PART(in_process), FLAG},
                                    {0}};

static const field process_fields[] = {{PROCESS(events), NUMBER},
                                       {PROCESS(kernels), NUMBER},
                                       {PROCESS(steps), NUMBER},
                                       {PROCESS(outcomes), NUMBER},
                                       {PROCESS(actions), NUMBER},
                                       {PROCESS(results), WORD},
                                       {PROCESS(ended), FLAG},
                                       {PROCESS(broken), FLAG},
                                       {PROCESS(forked), FLAG},
                                       {PROCESS(facts), FACTS},
                                       {PROCESS(unseen), COUNTS},
                                       {PROCESS(in_flight), STRINGS},
                                       {PROCESS(outlined), NUMBER},
                                       {PROCESS(last_kernel), STRING},
                                       {PROCESS(non_finite.event), NUMBER},
                                       {PROCESS(non_finite.operand), NUMBER},
                                       {PROCESS(non_finite.site), NUMBER},
                                       {PROCESS(non_finite.step), NUMBER},
                                       {PROCESS(non_finite.nans), NUMBER},
                                       {PROCESS(non_finite.infinities), NUMBER},
                                       {PROCESS(trainings), TRAININGS},
                                       {"laps", offsetof(rc_process, step_times), NUMBER},
                                       {"has_milestones", offsetof(rc_process, has_prefix_hashes), FLAG},
                                       {0}};

static const field file_fields[] = {
    {FILE_(path), STRING}, {FILE_(flags), NUMBER}, {FILE_(bytes), WORD},  {FILE_(content), WORD},
    {FILE_(rank), NUMBER}, {FILE_(step), NUMBER},  {FILE_(site), NUMBER}, {0}};

static const field input_fields[] = {
    {INPUT(kind), STRING},    {INPUT(name), STRING}, {INPUT(version), STRING},
    {INPUT(missing), STRING}, {INPUT(git), STRING},  {INPUT(files), NUMBER},
    {INPUT(names), WORD},     {INPUT(given), FLAG},  {0}};

static const field training_fields[] = {{TRAINING(steps), NUMBER},
                                        {TRAINING(events), NUMBER},
                                        {TRAINING(kernels), NUMBER},
                                        {TRAINING(outlined), NUMBER},
                                        {TRAINING(results), WORD},
                                        {TRAINING(step_kernels), NUMBER},
                                        {TRAINING(step_results), WORD},
                                        {TRAINING(non_finite.event), NUMBER},
                                        {TRAINING(non_finite.operand), NUMBER},
                                        {TRAINING(non_finite.site), NUMBER},
                                        {TRAINING(non_finite.step), NUMBER},
                                        {TRAINING(non_finite.nans), NUMBER},
                                        {TRAINING(non_finite.infinities), NUMBER},
                                        {0}};

static const struct {
    const field *fields;
    size_t size;
} objects[] = {[FILES] = {file_fields, sizeof(rc_file)},
               [INPUTS] = {input_fields, sizeof(rc_run_input)},
               [TRAININGS] = {training_fields, sizeof(rc_training)}};

typedef RC_ARRAY(char) any_list;

/* Lists of different objects are different types, so they are copied and not cast. */
static any_list list_at(const void *member)
{
    any_list list;
    memcpy(&list, member, sizeof list);
    return list;
}

static cJSON *encode_object(const field *fields, const void *object);
static bool decode_object(const field *fields, void *object, const cJSON *json);

static cJSON *encode_field(field_type type, const void *member)
{
    const rc_strings *strings = member;
    const rc_facts *facts = member;
    const rc_counts *counts = member;
    char word[17];
    cJSON *json;
    switch (type) {
    case NUMBER:
        return cJSON_CreateNumber((double)*(const uint64_t *)member);
    case WORD:
        snprintf(word, sizeof word, "%016" PRIx64, *(const uint64_t *)member);
        return cJSON_CreateString(word);
    case FLAG:
        return cJSON_CreateBool(*(const bool *)member);
    case STRING:
        return cJSON_CreateString(*(char *const *)member ? *(char *const *)member : "");
    case STRINGS:
        json = cJSON_CreateArray();
        for (size_t i = 0; i < strings->count; i++)
            cJSON_AddItemToArray(json, cJSON_CreateString(strings->items[i]));
        return json;
    case FILES:
    case INPUTS:
    case TRAININGS:
        json = cJSON_CreateArray();
        for (size_t i = 0; i < list_at(member).count; i++)
            cJSON_AddItemToArray(
                json, encode_object(objects[type].fields, list_at(member).items + i * objects[type].size));
        return json;
    case FACTS:
        json = cJSON_CreateObject();
        for (size_t i = 0; i < facts->count; i++)
            cJSON_AddStringToObject(json, facts->items[i].key, facts->items[i].value);
        return json;
    default:
        json = cJSON_CreateObject();
        for (size_t i = 0; i < counts->count; i++)
            cJSON_AddNumberToObject(json, counts->items[i].reason, (double)counts->items[i].count);
        return json;
    }
}

static bool is_count(const cJSON *json)
{
    return cJSON_IsNumber(json) && json->valuedouble >= 0 && json->valuedouble <= 0x1p53;
}

static bool decode_items(field_type type, void *member, const cJSON *json)
{
    if (type == STRINGS ? !cJSON_IsArray(json) : !cJSON_IsObject(json))
        return false;
    for (const cJSON *item = json->child; item; item = item->next) {
        if (type == COUNTS ? !is_count(item) : !cJSON_IsString(item))
            return false;
        if (type == STRINGS)
            RC_PUSH((rc_strings *)member, rc_string_copy(item->valuestring));
        else if (type == FACTS)
            RC_PUSH((rc_facts *)member,
                    (rc_fact){rc_string_copy(item->string), rc_string_copy(item->valuestring)});
        else
            rc_counts_add(member, item->string, (uint64_t)item->valuedouble);
    }
    return true;
}

static bool decode_objects(field_type type, void *member, const cJSON *json)
{
    bool good = cJSON_IsArray(json);
    any_list list = {.capacity = (size_t)cJSON_GetArraySize(json)};
    list.items = rc_memory_new(list.capacity, objects[type].size);
    for (const cJSON *item = json->child; good && item; item = item->next)
        good = decode_object(objects[type].fields, list.items + list.count++ * objects[type].size, item);
    memcpy(member, &list, sizeof list);
    return good;
}

static bool decode_field(field_type type, void *member, const cJSON *json)
{
    const char *text = cJSON_IsString(json) ? json->valuestring : "";
    switch (type) {
    case NUMBER:
        *(uint64_t *)member = is_count(json) ? (uint64_t)json->valuedouble : 0;
        return !json || is_count(json);
    case WORD:
        *(uint64_t *)member = strtoull(text, NULL, 16);
        return !json || cJSON_IsString(json);
    case FLAG:
        *(bool *)member = cJSON_IsTrue(json);
        return !json || cJSON_IsBool(json);
    case STRING:
        *(char **)member = rc_string_copy(text);
        return !json || cJSON_IsString(json);
    case FILES:
    case INPUTS:
    case TRAININGS:
        return !json || decode_objects(type, member, json);
    default:
        return !json || decode_items(type, member, json);
    }
}

static cJSON *encode_object(const field *fields, const void *object)
{
    cJSON *json = cJSON_CreateObject();
    for (; fields->name; fields++)
        if (!cJSON_AddItemToObject(json, fields->name,
                                   encode_field(fields->type, (const char *)object + fields->offset)))
            rc_memory_exhausted();
    return json;
}

static char *encode(const field *fields, const void *object)
{
    cJSON *json = encode_object(fields, object);
    char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    if (!text)
        rc_memory_exhausted();
    return text;
}

static bool decode_object(const field *fields, void *object, const cJSON *json)
{
    bool good = cJSON_IsObject(json);
    for (; good && fields->name; fields++)
        good = decode_field(fields->type, (char *)object + fields->offset,
                            cJSON_GetObjectItemCaseSensitive(json, fields->name));
    return good;
}

static bool decode(const field *fields, void *object, const void *data, size_t size)
{
    cJSON *json = cJSON_ParseWithLength(data, size);
    bool good = decode_object(fields, object, json);
    cJSON_Delete(json);
    return good;
}

static void clear(const field *fields, void *object, size_t size);

static void clear_objects(field_type type, any_list list)
{
    for (size_t i = 0; i < list.count; i++)
        clear(objects[type].fields, list.items + i * objects[type].size, objects[type].size);
    free(list.items);
}

static void clear(const field *fields, void *object, size_t size)
{
    for (; fields->name; fields++) {
        void *member = (char *)object + fields->offset;
        if (fields->type == STRING)
            free(*(char **)member);
        else if (fields->type == STRINGS)
            rc_strings_clear(member);
        else if (fields->type == FACTS)
            rc_facts_clear(member);
        else if (fields->type == COUNTS)
            rc_counts_clear(member);
        else if (fields->type >= FILES)
            clear_objects(fields->type, list_at(member));
    }
    memset(object, 0, size);
}

char *rc_part_encode(const rc_part *part)
{
    return encode(part_fields, part);
}

bool rc_part_decode(rc_part *part, const void *data, size_t size)
{
    return decode(part_fields, part, data, size);
}

void rc_part_mask_command(rc_part *part)
{
    rc_secrets_mask(&part->command);
    rc_secrets_mask(&part->unrecorded);
    RC_PUSH(&part->command, NULL);
    char *line = rc_shell_join(part->command.items);
    if (--part->command.count)
        rc_facts_set(&part->facts, "command", line);
    free(line);
}

void rc_part_clear(rc_part *part)
{
    clear(part_fields, part, sizeof *part);
}

rc_window rc_part_window(const rc_part *part)
{
    return part->windowed ? (rc_window){part->window_from, part->window_to} : RC_WINDOW_ALL;
}

char *rc_process_encode(const rc_process *process)
{
    return encode(process_fields, process);
}

bool rc_process_decode(rc_process *process, const void *data, size_t size)
{
    return decode(process_fields, process, data, size);
}

uint64_t rc_process_seal(uint32_t number, const void *encoded, size_t size)
{
    return rc_hash_mix(number, rc_hash_bytes(encoded, size));
}

void rc_process_clear(rc_process *process)
{
    clear(process_fields, process, sizeof *process);
}

uint64_t rc_process_rank(const rc_process *process)
{
    const char *rank = rc_facts_get(&process->facts, RC_FACT_RANK);
    return rank ? strtoull(rank, NULL, 10) : 0;
}

bool rc_process_is_loader(const rc_process *process)
{
    const char *role = rc_facts_get(&process->facts, RC_FACT_ROLE);
    return role && strcmp(role, "loader") == 0;
}
