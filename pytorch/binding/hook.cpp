#include "hook.hpp"

#include "call.hpp"
#include "capture.hpp"
#include "internals.hpp"
#include "last_values.hpp"
#include "lent.hpp"
#include "lock.hpp"
#include "machine.hpp"
#include "threads.hpp"
#include "timing.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>

#include <array>
#include <atomic>
#include <cstring>

namespace rc
{
namespace
{

// The operator that has claimed a thread.
struct Claim {
    const at::RecordFunction *event = nullptr;
    const OperatorRule *rule = nullptr;
    const Place *place = nullptr;
    bool recording = false;
    bool hides_launches = false; // it has a scope that will be cancelled
};

struct ThreadState {
    bool claimed = false; // inside an operator that is recorded or ignored as a whole
    bool is_sorted = false, is_communicator = false; // the first says that the second is known
    bool backward = false;
    const Place *forward = nullptr;                // where the running backward node was made
    const at::RecordFunction *composite = nullptr; // the outermost operator that is made of others
    Claim claim;
    Mute mute;
    Call *call = nullptr;
};

// Each use of a thread-local variable in a library is a call, unless the compiler has lost sight of it.
ThreadState &this_thread()
{
    static thread_local ThreadState state;
    ThreadState *address = &state;
    __asm__("" : "+r"(address));
    return *address;
}

// Owns the thread's `call`, apart from the state, so that reaching the state needs no guard.
thread_local struct CallOwner {
    std::unique_ptr<Call> call;
    ~CallOwner()
    {
        this_thread().claimed = true;
        this_thread().call = nullptr;
    }
} call_owner;

std::array<at::CallbackHandle, 2> callbacks;
std::atomic<bool> has_run_backward;

// What to go back to when the engine has evaluated a node.
struct Evaluation : at::ObserverContext {
    bool backward = false;
    const Place *forward = nullptr;
};

// Where autograd nodes were made, by thread and sequence number. Old entries are overwritten.
struct NodeOrigin {
    uint64_t key;
    const Place *place;
};

constexpr size_t node_slots = 1 << 18; // a node loses its place if this many are made before its backward
NodeOrigin node_origins[node_slots];   // its pages take no memory until they are written

uint64_t node_key(uint64_t thread_id, int64_t sequence)
{
    // 2^64 over the golden ratio, which sets the threads' sequences far apart in the table.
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

// Gloo's threads and an operator's own workers call operators for work that is recorded as a whole elsewhere.
bool is_ignored(ThreadState &thread)
{
    if (thread.claimed || !rc_recording())
        return true;
    if (at::in_parallel_region())
        return true;
    if (!std::exchange(thread.is_sorted, true))
        thread.is_communicator = is_communicator_thread();
    return thread.is_communicator;
}

// The engine's scope also covers the sums that follow a node, so the node's origin is kept until it closes.
std::unique_ptr<Evaluation> start_evaluation(ThreadState &thread)
{
    if (!has_run_backward.exchange(true))
        rc_fact_set("process.backward", "ran");
    auto before = std::make_unique<Evaluation>();
    before->backward = std::exchange(thread.backward, true);
    before->forward = std::exchange(thread.forward, nullptr);
    return before;
}

std::unique_ptr<at::ObserverContext> on_node(const at::RecordFunction &event)
{
    ThreadState &thread = this_thread();
    if (!is_ignored(thread)) {
        OwnTime own;
        thread.forward = node_origin(event);
    }
    return nullptr;
}

// Without a scope, these launches would be kernels of their own: NCCL's for a barrier, and the fill of new
// memory in deterministic mode.
bool hide_launches(const OperatorRule &rule, c10::ArrayRef<const c10::IValue> inputs)
{
    if (rule.treatment == Treatment::barrier) {
        rc_scope_begin(nullptr);
        return true;
    }
    if (rule.treatment != Treatment::allocator || !at::globalContext().deterministicAlgorithms())
        return false;
    c10::Device device(c10::DeviceType::CPU);
    for (const c10::IValue &input : inputs)
        if (input.isDevice() || (input.isTensor() && input.toTensor().defined()))
            device = input.isDevice() ? input.toDevice() : input.toTensor().device();
    if (!device.is_cuda())
        return false;
    rc_operator op{};
    op.name = rule.name.c_str();
    op.kind = RC_ALLOCATE;
    op.stream = stream_of(device);
    rc_scope_begin(&op);
    return true;
}

// Gives up the claim if the operator is made of others.
void start_operator(ThreadState &thread, const at::RecordFunction &event)
{
    Claim &claim = thread.claim;
    const OperatorRule &rule = *claim.rule;
    bool descends = rule.treatment == Treatment::composite || rule.treatment == Treatment::exporter ||
                    will_redispatch(rule, event.inputs());
    bool makes_node =
        event.seqNr() >= 0 && rule.treatment != Treatment::composite && c10::GradMode::is_enabled();
    bool exports = rule.treatment == Treatment::exporter && !thread.composite;
    if (makes_node || exports ||
        (!descends && rule.treatment != Treatment::view && rule.treatment != Treatment::barrier))
        claim.place = current_place(thread.backward, thread.forward);
    if (makes_node)
        remember_node(event, claim.place);
    if (exports && !event.inputs().empty() && event.inputs().back().isTensor()) {
        record_export(event.inputs().back().toTensor(), claim.place);
        note_lent(event.inputs().back().toTensor());
    }
    if (descends) {
        claim.event = nullptr;
    } else if (rule.treatment == Treatment::kernel || rule.treatment == Treatment::readback) {
        if (!thread.call)
            thread.call = (call_owner.call = std::make_unique<Call>()).get();
        claim.recording = thread.call->begin(rule, event.inputs(), claim.place);
        if (claim.recording && (rc_capture_folder() || rc_graft_is_open()))
            capture_operator(rule, event.inputs());
    } else if (rule.treatment != Treatment::view) {
        claim.hides_launches = hide_launches(rule, event.inputs());
    }
}

void end_operator(const ThreadState &thread, const std::vector<c10::IValue> &outputs)
{
    const Claim &claim = thread.claim;
    const OperatorRule &rule = *claim.rule;
    if (claim.hides_launches)
        rc_scope_cancel();
    if (claim.recording)
        thread.call->end(outputs);
    if (!claim.place || outputs.empty() || !outputs.back().isTensor())
        return;
    if (rule.treatment == Treatment::allocator)
        record_allocation(outputs.back().toTensor(), rule.name.c_str(), claim.place);
    else if (rule.treatment == Treatment::importer)
        record_import(outputs.back().toTensor(), rule.name.c_str(), claim.place);
}

// Whatever goes wrong in the recorder is a gap in coverage, never an error in the user's program.
template <typename Work> void guarded(const OperatorRule &rule, const Work &work)
{
    try {
        work();
    } catch (const std::exception &) {
        std::string what = "operands of " + rule.name + " that could not be read";
        bool has_outcome = rule.treatment == Treatment::readback || rule.treatment == Treatment::exporter;
        (has_outcome ? note_missed : rc_unseen_add)(what.c_str());
    }
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction &event)
{
    constexpr std::string_view engine = "autograd::engine::evaluate_function";
    ThreadState &thread = this_thread();
    if (is_ignored(thread)) {
        waive_outputs(event);
        return nullptr;
    }
    OwnTime own;
    const char *name = event.name();
    if (name[0] == engine[0] && name[1] == engine[1] && !std::strncmp(name, engine.data(), engine.size()))
        return start_evaluation(thread);
    const OperatorRule *rule = rule_for(event, name);
    if (!rule) {
        if (event.seqNr() >= 0)
            remember_node(event, place_here());
        return nullptr;
    }
    thread.claimed = true;
    thread.claim = {&event, rule};
    guarded(*rule, [&] {
        if (has_freed_weights.load(std::memory_order_relaxed))
            inspect_freed_weights();
        start_operator(thread, event);
    });
    note_wait(*rule, true);
    if (!thread.claim.event || rule->treatment == Treatment::view ||
        (thread.claim.recording && !thread.call->needs_outputs()))
        waive_outputs(event);
    if (thread.claim.event) {
        thread.mute.begin(on_start);
    } else {
        thread.claimed = false;
        thread.composite = thread.composite ? thread.composite : &event;
    }
    return nullptr;
}

void on_end(const at::RecordFunction &event, at::ObserverContext *context)
{
    ThreadState &thread = this_thread();
    if (const auto *before = static_cast<const Evaluation *>(context)) {
        thread.backward = before->backward;
        thread.forward = before->forward;
    } else if (&event == thread.claim.event) { // first, because greenlets share addresses on the stack
        OwnTime own;
        note_wait(*thread.claim.rule, false);
        guarded(*thread.claim.rule, [&] { end_operator(thread, event.outputs()); });
        if (thread.call)
            thread.call->release();
        thread.mute.end();
        thread.claim.event = nullptr;
        thread.claimed = false;
    } else if (&event == thread.composite) {
        thread.composite = nullptr;
    }
}

} // namespace

void install_hook()
{
    static bool is_prepared;
    if (!std::exchange(is_prepared, true)) {
        table_mutex();
        lend_threads();
        watch_operators();
    }
    has_run_backward = false;
    callbacks[0] = at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                                             .needsInputs(true)
                                             .needsOutputs(true)
                                             .scopes({at::RecordScope::FUNCTION}));
    callbacks[1] = at::addGlobalCallback(
        at::RecordFunctionCallback(on_node).scopes({at::RecordScope::BACKWARD_FUNCTION}));
}

void remove_hook()
{
    for (at::CallbackHandle &handle : callbacks)
        if (handle)
            at::removeCallback(std::exchange(handle, 0));
}

const Place *place_here()
{
    const ThreadState &thread = this_thread();
    return current_place(thread.backward, thread.forward);
}

bool is_inside_operator()
{
    return this_thread().claimed || this_thread().composite;
}

void note_missed(const char *what)
{
    rc_fact_set("process.missed", what);
    rc_unseen_add(what);
}

bool claim_thread()
{
    return rc_recording() && !std::exchange(this_thread().claimed, true);
}

void release_thread()
{
    this_thread().claimed = false;
}

} // namespace rc
