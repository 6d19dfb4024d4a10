#include "places.hpp"

#include "frames.h"
#include "lock.hpp"
#include "memo.hpp"
#include "modules.hpp"

#include <array>
#include <cstring>
#include <set>
#include <string_view>
#include <tuple>
#include <unordered_map>

namespace rc
{
namespace
{

enum class Owner : uint8_t {
    nobody, // the standard library, the recorder, generated glue
    user,
    library,
    torch,
    wrapper // Inductor's generated Python
};

enum Mark : unsigned {
    calls_module = 1,
    steps_optimizer = 2,
    is_closure = 4,
    loads_data = 8,
    is_worker_loop = 16,
    rebuilds_tensor = 32,
    is_data_loader = 64,
    steps_twice = 128,
    pickles_objects = 256
};

// Functions of PyTorch that say something about whatever runs inside them. "" is any function.
constexpr struct {
    std::string_view file, function;
    unsigned marks;
} landmarks[] = {
    {"nn/modules/module.py", "_call_impl", calls_module},
    {"optim/optimizer.py", "wrapper", steps_optimizer},
    {"utils/data/", "", loads_data},
    {"utils/data/dataloader.py", "", is_data_loader},
    {"utils/data/_utils/worker.py", "_worker_loop", is_worker_loop},
    {"multiprocessing/reductions.py", "", rebuilds_tensor},
    {"distributed/distributed_c10d.py", "", pickles_objects},
};

struct Code {
    Owner owner;
    unsigned marks;
    std::string file, function;
    unsigned edition; // of a wrapper's lines, or of a cell's name

    bool operator<(const Code &other) const
    {
        return std::tie(file, function, edition) < std::tie(other.file, other.function, other.edition);
    }
};

struct Wrapper {
    std::map<uint32_t, std::vector<Line>> lines;
    unsigned edition = 0;
};

struct Position {
    const Code *code;
    intptr_t line;
};

// Everything that decides a place. All words, so that it has no padding.
struct PlaceKey {
    Position user, library, wrapper;
    const std::string *module;
    const Place *forward;
    uintptr_t phase, marks;

