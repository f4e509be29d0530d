#include "run/target/prctl_scan.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "run/target/instructions.h"
#include "run/target/programs.h"
#include "support/memory.h"
#include "symbol/plt.h"

enum { NEAR = 64 }; /* bytes of code in which a call's arguments are set up */

struct callee {
    uint64_t got_slot;     /* if it is imported, or 0 */
    VEC(uint64_t) ways_in; /* addresses at which it can be called */
};

struct prctl_search {
    const struct elf_file *file;
    bool stock; /* it came with the system, so it gets no benefit of the doubt */
    struct callee prctl, syscall;
};

static bool is_switch(uint32_t option)
{
    return option == PR_TASK_PERF_EVENTS_ENABLE || option == PR_TASK_PERF_EVENTS_DISABLE;
}

static struct scanned_code code_of(const struct elf_file *file, const struct segment *segment)
{
    bool whole = segment->offset <= file->size && segment->size <= file->size - segment->offset;
    return (struct scanned_code){file->bytes + (whole ? segment->offset : 0),
                                 whole ? segment->size : 0, segment->address};
}

/* Whether either option is put in a register around there, or worked out from a condition. */
static bool switch_is_near(const struct scanned_code *code, size_t at, size_t after)
{
    struct constant constant;
    for (size_t i = at - MIN(at, NEAR); i < MIN(at + after, code->size); i += INSTRUCTION_STEP)
        if ((loads_constant(code, i, &constant) || adds_constant(code, i, &constant)) &&
            is_switch(constant.value))
            return true;
    return false;
}

/* The constant that is last put in the first argument before `at`, since the call before. */
static bool option_before(const struct scanned_code *code, size_t at, uint32_t *option)
{
    struct constant constant;
    uint64_t target;
    for (size_t i = at; i > at - MIN(at, NEAR);) {
        i -= INSTRUCTION_STEP;
        if (calls_address(code, i, &target) && target - code->address < code->size)
            return false;
        if (loads_constant(code, i, &constant) && constant.reg == FIRST_ARGUMENT) {
            *option = constant.value;
            return true;
        }
    }
    return false;
}

static bool call_may_switch(const struct prctl_search *search, const struct scanned_code *code,
                            size_t at)
{
    uint32_t option;
    if (option_before(code, at, &option))
        return is_switch(option);
    return !search->stock || switch_is_near(code, at, 0);
}

/* Imports. */

/* Its index among the dynamic symbols, or 0. */
static size_t import_named(const struct elf_file *file, const char *name)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF &&
            text_equal(elf_strptr(file->elf, header.sh_link, symbol.st_name) ?: "", name))
            return (size_t)i;
    return 0;
}

static uint64_t got_slot_of(const struct elf_file *file, size_t symbol)
{
    static const char *const sections[] = {".rela.plt", ".rela.dyn"};
    for (size_t section = 0; symbol && section < COUNT_OF(sections); section++) {
        Elf_Data *all = elf_getdata(elf_file_section(file, sections[section], NULL), NULL);
        GElf_Rela one;
        for (int i = 0; all && gelf_getrela(all, i, &one); i++)
            if (GELF_R_SYM(one.r_info) == symbol)
                return one.r_offset;
    }
    return 0;
}

static struct callee imported(const struct elf_file *file, const char *name)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    struct callee callee = {.got_slot = got_slot_of(file, import_named(file, name))};
    for (size_t section = 0; callee.got_slot && section < COUNT_OF(sections); section++) {
        GElf_Shdr header;
        struct plt_stub stub;
        if (!elf_file_section(file, sections[section], &header))
            continue;
        for (uint64_t at = header.sh_offset; at - header.sh_offset < header.sh_size &&
                                             plt_stub_at(file, at, &stub) && stub.end > at;
             at = stub.end)
            if (stub.got_slot == callee.got_slot)
                VEC_PUSH(&callee.ways_in, header.sh_addr + stub.start - header.sh_offset);
    }
    return callee;
}

static bool calls(const struct elf_file *file, const struct scanned_code *code, size_t at,
                  const struct callee *callee)
{
    uint64_t target;
    if (calls_through(code, at, &target))
        return target == callee->got_slot &&
               !plt_stub_at(file, (uint64_t)(code->bytes - file->bytes) + at,
                            &(struct plt_stub){0});
    if (calls_address(code, at, &target))
        VEC_EACH(address, &callee->ways_in)
            if (*address == target)
                return true;
    return false;
}

/* The system call's number. */

static bool enters_kernel_soon(const struct scanned_code *code, size_t *at)
{
    for (size_t end = MIN(*at + NEAR, code->size); *at < end; *at += INSTRUCTION_STEP)
        if (enters_kernel(code, *at))
            return true;
    return false;
}

/* Where the function around `inside` starts: the nearest place before it that something calls. */
static void add_function_around(struct prctl_search *search, const struct scanned_code *code,
                                size_t inside)
{
    uint64_t address = code->address + inside, nearest = 0, target;
    for (size_t at = 0; at < code->size; at += INSTRUCTION_STEP)
        if (calls_address(code, at, &target) && address - target < 4 * NEAR)
            nearest = MAX(nearest, target);
    if (nearest)
        VEC_PUSH(&search->prctl.ways_in, nearest);
}

static bool is_go(const struct elf_file *file)
{
    return elf_file_section(file, ".go.buildinfo", NULL);
}

/* Whether the constant at `at` may be the first argument of syscall(), or of Go's like. As a line
 * number or an error code, it is in most large programs. */
