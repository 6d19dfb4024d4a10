// Tells the guest of the files that Python opens and renames.
#pragma once

namespace rc
{

// An audit hook in C, so that no frame of Python shows in the program's stack.
void watch_file_events();

} // namespace rc
