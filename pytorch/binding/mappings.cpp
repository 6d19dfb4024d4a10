#include "mappings.hpp"

#include "mix.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace rc
{

uint64_t Mappings::identify(const void *address)
{
    if (FILE *file = loaded_ ? nullptr : std::fopen("/proc/self/maps", "re")) {
        std::array<char, 8192> line;
        while (std::fgets(line.data(), line.size(), file)) {
            // "begin-end permissions offset device inode path"
            char *at;
            uintptr_t begin = std::strtoull(line.data(), &at, 16), end = std::strtoull(at + 1, &at, 16);
            at = std::strchr(at + 1, ' ');
            uint64_t offset = at ? std::strtoull(at, &at, 16) : 0;
            at = at ? std::strchr(at + 1, ' ') : nullptr;
            if (uint64_t inode = at ? std::strtoull(at, nullptr, 10) : 0)
                ranges_.push_back({begin, end, rc_mix(rc_mix(0, inode), begin - offset) | 1});
        }
        std::fclose(file);
    }
    loaded_ = true;
    auto wanted = reinterpret_cast<uintptr_t>(address);
    for (const Range &range : ranges_)
        if (range.begin <= wanted && wanted < range.end)
            return range.identity;
    return 0;
}

} // namespace rc
