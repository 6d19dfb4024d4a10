/* The inside of the simulated libcuda.
 *
 * One lock guards everything. An entry point takes it after its ENTER callback and drops it before EXIT, and
 * while it waits for the device. Calls only queue work; one device thread runs it, as late as it can. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include "ptx/ptx.h"
#include "subscriber.h"

#include <pthread.h>

/* Implements a call. generate.py finds these lines, and exports the symbol and its per-thread twin. */
#define SIM_API(name, rules) CUresult sim_##name(const name##_params *call __attribute__((unused)))
typedef void cuCtxSynchronize_params;

#define SIM_TRY(expression)                                                                                  \
    do {                                                                                                     \
        CUresult failure = (expression);                                                                     \
        if (failure != CUDA_SUCCESS)                                                                         \
            return failure;                                                                                  \
    } while (0)
#define SIM_REQUIRE(condition, error) SIM_TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_##error)

/* Stores a call's result where the caller asked, which must be somewhere. */
#define SIM_ANSWER(pointer, value)                                                                           \
    ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

enum sim_rule {
    SIM_PLAIN = 0,
    SIM_BEFORE_INIT = 1,
    SIM_IN_CONTEXT = 2,   /* needs a current context without a sticky error */
    SIM_UNSAFE = 4,       /* forbidden during capture, by the capture mode */
    SIM_SYNCHRONISES = 8, /* documented as allowed in a callback */
};

struct sim_entry {
    const char *symbol, *base_name;
    void *address;
    CUresult (*run)(const void *call);
    size_t call_size;
    uint32_t id;
    unsigned rules;
    int since, until; /* the versions for which cuGetProcAddress gives it */
    bool per_thread;
};

extern const struct sim_entry *const sim_entries[];
extern const int sim_driver_version;

enum {
    SIM_MOST_DEVICES = 8,
    SIM_MULTIPROCESSORS = 132,
    SIM_SHARED_LIMIT = 49152,
    SIM_SHARED_OPT_IN_LIMIT = 232448
};

enum sim_object_kind {
    SIM_CONTEXT,
    SIM_STREAM,
    SIM_EVENT,
    SIM_LIBRARY,
    SIM_KERNEL,
    SIM_MODULE,
    SIM_FUNCTION,
    SIM_GRAPH,
    SIM_EXECUTABLE,
    SIM_POOL,
    SIM_PHYSICAL,
    SIM_OBJECT_KINDS
};

struct CUctx_st {
    uint32_t id; /* 0 while a primary context is inactive */
    int device, retains;
    unsigned flags, peers;
    bool primary;
    CUresult sticky_error;
    CUstream legacy;
};

struct sim_nodes {
    size_t *indices, count;
};

struct CUstream_st {
    CUcontext context;
    uint64_t id;
    unsigned flags;
    int priority;
    struct sim_work *last;
    CUgraph capture;
    struct sim_nodes tails; /* what the next captured node follows */
};

struct sim_image {
    char *ptx, *cubin;
    size_t cubin_size;
    bool needs_compiler; /* it came without a cubin */
};

struct sim_attributes {
    int values[CU_FUNC_ATTRIBUTE_MAX];
    unsigned changed;
};

struct CUlib_st {
    struct sim_image image;
    struct sim_program *layout; /* decoded without memory, for names and parameters */
};

struct CUkern_st {
    CUlibrary library;
    const struct sim_routine *routine;
    struct sim_attributes attributes[SIM_MOST_DEVICES];
};

struct CUmod_st {
    CUcontext context;
    CUlibrary library; /* which then owns the image */
    uint32_t id;
    struct sim_image image;
    struct sim_program *program;
};

struct CUfunc_st {
    CUmodule module;
    CUkernel kernel;
    const struct sim_routine *routine;
    struct sim_attributes attributes;
};

enum sim_region_kind {
    SIM_DEVICE,
    SIM_POOLED,
    SIM_MAPPED,
    SIM_MANAGED,
    SIM_PINNED,
    SIM_REGISTERED
};

