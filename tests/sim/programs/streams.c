/* The order of work, waiting, capture and graphs. */
#include "fixture.h"

#include <sched.h>

extern __typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;

static CUevent record(CUstream stream)
{
    CUevent event;
    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, stream));
    return event;
}

static void late(void)
{
    OK(launch("put", NULL, cell(0), 5));
    CHECK(cells[0] == 0);
    FAILS(cuStreamQuery(NULL), NOT_READY);
    OK(cuStreamSynchronize(NULL));
    CHECK(cells[0] == 5);
}

static void unprompted(void)
{
    OK(launch("put", NULL, cell(0), 5));
    while (cells[0] == 0)
        sched_yield();
    CHECK(cells[0] == 5);
}

static void double_cell(void *place)
{
    *(unsigned *)place *= 2;
}

/* Counts how often the second stream's write lands last, out of 64. */
static int second_wins(CUstream first, CUstream second, bool with_event)
{
    int wins = 0;
    for (int round = 0; round < 64; round++) {
        OK(launch("put", first, cell(0), 0));
        if (with_event)
            OK(cuStreamWaitEvent(second, record(first), 0));
        OK(launch("put", second, cell(0), 1));
        OK(cuCtxSynchronize());
        wins += cells[0];
    }
    return wins;
}

static void ordering(void)
{
    CUstream blocking = new_stream(0), independent = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(second_wins(NULL, blocking, false) == 64 && second_wins(blocking, NULL, false) == 64);
    CHECK(second_wins(CU_STREAM_PER_THREAD, NULL, false) == 64 &&
          second_wins(blocking, independent, true) == 64);
    CHECK(second_wins(NULL, independent, false) % 64 &&
          second_wins(CU_STREAM_PER_THREAD, blocking, false) % 64);
    OK(launch("put", blocking, cell(0), 3));
    OK(cuLaunchHostFunc(blocking, double_cell, (void *)cells));
    OK(launch("add", blocking, cell(0), 1));
    OK(cuEventSynchronize(record(blocking)));
    CHECK(cells[0] == 7);
}

/* On the legacy stream, the second kernel would wait for the first for ever. */
static void peer_waits(void)
{
    OK(launch("await", new_stream(0), cell(0), 1));
    OK(cuLaunchKernel_ptsz(function("put"), 1, 1, 1, 1, 1, 1, 0, NULL,
                           (void *[]){&(CUdeviceptr){cell(0)}, &(unsigned){1}}, NULL));
    OK(cuCtxSynchronize());
}

static void deadlock(void)
{
    OK(launch("await", NULL, cell(0), 1));
    OK(cuCtxSynchronize());
}

static void full_queue(void)
{
    OK(cuStreamWaitValue32(NULL, cell(0), 1, CU_STREAM_WAIT_VALUE_EQ));
    for (int index = 0; index < 10; index++)
        OK(launch("add", NULL, cell(1), 1));
    cells[0] = 1;
    OK(cuCtxSynchronize());
    CHECK(cells[1] == 10);
}

static CUstream capturing(CUstreamCaptureMode mode)
{
    CUstream stream = new_stream(0);
    OK(cuStreamBeginCapture(stream, mode));
    return stream;
}

static CUresult end(CUstream stream)
{
    CUgraph graph;
    return cuStreamEndCapture(stream, &graph);
}

static void *allocate_elsewhere(void *mode)
{
    CUdeviceptr address;
    OK(cuCtxSetCurrent(context));
    OK(cuThreadExchangeStreamCaptureMode(mode));
    cells[0] = cuMemAlloc(&address, 4);
    return NULL;
}

static void capture_modes(void)
{
    for (CUstreamCaptureMode mode = 0; mode <= CU_STREAM_CAPTURE_MODE_RELAXED; mode++) {
        for (CUstreamCaptureMode other = 0; other <= CU_STREAM_CAPTURE_MODE_RELAXED; other++) {
            bool forbidden = mode == CU_STREAM_CAPTURE_MODE_GLOBAL && other == CU_STREAM_CAPTURE_MODE_GLOBAL;
            CUstream stream = capturing(mode);
            on_another_thread(allocate_elsewhere, &(CUstreamCaptureMode){other});
            CHECK(cells[0] == (forbidden ? 900 : 0) && end(stream) == (forbidden ? 901 : 0));
        }
        CUstream stream = capturing(mode);
        CHECK(cuMemAlloc(&(CUdeviceptr){0}, 4) == (mode == CU_STREAM_CAPTURE_MODE_RELAXED ? 0 : 900));
        FAILS(cuCtxSynchronize(), STREAM_CAPTURE_UNSUPPORTED);
        FAILS(launch("put", stream, cell(0), 1), STREAM_CAPTURE_INVALIDATED);
        FAILS(end(stream), STREAM_CAPTURE_INVALIDATED);
    }
}

static void *end_elsewhere(void *stream)
{
    FAILS(end(stream), STREAM_CAPTURE_WRONG_THREAD);
    return NULL;
}

static void capture_errors(void)
{
    CUevent outside = record(NULL);
    CUstream stream = capturing(0), side = new_stream(0);
    OK(cuStreamWaitEvent(side, record(stream), 0));
    OK(launch("put", side, cell(0), 1));
    on_another_thread(end_elsewhere, stream);
    FAILS(end(stream), STREAM_CAPTURE_UNJOINED);
    OK(cuStreamWaitEvent(side, record(capturing(0)), 0));
    FAILS(end(side), STREAM_CAPTURE_UNMATCHED);
    FAILS(cuStreamWaitEvent(capturing(0), record(capturing(0)), 0), STREAM_CAPTURE_MERGE);
    FAILS(cuStreamWaitEvent(capturing(0), outside, 0), STREAM_CAPTURE_ISOLATION);
    FAILS(launch("put", NULL, cell(0), 1), STREAM_CAPTURE_IMPLICIT);
    FAILS(cuEventQuery(record(capturing(0))), CAPTURED_EVENT);
    FAILS(cuStreamSynchronize(capturing(CU_STREAM_CAPTURE_MODE_RELAXED)), STREAM_CAPTURE_UNSUPPORTED);
}

static CUgraph capture_additions(int count, unsigned value)
{
    CUgraph graph;
    CUstream stream = capturing(0);
    while (count--)
        OK(launch("add", stream, cell(0), value));
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void graphs(void)
{
    CUgraphExec executable;
    CUgraphExecUpdateResultInfo update;
    OK(cuGraphInstantiate(&executable, capture_additions(2, 1), 0));
    OK(cuCtxSynchronize());
    CHECK(cells[0] == 0);
    OK(cuGraphLaunch(executable, NULL));
    OK(cuGraphExecUpdate(executable, capture_additions(2, 10), &update));
    FAILS(cuGraphExecUpdate(executable, capture_additions(1, 100), &update), GRAPH_EXEC_UPDATE_FAILURE);
    OK(cuGraphLaunch(executable, NULL));
    OK(cuCtxSynchronize());
    CHECK(cells[0] == 22 && update.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
}

int main(int count, char **arguments)
{
    const struct test_case cases[] = {
        CASE(late),       CASE(unprompted),    CASE(ordering),       CASE(peer_waits), CASE(deadlock),
        CASE(full_queue), CASE(capture_modes), CASE(capture_errors), CASE(graphs),     {NULL, NULL}};
    return run_case(cases, arguments[count > 0]);
}
