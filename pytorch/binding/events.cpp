#include "events.hpp"

#include "lock.hpp"
#include "memo.hpp"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/api/include/torch/version.h>

namespace rc
{
namespace
{

Memo<OperatorRule, 1 << 11> rules_by_address;

// An operator's name points into its schema, so the address is a key until an operator is removed.
struct RemovalListener : c10::OpRegistrationListener {
    void onOperatorRegistered(const c10::OperatorHandle & /*op*/) override
    {
    }

    void onOperatorDeregistered(const c10::OperatorHandle & /*op*/) override
    {
        rules_by_address.forget_all();
    }
};

} // namespace

void watch_operators()
{
    immortal<std::vector<c10::RegistrationHandleRAII>>().push_back(
        c10::Dispatcher::singleton().addRegistrationListener(std::make_unique<RemovalListener>()));
}

const OperatorRule *known_rule(const at::RecordFunction &event)
{
    uint64_t key = mix(rules_by_address.seed(), event.name());
    const OperatorRule *rule = rules_by_address.find(key);
    if (!rule && (rule = rule_for(event)))
        rules_by_address.keep(key, rule);
    return rule;
}

// The flag is private, so it is touched only in versions whose dispatcher is known to read it after the
// start callbacks. An explicit instantiation may name a private member.
#if TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR <= 16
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
#else
void waive_outputs(const at::RecordFunction & /*event*/)
{
}
#endif

} // namespace rc
