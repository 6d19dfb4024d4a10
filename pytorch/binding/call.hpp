// One call of an ATen operator as an operator scope.
#pragma once

#include "operands.hpp"
#include "rules.hpp"
#include "slivers.hpp"

#include <ATen/core/Generator.h>

namespace rc
{

// Whether the operator will only unwrap or cast its arguments, and call itself again.
bool will_redispatch(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs);

bool is_wrapped_number(const at::Tensor &tensor);
c10::Scalar wrapped_number(const at::Tensor &tensor);

// A thread reuses one of these, so that a call allocates nothing.
class Call
{
  public:
    // False if there is nothing to record. If this or `end` throws, no scope is left open.
    bool begin(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs, const Place *place);
    void end(const std::vector<c10::IValue> &outputs);

    // Whether `end` looks at the outputs. Those of an operator in place are only its arguments again.
    bool needs_outputs() const
    {
        return needs_outputs_;
    }

    // Lets go of the tensors, and of the scope if it is still open.
    void release();

  private:
    void add_argument(const ArgumentRule &rule, const c10::IValue &value, bool read);
    void add_tensor(const ArgumentRule &rule, const at::Tensor &tensor, bool read);
    void add_list(const ArgumentRule &rule, c10::ArrayRef<c10::IValue> items, bool read);
    void add_number(const char *name, const c10::Scalar &number);
    void add_text(const ArgumentRule &rule, std::string_view text);
    void add_result(const ResultRule &rule, const c10::IValue &value);
    void add_write(const at::Tensor &tensor, const char *name, uint32_t flags);

    void defer_arriving_reads();
    void note_sliver(const at::Tensor &large);

    struct Written {
        at::Tensor tensor;
        const ArgumentRule *rule;
    };

    const OperatorRule *rule_ = nullptr;
    const Place *place_ = nullptr;
    Operands operands_;
    std::vector<Written> written_;
    std::vector<rc_scalar> scalars_;
    std::vector<ByteRange> ranges_;
    uint32_t sliver_flags_ = 0; // of the argument that it uses little of
    std::string arguments_, settings_;
    c10::Device device_{c10::DeviceType::CPU};
    at::Generator generator_;
    rc_draw draw_{};
    int exceptions_ = 0;
    bool open_ = false, on_meta_ = false, non_blocking_ = false, needs_outputs_ = false,
         sized_by_data_ = false, draws_in_graph_ = false;
};

} // namespace rc
