#pragma once

#include <mutex>
#include <pthread.h>

namespace rc
{

// Guards all of the binding's shared tables, and is held across fork. The guest's lock may be taken under it,
// the interpreter's never.
inline std::mutex &table_mutex()
{
    static std::mutex *const mutex = [] {
        pthread_atfork([] { table_mutex().lock(); }, [] { table_mutex().unlock(); },
                       [] { table_mutex().unlock(); });
        return new std::mutex;
    }();
    return *mutex;
}

using TableLock = std::lock_guard<std::mutex>;

// Tables are never destroyed: threads may still run operators while the process exits.
template <typename Table> Table &immortal()
{
    return *new Table;
}

} // namespace rc
