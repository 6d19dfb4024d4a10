/* The PTX interpreter, as the driver sees it. It knows nothing of contexts or streams. */
#ifndef SIM_PTX_H
#define SIM_PTX_H

#include "support.h"

struct sim_parameter {
    uint32_t offset, size;
};

struct sim_routine {
    char *name;
    bool is_kernel, is_defined;
    struct sim_parameter *parameters, result;
    size_t parameter_count;
    uint32_t parameter_bytes, shared_bytes, local_bytes, register_count;
    uint32_t first_instruction, target;
    uint32_t required_block[3], required_cluster[3], maximum_block[3]; /* zero when not stated */
};

struct sim_variable {
    char *name;
    uint64_t address, size;
};

struct sim_program {
    unsigned version, target; /* 84 for ".version 8.4", 70 for ".target sm_70" */
    struct sim_routine *routines;
    struct sim_variable *variables;
    struct sim_instruction *instructions;
    size_t routine_count, variable_count, instruction_count;
};

/* Device memory that is contiguous on the host too. */
struct sim_span {
    uint64_t address, size;
    unsigned char *host;
};

/* Provides zeroed device memory for a module's variable. */
typedef struct sim_span sim_place_function(void *owner, size_t size, bool managed);

/* The span around an address, or an empty one if the kernel may not access it so. */
typedef struct sim_span sim_resolve_function(void *owner, uint64_t address, bool write);

struct sim_geometry {
    uint32_t grid[3], block[3], shared_bytes;
    bool cooperative;
};

enum sim_outcome {
    SIM_FINISHED,
    SIM_ADVANCED,
    SIM_STALLED, /* every thread waits for something outside the grid */
    SIM_ILLEGAL_ADDRESS,
    SIM_MISALIGNED_ADDRESS,
    SIM_ASSERTED,
    SIM_TRAPPED,
};

/* Decodes PTX; without a place function, variables get no memory. Returns NULL, after printing why, for
 * malformed text. An instruction that the interpreter lacks aborts only when it is executed. */
struct sim_program *sim_program_parse(const char *text, sim_place_function *place, void *owner);
void sim_program_free(struct sim_program *program);

/* Prepares a launch whose blocks run in an order drawn from the seed. The arguments must outlive it. */
struct sim_grid *sim_grid_create(const struct sim_program *program, const struct sim_routine *kernel,
                                 const struct sim_geometry *geometry, unsigned char *arguments,
                                 uint64_t seed);

/* Runs one block for a bounded time. Memory may be mapped and unmapped between calls. */
enum sim_outcome sim_grid_advance(struct sim_grid *grid, sim_resolve_function *resolve, void *owner);
void sim_grid_free(struct sim_grid *grid);

#endif
