// Remembers answers that are costly to find, for all threads and without a lock.
#pragma once

#include "mix.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace rc
{

inline uint64_t mix(uint64_t hash, const void *address)
{
    return rc_mix(hash, reinterpret_cast<uintptr_t>(address));
}

// Answers must live as long as the process. A key is a hash of the question, mixed into `seed()` as that was
// before the answer was sought.
template <typename Answer, size_t slot_count> class Memo
{
  public:
    uint64_t seed() const
    {
        return rc_mix(0, epoch_.load(std::memory_order_acquire));
    }

    void forget_all()
    {
        epoch_++;
    }

    const Answer *find(uint64_t key) const
    {
        const Slot &slot = slots_[key % slot_count];
        const Answer *answer = slot.answer.load(std::memory_order_acquire);
        return slot.check.load(std::memory_order_relaxed) == check(key, answer) ? answer : nullptr;
    }

    void keep(uint64_t key, const Answer *answer)
    {
        Slot &slot = slots_[key % slot_count];
        slot.check.store(check(key, answer), std::memory_order_relaxed);
        slot.answer.store(answer, std::memory_order_release);
    }

  private:
    // Covers the answer too, so that halves which two threads stored do not pass for a whole.
    static uint64_t check(uint64_t key, const Answer *answer)
    {
        return key ^ reinterpret_cast<uintptr_t>(answer);
    }

    struct alignas(16) Slot {
        std::atomic<uint64_t> check;
        std::atomic<const Answer *> answer;
    };

    std::atomic<uint64_t> epoch_;
    std::array<Slot, slot_count> slots_;
};

} // namespace rc
