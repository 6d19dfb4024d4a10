/* Where gaps are wide already, as in 16 bits or late in a training, a fault makes no jump. So in such a step,
 * if it runs kernels that have not run before, every result is replayed.
 *
 * Wide gaps also make false pairs likely, and a replay is only as fine as its grafts. So all but the surest
 * pairs are parted first. */
#include "diff/distance/track.h"

#define COARSE 1e-2 /* a resolution past which faults that matter could hide */

enum {
    AUDIT_LIMIT = 8 /* steps, each of which is saved in full and computed several times */
};

static bool runs_new_kernels(rc_track *track)
{
    bool found = false;
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < track->graphs[side].vertices.count; i++) {
            const rc_vertex *vertex = rc_track_vertex(track, side, i);
            if (vertex->kind == RC_VERTEX_RESULT && vertex->site->phase != RC_PHASE_OPTIMIZER)
                found |= rc_map_add(&track->known_kernels[side],
                                    rc_hash_mix(rc_site_key(vertex->site), vertex->site->source));
        }
    }
    return found;
}

void rc_audit_consider(rc_track *track)
{
    track->is_audited = runs_new_kernels(track) && !track->is_split && track->calm_resolution > COARSE &&
                        track->audits < AUDIT_LIMIT;
    if (!track->is_audited)
        return;
    track->audits++;
    for (uint32_t i = 0; i < track->graphs[RC_OTHER].vertices.count; i++) {
        rc_vertex *other = rc_track_vertex(track, RC_OTHER, i);
        other->is_believed = other->is_copy = false;
    }
    for (uint32_t i = 0; i < track->graphs[RC_OWN].vertices.count; i++) {
        rc_vertex *vertex = rc_track_vertex(track, RC_OWN, i);
        bool is_sure =
            vertex->kind != RC_VERTEX_RESULT || !(vertex->gap > 0) || rc_jumps_is_sure(track, vertex);
        if (vertex->bond && !is_sure && !vertex->matters)
            rc_vertex_part(vertex);
        if (vertex->is_believed)
            rc_track_vertex(track, RC_OTHER, vertex->partner)->is_believed = true;
    }
}

bool rc_audit_covers(const rc_track *track, const rc_vertex *vertex)
{
    return track->is_audited && vertex->kind == RC_VERTEX_RESULT &&
           vertex->site->phase != RC_PHASE_OPTIMIZER && vertex->bond &&
           vertex->gap > RC_JUMP_FACTOR * vertex->rounding && rc_jumps_is_sure(track, vertex);
}
