/* How each version of CPython lays out its structures, on 64-bit machines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PYTHON_VERSION(minor, micro) (3U << 24 | (minor) << 16 | (micro) << 8)
#define PYTHON_VERSIONS_READ "CPython 3.11 to 3.14"

/* Offsets into the interpreter's structures, by the names that they have in 3.13. */
struct python_layout {
    struct {
        uint32_t interpreters_head;
    } runtime;
    struct {
        uint32_t next, threads_head;
    } interpreter;
    struct {
        uint32_t next, native_thread_id;
        uint32_t current_frame; /* before 3.13, of the pointer to a _PyCFrame */
    } thread;
    struct {
        uint32_t current_frame, previous;
    } cframe;
    struct {
        uint32_t previous, executable, instr_ptr, owner;
        uint32_t is_entry;   /* in 3.11 */
        uint32_t tlbc_index; /* where threads have their own copies of the bytecode; or 0 */
    } frame;
    struct {
        uint32_t filename, qualname, linetable, firstlineno, co_code_adaptive, co_tlbc;
    } code;
    struct {
        uint32_t ob_type, ob_size, ob_sval;
    } object;
    struct {
        uint32_t state, kind_bit, asciiobject_size, compactobject_size;
    } unicode;
};

/* From 3.13 on, `runtime` starts with a table of offsets. False for a version that is not known. */
bool python_layout_of(uint32_t version, const void *runtime, size_t size,
                      struct python_layout *layout);
