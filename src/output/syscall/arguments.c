#include "output/syscall/arguments.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>

#include "base/text.h"
#include "output/term/padded.h"
#include "support/printable.h"

enum argument_form {
    AS_LONG,
    AS_INT,
    AS_UNSIGNED,
    AS_POINTER,
    AS_HEX,
    AS_HEX_INT,
    AS_MODE,
    AS_FOLDER,
    AS_OPEN_FLAGS,
    AS_PROTECTION,
    AS_MAP_FLAGS,
};

struct flag_name {
    uint32_t bits;
    char name[20];
};

#define FLAG(name)  \
    {               \
        name, #name \
    }

/* Those that hold others come first. */
static const struct flag_name open_flags[] = {
    FLAG(O_WRONLY),    FLAG(O_RDWR),     FLAG(O_CREAT),
    FLAG(O_EXCL),      FLAG(O_NOCTTY),   FLAG(O_TRUNC),
    FLAG(O_APPEND),    FLAG(O_NONBLOCK), FLAG(O_SYNC),
    FLAG(O_DSYNC),     FLAG(O_DIRECT),   FLAG(O_TMPFILE),
    FLAG(O_DIRECTORY), FLAG(O_NOFOLLOW), FLAG(O_NOATIME),
    FLAG(O_CLOEXEC),   FLAG(O_PATH),     {0},
};
static const struct flag_name protections[] = {
    FLAG(PROT_READ), FLAG(PROT_WRITE), FLAG(PROT_EXEC), {0}};
static const struct flag_name map_flags[] = {
    FLAG(MAP_SHARED),
    FLAG(MAP_PRIVATE),
    FLAG(MAP_FIXED),
    FLAG(MAP_ANONYMOUS),
    FLAG(MAP_DENYWRITE),
    FLAG(MAP_NORESERVE),
    FLAG(MAP_POPULATE),
    FLAG(MAP_LOCKED),
    FLAG(MAP_STACK),
    FLAG(MAP_HUGETLB),
    {0},
};

/* The kernel's types say little, so the names of the call and of the argument come first. */
static enum argument_form form_of(const char *call, const struct trace_field *field)
{
    static const struct {
        char call[16], argument[32];
        enum argument_form form;
    } rules[] = {
        {"open?(at)", "flags", AS_OPEN_FLAGS}, {"mmap", "flags", AS_MAP_FLAGS},
        {"*", "prot", AS_PROTECTION},          {"*", "?(old|new)dfd", AS_FOLDER},
        {"*", "?(old|new)fd", AS_INT},         {"*", "@(*addr|start|brk|newsp)", AS_POINTER},
        {"ioctl", "cmd", AS_HEX_INT},          {"*", "@(arg*|tls)", AS_HEX},
    };
    const char *type = field->declared + (text_starts_with(field->declared, "const ") ? 6 : 0);
    if (trace_field_is_pointer(field))
        return AS_POINTER;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (fnmatch(rules[i].call, call, FNM_EXTMATCH) == 0 &&
            fnmatch(rules[i].argument, field->name, FNM_EXTMATCH) == 0)
            return rules[i].form;
    bool is_int =
        fnmatch("@(int|?(__)s32|pid_t|clockid_t|timer_t|key_t|mqd_t)", type, FNM_EXTMATCH) == 0;
    bool is_unsigned = fnmatch("@(unsigned?( int)|?(__)u32|[ug]id_t)", type, FNM_EXTMATCH) == 0;
    if (strstr(field->name, "flag") || strstr(field->name, "mask"))
        return is_int || is_unsigned ? AS_HEX_INT : AS_HEX;
    return text_equal(type, "umode_t") ? AS_MODE
           : is_int                    ? AS_INT
           : is_unsigned               ? AS_UNSIGNED
                                       : AS_LONG;
}

struct argument_styles argument_styles_of(const char *name, const struct trace_layout *signature)
{
    const struct trace_field *field = trace_layout_find(signature, "__syscall_nr");
    struct argument_styles styles = {
        .is_known = field,
        .returns_address = fnmatch("@(mmap?(2)|mremap|brk|shmat)", name, FNM_EXTMATCH) == 0};
    while (field && ++field < signature->fields.at + signature->fields.len &&
           field->type == TRACE_NUMBER && styles.count < SYSCALL_ARGUMENTS) {
        struct argument_style *style = &styles.of[styles.count];
        char *safe = printable(field->name, "");
        snprintf(style->label, sizeof style->label, "%s%s: ", styles.count++ ? ", " : "", safe);
        snprintf(style->text_field, sizeof style->text_field, "__%s_val", field->name);
        style->form = form_of(name, field);
        free(safe);
    }
    return styles;
}

