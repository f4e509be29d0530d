#include "symbol/source.h"

#include <ctype.h>
#include <dwarf.h>

#include "base/text.h"
#include "support/memory.h"
#include "symbol/go_file.h"
#include "symbol/name_query.h"
#include "symbol/name_source.h"
#include "symbol/qualified_names.h"
#include "symbol/scopes.h"

struct unit {
    Dwarf_Die entry;
    struct scopes scopes;
    bool loaded, is_cpp;
    struct map bodies; /* from a function's declaration to its own code; filled when first wanted */
};

struct source_index {
    VEC(struct unit) units;
    struct nested_ranges ranges;
    struct map paths; /* from libdw's spelling of a file, by its address, to the whole path */
    struct qualified_names names;
};

/* The frames at an address, as they are being found. */
struct answer {
    struct source_frame *frames;
    size_t count;
    uint64_t bodies[INLINE_DEPTH_MAX]; /* offsets whose symbols would name them better, or 0 */
};

/* Reads one entry of each unit. .debug_aranges would be quicker, but clang leaves it out. */
static struct source_index *source_index_new(Dwarf *dwarf)
{
    struct source_index *index = NEW(struct source_index);
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        if (entry.addr && nested_ranges_add(&index->ranges, &entry, (uint32_t)index->units.len))
            VEC_PUSH(&index->units, {.entry = entry});
    nested_ranges_sort(&index->ranges);
    return index;
}

void source_index_free(struct source_index *index)
{
    if (!index)
        return;
    VEC_EACH(unit, &index->units) {
        scopes_free(&unit->scopes);
        map_free(&unit->bodies);
    }
    qualified_names_free(&index->names);
    VEC_FREE(&index->units);
    VEC_FREE(&index->ranges.all);
    map_free(&index->paths);
    free(index);
}

static struct unit *unit_at(struct binary *binary, Dwarf *dwarf, uint64_t address)
{
    if (!binary->source)
        binary->source = source_index_new(dwarf);
    uint32_t number = nested_ranges_find(&binary->source->ranges, address);
    if (number == NO_SCOPE)
        return NULL;
    struct unit *unit = &binary->source->units.at[number];
    if (!unit->loaded) {
        scopes_load(&unit->scopes, &binary->image, &unit->entry);
        Dwarf_Die whole; /* a skeleton does not say its language */
        unit->is_cpp = unit->scopes.all.len &&
                       dwarf_diecu(&unit->scopes.all.at->entry, &whole, NULL, NULL) &&
                       is_cpp_unit(&whole);
    }
    unit->loaded = true;
    return unit;
}

static const char *whole_path(struct binary *binary, struct unit *unit, const char *file)
{
    if (!file || *file == '/')
        return file;
    uint64_t *kept = map_at(&binary->source->paths, (uintptr_t)file);
    if (!*kept) {
        Dwarf_Attribute room;
        const char *folder = dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_comp_dir, &room));
        bool has_folder =
            !folder || (text_starts_with(file, folder) && file[strlen(folder)] == '/');
        char *path = has_folder ? text_copy(file) : text_format("%s/%s", folder, file);
        *kept = (uintptr_t)binary_keep_text(binary, path);
        free(path);
    }
    return (const char *)*kept;
}

static void set_line(struct binary *binary, struct unit *unit, uint64_t address,
                     struct source_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->entry, address);
    int line;
    if (dwarf_lineno(row, &line) != 0)
        return;
    frame->file = whole_path(binary, unit, dwarf_linesrc(row, NULL, NULL));
    frame->line = (unsigned)line;
}

static void set_call_site(struct binary *binary, struct unit *unit, struct scope *callee,
                          struct source_frame *frame)
{
    Dwarf_Attribute room;
    Dwarf_Word number;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(&callee->entry, DW_AT_call_file, &room), &number) == 0 &&
        dwarf_getsrcfiles(&unit->entry, &files, NULL) == 0)
        frame->file = whole_path(binary, unit, dwarf_filesrc(files, number, NULL, NULL));
    if (dwarf_formudata(dwarf_attr(&callee->entry, DW_AT_call_line, &room), &number) == 0)
        frame->line = (unsigned)number;
}

static void find_bodies(struct unit *unit)
{
    VEC_EACH(scope, &unit->scopes.all) {
        Dwarf_Addr base, start, end;
        if (scope->caller == NO_SCOPE && dwarf_ranges(&scope->entry, 0, &base, &start, &end) > 0)
            *map_at(&unit->bodies, (uintptr_t)declaration_of(scope->entry).addr) = start;
    }
}

/* The offset of the code that an inlined function also has out of line, or 0. */
static uint64_t body_of(struct binary *binary, struct unit *unit, const struct scope *call)
{
    if (!unit->bodies.len)
        find_bodies(unit);
    const uint64_t *address = map_find(&unit->bodies, (uintptr_t)declaration_of(call->entry).addr);
    uint64_t offset;
    return address && elf_file_offset(binary->image.file, *address, &offset) ? offset : 0;
}

