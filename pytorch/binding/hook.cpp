#include "hook.hpp"

#include "call.hpp"
#include "capture.hpp"
#include "events.hpp"
#include "lock.hpp"
#include "machine.hpp"
#include "timing.hpp"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>

#include <cstring>

namespace rc
{
namespace
{

struct ThreadState {
    bool claimed = false; // inside an operator that is recorded or ignored as a whole
    bool checked_name = false, is_communicator = false;
    int composites = 0;
    bool backward = false;
    const Place *forward = nullptr; // where the running backward node was made
    Call *call = nullptr;
};

thread_local ThreadState thread;

// Owns `thread.call`, apart from the state, so that reaching the state needs no guard.
thread_local struct CallOwner {
    std::unique_ptr<Call> call;
    ~CallOwner()
    {
        thread.claimed = true;
        thread.call = nullptr;
    }
} call_owner;

struct Context : at::ObserverContext {
    enum Kind : uint8_t {
        composite,
        claimed,
        engine
    } kind;
    const OperatorRule *rule = nullptr;
    const Place *place = nullptr; // for `engine`, the `forward` to go back to
    bool recording = false, was_backward = false;

    explicit Context(Kind which) : kind(which)
    {
    }
};

// Where autograd nodes were made, by thread and sequence number. Old entries are overwritten.
struct NodeOrigin {
    uint64_t key;
    const Place *place;
};

constexpr size_t node_slots = 1 << 18;
auto *const node_origins = static_cast<NodeOrigin *>(calloc(node_slots, sizeof(NodeOrigin)));

uint64_t node_key(uint64_t thread_id, int64_t sequence)
{
    return thread_id * 0x9E3779B97F4A7C15U + static_cast<uint64_t>(sequence);
}

// Operators that make no node share their number with the next one, which is the last to come here.
void remember_node(const at::RecordFunction &event, const Place *place)
{
    uint64_t key = node_key(event.threadId(), event.seqNr());
    TableLock lock(table_mutex());
    node_origins[key % node_slots] = {key, place};
}

const Place *node_origin(const at::RecordFunction &event)
{
    uint64_t key = node_key(event.forwardThreadId(), event.seqNr());
    TableLock lock(table_mutex());
    const NodeOrigin &origin = node_origins[key % node_slots];
    return event.seqNr() >= 0 && origin.key == key ? origin.place : nullptr;
}

// Gloo's threads and an operator's own team call operators for work that is recorded as a whole elsewhere.
bool is_helper_thread()
{
    if (!thread.checked_name) {
        char name[16] = "";
        pthread_getname_np(pthread_self(), name, sizeof name);
        thread.is_communicator = std::strstr(name, "gloo") != nullptr;
        thread.checked_name = true;
    }
    return thread.is_communicator || at::in_parallel_region();
}

// The engine's scope also covers the sums that follow a node, so the node's origin is kept until it closes.
std::unique_ptr<Context> start_other(const at::RecordFunction &event)
{
    constexpr std::string_view engine = "autograd::engine::evaluate_function";
    if (event.scope() == at::RecordScope::BACKWARD_FUNCTION) {
        thread.forward = node_origin(event);
    } else if (std::strncmp(event.name(), engine.data(), engine.size()) == 0) {
        auto context = std::make_unique<Context>(Context::engine);
        context->was_backward = std::exchange(thread.backward, true);
        context->place = std::exchange(thread.forward, nullptr);
        return context;
    } else if (event.seqNr() >= 0) {
        remember_node(event, place_here());
    }
    return nullptr;
}

void start_operator(const at::RecordFunction &event, Context &context)
{
    const OperatorRule &rule = *context.rule;
    bool descends = rule.treatment == Treatment::composite || rule.treatment == Treatment::exporter ||
                    will_redispatch(rule, event.inputs());
    bool makes_node =
        event.seqNr() >= 0 && rule.treatment != Treatment::composite && c10::GradMode::is_enabled();
    bool exports = rule.treatment == Treatment::exporter && !thread.composites;
    if (makes_node || exports || (!descends && rule.treatment != Treatment::view))
        context.place = place_here();
    if (makes_node)
        remember_node(event, context.place);
    if (exports && !event.inputs().empty() && event.inputs().back().isTensor())
        record_export(event.inputs().back().toTensor(), context.place);
    if (descends) {
        context.kind = Context::composite;
    } else if (rule.treatment == Treatment::kernel || rule.treatment == Treatment::readback) {
        if (!thread.call)
            thread.call = (call_owner.call = std::make_unique<Call>()).get();
        context.recording = thread.call->begin(rule, event.inputs(), context.place);
        if (context.recording && rc_capture_folder())
            capture_operator(rule, event.inputs());
    }
}

void end_operator(const at::RecordFunction &event, const Context &context)
{
    const OperatorRule &rule = *context.rule;
    const std::vector<c10::IValue> &outputs = event.outputs();
    if (context.recording)
        thread.call->end(outputs);
    if (!context.place || outputs.empty() || !outputs.back().isTensor())
        return;
    if (rule.treatment == Treatment::allocator)
        record_allocation(outputs.back().toTensor(), rule.name.c_str(), context.place);
    else if (rule.treatment == Treatment::importer)
        record_import(outputs.back().toTensor(), rule.name.c_str(), context.place);
}

// Whatever goes wrong in the recorder is a gap in coverage, never an error in the user's program.
template <typename Work> void guarded(const OperatorRule &rule, const Work &work)
{
    try {
        work();
    } catch (const std::exception &) {
        rc_unseen_add(("operands of " + rule.name + " that could not be read").c_str());
    }
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction &event)
{
    if (thread.claimed || !rc_recording() || is_helper_thread()) {
        waive_outputs(event);
        return nullptr;
    }
    OwnTime own;
    const OperatorRule *rule = event.scope() == at::RecordScope::FUNCTION ? known_rule(event) : nullptr;
    if (!rule)
        return start_other(event);
    auto context = std::make_unique<Context>(Context::claimed);
    context->rule = rule;
    thread.claimed = true;
    guarded(*rule, [&] { start_operator(event, *context); });
    note_wait(*rule, true);
    if (context->kind == Context::composite || rule->treatment == Treatment::view)
        waive_outputs(event);
    if (context->kind == Context::composite) {
        thread.claimed = false;
        thread.composites++;
    }
    return context;
}

void on_end(const at::RecordFunction &event, at::ObserverContext *observed)
{
    const auto *context = static_cast<const Context *>(observed);
    if (!context)
        return;
    OwnTime own;
    if (context->kind == Context::composite) {
        thread.composites--;
    } else if (context->kind == Context::engine) {
        thread.backward = context->was_backward;
        thread.forward = context->place;
    } else {
        note_wait(*context->rule, false);
        guarded(*context->rule, [&] { end_operator(event, *context); });
        if (thread.call)
            thread.call->release();
        thread.claimed = false;
    }
}

} // namespace

void install_hook()
{
    table_mutex();
    lend_threads();
    watch_operators();
    at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                              .needsInputs(true)
                              .needsOutputs(true)
                              .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
}

const Place *place_here()
{
    return current_place(thread.backward, thread.forward);
}

bool claim_thread()
{
    return rc_recording() && !std::exchange(thread.claimed, true);
}

void release_thread()
{
    thread.claimed = false;
}

} // namespace rc
