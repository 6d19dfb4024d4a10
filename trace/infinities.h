/* Tells an infinity that a program asks for, as for a mask, from one that its arithmetic runs into. */
#ifndef RC_TRACE_INFINITIES_H
#define RC_TRACE_INFINITIES_H

#include "trace/event.h"
#include "trace/site.h"

/* Whether an infinity in this result may be a constant: an argument of the kernel, or part of its code. */
bool rc_infinity_is_asked_for(const rc_site *site, const rc_event *event, uint32_t result);

/* Whether the kernel mixes this input's elements, or makes one number of them. A mask ends there. */
bool rc_infinity_is_reduced(const rc_site *site, uint32_t input, uint32_t result);

#endif
