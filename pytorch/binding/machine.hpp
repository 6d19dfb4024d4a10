// The state outside an operator's arguments that its result depends on: settings, generators and threads.
#pragma once

#include "rules.hpp"

#include <ATen/core/Generator.h>

namespace rc
{

// As rc_operator.settings. `rule` is null for a generated kernel.
void describe_settings(const OperatorRule *rule, c10::Device device, std::string &text);

// The generator that an operator on this device uses when it is given none. Undefined if there is none.
at::Generator default_generator(c10::Device device);

// A number that identifies the generator's state.
uint64_t generator_state(const at::Generator &generator);

// Lets large digests share PyTorch's threads.
void lend_threads();

// Says that this thread has run an operator large enough to have started its pool. Digests never start one:
// that would hang the forked children of a program that had not.
void note_thread_pool();

} // namespace rc
