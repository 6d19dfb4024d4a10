// Tells apart the threads that run a collective's inside.
#pragma once

namespace rc
{

// Whether this thread is one of Gloo's workers. It goes by what the thread runs: a program can give any of
// its own threads any name.
bool is_communicator_thread();

} // namespace rc
