#include "internals.hpp"

#include <torch/csrc/api/include/torch/version.h>

namespace rc
{
// What follows is private to PyTorch, so it is touched only in versions that are known to work this way.
#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR <= 16

// The dispatcher reads the flag after the start callbacks. An explicit instantiation may name a private
// member.
at::StepCallbacks &callbacks_of(at::RecordFunction &event);

template <auto member> struct CallbacksAccess {
    friend at::StepCallbacks &callbacks_of(at::RecordFunction &event)
    {
        return event.*member;
    }
};

template struct CallbacksAccess<&at::RecordFunction::step_callbacks_>;

void waive_outputs(const at::RecordFunction &event)
{
    at::StepCallbacks &callbacks = callbacks_of(const_cast<at::RecordFunction &>(event));
    callbacks.needs_outputs_ &= callbacks.callbacks_.size() > 1;
}

namespace
{

// How each thread's LocalCallbackManager begins, in ATen's record_function.cpp. The dispatcher consults only
// `for_operators`, which is rebuilt from the registered callbacks whenever any of them changes. Those are
// also all that ThreadLocalState hands to other threads. So emptying it reaches no other thread, and hides
// nothing from an observer that comes later.
struct CallbackManager {
    struct Sampled {
        at::RecordFunctionCallback callback;
        int tries_left;
    };

    at::RecordFunctionTLS registered;
    size_t version;
    void *generator;
    c10::SmallVector<Sampled, at::kSoftLimitCallbacks> sampled;
    at::RecordScope scope;
    at::StepCallbacks for_operators;
};

// Null unless the memory holds what it must. No pointer is followed that does not lead into the list itself.
at::StepCallbacks *find_cached_callbacks()
{
    auto &registered = const_cast<at::RecordFunctionTLS &>(at::get_record_function_tls_());
    at::StepCallbacks &cached = reinterpret_cast<CallbackManager &>(registered).for_operators;
    auto inside =
        reinterpret_cast<uintptr_t>(cached.callbacks_.data()) - reinterpret_cast<uintptr_t>(&cached);
    bool is_plausible = inside < sizeof cached.callbacks_ && cached.scope_ == at::RecordScope::FUNCTION &&
                        cached.thread_id_ == at::RecordFunction::currentThreadId();
    return is_plausible ? &cached : nullptr;
}

} // namespace

// No thread has the id 0, so it marks a list that has not been rebuilt since it was emptied.
void Mute::begin(at::RecordFunctionCallback::StartCallback own)
{
    if (!std::exchange(sought_, true))
        cached_ = find_cached_callbacks();
    if (!cached_ || cached_->callbacks_.size() != 1 || cached_->callbacks_[0].start_ != own)
        return;
    cached_->callbacks_.set_size(0);
    thread_id_ = std::exchange(cached_->thread_id_, 0);
}

void Mute::end()
{
    if (!cached_ || cached_->thread_id_)
        return;
    cached_->callbacks_.set_size(1);
    cached_->thread_id_ = thread_id_;
}

#else

void waive_outputs(const at::RecordFunction & /*event*/)
{
}

void Mute::begin(at::RecordFunctionCallback::StartCallback /*own*/)
{
}

void Mute::end()
{
}

#endif

} // namespace rc
