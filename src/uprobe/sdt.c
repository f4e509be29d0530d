#include "uprobe/sdt.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/text.h"
#include "support/memory.h"
#include "symbol/elf_file.h"

enum { NOTE_STAPSDT = 3, OPERAND_MAX = 512 };

struct register_name {
    char text[8];
};

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* The kernel knows only whole registers: ax for %eax and %al, r8 for %r8d, x1 for w1. "" for one
 * that it cannot read. */
static struct register_name whole_register(const char *name)
{
    struct register_name whole = {""};
    if (matches("%r@([89]|1[0-5])?([dwb])", name))
        snprintf(whole.text, sizeof whole.text, "r%ld", strtol(name + 2, NULL, 10) & 15);
    else if (matches("%[er]@([abcd]x|[sd]i|[sb]p)", name))
        memcpy(whole.text, name + 2, 2);
    else if (matches("%@([abcd]x|[sd]i?(l)|[sb]p?(l))", name))
        memcpy(whole.text, name + 1, 2);
    else if (matches("%[abcd]l", name))
        snprintf(whole.text, sizeof whole.text, "%cx", name[1]);
    else if (matches("[xw]?([12])[0-9]", name))
        snprintf(whole.text, sizeof whole.text, "x%.2s", name + 1);
    else if (matches("[xw]30", name) || text_equal(name, "sp"))
        memcpy(whole.text, *name == 's' ? "sp" : "lr", 2);
    return whole;
}

/* "count(%rip)", "8+table(%rip)" or "table+8(%rip)". */
static void take_variable(struct probe_argument *argument, char *operand, variable_finder *find,
                          void *context)
{
    char *second = strsep(&operand, "("), *first = strsep(&second, "+");
    uint64_t distance = 0;
    bool ends_with_name = second && text_to_u64(first, &distance);
    if (second && !ends_with_name && !text_to_u64(second, &distance))
        return;
    uint64_t offset = find(context, ends_with_name ? second : first);
    if (offset)
        snprintf(argument->fetch, sizeof argument->fetch, "@+0x%" PRIx64, offset + distance);
}

/* "-16(%rbp)" or "[sp, 16]". The kernel can add no second register. */
static void take_memory(struct probe_argument *argument, char *operand)
{
    char *base = operand + 1, *distance = operand;
    operand[strlen(operand) - 1] = '\0';
    if (*operand == '[') {
        distance = base;
        strsep(&distance, ",");
    } else {
        base = operand;
        strsep(&base, "(");
    }
    int64_t offset = 0;
    struct register_name whole = whole_register(base ?: "");
    if (*whole.text && (!distance || !*distance || text_to_i64(text_trim(distance), &offset)))
        snprintf(argument->fetch, sizeof argument->fetch, "%+" PRId64 "(%%%s)", offset, whole.text);
}

static void take_argument(struct probe_argument *argument, char *text, variable_finder *find,
                          void *context)
{
    char *operand;
    long size = strtol(text, &operand, 10);
    if (*operand++ != '@' || size < -8 || size > 8 ||
        __builtin_popcountl((unsigned long)labs(size)) != 1)
        return;
    snprintf(argument->type, sizeof argument->type, "%c%d", size < 0 ? 's' : 'u',
             (int)labs(size) * 8);
    int64_t constant;
    if (text_to_i64(operand + (*operand == '$'), &constant))
        snprintf(argument->fetch, sizeof argument->fetch, "\\%" PRId64, constant);
    else if (text_ends_with(operand, "(%rip)"))
        take_variable(argument, operand, find, context);
    else if (matches("@(*[)]|[[]*[]])", operand))
        take_memory(argument, operand);
    else if (*whole_register(operand).text)
        snprintf(argument->fetch, sizeof argument->fetch, "%%%s", whole_register(operand).text);
}

void sdt_arguments_parse(struct probe_argument arguments[PROBE_ARGUMENTS_MAX], const char *text,
                         variable_finder *find, void *context)
{
    memset(arguments, 0, PROBE_ARGUMENTS_MAX * sizeof *arguments);
    for (size_t i = 0; i < PROBE_ARGUMENTS_MAX && *(text += strspn(text, " ")); i++) {
        size_t length = strcspn(text, " [");
        length += text[length] == '[' ? strcspn(text + length, "]") : 0;
        length += strcspn(text + length, " ");
        char *word = text_copy_n(text, MIN(length, OPERAND_MAX));
        take_argument(&arguments[i], word, find, context);
        free(word);
        text += length;
    }
}

/* Of data as well as code; 0 if the file does not hold it. */
static uint64_t offset_of(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return 0;
}

struct probed_code {
    const struct elf_file *file;
    uint64_t bias; /* from its addresses to its offsets */
};

/* Of two static variables with one name, there is no telling which is meant. */
static uint64_t find_variable(void *context, const char *name)
{
    const struct probed_code *code = context;
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *symbols = elf_getdata(elf_file_section(code->file, ".symtab", &header)
                                        ?: elf_file_section(code->file, ".dynsym", &header),
                                    NULL);
    uint64_t address = 0, count = 0;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        if (symbol.st_shndx &&
            text_equal(elf_strptr(code->file->elf, header.sh_link, symbol.st_name) ?: "", name)) {
            address = symbol.st_value;
            count++;
        }
    }
    return count == 1 ? address + code->bias : 0;
}

static void take_note(struct probe_sites *sites, const struct elf_file *file, struct cursor note,
                      const char *path, struct spelling *spelling)
{
    uint64_t addresses[3]; /* of the probe, of a base that tells of prelinking, of the semaphore */
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        addresses[i] = gelf_getclass(file->elf) == ELFCLASS32 ? take_u32(&note) : take_u64(&note);
    const char *provider = take_string(&note), *name = take_string(&note);
    const char *arguments = take_string(&note);
    if (note.overrun)
        return;
    GElf_Shdr base;
    uint64_t shift =
        elf_file_section(file, ".stapsdt.base", &base) ? base.sh_addr - addresses[1] : 0;
    struct probe_site site = {path, .semaphore =
                                        addresses[2] ? offset_of(file, addresses[2] + shift) : 0};
    char *whole_name = text_format("%s:%s", provider, name);
    spelling_offer(spelling, whole_name);
    if (text_equal(whole_name, spelling->typed) &&
        elf_file_offset(file, addresses[0] + shift, &site.offset)) {
        sdt_arguments_parse(site.arguments, arguments, find_variable,
                            &(struct probed_code){file, site.offset - addresses[0] - shift});
        VEC_PUSH(&sites->list, site);
    }
    free(whole_name);
}

void sdt_sites_find(struct probe_sites *sites, const char *path, struct spelling *spelling)
{
    struct elf_file *file;
    if (elf_file_open(&file, path) < 0)
        return;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".note.stapsdt", NULL), NULL);
    GElf_Nhdr header;
    size_t name_at, body_at;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name_at, &body_at));)
        if (header.n_type == NOTE_STAPSDT)
            take_note(sites, file, cursor_over((char *)data->d_buf + body_at, header.n_descsz),
                      path, spelling);
    elf_file_close(file);
}
