// Finds the live objects of some types, through Python's garbage collector. Both functions keep the
// interpreter lock throughout, since the collector's lists hold other threads' half-built objects.
#pragma once

#include "python.hpp"

namespace rc
{

// A list for each type. This looks at every object of the process.
Reference find_instances(c10::ArrayRef<PyObject *> types);

// The same, for a caller that always asks for the same types, and may do so in every step. From the third
// call on, it looks only at what is new.
Reference find_instances_again(c10::ArrayRef<PyObject *> types);

// Ends the watch that the second of those keeps on the garbage collector.
void forget_instances();

} // namespace rc
