#include "push/curl_library.h"

#include <dlfcn.h>
#include <stdbool.h>

const struct curl_library *curl_library(void)
{
    static struct curl_library library;
    static bool is_loaded;
    if (is_loaded)
        return &library;
    void *handle = dlopen(CURL_SONAME, RTLD_LAZY);
    if (!handle)
        return NULL;
#define FIND(name) &&(library.name = dlsym(handle, "curl_" #name))
    is_loaded = true CURL_FUNCTIONS(FIND);
    return is_loaded ? &library : NULL;
}