static bool goes_to_syscall(const struct prctl_search *search, const struct scanned_code *code,
                            size_t at)
{
    struct constant number;
    loads_constant(code, at, &number);
    if (is_go(search->file) && number.reg == FIRST_ARGUMENT_IN_GO)
        return true;
    if (number.reg != FIRST_ARGUMENT)
        return false;
    uint64_t target;
    for (size_t end = MIN(at + NEAR, code->size); search->syscall.got_slot && at < end;
         at += INSTRUCTION_STEP)
        if (calls_through(code, at, &target) ||
            (calls_address(code, at, &target) && target - code->address < code->size))
            return calls(search->file, code, at, &search->syscall);
    return true;
}

/* Through syscall() or inline. A static program's own prctl() is found on the way. */
static bool number_may_switch(struct prctl_search *search, const struct scanned_code *code)
{
    for (size_t at = 0; find_constant(code, SYS_prctl, &at); at += INSTRUCTION_STEP) {
        size_t entry = at;
        uint32_t option;
        if (!enters_kernel_soon(code, &entry)) {
            if (!search->stock && switch_is_near(code, at, NEAR) &&
                goes_to_syscall(search, code, at))
                return true;
        } else if (!option_before(code, entry, &option)) {
            add_function_around(search, code, at);
        } else if (is_switch(option)) {
            return true;
        }
    }
    return false;
}

static bool calls_may_switch(const struct prctl_search *search, const struct scanned_code *code)
{
    if (!search->prctl.got_slot && !search->prctl.ways_in.len)
        return false;
    for (size_t at = 0; at < code->size; at += INSTRUCTION_STEP)
        if (calls(search->file, code, at, &search->prctl) && call_may_switch(search, code, at))
            return true;
    return false;
}

/* Signals. */

static bool imports_any(const struct elf_file *file, const char *const *names)
{
    for (; *names; names++)
        if (import_named(file, *names))
            return true;
    return false;
}

static bool makes_system_call(const struct scanned_code *code, uint8_t number)
{
    for (size_t at = 0, entry; find_constant(code, number, &at); at += INSTRUCTION_STEP)
        if (entry = at, enters_kernel_soon(code, &entry))
            return true;
    return false;
}

/* Every static program can set a handler, so only a timer shows that it does. Go's handlers all
 * have SA_RESTART, as have those of signal(). */
static void find_signals(const struct elf_file *file, struct prctl_use *use)
{
    use->has_timers = imports_any(
        file, (const char *[]){"setitimer", "timer_create", "ualarm", "pthread_kill", NULL});
    if (use->switches && !elf_file_section(file, ".interp", NULL) && !is_go(file))
        VEC_EACH(segment, &file->code) {
            struct scanned_code code = code_of(file, segment);
            use->has_timers = use->has_timers || makes_system_call(&code, SYS_setitimer) ||
                              makes_system_call(&code, SYS_timer_create);
        }
    use->has_handlers =
        use->has_timers ||
        (!is_go(file) &&
         imports_any(file, (const char *[]){"sigaction", "__sysv_signal", "siginterrupt", NULL}));
}

static struct prctl_use code_prctl_use(const struct elf_file *file)
{
    const char *path = file->path;
    struct prctl_search search = {
        .file = file,
        .stock = (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")) ||
                 text_starts_with(path, "/lib") || text_starts_with(path, "/bin/"),
        .prctl = imported(file, "prctl")};
    if (search.stock && !search.prctl.got_slot)
        return (struct prctl_use){0};
    search.syscall = imported(file, "syscall");
    bool by_number = false, by_call = false;
    VEC_EACH(segment, &file->code) {
        struct scanned_code code = code_of(file, segment);
        by_number = by_number || number_may_switch(&search, &code);
        by_call = by_call || calls_may_switch(&search, &code);
    }
    VEC_FREE(&search.prctl.ways_in);
    VEC_FREE(&search.syscall.ways_in);
    struct prctl_use use = {.switches = by_call || by_number,
                            .bypasses_libc = by_number || (by_call && !search.prctl.got_slot)};
    if (use.switches || !search.stock)
        find_signals(file, &use);
    return use;
}

/* Files. */

/* As through Python's ctypes. */
static struct prctl_use text_prctl_use(const char *text)
{
    bool switches =
        text && (strstr(text, "prctl(3") || (strstr(text, "prctl") && strstr(text, "PERF_EVENTS")));
    return (struct prctl_use){switches, switches,
                              .has_handlers = switches && strstr(text, "signal")};
}

/* Each is read once, however many runs there are. */
static struct {
    struct interner paths;
    VEC(struct prctl_use) uses;
} known;

/* `libraries` may be NULL. */
static struct prctl_use examine(const char *path, struct interner *libraries)
{
    uint32_t id = intern(&known.paths, path);
    bool is_new = id == known.uses.len;
    struct elf_file *file = NULL;
    if ((is_new || libraries) && elf_file_open(&file, path) == 0 && libraries)
        libraries_of(file, libraries);
    if (is_new) {
        char *text = file ? NULL : script_text(path);
        VEC_PUSH(&known.uses, file ? code_prctl_use(file) : text_prctl_use(text));
        free(text);
    }
    elf_file_close(file);
    return known.uses.at[id];
}

bool file_may_switch(const char *path)
{
    return examine(path, NULL).switches;
}

static void add_use(struct prctl_use *sum, struct prctl_use use)
{
    sum->switches |= use.switches;
    sum->bypasses_libc |= use.bypasses_libc;
    sum->has_handlers |= use.has_handlers;
    sum->has_timers |= use.has_timers;
}

struct prctl_use command_prctl_use(char *const *command)
{
    struct prctl_use use = {0};
    for (char *const *word = command; *word; word++)
        add_use(&use, text_prctl_use(*word));
    struct interner paths = {0};
    programs_among(command, &paths);
    for (uint32_t i = 0; i < paths.items.len; i++)
        add_use(&use, examine(interned_text(&paths, i), &paths));
    interner_free(&paths);
    return use;
}