static void put_hex(struct bytes *out, uint64_t value)
{
    put_text(out, value ? "0x" : "");
    put_number(out, value, 16, ' ', 0);
}

static void put_signed(struct bytes *out, int64_t value)
{
    put_text(out, value < 0 ? "-" : "");
    put_number(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, ' ', 0);
}

/* `first` comes before them, unless it is empty. */
static void put_flags(struct bytes *out, const char *first, const struct flag_name *flag,
                      uint32_t value)
{
    size_t start = out->len;
    put_text(out, first);
    for (; flag->bits; flag++) {
        if ((value & flag->bits) != flag->bits)
            continue;
        put_text(out, out->len > start ? "|" : "");
        put_text(out, flag->name);
        value &= ~flag->bits;
    }
    if (value || out->len == start) {
        put_text(out, out->len > start ? "|" : "");
        put_hex(out, value);
    }
}

static void put_value(struct bytes *out, enum argument_form form, uint64_t value)
{
    uint32_t half = (uint32_t)value;
    if (form == AS_POINTER && !value) {
        put_text(out, "NULL");
    } else if (form == AS_FOLDER && (int32_t)half == AT_FDCWD) {
        put_text(out, "AT_FDCWD");
    } else if (form == AS_POINTER || form == AS_HEX || form == AS_HEX_INT) {
        put_hex(out, form == AS_HEX_INT ? half : value);
    } else if (form == AS_MODE) {
        put_text(out, (uint16_t)half ? "0" : "");
        put_number(out, (uint16_t)half, 8, ' ', 0);
    } else if (form == AS_OPEN_FLAGS) {
        put_flags(out, half & O_ACCMODE ? "" : "O_RDONLY", open_flags, half);
    } else if (form == AS_PROTECTION) {
        put_flags(out, half ? "" : "PROT_NONE", protections, half);
    } else if (form == AS_MAP_FLAGS) {
        put_flags(out, "", map_flags, half);
    } else {
        put_signed(out, form == AS_LONG       ? (int64_t)value
                        : form == AS_UNSIGNED ? (int64_t)half
                                              : (int32_t)half);
    }
}

static bool put_copied_text(struct bytes *out, const struct argument_style *style,
                            const struct syscall *call)
{
    const struct trace_field *field =
        call->layout ? trace_layout_find(call->layout, style->text_field) : NULL;
    if (!field)
        return false;
    char *text = trace_field_text(field, cursor_over(call->raw.at, call->raw.len));
    char *safe = printable(text, "\"\\");
    put_u8(out, '"');
    put_text(out, safe);
    put_u8(out, '"');
    free(safe);
    free(text);
    return true;
}

void put_arguments(struct bytes *out, const struct argument_styles *styles,
                   const struct syscall *call)
{
    if (!call->has_entry) {
        put_text(out, "...");
        return;
    }
    for (size_t i = 0; !styles->is_known && i < SYSCALL_ARGUMENTS; i++) {
        put_text(out, i ? ", " : "");
        put_hex(out, call->arguments[i]);
    }
    for (size_t i = 0; i < styles->count; i++) {
        put_text(out, styles->of[i].label);
        if (!call->arguments[i] || !put_copied_text(out, &styles->of[i], call))
            put_value(out, styles->of[i].form, call->arguments[i]);
    }
}

void put_result(struct bytes *out, const struct argument_styles *styles, const struct syscall *call)
{
    int32_t error = syscall_error(call);
    if (!call->has_exit) {
        put_u8(out, '?');
    } else if (error) {
        put_text(out, "-1 ");
        put_text(out, error_name(error).name);
        put_text(out, " (");
        put_text(out, error_meaning(error));
        put_u8(out, ')');
    } else {
        put_value(out, styles->returns_address ? AS_HEX : AS_LONG, (uint64_t)call->result);
    }
}
