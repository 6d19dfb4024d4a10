// Which file lies behind an address. A tensor does not keep its owner from unmapping it, and whatever is
// mapped there next is not the tensor's.
#pragma once

#include <cstdint>
#include <vector>

namespace rc
{

// The process's mapped files and shared memory, as they were when this was first asked.
class Mappings
{
  public:
    // Equal for as long as the address holds the same part of the same file. 0 if it holds none.
    uint64_t identify(const void *address);

    // Whether `identify` would give this again. If the same file is mapped where it last was, that is quick.
    bool still_holds(const void *address, uint64_t identity);

  private:
    struct Range {
        uintptr_t begin, end;
        uint64_t identity;
    };

    std::vector<Range> ranges_;
    bool loaded_ = false;
};

} // namespace rc
