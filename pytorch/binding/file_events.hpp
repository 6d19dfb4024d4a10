// Tells the guest of the files that Python opens and renames.
#pragma once

#include <Python.h>

namespace rc
{

// An audit hook in C, so that no frame of Python shows in the program's stack.
void watch_file_events();

// The function gets each folder that is about to be listed.
void set_listing_watcher(PyObject *function);

} // namespace rc
