#include "output/browser/curses_library.h"

#include <dlfcn.h>

const struct curses_library *curses_library(void)
{
    static struct curses_library library;
    void *handle = dlopen(CURSES_SONAME, RTLD_LAZY);
    if (!handle)
        return NULL;
#define FIND(name) &&(library.name = dlsym(handle, #name))
    return (library.window = dlsym(handle, "stdscr")) CURSES_FUNCTIONS(FIND) ? &library : NULL;
}
