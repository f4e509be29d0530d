#include "run/target/prctl_scan.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/text.h"
#include "run/target/instructions.h"
#include "run/target/programs.h"
#include "support/memory.h"
#include "symbol/plt.h"

enum { NEAR = 64 }; /* bytes of code in which a call's arguments are set up */

struct prctl_search {
    const struct elf_file *file;
    bool stock;            /* it came with the system, so it gets no benefit of the doubt */
    uint64_t got_slot;     /* of an imported prctl, or 0 */
    VEC(uint64_t) ways_in; /* addresses at which prctl can be called */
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

static void add_stubs(struct prctl_search *search)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t section = 0; search->got_slot && section < COUNT_OF(sections); section++) {
        GElf_Shdr header;
        struct plt_stub stub;
        if (!elf_file_section(search->file, sections[section], &header))
            continue;
        for (uint64_t at = header.sh_offset; at - header.sh_offset < header.sh_size &&
                                             plt_stub_at(search->file, at, &stub) && stub.end > at;
             at = stub.end)
            if (stub.got_slot == search->got_slot)
                VEC_PUSH(&search->ways_in, header.sh_addr + stub.start - header.sh_offset);
    }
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
        VEC_PUSH(&search->ways_in, nearest);
}

/* Through syscall() or inline. A static program's own prctl() is found on the way. */
static bool number_may_switch(struct prctl_search *search, const struct scanned_code *code)
{
    for (size_t at = 0; find_constant(code, SYS_prctl, &at); at += INSTRUCTION_STEP) {
        size_t entry = at;
        uint32_t option;
        if (!enters_kernel_soon(code, &entry)) {
            if (switch_is_near(code, at, NEAR) && !search->stock)
                return true;
        } else if (!option_before(code, entry, &option)) {
            add_function_around(search, code, at);
        } else if (is_switch(option)) {
            return true;
        }
    }
    return false;
}

static bool is_way_in(const struct prctl_search *search, const struct scanned_code *code, size_t at)
{
    uint64_t target;
    if (calls_through(code, at, &target))
        return target == search->got_slot &&
               !plt_stub_at(search->file, (uint64_t)(code->bytes - search->file->bytes) + at,
                            &(struct plt_stub){0});
    if (calls_address(code, at, &target))
        VEC_EACH(address, &search->ways_in)
            if (*address == target)
                return true;
    return false;
}

static bool calls_may_switch(const struct prctl_search *search, const struct scanned_code *code)
{
    if (!search->got_slot && !search->ways_in.len)
        return false;
    for (size_t at = 0; at < code->size; at += INSTRUCTION_STEP)
        if (is_way_in(search, code, at) && call_may_switch(search, code, at))
            return true;
    return false;
}

static bool arranges_signals(const struct elf_file *file)
{
    static const char *const calls[] = {"setitimer", "timer_create", "ualarm", "pthread_kill"};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (import_named(file, calls[i]))
            return true;
    return false;
}

static enum prctl_use code_prctl_use(const struct elf_file *file)
{
    const char *path = file->path;
    struct prctl_search search = {
        .file = file,
        .stock = (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/")) ||
                 text_starts_with(path, "/lib") || text_starts_with(path, "/bin/"),
        .got_slot = got_slot_of(file, import_named(file, "prctl"))};
    if (search.stock && !search.got_slot)
        return PRCTL_UNUSED;
    add_stubs(&search);
    bool by_number = false, by_call = false;
    VEC_EACH(segment, &file->code) {
        struct scanned_code code = code_of(file, segment);
        by_number = by_number || number_may_switch(&search, &code);
        by_call = by_call || calls_may_switch(&search, &code);
    }
    VEC_FREE(&search.ways_in);
    if (by_call && !by_number && search.got_slot && arranges_signals(file))
        return PRCTL_USED_AMID_SIGNALS;
    return by_call || by_number ? PRCTL_USED : PRCTL_UNUSED;
}

/* Files. */

/* As through Python's ctypes. */
static bool text_may_switch(const char *text)
{
    return text &&
           (strstr(text, "prctl(3") || (strstr(text, "prctl") && strstr(text, "PERF_EVENTS")));
}

/* Each is read once, however many runs there are. */
static struct {
    struct interner paths;
    VEC(enum prctl_use) uses;
} known;

/* `libraries` may be NULL. */
static enum prctl_use examine(const char *path, struct interner *libraries)
{
    uint32_t id = intern(&known.paths, path);
    bool is_new = id == known.uses.len;
    struct elf_file *file = NULL;
    if ((is_new || libraries) && elf_file_open(&file, path) == 0 && libraries)
        libraries_of(file, libraries);
    if (is_new) {
        char *text = file ? NULL : script_text(path);
        VEC_PUSH(&known.uses, file                    ? code_prctl_use(file)
                              : text_may_switch(text) ? PRCTL_USED
                                                      : PRCTL_UNUSED);
        free(text);
    }
    elf_file_close(file);
    return known.uses.at[id];
}

bool file_may_switch(const char *path)
{
    return examine(path, NULL) != PRCTL_UNUSED;
}

enum prctl_use command_prctl_use(char *const *command)
{
    for (char *const *word = command; *word; word++)
        if (text_may_switch(*word))
            return PRCTL_USED;
    enum prctl_use use = PRCTL_UNUSED;
    struct interner paths = {0};
    programs_among(command, &paths);
    for (uint32_t i = 0; use != PRCTL_USED && i < paths.items.len; i++)
        use = examine(interned_text(&paths, i), &paths) ?: use;
    interner_free(&paths);
    return use;
}
