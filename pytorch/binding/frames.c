#define Py_BUILD_CORE_MODULE 1
#include <Python.h>

#include "frames.h"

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

static inline uint64_t stir(uint64_t stamp, uint64_t word)
{
    stamp = (stamp ^ word) * 0x9E3779B97F4A7C15U;
    return stamp ^ stamp >> 32;
}

/* Python reuses the addresses of strings as it does those of code, so the ends of its names count too. */
static inline uint64_t end_of(PyObject *text)
{
    size_t size = (size_t)PyUnicode_GET_LENGTH(text);
    const uint8_t *data = (const uint8_t *)((PyASCIIObject *)text + 1);
    if (!PyUnicode_IS_COMPACT_ASCII(text)) {
        size *= PyUnicode_KIND(text);
        data = PyUnicode_DATA(text);
    }
    uint64_t end = 0;
    if (size >= sizeof end)
        memcpy(&end, data + size - sizeof end, sizeof end);
    for (size_t i = 0; size < sizeof end && i < size; i++)
        end = end << 8 | data[i];
    return end + size;
}

size_t rc_frames_read(rc_frame *frames, size_t limit)
{
    PyThreadState *state = Py_IsInitialized() ? PyGILState_GetThisThreadState() : NULL;
    size_t count = 0;
    for (python_frame *frame = state ? INNERMOST(state) : NULL; frame && count < limit;
         frame = PREVIOUS(frame)) {
        if (IS_INCOMPLETE(frame))
            continue;
        const PyCodeObject *code = CODE(frame);
        uint64_t addresses = (uintptr_t)code + ((uintptr_t)code->co_consts << 16) +
                             (uintptr_t)code->co_filename * 31 + ((uint64_t)code->co_firstlineno << 44);
        uint64_t stamp = stir(stir(stir(0, addresses), end_of(code->co_name)), end_of(code->co_filename));
        frames[count++] = (rc_frame){code, stamp, OFFSET(frame), frame};
    }
    return count;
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
    python_frame *own = (python_frame *)frame->frame;
    PyObject *first = CODE(own)->co_argcount ? FIRST_LOCAL(own) : NULL;
    return first && PyCell_Check(first) ? PyCell_GET(first) : first;
}
