/* C++ and Rust names as people write them. Any thread may call these; the caller frees. */
#pragma once

#include <stddef.h>

enum name_style {
    NAME_PLAIN, /* std::vector<int, std::allocator<int> >::push_back, as perf shows it */
    NAME_FULL,  /* with the parameters too, which tell overloads apart */
};

/* A copy, if the name is not mangled. A suffix such as @plt is kept. */
char *demangle(const char *name, enum name_style style);

/* A demangled name with its template arguments folded, the innermost first, until it has at most
 * `width` bytes or none are left: std::vector<...>::push_back. */
char *name_shorten(const char *name, unsigned width);

/* The length of an ELF symbol without its version, as in memcpy@@GLIBC_2.14. */
size_t unversioned_length(const char *name);
