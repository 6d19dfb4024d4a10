#include "certify/digests.h"

#include "base/json.h"
#include "base/words.h"
#include "certify/document.h"

#include <inttypes.h>

static const char *const kind_names[RC_PLACE_KIND_COUNT] = {"values",  "left",  "updates",
                                                            "weights", "files", "rest"};

static rc_phrase word(uint64_t value)
{
    return rc_words_format("%016" PRIx64, value);
}

static void add_rollup(cJSON *object, const char *name, rc_rollup rollup)
{
    cJSON_AddStringToObject(object, name,
                            rc_words_format("%016" PRIx64 "%016" PRIx64, rollup.shape, rollup.digest).text);
}

static void encode_place(cJSON *item, const rc_certified_place *place)
{
    cJSON_AddStringToObject(item, "place", word(place->key).text);
    cJSON_AddStringToObject(item, "where", place->where);
    cJSON_AddStringToObject(item, "of", kind_names[place->kind]);
    cJSON_AddBoolToObject(item, "ordered", place->ordered);
    cJSON_AddBoolToObject(item, "final", place->final);
    if (place->timings)
        cJSON_AddTrueToObject(item, "timings");
    if (place->added)
        cJSON_AddTrueToObject(item, "added");
    add_rollup(item, "digest", place->values);
    if (place->kind == RC_PLACE_WEIGHTS || place->kind == RC_PLACE_FILES)
        add_rollup(item, "nameless", place->nameless);
}

cJSON *rc_digests_encode(const rc_digests *digests)
{
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "format", digests->as_format_1 ? 1 : 2);
    cJSON_AddNumberToObject(json, "steps", (double)digests->steps);
    cJSON_AddNumberToObject(json, "stride", (double)digests->stride);
    add_rollup(json, "weights", digests->weights);
    cJSON_AddStringToObject(json, "weights_by_use", word(digests->weights_by_use).text);
    cJSON_AddNumberToObject(json, "unused_weights", (double)digests->unused_weights);
    cJSON *places = cJSON_AddArrayToObject(json, "values"),
          *left_out = cJSON_AddArrayToObject(json, "left_out");
    for (size_t i = 0; i < digests->places.count; i++)
        encode_place(rc_json_append(places), &digests->places.items[i]);
    for (size_t i = 0; i < digests->left_out.capacity; i++)
        if (digests->left_out.entries[i].used)
            cJSON_AddStringToObject(rc_json_append(left_out), "place",
                                    word(digests->left_out.entries[i].key).text);
    /* An object, so that each has a line of its own: mail breaks long lines. */
    cJSON *spans = cJSON_AddObjectToObject(json, "by_step");
    for (size_t i = 0; i < digests->spans.count; i++) {
        const rc_span_tally *span = &digests->spans.items[i];
        rc_phrase words = rc_words_format("%08" PRIx64 "%08" PRIx64 "%08" PRIx64 "%08" PRIx64 "%08" PRIx64,
                                          span->weights.shape, span->weights.digest, span->values.shape,
                                          span->values.digest, span->weights_by_use);
        cJSON_AddStringToObject(spans, rc_words_format("%" PRIu64, i * digests->stride).text, words.text);
    }
    return json;
}

/* Reads a string of `count` hexadecimal words, each `width` digits long. */
static bool read_words(const char *text, size_t count, size_t width, uint64_t *words)
{
    if (strlen(text) != count * width || text[strspn(text, "0123456789abcdef")])
        return false;
    for (size_t i = 0; i < count; i++)
        words[i] = strtoull(rc_words_format("%.*s", (int)width, text + i * width).text, NULL, 16);
    return true;
}

static bool read_rollup(const cJSON *object, const char *name, rc_rollup *rollup)
{
    uint64_t words[2] = {0, 0};
    bool good = read_words(rc_document_text(object, name), 2, 16, words);
    *rollup = (rc_rollup){words[0], words[1]};
    return good;
}

static bool read_places(rc_digests *digests, const cJSON *places)
{
    if (!cJSON_IsArray(places))
        return false;
    for (const cJSON *item = places->child; item; item = item->next) {
        rc_certified_place place = {.ordered = cJSON_IsTrue(rc_document_member(item, "ordered")),
                                    .final = cJSON_IsTrue(rc_document_member(item, "final")),
                                    .timings = cJSON_IsTrue(rc_document_member(item, "timings")),
                                    .added = cJSON_IsTrue(rc_document_member(item, "added"))};
        place.kind = place.final ? RC_PLACE_LEFT : RC_PLACE_VALUES;
        for (rc_place_kind kind = 0; kind < RC_PLACE_KIND_COUNT; kind++)
            place.kind = strcmp(rc_document_text(item, "of"), kind_names[kind]) == 0 ? kind : place.kind;
        read_rollup(item, "nameless", &place.nameless);
        if (!read_words(rc_document_text(item, "place"), 1, 16, &place.key) ||
            !read_rollup(item, "digest", &place.values) || digests->places.count == RC_PLACE_LIMIT)
            return false;
        place.where = rc_string_copy(rc_document_text(item, "where"));
        RC_PUSH(&digests->places, place);
    }
    return true;
}

static bool read_spans(rc_digests *digests, const cJSON *spans)
{
    uint64_t count = digests->steps / digests->stride + 1;
    if (!cJSON_IsObject(spans) || count > RC_SPAN_LIMIT || (uint64_t)cJSON_GetArraySize(spans) != count)
        return false;
    digests->spans.items = rc_memory_new(count, sizeof *digests->spans.items);
    digests->spans.count = count;
    for (const cJSON *item = spans->child; item; item = item->next) {
        uint64_t index = strtoull(item->string, NULL, 10) / digests->stride, words[5] = {0};
        if (index >= count ||
            strcmp(item->string, rc_words_format("%" PRIu64, index * digests->stride).text) != 0 ||
            !cJSON_IsString(item) ||
            !(read_words(item->valuestring, 5, 8, words) ||
              (digests->as_format_1 && read_words(item->valuestring, 4, 8, words))))
            return false;
        digests->spans.items[index] = (rc_span_tally){{words[0], words[1]}, {words[2], words[3]}, words[4]};
    }
    return true;
}

bool rc_digests_decode(rc_digests *digests, const cJSON *json)
{
    *digests = (rc_digests){.as_format_1 = rc_document_count(json, "format") < 2,
                            .steps = rc_document_count(json, "steps"),
                            .stride = rc_document_count(json, "stride"),
                            .unused_weights = rc_document_count(json, "unused_weights")};
    uint64_t key;
    for (const cJSON *item = rc_document_first_item(json, "left_out"); item; item = item->next)
        if (read_words(rc_document_text(item, "place"), 1, 16, &key))
            rc_map_add(&digests->left_out, key);
    read_words(rc_document_text(json, "weights_by_use"), 1, 16, &digests->weights_by_use);
    return rc_document_count(json, "format") <= 2 && digests->stride &&
           read_rollup(json, "weights", &digests->weights) &&
           read_places(digests, rc_document_member(json, "values")) &&
           read_spans(digests, rc_document_member(json, "by_step")) &&
           (digests->steps || digests->places.count);
}

void rc_digests_clear(rc_digests *digests)
{
    for (size_t i = 0; i < digests->places.count; i++)
        free(digests->places.items[i].where);
    free(digests->places.items);
    free(digests->spans.items);
    rc_map_clear(&digests->left_out);
    *digests = (rc_digests){0};
}
