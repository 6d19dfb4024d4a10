#include "threads.hpp"

#include <array>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>

namespace rc
{

bool is_communicator_thread()
{
    constexpr int outermost = 6;    // libc's and libstdc++'s frames, and then the thread's own loop
    std::array<void *, 512> frames; // backtrace drops the outermost of a deeper stack
    int count = backtrace(frames.data(), frames.size());
    for (int i = count > outermost ? count - outermost : 0; i < count; i++) {
        Dl_info found;
        if (dladdr(frames[i], &found) && found.dli_sname &&
            std::strstr(found.dli_sname, "ProcessGroupGloo7runLoop"))
            return true;
    }
    return false;
}

} // namespace rc