    bool operator==(const PlaceKey &other) const
    {
        return std::memcmp(this, &other, sizeof other) == 0;
    }
};

struct PlaceKeyHash {
    size_t operator()(const PlaceKey &key) const
    {
        return std::hash<std::string_view>()({reinterpret_cast<const char *>(&key), sizeof key});
    }
};

auto &folders = immortal<Folders>();
auto &wrappers = immortal<std::unordered_map<std::string, Wrapper>>();
auto &cells = immortal<std::unordered_map<std::string, std::pair<Cell, unsigned>>>(); // with an edition
auto &code_pool = immortal<std::set<Code>>();
auto &codes = immortal<std::unordered_map<const void *, const Code *>>(); // by the address of a live one
auto &places = immortal<std::unordered_map<PlaceKey, Place, PlaceKeyHash>>();

Memo<Place, 1 << 14> stacks;             // a stack that loses its slot has its frames surveyed again
std::atomic<const void *> module_caller; // the usual code that is marked calls_module

bool has_prefix(std::string_view text, std::string_view prefix)
{
    return text.substr(0, prefix.size()) == prefix;
}

bool has_part(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

Owner owner_of(const std::string &file)
{
    if (wrappers.count(file))
        return Owner::wrapper;
    if (cells.count(file))
        return Owner::user;
    for (const std::string &folder : folders.own)
        if (has_prefix(file, folder))
            return Owner::nobody;
    if (has_prefix(file, folders.torch))
        return Owner::torch;
    if (has_part(file, "/site-packages/") || has_part(file, "/dist-packages/"))
        return Owner::library;
    for (const std::string &folder : folders.standard)
        if (has_prefix(file, folder))
            return Owner::nobody;
    // The last two are the bodies of IPython's %%time and %%timeit.
    bool is_typed =
        file == "<string>" || file == "<stdin>" || has_prefix(file, "<timed ") || file == "<magic-timeit>";
    return has_prefix(file, "<") && !is_typed ? Owner::nobody : Owner::user;
}

Code classify(const rc_frame &frame)
{
    std::array<char, 4096> text;
    Code code{};
    rc_frame_file(&frame, text.data(), text.size());
    code.file = text.data();
    rc_frame_function(&frame, text.data(), text.size());
    code.function = text.data();
    code.owner = owner_of(code.file);
    code.edition = code.owner == Owner::wrapper ? wrappers[code.file].edition
                   : cells.count(code.file)     ? cells[code.file].second
                                                : 0;
    std::string name = code.function.substr(code.function.rfind('.') + 1);
    if (has_part(name, "closure"))
        code.marks |= is_closure;
    for (const auto &landmark : landmarks)
        if (code.owner == Owner::torch && has_prefix(&code.file[folders.torch.size()], landmark.file) &&
            (landmark.function.empty() || landmark.function == name))
            code.marks |= landmark.marks;
    return code;
}

// Needs the lock.
const Code *code_of(const rc_frame &frame)
{
    const Code *&known = codes[frame.code];
    if (!known)
        known = &*code_pool.insert(classify(frame)).first;
    return known;
}

void forget_code(const void *code)
{
    TableLock lock(table_mutex());
    if (!codes.erase(code))
        return;
    module_caller.compare_exchange_strong(code, nullptr);
    forget_stacks();
}

// What one walk over the stack finds.
struct Survey {
    PlaceKey key{};
    const rc_frame *innermost_module = nullptr, *outermost_module = nullptr;
    bool unusual_caller = false;
};

// The innermost landmark decides the phase. Forward and backward may run in a closure inside a step.
rc_phase phase_of(unsigned marks, unsigned nearer)
{
    if (marks & loads_data)
        return RC_PHASE_DATA;
    if (marks & calls_module)
        return RC_PHASE_FORWARD;
    return marks & steps_optimizer && !(nearer & is_closure) ? RC_PHASE_OPTIMIZER : RC_PHASE_OTHER;
}

// A library's line says more than PyTorch's beneath it, except in the data loader, whose own draws matter.
bool says_more(const Code *outer, const Code *inner)
{
    return outer->owner == Owner::library && inner->owner == Owner::torch && !(inner->marks & loads_data);
}

Survey survey(const rc_frame *frames, size_t count, const void *caller)
{
    Survey found;
    PlaceKey &key = found.key;
    unsigned marks = 0;
    TableLock lock(table_mutex());
    for (const rc_frame *frame = frames; frame < frames + count; frame++) {
        const Code *code = code_of(*frame);
        bool is_library = code->owner == Owner::library || code->owner == Owner::torch;
        if (code->owner == Owner::user && !key.user.code) {
            key.user = {code, rc_frame_line(frame)};
        } else if (code->owner == Owner::wrapper && !key.user.code && !key.wrapper.code) {
            key.wrapper = {code, rc_frame_line(frame)};
        } else if (is_library && !key.user.code && (!key.library.code || says_more(code, key.library.code))) {
            key.library = {code, rc_frame_line(frame)};
        }
        if (code->marks & calls_module) {
            found.innermost_module = found.innermost_module ? found.innermost_module : frame;
            found.outermost_module = frame;
            found.unusual_caller |= frame->code != caller;
        }
        if (key.phase == RC_PHASE_OTHER || code->marks & loads_data)
            key.phase = phase_of(code->marks, marks);
        marks |= code->marks | (code->marks & marks & steps_optimizer ? unsigned{steps_twice} : 0);
    }
    key.marks = marks & (is_worker_loop | rebuilds_tensor | steps_twice | pickles_objects);
    return found;
}

const std::string *module_of(const Survey &found)
{
    void *module = found.innermost_module ? rc_frame_self(found.innermost_module) : nullptr;
    if (!module)
        return nullptr;
    if (const std::string *name = module_name(module))
        return name;
    void *root = rc_frame_self(found.outermost_module);
    if (root && !module_name(root))
        name_modules(root);
    if (!module_name(module))
        name_modules(module);
    return module_name(module);
}

Line line_of(const Position &at, rc_line_role role)
{
    return {role, static_cast<uint32_t>(at.line), at.code->file, at.code->function};
}

std::vector<Line> lines_of(const PlaceKey &key)
{
    std::vector<Line> lines;
    if (key.wrapper.code)
        lines = wrappers[key.wrapper.code->file].lines[key.wrapper.line];
    if (key.forward && lines.empty())
        for (const Line &line : key.forward->lines)
            if (line.role == RC_LINE_USER || line.role == RC_LINE_LIBRARY)
                lines.push_back({line.role == RC_LINE_USER ? RC_LINE_FORWARD : RC_LINE_LIBRARY, line.number,
                                 line.file, line.function});
    if (key.user.code)
        lines.push_back(line_of(key.user, RC_LINE_USER));
    // PyTorch's own line says nothing where it only runs a graph or starts the backward pass.
    if (key.library.code &&
        (key.library.code->owner == Owner::library ? !key.forward
                                                   : !key.wrapper.code && key.phase != RC_PHASE_BACKWARD))
        lines.push_back(line_of(key.library, RC_LINE_LIBRARY));
    return lines;
}

// Needs the lock, for as long as the result is used.
rc_line describe_line(rc_line_role role, uint32_t number, const std::string &file, const char *function)
{
    auto found = cells.find(file);
    if (found == cells.end())
        return {role, number, file.c_str(), function, nullptr};
    const Cell &cell = found->second.first;
    return {role, number, cell.name.c_str(), function,
            number - 1 < cell.lines.size() ? cell.lines[number - 1].c_str() : nullptr};
}

Place make_place(const PlaceKey &key)
{
    Place place{0,
                key.module,
                lines_of(key),
                static_cast<rc_phase>(key.phase),
                (key.marks & pickles_objects) != 0,
                key.library.code && key.library.code->marks & is_data_loader,
                (key.marks & rebuilds_tensor) != 0,
                (key.marks & steps_twice) != 0};
    std::vector<rc_line> lines;
    lines.reserve(place.lines.size());
    for (const Line &line : place.lines)
        lines.push_back(describe_line(line.role, line.number, line.file, line.function.c_str()));
    rc_place described{static_cast<rc_phase>(key.phase), key.module ? key.module->c_str() : "", lines.data(),
                       lines.size()};
    place.handle = rc_place_intern(&described);
    if (key.marks & is_worker_loop)
        rc_fact_set("process.role", "loader");
    return place;
}

const Place *find_place(Survey &found, bool backward, const Place *forward)
{
    PlaceKey &key = found.key;
    key.module = module_of(found);
    if (backward) {
        // A module that runs now is being recomputed, and has its own lines.
        key.phase = RC_PHASE_BACKWARD;
        key.forward = key.module ? nullptr : forward;
        key.module = key.forward ? forward->module : key.module;
    }
    TableLock lock(table_mutex());
    auto known = places.find(key);
    return &(known != places.end() ? known : places.emplace(key, make_place(key)).first)->second;
}

[[gnu::noinline]] const Place *learn_stack(uint64_t stack, const void *caller, bool backward,
                                           const Place *forward)
{
    std::array<rc_frame, RC_FRAME_LIMIT> frames;
    Survey found = survey(frames.data(), rc_frames_read(frames.data()), caller);
    const Place *place = find_place(found, backward, forward);
    if (!found.unusual_caller)
        stacks.keep(stack, place);
    else if (!caller)
        module_caller = found.innermost_module->code;
    return place;
}

} // namespace

void forget_stacks()
{
    stacks.forget_all();
}

void watch_code(Folders given)
{
    rc_frames_watch(forget_code);
    TableLock lock(table_mutex());
    folders = std::move(given);
}

void describe_wrapper(const std::string &file, std::map<uint32_t, std::vector<Line>> lines)
{
    TableLock lock(table_mutex());
    Wrapper &wrapper = wrappers[file];
    wrapper = {std::move(lines), wrapper.edition + 1};
}

void set_cell(const std::string &file, Cell cell)
{
    TableLock lock(table_mutex());
    auto &[known, edition] = cells[file];
    edition += known.name != cell.name;
    known = std::move(cell);
}

uint32_t place_of_line(const char *file, uint32_t number, const char *function)
{
    std::string path = file;
    TableLock lock(table_mutex());
    rc_line line = describe_line(RC_LINE_USER, number, path, function);
    rc_place place{RC_PHASE_OTHER, "", &line, 1};
    return rc_place_intern(&place);
}

const Place *current_place(bool backward, const Place *forward)
{
    const void *caller = module_caller.load(std::memory_order_relaxed);
    uint64_t stack = rc_frames_hash(mix(stacks.seed() + backward, forward), caller);
    const Place *known = stacks.find(stack);
    return known ? known : learn_stack(stack, caller, backward, forward);
}

} // namespace rc
