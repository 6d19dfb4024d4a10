#include "diff/causes/sources.h"

#include "diff/describe.h"

static bool is_users(const rc_line *line)
{
    return line->role != RC_LINE_LIBRARY && !rc_file_is_library(line->file);
}

void rc_sources_add(rc_origin *origin, const rc_site *site, bool only_first_of_users)
{
    for (uint32_t i = 0; i < site->line_count; i++) {
        if (only_first_of_users && !is_users(&site->lines[i]))
            continue;
        rc_origin_add_source(origin, &site->lines[i], rc_line_role_name(&site->lines[i], site));
        if (only_first_of_users)
            return;
    }
}
