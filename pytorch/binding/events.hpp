// Shortcuts for RecordFunction's events, of which a step has thousands.
#pragma once

#include "rules.hpp"

namespace rc
{

// Must come before `known_rule`.
void watch_operators();

// As `rule_for`, without a lock or a comparison of names.
const OperatorRule *known_rule(const at::RecordFunction &event);

// Spares PyTorch the copying of the event's outputs, unless another observer may want them.
void waive_outputs(const at::RecordFunction &event);

} // namespace rc
