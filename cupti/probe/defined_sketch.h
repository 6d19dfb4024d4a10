#ifndef RC_PROBE_DEFINED_SKETCH_H
#define RC_PROBE_DEFINED_SKETCH_H

#include "trace/sketch.h"
#include "trace/view.h"

/* The sketch of a view on the host, element by element. It shares no code with a faster way. */
rc_sketch rc_probe_defined_sketch(const rc_view *view);

#endif
