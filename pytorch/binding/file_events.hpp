// Tells the guest of the files that Python opens and renames.
#pragma once

#include <Python.h>

namespace rc
{

// An audit hook in C, so that no frame of Python shows in the program's stack.
void watch_file_events(bool on);

// `function` gets the file of each piece of code that is about to be executed.
void set_source_watcher(PyObject *function);

// The function gets each folder that is about to be listed.
void set_listing_watcher(PyObject *function);

} // namespace rc
