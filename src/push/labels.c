#include "push/labels.h"

#include <ctype.h>

#include "base/text.h"
#include "support/memory.h"
#include "support/printable.h"

/* Pyroscope takes 30 labels, some of which are tacho's and its own. A value may have 2,048 bytes,
 * and escaping can make four of one. */
enum { CHOSEN_MAX = 20, TEXT_MAX = 512, CONTAINER_ID_LENGTH = 64 };

#define SERVICE_LABEL "service_name"

char *plain_name(const char *text, const char *allowed)
{
    char *name = text_copy(text);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(allowed, *at))
            *at = '_';
    return name;
}

static struct label *label_named(const struct labels *labels, const char *name)
{
    VEC_EACH(label, &labels->list)
        if (text_equal(label->name, name))
            return label;
    return NULL;
}

static bool is_label_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *name && !isdigit((unsigned char)*name) && !text_starts_with(name, "__");
}

static int choose(struct labels *labels, const char *name, const char *value,
                  struct tacho_error *error)
{
    if (!is_label_name(name))
        return fail_with(error, -EINVAL,
                         "a label's name is of letters, digits and _, and starts with neither a "
                         "digit nor __");
    if (strlen(name) > TEXT_MAX || strlen(value) > TEXT_MAX)
        return fail_with(error, -EINVAL, "a label's name and value can have 512 bytes each");
    struct label *same = label_named(labels, name);
    if (same) {
        free(same->value);
        same->value = text_copy(value);
    } else if (labels->list.len < CHOSEN_MAX) {
        VEC_PUSH(&labels->list, {text_copy(name), text_copy(value)});
    } else {
        return fail_with(error, -EINVAL, "there can be 20 labels");
    }
    return 0;
}

int labels_parse(struct labels *labels, const char *text, struct tacho_error *error)
{
    char *copy = text_copy(text), *value = copy, *name = text_trim(strsep(&value, "="));
    int result = value && *(value = text_trim(value))
                     ? choose(labels, name, value, error)
                     : fail_with(error, -EINVAL, "a label is NAME=VALUE");
    free(copy);
    return result;
}

/* Docker, containerd, CRI-O and Podman all put the id in a folder's name. The innermost counts. */
static char *container_in(const char *cgroup)
{
    const char *id = NULL;
    for (const char *at = cgroup; *at;) {
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits == CONTAINER_ID_LENGTH)
            id = at;
        at += digits ?: 1;
    }
    return id ? text_copy_n(id, CONTAINER_ID_LENGTH) : NULL;
}

/* The innermost service of systemd's, without its instance: getty, of getty@tty1.service. */
static char *unit_in(const char *cgroup)
{
    char *copy = text_copy(cgroup), *unit = NULL;
    for (char *rest = copy, *folder; (folder = strsep(&rest, "/"));) {
        if (!text_ends_with(folder, ".service"))
            continue;
        size_t length = MIN(strcspn(folder, "@"), strlen(folder) - strlen(".service"));
        free(unit);
        unit = length ? text_copy_n(folder, length) : NULL;
    }
    free(copy);
    return unit;
}

/* The API has no way to quote what would end a value. */
static void put_label(char **list, const char *name, const char *value)
{
    char *cut = text_copy_n(value, strnlen(value, TEXT_MAX)), *safe = printable(cut, ",{}");
    text_append(list, ",", "%s=%s", name, safe);
    free(safe);
    free(cut);
}

static void put_default(char **list, const struct labels *chosen, const char *name,
                        const char *value)
{
    if (value && *value && !label_named(chosen, name))
        put_label(list, name, value);
}

char *series_name(const struct labels *chosen, const char *host, const char *service,
                  const char *cgroup)
{
    char *container = container_in(cgroup ?: ""), *unit = unit_in(cgroup ?: "");
    const struct label *chosen_service = label_named(chosen, SERVICE_LABEL);
    service = chosen_service        ? chosen_service->value
              : service && *service ? service
              : container           ? "container"
                                    : unit ?: "system";
    char *list = text_copy(""), *application = plain_name(service, "-./");
    if (!text_equal(application, service)) /* or the server makes this label itself */
        put_label(&list, SERVICE_LABEL, service);
    put_default(&list, chosen, "host", host);
    put_default(&list, chosen, "cgroup", cgroup);
    put_default(&list, chosen, "container", container);
    VEC_EACH(label, &chosen->list)
        if (label != chosen_service)
            put_label(&list, label->name, label->value);
    char *name = text_format("%s{%s}", application, list);
    free(application);
    free(list);
    free(unit);
    free(container);
    return name;
}

void labels_free(struct labels *labels)
{
    VEC_EACH(label, &labels->list) {
        free(label->name);
        free(label->value);
    }
    VEC_FREE(&labels->list);
}
