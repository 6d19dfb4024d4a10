// Where in the Python program an operator runs: its lines, module and phase.
#pragma once

#include <reprocheck.h>

#include <map>
#include <string>
#include <vector>

namespace rc
{

struct Line {
    rc_line_role role;
    uint32_t number;
    std::string file, function;
};

// Places are interned, and live as long as the process.
struct Place {
    uint32_t handle;
    const std::string *module;
    std::vector<Line> lines;
    rc_phase phase;
    bool pickles;       // in torch.distributed's own code, which moves Python's objects as tensors
    bool seeds_workers; // in DataLoader's own code, which draws a seed whether or not anything uses it
    bool receives;      // unpickling a tensor from another process
    bool nests_steps;   // in an optimizer's step that is part of another's
};

// How to tell whose code a file is. Each is a path prefix.
struct Folders {
    std::string torch;
    std::vector<std::string> own, standard;
};

// Must come before `current_place`, with the interpreter lock.
void watch_code(Folders given);

// Gives the lines of a generated wrapper, each with the user's lines that were fused into its call.
void describe_wrapper(const std::string &file, std::map<uint32_t, std::vector<Line>> lines);

// Source that is in no file.
struct Cell {
    std::string name;
    std::vector<std::string> lines;
};

void set_cell(const std::string &file, Cell cell);

// A handle for one line of the user's.
uint32_t place_of_line(const char *file, uint32_t number, const char *function);

// To be called when the same frames may no longer mean the same place, as when a module is renamed.
void forget_stacks();

// The place of this thread. In the backward pass, `forward` is where the node was made, if that is known.
const Place *current_place(bool backward, const Place *forward);

} // namespace rc
