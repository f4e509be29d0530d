#include "push/server.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "push/credentials.h"
#include "push/curl_library.h"

/* A server that is merely paused has the request already, and would get it twice if tacho gave up
 * early. */
enum { CONNECT_TIMEOUT_S = 10, REQUEST_TIMEOUT_S = 60, RETRY_AFTER_MAX_S = 300 };

enum { TENANT_MAX = 150, BODY_SHOWN = 250 };

struct server {
    const struct curl_library *curl;
    const struct server_options *options;
    const char *credentials;
    char *endpoint;
    bool is_local;

    /* From the first request on, so that a process that only checks starts no TLS library. */
    CURL *connection;
    struct curl_slist *headers;
    char body[BODY_SHOWN + 1];
};

static bool is_loopback(const char *host)
{
    struct in_addr address;
    return strcasecmp(host, "localhost") == 0 || text_equal(host, "[::1]") ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static char *endpoint_of(const char *url)
{
    char *endpoint = text_copy(url);
    for (char *end = strchr(endpoint, '\0'); end[-1] == '/';)
        *--end = '\0';
    if (!text_ends_with(endpoint, "/ingest") || text_ends_with(endpoint, "//ingest"))
        text_append(&endpoint, "/", "ingest");
    return endpoint;
}

/* No message repeats a URL that is refused: it may hold a secret. */
static int take_url(struct server *server, const char *url, struct tacho_error *error)
{
    if (strpbrk(url, "@?#")) {
        error_describe(error, -EINVAL,
                       "the URL of --push may hold no user, password or query: every user can "
                       "read a command line");
        error_remedy(error, "Put credentials in " CREDENTIALS_VARIABLE
                            ", or in a file for --push-credentials.");
        return -EINVAL;
    }
    bool has_tls = strncasecmp(url, "https://", strlen("https://")) == 0;
    bool is_http = has_tls || strncasecmp(url, "http://", strlen("http://")) == 0;
    const struct curl_library *curl = server->curl;
    CURLU *parts = must_have(curl->url());
    char *host = NULL;
    bool is_valid = is_http && curl->url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                    curl->url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK;
    server->is_local = is_valid && is_loopback(host);
    curl->free(host);
    curl->url_cleanup(parts);
    if (!is_valid)
        return fail_with(error, -EINVAL, "--push needs a URL, as https://HOST[:PORT][/PATH]");
    if (server->credentials && !has_tls && !server->is_local) {
        error_describe(error, -EINVAL, "credentials are not sent in clear to another host");
        error_remedy(error, "Give --push an https:// URL.");
        return -EINVAL;
    }
    server->endpoint = endpoint_of(url);
    return 0;
}

static bool is_tenant(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("!-_.*'()", *at))
            return false;
    return *text && strlen(text) <= TENANT_MAX;
}

int server_open(struct server **out, const struct server_options *options, const char *credentials,
                struct tacho_error *error)
{
    struct server *server = *out = NEW(struct server);
    *server = (struct server){curl_library(), options, .credentials = credentials};
    if (!server->curl) {
        error_describe(error, -ENOSYS, "--push needs " CURL_SONAME ", which cannot be loaded");
        error_remedy(error, "Install libcurl4 on Debian or Ubuntu, or libcurl on Fedora.");
        return -ENOSYS;
    }
    if (options->tenant && !is_tenant(options->tenant))
        return fail_with(error, -EINVAL,
                         "--push-tenant takes up to 150 letters, digits and any of !-_.*'()");
    if (options->ca_file && access(options->ca_file, R_OK) < 0)
        return fail_system(error, -errno, "cannot read the certificates in %s", options->ca_file);
    return take_url(server, options->url, error);
}

static size_t keep_start_of_body(const char *bytes, size_t unit UNUSED, size_t size, void *body)
{
    strncat(body, bytes, MIN(size, BODY_SHOWN - strlen(body)));
    return size;
}

static void add_header(struct server *server, const char *line)
{
    server->headers = must_have(server->curl->slist_append(server->headers, line));
}