struct sim_region {
    struct sim_span span;
    enum sim_region_kind kind;
    uint64_t id;
    int device;
    CUcontext context;
    void *owner;                      /* the module, pool or physical allocation */
    uint8_t access[SIM_MOST_DEVICES]; /* CUmemAccess_flags; not consulted for SIM_DEVICE */
    unsigned uses;                    /* pooled: allocations whose free has not run yet */
    uint64_t freed_on;                /* pooled: the stream on which a free is queued */
    bool dormant, in_graph;
    bool is_multicast; /* which ordinary loads and stores must not touch */
};

/* One step of a stream. It is copied whole, with its bytes, into graphs and queues. */
struct sim_action {
    enum sim_outcome (*run)(struct sim_work *work); /* NULL for a marker */
    CUgraphNodeType type;                           /* that it has in a graph */
    union {
        struct {
            CUfunction function;
            uint32_t module_id;
            struct sim_geometry geometry;
        } launch;
        struct sim_transfer {
            struct sim_side {
                uint64_t address, pitch, slice;
                bool pageable;
            } to, from;
            size_t width, height, depth;
        } transfer;
        struct {
            CUhostFn function;
            CUstreamCallback callback;
            CUstream stream;
            void *data;
        } host;
        struct {
            uint64_t address, value;
            unsigned size, flags;
        } word;
    };
    size_t byte_count;
    _Alignas(16) unsigned char bytes[]; /* arguments, a staged source or a pattern */
};

struct sim_work {
    struct sim_action *action;
    CUcontext context;
    struct sim_work **after;
    size_t after_count;
    unsigned references;
    bool started, returned, done, awaited;
    double time; /* when it was queued, then when it finished */
    struct sim_grid *grid;
};

struct sim_node {
    struct sim_action *action;
    CUcontext context;
    struct sim_nodes after;
    CUgraphNode handle; /* NULL in an executable */
    CUgraph inner;      /* of a child or a conditional node, which owns it */
    bool disabled;      /* also for a conditional node whose condition is false */
};

struct CUgraphNode_st {
    CUgraph graph;
    size_t index;
};

struct CUgraph_st {
    struct sim_node *nodes;
    size_t node_count;
    CUstream origin; /* while it is being captured */
    uint64_t capture_id;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
};

struct CUgraphExec_st {
    struct CUgraph_st graph;
    struct sim_work *last; /* launches of one graph never overlap */
};

/* dispatch.c */
extern pthread_mutex_t sim_mutex;
extern atomic_int sim_contenders;
extern _Thread_local bool sim_per_thread;             /* the call is a _ptsz or _ptds twin */
extern _Thread_local const char *sim_calls_forbidden; /* where the thread is, if it must not call CUDA */
void sim_lock(void);
void sim_unlock(void);
CUresult sim_dispatch(const struct sim_entry *entry, const void *call);

/* callbacks.c. These do nothing unless the subscriber enabled the callback. */
struct sim_trace {
    const struct sim_entry *entry;
    const void *call;
    CUresult result;
    uint64_t correlation;
    uint32_t number;
};
extern _Thread_local unsigned sim_callback_depth;
void sim_notify_call(struct sim_trace *trace, CUpti_ApiCallbackSite site);
void sim_notify_resource(CUpti_CallbackIdResource id, CUcontext context, CUstream stream, CUmodule module);
void sim_notify_fatal(void);

/* objects.c. A handle is the address of a slot, and the slot freed last is the next one used. */
void *sim_object_create(enum sim_object_kind kind, size_t size) __attribute__((returns_nonnull));
void sim_object_destroy(enum sim_object_kind kind, void *object);
bool sim_object_exists(enum sim_object_kind kind, const void *object);
void *sim_object_after(enum sim_object_kind kind, const void *object);
#define SIM_EACH(type, name, kind)                                                                           \
    for (type name = sim_object_after(kind, NULL); (name); (name) = sim_object_after(kind, name))

/* device.c */
CUresult sim_device_check(int device);

