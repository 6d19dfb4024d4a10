// Keeps the binding's own work out of the times of `record --time`.
#pragma once

#include "guest.hpp"
#include "rules.hpp"

namespace rc
{

inline const bool timed = rc_timer_is_on();

// The program's clock stands still for as long as one of these lives.
class OwnTime
{
  public:
    OwnTime()
    {
        if (timed)
            rc_timer_stop();
    }

    ~OwnTime()
    {
        if (timed)
            rc_timer_start();
    }

    OwnTime(const OwnTime &) = delete;
    OwnTime &operator=(const OwnTime &) = delete;
};

// For the start and the end of an operator. One that only waits for other ranks has no scope to be timed by.
inline void note_wait(const OperatorRule &rule, bool begins)
{
    constexpr unsigned collective = 3; // of enum rc_span
    static thread_local unsigned before;
    if (timed && rule.flags & RC_OPERATOR_COLLECTIVE &&
        (rule.treatment == Treatment::view || rule.treatment == Treatment::barrier))
        before = rc_timer_enter(begins ? collective : before);
}

} // namespace rc
