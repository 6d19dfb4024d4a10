/* The values of one step of one process, and which were computed from which. */
#ifndef RC_DISTANCE_GRAPH_H
#define RC_DISTANCE_GRAPH_H

#include "diff/walk/writers.h"
#include "trace/hash.h"
#include "trace/view.h"

#include <math.h>

#define RC_NO_VERTEX UINT32_MAX
#define RC_FLOAT32_ROUNDING                                                                                  \
    1e-7 /* the gap that one operator leaves; sketches resolve no less for float64                           \
          */

typedef enum rc_vertex_kind {
    RC_VERTEX_RESULT, /* a kernel of this step wrote it */
    RC_VERTEX_VIEW,   /* a read with a sketch of its own, of what its inputs wrote */
    RC_VERTEX_OLD,    /* a kernel of an earlier step wrote it */
    RC_VERTEX_OUTSIDE /* no kernel of this process did */
} rc_vertex_kind;

/* How a value found its partner in the other run. */
typedef enum rc_bond {
    RC_BOND_NONE,
    RC_BOND_GUESSED, /* by its place in the program, or as the same input of a like kernel */
    RC_BOND_NEAR,    /* each is nearest to the other */
    RC_BOND_ROLE     /* they are one outcome, or an earlier step has paired them */
} rc_bond;

typedef struct rc_edge {
    uint32_t from;   /* a vertex */
    uint32_t slot;   /* the read through which it comes */
    uint64_t offset; /* of that read in its buffer */
    bool is_whole;   /* the read has just the elements of `from`, in their order */
} rc_edge;

typedef struct rc_vertex {
    rc_ref at;
    const rc_site *site;
    const rc_slot *slot;
    rc_vertex_kind kind;
    uint64_t digest, count, buffer, offset, step;
    uint64_t scalars; /* a hash of its kernel's real arguments */
    rc_sketch sketch;
    bool has_sketch, drew;
    bool is_state;   /* it is part of a step's state, or a weight's last value */
    bool is_of_list; /* its kernel does one thing to each tensor of some lists */
    bool feeds_optimizer, feeds_backward;
    uint32_t first_edge, edge_count;

    /* pairing.c and roles.c fill these in. The other run's vertices have only `bond` and `is_copy`. */
    rc_bond bond;
    uint32_t partner;
    double gap;
    bool is_outcome;
    bool is_copy; /* of an earlier value that has a partner */

    bool is_swamped; /* see masks.c */
    bool is_pure;    /* integers.c: no float lies behind it */
    bool is_exact;   /* integers.c: no rounding can have reached it */

    /* jumps.c fills these in. */
    double rounding;    /* of the coarsest type that either run used on the way from paired values */
    double calm;        /* the gap that it would have if nothing in this step had jumped */
    double expected;    /* the gap that its inputs account for */
    double level;       /* its gap if that is believed, and otherwise the expected one */
    double change;      /* how far it lies from the input that it updates; 1 if there is none */
    bool is_raised;     /* its gap is far above the calm one */
    bool matters;       /* an outcome descends from it, through raised values */
    bool shows_forward; /* a raised pair before the backward pass descends from it */
    bool is_believed;   /* it has a partner, and is not raised or matters. The other run's vertices have this
                           too */
    bool is_gradient;   /* it descends from a backward pass of this step */
    bool trains;        /* it descends from the batch that the step trains on */
    uint32_t witness;   /* a later raised pair, which shows whether this pair is a true one */
} rc_vertex;

/* A vertex comes after its inputs. All zero is empty. */
typedef struct rc_step_graph {
    RC_ARRAY(rc_vertex) vertices;
    RC_ARRAY(rc_edge) edges;
    rc_map by_ref; /* 1 + the vertex of an operand */
    rc_ref_list writers;
    uint32_t first_state, state_count; /* the vertices of the state that the step leaves */
} rc_step_graph;

static inline double rc_vertex_rms(const rc_vertex *vertex)
{
    return sqrt(vertex->sketch.squares / (double)(vertex->count + !vertex->count));
}

static inline uint64_t rc_ref_key(rc_ref ref)
{
    return rc_hash_mix(ref.event, (uint64_t)ref.process << 32 | ref.operand);
}

/* Replaces what the graph holds with the events from `first` to `end`, excluded. Trims the run as it goes. */
void rc_step_graph_load(rc_step_graph *graph, rc_run *run, uint32_t process, uint64_t first, uint64_t end);
void rc_step_graph_clear(rc_step_graph *graph);

/* RC_NO_VERTEX if the operand has none. */
uint32_t rc_step_graph_find(const rc_step_graph *graph, rc_ref ref);

/* The value of which a view is a mere copy, or RC_NO_VERTEX. */
uint32_t rc_step_graph_original(const rc_step_graph *graph, uint32_t view);

/* The rounding of its kernel's sums if their terms are added one by one, which is the worst in use. */
double rc_vertex_summing_error(const rc_vertex *vertex);

/* Adds the writes that a later step reads, by rc_ref_key. Those in the state of their step are left out. */
void rc_lasting_writes_find(rc_run *run, uint32_t process, rc_map *lasting);

// NOLINTBEGIN(bugprone-macro-parentheses): `edge` is declared
#define RC_EACH_EDGE(graph, vertex, edge)                                                                    \
    for (const rc_edge *edge = (vertex)->edge_count ? (graph)->edges.items + (vertex)->first_edge : NULL;    \
         (edge) && (edge) < (graph)->edges.items + (vertex)->first_edge + (vertex)->edge_count; (edge)++)
// NOLINTEND(bugprone-macro-parentheses)

#endif