/* context.c */
CUcontext sim_context_current(void);
CUresult sim_context_check(CUcontext context);
void sim_context_end(CUcontext context);

/* queue.c. Waiting drops the lock, and aborts when nothing can make progress. */
struct sim_action *sim_action_create(enum sim_outcome (*run)(struct sim_work *), size_t byte_count);
struct sim_action *sim_action_copy(const struct sim_action *action);
struct sim_work *sim_work_create(CUcontext context, struct sim_action *action); /* the queue owns both */
void sim_work_follow(struct sim_work *work, struct sim_work *earlier);
void sim_work_keep(struct sim_work **holder, struct sim_work *work);
bool sim_work_poll(struct sim_work *work);
void sim_work_wait(struct sim_work *work);
void sim_queue_drain(CUcontext context);
void sim_queue_throttle(CUcontext context);
void sim_queue_wake(void);
void sim_queue_stop(void);

/* stream.c. Resolving turns the default streams' handles into objects. */
CUstream sim_stream_create(CUcontext context, unsigned flags);
void sim_stream_destroy(CUstream stream);
CUresult sim_stream_resolve(CUstream *stream);
CUresult sim_stream_prepare(CUstream *stream); /* resolves, then checks that it can take work */
struct sim_work *sim_stream_submit(CUstream stream, struct sim_action *action); /* NULL under capture */

/* event.c */
void sim_events_destroy(CUcontext context);

/* capture.c */
CUresult sim_capture_check_unsafe(void);
CUresult sim_capture_check_context(CUcontext context);
CUresult sim_capture_check_stream(CUstream stream);
CUresult sim_capture_invalidate(CUgraph graph, CUresult error);
void sim_capture_add(CUstream stream, struct sim_action *action);
void sim_capture_end(CUgraph graph);
void sim_nodes_merge(struct sim_nodes *into, const struct sim_nodes *from);
void sim_nodes_clear(struct sim_nodes *nodes);

/* graph.c */
CUgraph sim_graph_create(void);
CUgraph sim_graph_clone(CUgraph graph);
void sim_graph_destroy(CUgraph graph);
struct sim_node *sim_graph_add(CUgraph graph,
                               struct sim_node node); /* it takes over what the node points to */

/* regions.c */
struct sim_region *sim_region_find(uint64_t address);
struct sim_region *sim_region_insert(enum sim_region_kind kind, struct sim_span span, CUcontext context);
struct sim_region *sim_region_allocate(enum sim_region_kind kind, size_t size,
                                       CUcontext context); /* NULL when full */
void sim_region_destroy(struct sim_region *region);
void sim_regions_destroy(CUcontext context, const void *owner); /* those of either */
bool sim_regions_overlap(uint64_t address, size_t size);
size_t sim_device_bytes(void);
size_t sim_device_free_bytes(int device);
sim_resolve_function sim_region_resolve; /* its owner is a context */

/* virtual.c. The reservation around an address, or an empty span. */
struct sim_span sim_reservation_find(uint64_t address);

/* image.c. Copies what the simulator needs from PTX text, a cubin or a fatbin. */
CUresult sim_image_read(struct sim_image *image, const void *bytes);
void sim_image_free(struct sim_image *image);

/* module.c */
void sim_module_unload(CUmodule module);
CUresult sim_kernel_load(CUkernel kernel, CUcontext context, CUfunction *function);

/* function.c */
struct sim_attributes sim_attributes_initial(const struct sim_routine *routine);
int sim_function_attribute(CUfunction function, CUfunction_attribute attribute);
int sim_resident_blocks(unsigned threads, size_t shared_bytes); /* on one multiprocessor */

/* launch.c. The name of the kernel that a call launches, or NULL. */
const char *sim_launch_symbol(const struct sim_entry *entry, const void *call);

/* What a kernel node would do. The caller frees it. */
CUresult sim_launch_action(const CUDA_KERNEL_NODE_PARAMS *kernel, struct sim_action **action);

/* later.c. Calls that the headers of CUDA 13.0 lack. */
extern const struct sim_entry *const sim_later_entries[];

#endif
