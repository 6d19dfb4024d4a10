#include "record/guest/recording.h"

#include "record/guest/capture.h"
#include "record/guest/channel.h"
#include "record/guest/inheritance.h"
#include "record/guest/sketches.h"

bool rc_recording_start(void)
{
    rc_may_be_measured = true;
    rc_sketches_read_setting();
    rc_channel_lock();
    rc_inheritance_restart();
    rc_capture_read_plan();
    rc_channel_connect();
    rc_channel_open();
    rc_channel_unlock();
    return rc_channel_active();
}

void rc_recording_stop(void)
{
    rc_process_end();
    rc_channel_lock();
    rc_channel_disconnect();
    rc_inheritance_restart();
    rc_channel_unlock();
}
