/* The code of an origin's two kernels, side by side. */
#ifndef RC_LISTING_LISTING_H
#define RC_LISTING_LISTING_H

#include "diff/finding.h"
#include "diff/machine_code.h"

#define RC_LISTING_LINES 3000 /* of each side */
#define RC_LISTING_ROWS 400   /* that are shown, so that one kernel's code cannot fill the page */

typedef struct rc_listing_line {
    char *text;
    uint64_t key; /* equal for lines that count as the same */
    bool notable; /* an instruction of a kind that can explain a difference */
} rc_listing_line;

typedef struct rc_listing_lines {
    rc_listing_line *items;
    size_t count, capacity;
    size_t total; /* with those beyond the limit */
} rc_listing_lines;

typedef struct rc_listing_row {
    size_t lines[2]; /* 1 + the index of each side's line, or 0 */
    bool differs;
    size_t skipped; /* if not 0, the row stands for so many that are left out */
} rc_listing_row;

/* All zero is empty. */
typedef struct rc_listing {
    rc_listing_lines sides[2];
    RC_ARRAY(rc_listing_row) rows; /* at most RC_LISTING_ROWS, and one for each run of skipped ones */
    size_t differing;              /* rows, shown or not */
} rc_listing;

void rc_listing_add(rc_listing_lines *lines, const char *text, size_t length, uint64_t key, bool notable);

/* Makes the rows. Where there are too many, those far from any difference or notable line are skipped. */
void rc_listing_align(rc_listing *listing);

/* Adds the instructions of a kernel to `lines`, and sets all of `facts`. */
typedef void rc_instruction_lister(rc_run *run, const rc_site *site, rc_listing_lines *lines,
                                   rc_code_facts *facts);

typedef struct rc_origin_code {
    rc_listing source, instructions;
    rc_code_facts facts[2]; /* `missing` is "" for a kernel that has no code in its run */
} rc_origin_code;

void rc_origin_code_read(rc_run *const runs[2], const rc_origin *origin, rc_instruction_lister *list,
                         rc_origin_code *code);
void rc_origin_code_clear(rc_origin_code *code);

#endif