/* Unless told otherwise, libcurl checks the certificate and its name, and follows no redirect. */
static void set_up_connection(struct server *server)
{
    CURL *connection = server->connection = must_have(server->curl->easy_init());
    __auto_type set = server->curl->easy_setopt;
    add_header(server, "Content-Type: application/octet-stream");
    add_header(server, "Expect:");
    if (server->options->tenant) {
        char *line = text_format("X-Scope-OrgID: %s", server->options->tenant);
        add_header(server, line);
        free(line);
    }
    set(connection, CURLOPT_HTTPHEADER, server->headers);
    set(connection, CURLOPT_USERAGENT, "tacho/" TACHO_VERSION_TEXT);
    set(connection, CURLOPT_NOSIGNAL, 1L);
    set(connection, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    set(connection, CURLOPT_TIMEOUT, (long)REQUEST_TIMEOUT_S);
    set(connection, CURLOPT_WRITEFUNCTION, keep_start_of_body);
    set(connection, CURLOPT_WRITEDATA, server->body);
    if (server->is_local) /* a proxy would be another host */
        set(connection, CURLOPT_PROXY, "");
    if (server->options->ca_file) {
        set(connection, CURLOPT_CAINFO, server->options->ca_file);
        set(connection, CURLOPT_CAPATH, NULL);
    }
    if (server->credentials) {
        bool has_user = strchr(server->credentials, ':');
        set(connection, CURLOPT_HTTPAUTH, has_user ? CURLAUTH_BASIC : CURLAUTH_BEARER);
        set(connection, has_user ? CURLOPT_USERPWD : CURLOPT_XOAUTH2_BEARER, server->credentials);
    }
}

/* libcurl's longer messages can quote the server, or a proxy's password. */
static struct reply reply_to_failure(const struct server *server, CURLcode code)
{
    struct reply reply = {.kind = REPLY_UNAVAILABLE};
    long cause = 0;
    if (code == CURLE_COULDNT_CONNECT)
        server->curl->easy_getinfo(server->connection, CURLINFO_OS_ERRNO, &cause);
    snprintf(reply.text, sizeof reply.text, "%s",
             cause ? strerror((int)cause)
             : code == CURLE_PEER_FAILED_VERIFICATION
                 ? "its certificate is not trusted for that name (--push-ca names an authority)"
             : code == CURLE_SSL_CACERT_BADFILE
                 ? "its certificate is not trusted, as no authorities could be read (see --push-ca)"
                 : server->curl->easy_strerror(code));
    return reply;
}

static enum reply_kind kind_of_status(long status)
{
    enum { TIMED_OUT = 408, TOO_MANY_REQUESTS = 429, INTERNAL_ERROR = 500 };
    if (status / 100 == 2)
        return REPLY_ACCEPTED;
    if (status == TOO_MANY_REQUESTS || status == INTERNAL_ERROR)
        return REPLY_NOT_THIS;
    return status == TIMED_OUT || status / 100 == 5 ? REPLY_UNAVAILABLE : REPLY_REFUSED;
}

static const char *reason_for_status(struct server *server, long status)
{
    enum { UNAUTHORIZED = 401, FORBIDDEN = 403 };
    if (status / 100 == 3)
        return "tacho follows no redirect";
    if (!server->credentials) /* a server can quote those, in any encoding */
        return text_trim(server->body);
    return status == UNAUTHORIZED || status == FORBIDDEN ? "check the credentials and the tenant"
                                                         : "";
}

static struct reply reply_of_server(struct server *server)
{
    long status = 0;
    curl_off_t seconds = 0;
    server->curl->easy_getinfo(server->connection, CURLINFO_RESPONSE_CODE, &status);
    server->curl->easy_getinfo(server->connection, CURLINFO_RETRY_AFTER, &seconds);
    struct reply reply = {
        .kind = kind_of_status(status),
        .retry_after_ns = seconds > 0 ? MIN((uint64_t)seconds, RETRY_AFTER_MAX_S) * NS_PER_S : 0};
    const char *reason = reason_for_status(server, status);
    snprintf(reply.text, sizeof reply.text, *reason ? "HTTP %ld (%s)" : "HTTP %ld%s", status,
             reason);
    return reply;
}

struct reply server_post(struct server *server, const struct upload *upload)
{
    const struct curl_library *curl = server->curl;
    if (!server->connection)
        set_up_connection(server);
    char *name = must_have(curl->easy_escape(server->connection, upload->series, 0));
    char *url =
        text_format("%s?name=%s&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=tacho",
                    server->endpoint, name, upload->from, upload->until);
    curl->easy_setopt(server->connection, CURLOPT_URL, url);
    curl->easy_setopt(server->connection, CURLOPT_POSTFIELDS, upload->pprof.at);
    curl->easy_setopt(server->connection, CURLOPT_POSTFIELDSIZE, (long)upload->pprof.len);
    curl->free(name);
    free(url);
    server->body[0] = '\0';
    CURLcode code = curl->easy_perform(server->connection);
    return code == CURLE_OK ? reply_of_server(server) : reply_to_failure(server, code);
}

void server_close(struct server *server)
{
    if (!server)
        return;
    if (server->connection) {
        server->curl->easy_cleanup(server->connection);
        server->curl->slist_free_all(server->headers);
    }
    free(server->endpoint);
    free(server);
}
