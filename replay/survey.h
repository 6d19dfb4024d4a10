/* Holds every fused kernel of one step against its own operators, on the same inputs. */
#ifndef RC_REPLAY_SURVEY_H
#define RC_REPLAY_SURVEY_H

#include "replay/accuracy.h"
#include "replay/capture.h"

typedef struct rc_surveyed {
    const rc_site *site;
    int side;
    rc_accuracy accuracy; /* of its worst output in its worst call */
    char *unchecked;      /* why some or all of its outputs were not judged, or NULL */
} rc_surveyed;

/* The largest error first, as a share of what rounding explains. */
typedef RC_ARRAY(rc_surveyed) rc_survey;

/* Adds the kernels of the step that holds `capture->at`. If it has none, nothing is run. */
bool rc_survey_add(rc_survey *survey, const rc_capture *capture, int side, const char *scratch,
                   rc_error *error);
void rc_survey_clear(rc_survey *survey);

#endif
