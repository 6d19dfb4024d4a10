// Shortcuts through what is private to PyTorch, for RecordFunction's events, of which a step has thousands.
#pragma once

#include <ATen/record_function.h>

namespace rc
{

// Spares PyTorch the copying of the event's outputs, unless another observer may want them.
void waive_outputs(const at::RecordFunction &event);

// Spares PyTorch the events of one thread's operators, for as long as nobody else observes them. Some may
// come all the same.
class Mute
{
  public:
    // Only from the callback `own`.
    void begin(at::RecordFunctionCallback::StartCallback own);
    void end();

  private:
    at::StepCallbacks *cached_ = nullptr;
    uint64_t thread_id_ = 0;
    bool sought_ = false;
};

} // namespace rc
