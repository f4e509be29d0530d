/* libcurl, loaded on first use: with its own libraries, it takes longer than all of `stat true`. */
#pragma once

#include <curl/curl.h>

#define CURL_SONAME "libcurl.so.4"

/* clang-format off */
#define CURL_FUNCTIONS(X)                                                                        \
    X(easy_cleanup) X(easy_escape) X(easy_getinfo) X(easy_init) X(easy_perform) X(easy_setopt)   \
    X(easy_strerror) X(free) X(slist_append) X(slist_free_all) X(url) X(url_cleanup) X(url_get)  \
    X(url_set)
/* clang-format on */

struct curl_library {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* NULL if it is not installed. */
const struct curl_library *curl_library(void);
