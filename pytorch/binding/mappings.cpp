#include "mappings.hpp"

#include "lock.hpp"
#include "mix.h"

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <unistd.h>
#include <unordered_map>

namespace rc
{
namespace
{

struct Seen {
    std::string link, file; // in /proc/self/map_files, and where that led
};

// By identity. Guarded by the lock of the callers' tables.
auto &seen = immortal<std::unordered_map<uint64_t, Seen>>();

std::string follow(const std::string &link)
{
    std::array<char, PATH_MAX> file;
    ssize_t length = readlink(link.c_str(), file.data(), file.size());
    return {file.data(), length > 0 ? static_cast<size_t>(length) : 0};
}

} // namespace

bool Mappings::still_holds(const void *address, uint64_t identity)
{
    constexpr size_t remembered = 1024;
    auto before = seen.find(identity);
    if (before != seen.end() && !before->second.file.empty() &&
        follow(before->second.link) == before->second.file)
        return true;
    if (identify(address) != identity)
        return false;
    if (seen.size() >= remembered)
        seen.clear();
    auto wanted = reinterpret_cast<uintptr_t>(address);
    for (const Range &range : ranges_) {
        if (range.begin <= wanted && wanted < range.end) {
            std::array<char, 64> link;
            std::snprintf(link.data(), link.size(), "/proc/self/map_files/%zx-%zx", range.begin, range.end);
            seen[identity] = {link.data(), follow(link.data())};
        }
    }
    return true;
}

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
