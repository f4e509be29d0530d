/* A server with Pyroscope's ingest API, and one request to it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "support/bytes.h"

struct server_options {
    const char *url;
    const char *tenant, *ca_file; /* or NULL */
};

/* One profile of one series. */
struct upload {
    char *series;         /* SERVICE{LABEL=VALUE,...} */
    uint64_t from, until; /* in seconds since 1970 */
    struct bytes pprof;
};

enum reply_kind {
    REPLY_ACCEPTED,
    REPLY_REFUSED,     /* for good */
    REPLY_NOT_THIS,    /* for now, and another upload may fare better */
    REPLY_UNAVAILABLE, /* for now */
};

enum { REPLY_TEXT_SIZE = 320 };

struct reply {
    enum reply_kind kind;
    uint64_t retry_after_ns;    /* if the server has said */
    char text[REPLY_TEXT_SIZE]; /* what went wrong */
};

struct server;

/* Loads libcurl and checks the options, without using the network. The credentials, or NULL, must
 * be there for each request. */
int server_open(struct server **out, const struct server_options *options, const char *credentials,
                struct tacho_error *error);

/* Takes a minute at most. */
struct reply server_post(struct server *server, const struct upload *upload);

void server_close(struct server *server);
