/* What the recorder knows of each of the program's graphs and executable graphs. */
#ifndef RC_GRAPHS_HANDLES_H
#define RC_GRAPHS_HANDLES_H

#include "cupti/graphs/template.h"

typedef struct rc_graph {
    rc_template *template; /* NULL if nothing was captured into it */
    const char *whole;     /* why this one alone is recorded as one kernel, or NULL */
    bool incomplete;       /* it may use buffers that the template does not name */
    bool is_executable;
    bool is_disabled; /* under `replay`: its nodes do nothing, and the recorder does their work */
    uint64_t launches;
} rc_graph;

/* Takes over one use of its template, and replaces what was known of the handle. */
void rc_graphs_set(const void *handle, rc_graph graph);
void rc_graphs_forget(const void *handle);

/* The caller has to release its template. A graph that was never captured into is whole and incomplete. With
 * `launch`, counts a launch after reading the count. */
rc_graph rc_graphs_get(const void *handle, bool launch);

/* The program has changed nodes of this one, or with NULL of any that is not executable. Returns whether one
 * of those has slots. */
bool rc_graphs_note_change(const void *handle, const char *reason);

/* Forgets the graphs of the captures that began on this stream and are not finished. */
void rc_graphs_end_capture(CUstream origin, const void *finished);

/* The template that an open or closed stream's work goes into, or NULL. It lasts until the capture ends. */
rc_template *rc_graphs_template_of(CUgraph capture);

/* Whether any graph has slots. */
bool rc_graphs_have_slots(void);

#endif
