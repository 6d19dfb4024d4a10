#include "diff/describe.h"

#include "trace/view.h"

#include <inttypes.h>

enum {
    LONG_NAME = 60 /* past it, a C++ name loses its arguments, which would fill the report's line */
};

static rc_phrase list_numbers(const char *prefix, const int64_t *numbers, uint32_t count)
{
    rc_phrase list = rc_words_format("%s[", prefix);
    for (uint32_t i = 0; i < count; i++)
        list = rc_words_format("%s%s%" PRId64, list.text, i ? ", " : "", numbers[i]);
    return rc_words_format("%s]", list.text);
}

const char *rc_describe_label(const rc_slot *slot)
{
    return *slot->label ? slot->label : slot->name;
}

rc_phrase rc_describe_slot(const rc_slot *slot)
{
    return list_numbers(rc_dtype_name(slot->dtype), slot->sizes, slot->rank);
}

rc_phrase rc_describe_a_slot(const rc_slot *slot)
{
    return rc_words_format("%s %s", *rc_dtype_name(slot->dtype) == 'i' ? "an" : "a",
                           rc_describe_slot(slot).text);
}

rc_phrase rc_describe_strides(const rc_slot *slot)
{
    return list_numbers("", slot->strides, slot->rank);
}

rc_phrase rc_describe_name(const char *name)
{
    if (strlen(name) <= LONG_NAME || !strpbrk(name, "<("))
        return rc_words_format("%s", name);
    rc_phrase shortened = {0};
    size_t length = 0;
    int depth = 0;
    name += strncmp(name, "void ", 5) == 0 ? 5 : 0;
    for (; *name && length + 5 < sizeof shortened.text; name++) {
        depth -= depth && strchr(">)", *name);
        if (!depth)
            shortened.text[length++] = *name;
        if (strchr("<(", *name) && !depth++)
            length = (size_t)(stpcpy(shortened.text + length, "...") - shortened.text);
    }
    return shortened;
}

rc_phrase rc_describe_scalar(const rc_scalar *scalar, uint64_t bits)
{
    double real;
    memcpy(&real, &bits, sizeof real);
    return scalar->type == RC_SCALAR_REAL ? rc_words_real(real) : rc_words_format("%" PRId64, (int64_t)bits);
}

static const char *inside_library(const char *path)
{
    const char *folder = strstr(path, "-packages/");
    return folder ? folder + strlen("-packages/") : NULL;
}

bool rc_file_is_library(const char *path)
{
    return inside_library(path) != NULL;
}

const rc_line *rc_describe_line(const rc_site *site)
{
    for (uint32_t i = 0; i < site->line_count; i++)
        if (site->lines[i].role != RC_LINE_LIBRARY)
            return &site->lines[i];
    return site->line_count ? site->lines : NULL;
}

const char *rc_describe_file(const char *path)
{
    const char *inside = inside_library(path), *slash = strrchr(path, '/');
    return inside ? inside : slash ? slash + 1 : path;
}

rc_phrase rc_describe_place(const rc_site *site)
{
    const rc_line *line = rc_describe_line(site);
    return line ? rc_words_format("%s:%" PRIu32, rc_describe_file(line->file), line->number) : (rc_phrase){0};
}

rc_phrase rc_describe_at(const rc_site *site)
{
    return site->line_count ? rc_words_format(" at %s", rc_describe_place(site).text) : (rc_phrase){0};
}

const char *rc_line_role_name(const rc_line *line, const rc_site *site)
{
    static const char *const names[RC_LINE_ROLE_COUNT] = {"call", "library", "forward", "fused"};
    return line->role == RC_LINE_USER && site->phase == RC_PHASE_FORWARD ? "forward" : names[line->role];
}
