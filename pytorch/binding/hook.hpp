// The RecordFunction callbacks. They fire at every depth; the outermost operator that is not made of other
// operators is the kernel, and whatever it calls is ignored.
#pragma once

#include "places.hpp"

namespace rc
{

void install_hook();
void remove_hook();

// Where this thread is, in the forward or the backward pass.
const Place *place_here();

bool is_inside_operator();

// Counts as unseen something that may hide an outcome, so that the run is never identical.
void note_missed(const char *what);

// For work that the hook does not see itself. While this thread is claimed, its operators are ignored.
// False if it is claimed already, or paused.
bool claim_thread();
void release_thread();

} // namespace rc
