/* Prints each figure of tacho's layout beside that of the headers of the CPython that loads this.
 * The test that runs it builds it. */
#if __has_include(<Python.h>)
#define Py_BUILD_CORE_MODULE 1
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>

#include "stack/python_layout.h"

#define SHOW(member, value) printf("%s %u %zu\n", #member, layout.member, (size_t)(value))
#define COMPARE(member, type, field) SHOW(member, offsetof(type, field))

static int lowest_bit(PyASCIIObject string)
{
    unsigned bits;
    memcpy(&bits, &string.state, sizeof bits);
    return __builtin_ctz(bits);
}

void compare_layouts(void)
{
    struct python_layout layout = {0};
    python_layout_of(PY_VERSION_HEX, &_PyRuntime, sizeof _PyRuntime, &layout);
    COMPARE(runtime.interpreters_head, _PyRuntimeState, interpreters.head);
    COMPARE(interpreter.next, PyInterpreterState, next);
    COMPARE(interpreter.threads_head, PyInterpreterState, threads.head);
    COMPARE(thread.next, PyThreadState, next);
    COMPARE(thread.native_thread_id, PyThreadState, native_thread_id);
    COMPARE(frame.previous, _PyInterpreterFrame, previous);
    COMPARE(frame.owner, _PyInterpreterFrame, owner);
#if PY_MINOR_VERSION < 13
    COMPARE(thread.current_frame, PyThreadState, cframe);
    COMPARE(cframe.current_frame, _PyCFrame, current_frame);
    COMPARE(cframe.previous, _PyCFrame, previous);
    COMPARE(frame.executable, _PyInterpreterFrame, f_code);
    COMPARE(frame.instr_ptr, _PyInterpreterFrame, prev_instr);
#else
    COMPARE(thread.current_frame, PyThreadState, current_frame);
    COMPARE(frame.executable, _PyInterpreterFrame, f_executable);
    COMPARE(frame.instr_ptr, _PyInterpreterFrame, instr_ptr);
#endif
#if PY_MINOR_VERSION == 11
    COMPARE(frame.is_entry, _PyInterpreterFrame, is_entry);
#else
    SHOW(code.firstlineno, offsetof(PyCodeObject, co_version) - 24);
#endif
#if PY_MINOR_VERSION >= 14 && defined(Py_GIL_DISABLED)
    COMPARE(frame.tlbc_index, _PyInterpreterFrame, tlbc_index);
    COMPARE(code.co_tlbc, PyCodeObject, co_tlbc);
#else
    SHOW(frame.tlbc_index, 0);
#endif
    COMPARE(code.filename, PyCodeObject, co_filename);
    COMPARE(code.qualname, PyCodeObject, co_qualname);
    COMPARE(code.linetable, PyCodeObject, co_linetable);
    COMPARE(code.firstlineno, PyCodeObject, co_firstlineno);
    COMPARE(code.co_code_adaptive, PyCodeObject, co_code_adaptive);
    COMPARE(object.ob_type, PyObject, ob_type);
    COMPARE(object.ob_size, PyVarObject, ob_size);
    COMPARE(object.ob_size, PyASCIIObject, length);
    COMPARE(object.ob_sval, PyBytesObject, ob_sval);
    COMPARE(unicode.state, PyASCIIObject, state);
    SHOW(unicode.kind_bit, lowest_bit((PyASCIIObject){.state.kind = 1}));
    SHOW(unicode.kind_bit, lowest_bit((PyASCIIObject){.state.compact = 1}) - 3);
    SHOW(unicode.kind_bit, lowest_bit((PyASCIIObject){.state.ascii = 1}) - 4);
    SHOW(unicode.asciiobject_size, sizeof(PyASCIIObject));
    SHOW(unicode.compactobject_size, sizeof(PyCompactUnicodeObject));
}
#endif
