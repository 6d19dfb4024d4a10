/* The most that a reader accepts. Each is far above what users bring, and keeps a damaged or hostile file
 * from taking the machine's memory, disk or time. docs/damaged-input.md lists them. */
#ifndef RC_BASE_LIMITS_H
#define RC_BASE_LIMITS_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct rc_limit {
    uint64_t most;
    const char *what; /* follows the number in a message; starts with "for" if that counts bytes */
} rc_limit;

#define RC_MIB ((uint64_t)1 << 20)
#define RC_GIB ((uint64_t)1 << 30)
#define RC_TIB ((uint64_t)1 << 40)

#define RC_LIMIT_PARTS ((rc_limit){1 << 16, "parts in a run"})
#define RC_LIMIT_PROCESSES ((rc_limit){1 << 22, "processes in a run"})
#define RC_LIMIT_SITES ((rc_limit){1 << 28, "sites in a run"})
#define RC_LIMIT_ITEMS ((rc_limit){(uint64_t)1 << 44, "events, steps or values in a process"})
#define RC_LIMIT_VALUE ((rc_limit){RC_GIB, "for one unpacked block"})

/* These two grow with the bytes on disk, so that a small file cannot unpack into a large one. */
#define RC_LIMIT_UNPACKED(stored)                                                                            \
    ((rc_limit){32 * RC_MIB + 16 * (stored), "for one block of a file of this size"})
#define RC_LIMIT_HELD(stored) ((rc_limit){RC_GIB + 256 * (stored), "for the memory of a run of this size"})

#define RC_LIMIT_JSON_BYTES ((rc_limit){16 * RC_MIB, "for a JSON document"})
#define RC_LIMIT_JSON_DEPTH ((rc_limit){256, "levels of nesting in JSON"})
#define RC_LIMIT_JSON_VALUES ((rc_limit){1 << 20, "values in a JSON document"})
#define RC_LIMIT_JSON_MEMBERS ((rc_limit){1 << 14, "members in a JSON object"})
#define RC_LIMIT_CERTIFICATE_LIST ((rc_limit){1 << 10, "items in a certificate's list"})

#define RC_LIMIT_CAPSULE_BYTES ((rc_limit){RC_TIB, "for an unpacked capsule"})
#define RC_LIMIT_CAPSULE_FILES ((rc_limit){1 << 20, "files in a capsule"})

#define RC_LIMIT_ACCEPT_BYTES ((rc_limit){RC_MIB, "for an accept list"})
#define RC_LIMIT_ACCEPT_ENTRIES ((rc_limit){10000, "entries in an accept list"})

#define RC_LIMIT_OUTPUT ((rc_limit){256 * RC_MIB, "for a helper program's output"})

/* Fails if `amount` is past the limit. `subject` starts the message: "the capsule 'k' is". */
bool rc_limit_check(rc_limit limit, uint64_t amount, const char *subject, rc_error *error);

/* Checks the limits on JSON before a parser allocates anything. `list` is the limit for one array. Whether
 * the text is well formed is left to the parser. */
bool rc_limit_check_json(const char *text, size_t size, rc_limit list, const char *subject, rc_error *error);

#endif
