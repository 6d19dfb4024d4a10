#include "machine.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <reprocheck.h>

#include <atomic>
#include <cfenv>
#include <dlfcn.h>
#include <pthread.h>
#include <string_view>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace rc
{
namespace
{

thread_local bool has_thread_pool = false;

// OpenMP's own entry points, from whichever runtime PyTorch has loaded.
void (*run_in_team)(void (*)(void *), void *, unsigned, unsigned);
int (*team_member)();
int (*team_size)();

struct Shared {
    uint32_t count;
    void (*work)(void *, uint32_t);
    void *context;
};

// The whole OpenMP team joins in, so that its size never changes, and member i takes share i, which its cache
// is likely to hold from the operator.
void run_shared(uint32_t count, void (*work)(void *, uint32_t), void *context)
{
    Shared job{count, work, context};
    auto member = [](void *pointer) {
        const auto &shared = *static_cast<const Shared *>(pointer);
        for (auto i = static_cast<uint32_t>(team_member()); i < shared.count; i += team_size())
            shared.work(shared.context, i);
    };
    run_in_team(member, &job, 0, 0);
}

void add_setting(std::string &text, std::string_view setting, std::string_view value = "")
{
    text.append(text.empty() ? "" : "; ").append(setting).append(value);
}

// Null for the usual one, to the nearest.
const char *rounding_mode()
{
    int mode = std::fegetround();
    return mode == FE_TONEAREST  ? nullptr
           : mode == FE_UPWARD   ? "upward"
           : mode == FE_DOWNWARD ? "downward"
                                 : "toward zero";
}

bool flushes_denormals()
{
#ifdef __SSE__
    return _MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_ON;
#else
    return false;
#endif
}

} // namespace

void describe_settings(const OperatorRule *rule, c10::Device device, std::string &text)
{
    static const at::Context &context = at::globalContext();
    text.clear();
    if (device.is_cpu() && flushes_denormals())
        add_setting(text, "precision.denormals=flushed");
    if (const char *mode = device.is_cpu() ? rounding_mode() : nullptr)
        add_setting(text, "precision.rounding=", mode);
    if (!rule)
        return;
    if (context.deterministicAlgorithms())
        add_setting(text, "deterministic=on");
    if (!rule->multiplies && !rule->convolves && !rule->recurs)
        return;
    auto backend = device.is_cuda() ? at::Float32Backend::CUDA : at::Float32Backend::MKLDNN;
    auto kind = rule->convolves ? at::Float32Op::CONV
                : rule->recurs  ? at::Float32Op::RNN
                                : at::Float32Op::MATMUL;
    at::Float32Precision precision = context.float32Precision(backend, kind);
    if (precision == at::Float32Precision::TF32 || precision == at::Float32Precision::BF16)
        add_setting(text, "precision.float32=", precision == at::Float32Precision::TF32 ? "tf32" : "bf16");
    if (device.is_cpu() && !context.userEnabledMkldnn())
        add_setting(text, "mkldnn=off");
    if (device.is_cuda() && !rule->multiplies) {
        add_setting(text, "cudnn=", context.userEnabledCuDNN() ? "on" : "off");
        add_setting(text, "cudnn.benchmark=", context.benchmarkCuDNN() ? "on" : "off");
        add_setting(text, "cudnn.deterministic=", context.deterministicCuDNN() ? "on" : "off");
    }
}

at::Generator default_generator(c10::Device device)
{
    return device.is_cpu() || device.is_cuda() ? at::globalContext().defaultGenerator(device)
                                               : at::Generator();
}

uint64_t generator_state(const at::Generator &generator)
{
    constexpr uint64_t odd = 0x9E3779B97F4A7C15U; // 2^64 over the golden ratio; an odd factor loses no bits
    if (!generator.device().is_cpu())
        return generator.current_seed() * odd + generator.get_offset();
    auto *cpu = generator.get<at::CPUGeneratorImpl>();
    at::mt19937_data_pod data = cpu->engine().data();
    uint64_t state = std::hash<std::string_view>()(
        {reinterpret_cast<const char *>(data.state_.data()), sizeof data.state_});
    state = state * odd + static_cast<uint64_t>(data.left_);
    // The second of a pair of normal samples waits in the generator.
    state = state * odd + std::hash<std::optional<float>>()(cpu->next_float_normal_sample());
    return state * odd + std::hash<std::optional<double>>()(cpu->next_double_normal_sample());
}

void lend_threads()
{
    void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    run_in_team = reinterpret_cast<decltype(run_in_team)>(dlsym(library, "GOMP_parallel"));
    team_member = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_thread_num"));
    team_size = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_threads"));
    if (!run_in_team || !team_member || !team_size)
        return;
    pthread_atfork(nullptr, nullptr, [] { has_thread_pool = false; });
    rc_workers workers{[] { return has_thread_pool ? static_cast<uint32_t>(at::get_num_threads()) : 1U; },
                       run_shared};
    rc_workers_set(&workers);
}

void note_thread_pool()
{
    has_thread_pool = true;
}

} // namespace rc
