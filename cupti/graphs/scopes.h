/* Operator scopes whose stream is being captured. */
#ifndef RC_GRAPHS_SCOPES_H
#define RC_GRAPHS_SCOPES_H

#include "cupti/graphs/template.h"

/* As rc_device_backend's. */
void rc_captured_scope_begin(const rc_saved_scope *scope);
void rc_captured_scope_end(rc_saved_scope *scope);

/* Whether this thread's open scope goes into that template. If so, the scope stands for its launches and
 * copies, which get no slots. */
bool rc_captured_scope_is_open(const rc_template *template);

/* Takes over one of those. */
void rc_captured_scope_add_work(rc_work *work);

#endif
