// What the recorder does with each operator, from its schema and from tables of what schemas leave out.
#pragma once

#include <ATen/record_function.h>

#include <string>
#include <vector>

namespace rc
{

enum class Treatment : uint8_t {
    kernel,
    composite, // made of other operators, which are recorded instead
    view,      // moves no data
    allocator,
    barrier, // a view too, but for the kernel that NCCL launches
    importer,
    readback, // returns a number
    exporter  // the sign of numpy() and tolist(), which are no operators
};

// How an operator's arguments say which part of a large one it uses.
enum class Indexing : uint8_t {
    none,
    searches,     // it only reads, and somewhere
    by_list,      // index_put_
    along,        // index_add_: a dimension, and positions in it
    by_element,   // scatter_
    flat,         // put_
    rows,         // embedding_renorm_
    sparse_addend // add_, if what it adds is sparse
};

struct ArgumentRule {
    std::string name;
    bool read = true, written = false;
    bool ignored = false; // says where or how to store, not what to compute
    uint32_t read_flags = 0, write_flags = 0;
};

struct ResultRule {
    std::string name;
    bool recorded = true; // not if it is an argument again
    uint32_t flags = 0;
};

struct OperatorRule {
    std::string name, overload;
    Treatment treatment = Treatment::kernel;
    uint32_t flags = 0;
    bool draws = false;

    bool gathers = false; // it copies out those elements of its first argument that the others index
    Indexing indexing = Indexing::none;
    uint8_t indexed = 0;     // the argument that this is about
    bool is_foreign = false; // it is another library's, whose schema may leave out what it draws and writes
    bool sized_by_data = false; // how many elements its result has depends on its inputs' values
    bool autocast_cpu = false, autocast_cuda = false;
    bool multiplies = false, convolves = false, recurs = false; // each has its own precision setting
    int beta = -1;         // the argument that, if zero, leaves `self` unread
    int dropout = -1;      // the argument that, if zero, keeps it from drawing
    int non_blocking = -1; // the argument that lets a copy return before it is done
    std::vector<ArgumentRule> arguments;
    std::vector<ResultRule> results;
};

// Must come before `rule_for`.
void watch_operators();

// Null if the event is no operator. `name` is the event's own. Rules live as long as the process.
const OperatorRule *rule_for(const at::RecordFunction &event, const char *name);

} // namespace rc