static void find_frames(struct binary *binary, struct unit *unit, uint64_t address, bool with_lines,
                        struct answer *answer)
{
    struct source_frame frame = {0};
    if (with_lines)
        set_line(binary, unit, address, &frame);
    for (uint32_t number = nested_ranges_find(&unit->scopes.ranges, address); number != NO_SCOPE;) {
        struct scope *scope = &unit->scopes.all.at[number];
        frame.function = scope_name(scope);
        bool is_bare = unit->is_cpp && scope->caller != NO_SCOPE && frame.function &&
                       !text_starts_with(frame.function, "_Z");
        if (is_bare)
            frame.function = qualified_name(&binary->source->names, scope->entry);
        /* Past the limit, the outermost takes the last place. */
        answer->count = MIN(answer->count + 1, INLINE_DEPTH_MAX);
        answer->frames[answer->count - 1] = frame;
        answer->bodies[answer->count - 1] = is_bare ? body_of(binary, unit, scope) : 0;
        frame = (struct source_frame){0};
        number = scope->caller;
        if (with_lines && number != NO_SCOPE)
            set_call_site(binary, unit, scope, &frame);
    }
    if (!answer->count && frame.file)
        answer->frames[answer->count++] = frame;
}

/* Only the very name of its symbol is sure to put a function's inlined calls in one row with it. */
static void name_after_body(struct binary *binary, uint64_t body, struct source_frame *frame)
{
    struct function function;
    if (!binary_function(binary, body, &function) || !text_starts_with(function.name, "_Z"))
        return;
    frame->function = function.name;
    const char *mark = copy_mark(function.name);
    if (!mark)
        return;
    char *original = text_copy_n(function.name, (size_t)(mark - function.name));
    binary_lock(binary);
    frame->function = binary_keep_text(binary, original);
    binary_unlock(binary);
    free(original);
}

/* Assembly has lines but no functions, and C++ gives those of one file no mangled names. */
static void improve_name(struct binary *binary, uint64_t offset, struct source_frame *outermost)
{
    struct function function;
    if (outermost->function && text_starts_with(outermost->function, "_Z"))
        return;
    if (binary_function(binary, offset, &function) &&
        (!outermost->function || text_starts_with(function.name, "_Z")))
        outermost->function = function.name;
}

/* Go's own table survives stripping, and is much quicker to read than its DWARF. */
static size_t go_frames_at(struct binary *binary, uint64_t offset, bool with_lines,
                           struct source_frame *frames)
{
    struct image *image = binary_lock(binary);
    struct elf_file *file = image ? image_file(image) : NULL;
    struct go_function function;
    uint64_t address;
    size_t count = file && elf_file_go_function(file, offset, &address, &function)
                       ? go_source(file->go_table, &function, address, with_lines, frames)
                       : 0;
    for (struct source_frame *frame = frames; frame < frames + count; frame++) {
        frame->function = binary_keep_text(binary, frame->function);
        frame->file = frame->file ? binary_keep_text(binary, frame->file) : NULL;
    }
    binary_unlock(binary);
    return count;
}

static size_t frames_at(struct binary *binary, uint64_t offset, bool with_lines,
                        struct source_frame *frames)
{
    if (binary->names->describe)
        return with_lines ? binary->names->describe(binary, offset, frames) : 0;
    size_t count = binary_carried_source(binary, offset, with_lines, frames)
                       ?: go_frames_at(binary, offset, with_lines, frames);
    if (count)
        return count;
    struct image *image = binary_lock(binary);
    Dwarf *dwarf = image ? image_dwarf(image) : NULL;
    uint64_t address;
    struct unit *unit = dwarf && elf_file_address(image->file, offset, &address)
                            ? unit_at(binary, dwarf, address)
                            : NULL;
    struct answer answer = {.frames = frames};
    if (unit)
        find_frames(binary, unit, address, with_lines, &answer);
    binary_unlock(binary);
    for (size_t i = 0; i + 1 < answer.count; i++)
        if (answer.bodies[i])
            name_after_body(binary, answer.bodies[i], &frames[i]);
    if (answer.count)
        improve_name(binary, offset, &frames[answer.count - 1]);
    return answer.count;
}

size_t binary_source(struct binary *binary, uint64_t offset,
                     struct source_frame frames[INLINE_DEPTH_MAX])
{
    return frames_at(binary, offset, true, frames);
}

size_t binary_inlines(struct binary *binary, uint64_t offset,
                      struct source_frame frames[INLINE_DEPTH_MAX])
{
    return frames_at(binary, offset, false, frames);
}

bool binary_may_have_source(struct binary *binary)
{
    if (binary->names->describe || binary_has_carried_source(binary))
        return true;
    struct image *image = binary_lock(binary);
    struct elf_file *file = image ? image_file(image) : NULL;
    bool may = file && (elf_file_go_table(file) || image_dwarf(image));
    binary_unlock(binary);
    return may;
}

bool binary_may_inline(struct binary *binary, const char *name)
{
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_')
            return true;
    if (binary_has_carried_source(binary))
        return true;
    struct image *image = binary_lock(binary);
    bool lacks = image && image_dwarf_lacks(image, name);
    binary_unlock(binary);
    return !lacks;
}
