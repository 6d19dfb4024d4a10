#define Py_BUILD_CORE_MODULE 1
#include <Python.h>

#include "frames.h"
#include "mix.h"

#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe.h>
#elif PY_VERSION_HEX >= 0x030B0000
#include <internal/pycore_frame.h>
#else
#include <frameobject.h>
#endif

#if PY_VERSION_HEX >= 0x030B0000
typedef _PyInterpreterFrame python_frame;
#define PREVIOUS(frame) ((frame)->previous)
#define OFFSET(frame) (_PyInterpreterFrame_LASTI(frame) * 2)
#define IS_INCOMPLETE(frame) _PyFrame_IsIncomplete(frame)
#define FUNCTION_NAME(code) ((code)->co_qualname)
#else
typedef PyFrameObject python_frame;
#define PREVIOUS(frame) ((frame)->f_back)
#define OFFSET(frame) ((frame)->f_lasti * 2)
#define IS_INCOMPLETE(frame) false
#define FUNCTION_NAME(code) ((code)->co_name)
#endif

#if PY_VERSION_HEX >= 0x030D0000
#define INNERMOST(state) ((state)->current_frame)
#define CODE(frame) _PyFrame_GetCode(frame)
#elif PY_VERSION_HEX >= 0x030B0000
#define INNERMOST(state) ((state)->cframe->current_frame)
#define CODE(frame) ((frame)->f_code)
#else
#define INNERMOST(state) ((state)->frame)
#define CODE(frame) ((frame)->f_code)
#endif

#if PY_VERSION_HEX >= 0x030E0000
#define FIRST_LOCAL(frame)                                                                                   \
    (PyStackRef_IsNull((frame)->localsplus[0]) ? NULL : PyStackRef_AsPyObjectBorrow((frame)->localsplus[0]))
#elif PY_VERSION_HEX >= 0x030B0000
#define FIRST_LOCAL(frame) ((frame)->localsplus[0])
#else
/* An argument that a nested function uses moves to a cell, after the locals. */
#define FIRST_LOCAL(frame) first_local(frame)
static PyObject *first_local(const python_frame *frame)
{
    const PyCodeObject *code = frame->f_code;
    for (Py_ssize_t i = 0; code->co_cell2arg && i < PyTuple_GET_SIZE(code->co_cellvars); i++)
        if (code->co_cell2arg[i] == 0)
            return frame->f_localsplus[code->co_nlocals + i];
    return frame->f_localsplus[0];
}
#endif

static destructor free_code;
static void (*code_watcher)(const void *code);

static void on_code_freed(PyObject *code)
{
    code_watcher(code);
    free_code(code);
}

/* Python has watchers for this only from 3.12, and a weak reference would need the interpreter lock. */
void rc_frames_watch(void (*forget)(const void *code))
{
    code_watcher = forget;
    if (!free_code) {
        free_code = PyCode_Type.tp_dealloc;
        PyCode_Type.tp_dealloc = on_code_freed;
    }
}

static inline python_frame *complete(python_frame *frame)
{
    while (frame && IS_INCOMPLETE(frame))
        frame = PREVIOUS(frame);
    return frame;
}

static inline python_frame *innermost(void)
{
    PyThreadState *state = Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    return state ? complete(INNERMOST(state)) : NULL;
}

static inline PyObject *self_of(python_frame *frame)
{
    PyObject *first = CODE(frame)->co_argcount ? FIRST_LOCAL(frame) : NULL;
    return first && PyCell_Check(first) ? PyCell_GET(first) : first;
}

size_t rc_frames_read(rc_frame *frames)
{
    size_t count = 0;
    for (python_frame *at = innermost(); at && count < RC_FRAME_LIMIT; at = complete(PREVIOUS(at)))
        frames[count++] = (rc_frame){CODE(at), OFFSET(at), at};
    return count;
}

uint64_t rc_frames_hash(uint64_t hash, const void *method)
{
    size_t count = 0;
    for (python_frame *at = innermost(); at && count++ < RC_FRAME_LIMIT; at = complete(PREVIOUS(at))) {
        hash = rc_mix(rc_mix(hash, (uintptr_t)CODE(at)), (uint64_t)OFFSET(at));
        if (CODE(at) == method)
            hash = rc_mix(hash, (uintptr_t)self_of(at));
    }
    return hash;
}

int rc_frame_line(const rc_frame *frame)
{
    int line = PyCode_Addr2Line((PyCodeObject *)frame->code, frame->offset);
    return line > 0 ? line : 0;
}

/* UTF-8, with the surrogates that stand for undecodable bytes turned back into those bytes. */
static void encode(PyObject *text, char *out, size_t size)
{
    size_t at = 0;
    for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(text) && at + 5 <= size; i++) {
        Py_UCS4 point = PyUnicode_READ_CHAR(text, i);
        if (point < 0x80 || (point >= 0xDC80 && point <= 0xDCFF)) {
            out[at++] = (char)(point & 0xFF);
            continue;
        }
        int following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
        out[at++] = (char)((0xFF80 >> following) | (point >> (6 * following)));
        while (following--)
            out[at++] = (char)(0x80 | ((point >> (6 * following)) & 0x3F));
    }
    out[at] = 0;
}

void rc_frame_file(const rc_frame *frame, char *out, size_t size)
{
    encode(((const PyCodeObject *)frame->code)->co_filename, out, size);
}

void rc_frame_function(const rc_frame *frame, char *out, size_t size)
{
    encode(FUNCTION_NAME((const PyCodeObject *)frame->code), out, size);
}

void *rc_frame_self(const rc_frame *frame)
{
    return self_of((python_frame *)frame->frame);
}
