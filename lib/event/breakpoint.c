#include "event/breakpoint.h"

#include <ctype.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"

static const char PREFIX[] = "mem:";

bool breakpoint_is_written(const char *head)
{
    return strncasecmp(head, PREFIX, strlen(PREFIX)) == 0;
}

static bool take_number(const char **at, uint64_t *number)
{
    char digits[32];
    int length = (int)strcspn(*at, "/:");
    if (snprintf(digits, sizeof digits, "%.*s", length, *at) >= (int)sizeof digits ||
        !text_to_u64(digits, number))
        return false;
    *at += length;
    return true;
}

/* 0 if no access is written here. */
static uint32_t take_access(const char **at)
{
    size_t length = strcspn(*at + 1, ":");
    if (!length || strspn(*at + 1, "rwxRWX") != length)
        return 0;
    uint32_t access = 0;
    for (size_t i = 1; i <= length; i++) {
        int letter = tolower((unsigned char)(*at)[i]);
        access |= letter == 'r'   ? HW_BREAKPOINT_R
                  : letter == 'w' ? HW_BREAKPOINT_W
                                  : HW_BREAKPOINT_X;
    }
    *at += 1 + length;
    return access;
}

static uint64_t default_length(uint32_t access)
{
#ifdef __x86_64__
    if (access == HW_BREAKPOINT_X)
        return sizeof(long); /* the only length that x86 takes for an instruction */
#endif
    (void)access;
    return HW_BREAKPOINT_LEN_4;
}

int breakpoint_parse(const struct event_source *source, struct token head,
                     struct perf_event_attr *attr, struct token *modifiers)
{
    const char *at = head.text + strlen(PREFIX);
    uint64_t address, length = 0;
    if (!take_number(&at, &address))
        return fail_at(source, head.at + strlen(PREFIX), -EINVAL,
                       "expected an address, as in mem:0x601040/8:w");

    size_t place = head.at + (size_t)(at - head.text) + 1;
    if (*at == '/') {
        at++;
        if (!take_number(&at, &length) || length < 1 || length > HW_BREAKPOINT_LEN_8)
            return fail_at(source, place, -EINVAL, "a breakpoint covers from 1 to 8 bytes");
    }
    place = head.at + (size_t)(at - head.text) + 1;
    uint32_t access = *at ? take_access(&at) : 0;
    if (access & HW_BREAKPOINT_X && access != HW_BREAKPOINT_X)
        return fail_at(source, place, -EINVAL,
                       "a breakpoint watches execution (x) or data (r, w), not both");
    if (*at)
        *modifiers = (struct token){at + 1, head.at + (size_t)(at + 1 - head.text)};

    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_addr = address;
    attr->bp_type = access ?: HW_BREAKPOINT_RW;
    attr->bp_len = length ?: default_length(access);
    return 0;
}

const char *breakpoint_access(const struct perf_event_attr *attr)
{
    switch (attr->bp_type) {
    case HW_BREAKPOINT_R:
        return "r";
    case HW_BREAKPOINT_W:
        return "w";
    case HW_BREAKPOINT_X:
        return "x";
    default:
        return "rw";
    }
}
