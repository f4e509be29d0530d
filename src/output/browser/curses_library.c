#include "output/browser/curses_library.h"

#include <dlfcn.h>

const struct curses_library *curses_library(void)
{
    static struct curses_library library;
    static bool is_loaded;
    if (is_loaded)
        return &library;
    void *handle = dlopen(CURSES_SONAME, RTLD_LAZY);
    if (!handle)
        return NULL;
#define FIND(name) &&(library.name = dlsym(handle, #name))
    is_loaded = (library.window = dlsym(handle, "stdscr")) CURSES_FUNCTIONS(FIND);
    return is_loaded ? &library : NULL;
}
