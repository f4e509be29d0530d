#include "symbol/binary.h"

#include <stdio.h>

#include "base/text.h"
#include "support/memory.h"
#include "symbol/jit_watch.h"
#include "symbol/name_source.h"

static struct function find_nothing(struct binary *binary, struct name_tables *tables UNUSED,
                                    uint64_t offset UNUSED)
{
    return function_lacking(binary, LACK_NO_SYMBOL);
}

static const struct name_source *const name_sources[BINARY_KINDS] = {
    [BINARY_FILE] = &elf_file_names,
    [BINARY_VDSO] = &vdso_names,
    [BINARY_KERNEL] = &kernel_names,
    [BINARY_MODULE] = &module_names,
    [BINARY_JIT] = &jit_names,
    [BINARY_SCRIPT] = &script_names,
    [BINARY_OTHER] = &(const struct name_source){.find = find_nothing},
};

struct binaries {
    struct binaries_options options;
    pthread_mutex_t lock; /* may be taken while a binary's is held, never the other way round */
    struct interner keys;
    VEC(struct binary *) all, of_key, spare;
    uint64_t serials, era;
    struct jit_watch *watch;
    struct interner expected_paths;
    VEC(struct build_id) expected_ids;
};

struct binaries *binaries_new(const struct binaries_options *options)
{
    struct binaries *binaries = NEW(struct binaries);
    binaries->options = *options;
    binaries->options.same_kernel |= options->live;
    binaries->options.symfs = text_copy(options->symfs ? options->symfs : "");
    binaries->options.kallsyms = options->kallsyms ? text_copy(options->kallsyms) : NULL;
    binaries->watch = jit_watch_new();
    pthread_mutex_init(&binaries->lock, NULL);
    return binaries;
}

static void binary_release(struct binary *binary)
{
    source_index_free(binary->source);
    name_tables_free(&binary->tables);
    symbol_table_free(&binary->carried);
    carried_source_free(&binary->carried_source);
    interner_free(&binary->texts);
    jit_free(binary->jit);
    image_close(&binary->image);
    pthread_mutex_destroy(&binary->lock);
    free((char *)binary->key.path);
    free(binary->name);
}

void binaries_free(struct binaries *binaries)
{
    if (!binaries)
        return;
    jit_watch_free(binaries->watch);
    VEC_EACH(binary, &binaries->all) {
        binary_release(*binary);
        free(*binary);
    }
    VEC_FREE(&binaries->all);
    VEC_FREE(&binaries->of_key);
    VEC_FREE(&binaries->spare);
    VEC_FREE(&binaries->expected_ids);
    interner_free(&binaries->keys);
    interner_free(&binaries->expected_paths);
    pthread_mutex_destroy(&binaries->lock);
    free((char *)binaries->options.symfs);
    free((char *)binaries->options.kallsyms);
    free(binaries);
}

static char *title_of(const struct binary_key *key)
{
    if (name_sources[key->kind]->title)
        return name_sources[key->kind]->title(key);
    const char *file = path_last_part(key->path);
    return text_copy_n(file, path_length_undeleted(file));
}

char *binary_name_at(const char *path)
{
    const char *file = path_last_part(path);
    struct binary_key key = {BINARY_FILE, .path = path};
    if (text_starts_with(file, "perf-") && text_ends_with(file, ".map"))
        key.kind = BINARY_JIT;
    else if (text_ends_with(file, ".ko") || strstr(file, ".ko."))
        key.kind = BINARY_MODULE;
    return text_starts_with(path, KERNEL_PATH) ? text_copy(KERNEL_PATH) : title_of(&key);
}

static void binary_start(struct binaries *binaries, struct binary *binary,
                         const struct binary_key *key)
{
    const struct binaries_options *options = &binaries->options;
    *binary = (struct binary){.owner = binaries,
                              .options = options,
                              .index = binary->index,
                              .serial = binaries->serials++,
                              .key = *key,
                              .names = name_sources[key->kind],
                              .name = title_of(key)};
    binary->key.path = text_copy(key->path);
    binary->image = (struct image){
        .path = binary->key.path,
        .root = options->symfs,
        .build_id = key->build_id,
        .inode = *options->symfs ? 0 : key->inode,
        .same_kernel = options->same_kernel,
        .may_download = !options->live, /* a recorder cannot wait for that */
    };
    pthread_mutex_init(&binary->lock, NULL);
    if (binary->names->start)
        binary->names->start(binary);
    if (binary->jit && options->live)
        jit_watch_add(binaries->watch, binary);
}

static struct binary *binary_new(struct binaries *binaries, const struct binary_key *key)
{
    struct binary *binary;
    if (binaries->spare.len) {
        binary = binaries->spare.at[--binaries->spare.len];
        binary_release(binary);
    } else {
        binary = NEW(struct binary);
        binary->index = binaries->all.len;
        VEC_PUSH(&binaries->all, binary);
    }
    binary_start(binaries, binary, key);
    return binary;
}

static uint32_t intern_key(struct interner *keys, const struct binary_key *key)
{
    struct {
        uint64_t inode;
        uint8_t kind, build_id[BUILD_ID_MAX];
        char path[];
    } * flat;
    size_t size = sizeof *flat + strlen(key->path) + 1;
    flat = allocate(size, 1);
    flat->inode = key->build_id.size ? 0 : key->inode;
    flat->kind = (uint8_t)key->kind;
    memcpy(flat->build_id, key->build_id.bytes, MIN(key->build_id.size, BUILD_ID_MAX));
    memcpy(flat->path, key->path, size - sizeof *flat);
    uint32_t number = intern_bytes(keys, flat, size);
    free(flat);
    return number;
}

struct binary *binaries_get(struct binaries *binaries, const struct binary_key *key)
{
    pthread_mutex_lock(&binaries->lock);
    uint32_t number = intern_key(&binaries->keys, key);
    if (number == binaries->of_key.len)
        VEC_PUSH(&binaries->of_key, binary_new(binaries, key));
    struct binary *binary = binaries->of_key.at[number];
    pthread_mutex_unlock(&binaries->lock);
    return binary;
}

/* It stays a binary, with no code, so that every number below the count has one. */
static void make_spare(struct binaries *binaries, struct binary *binary)
{
    binary_release(binary);
    binary_start(binaries, binary, &(struct binary_key){.kind = BINARY_OTHER, .path = ""});
    binary->is_spare = true;
    VEC_PUSH(&binaries->spare, binary);
    binaries->era++;
}

void binaries_forget(struct binaries *binaries, binary_test *is_dispensable, void *context)
{
    jit_watch_look(binaries->watch); /* which lets go of those that have ended */
    VEC_EACH(binary, &binaries->of_key)
        if (is_dispensable(context, *binary))
            make_spare(binaries, *binary);
    interner_clear(&binaries->keys);
    binaries->of_key.len = 0;
    VEC_EACH(binary, &binaries->all) {
        if ((*binary)->is_spare)
            continue;
        intern_key(&binaries->keys, &(*binary)->key);
        VEC_PUSH(&binaries->of_key, *binary);
    }
}

uint64_t binaries_era(const struct binaries *binaries)
{
    return binaries->era;
}

struct binary *binaries_kernel(struct binaries *binaries)
{
    return binaries_get(binaries, &(struct binary_key){.kind = BINARY_KERNEL, .path = KERNEL_PATH});
}

size_t binaries_count(struct binaries *binaries)
{
    pthread_mutex_lock(&binaries->lock);
    size_t count = binaries->all.len;
    pthread_mutex_unlock(&binaries->lock);
    return count;
}

struct binary *binaries_at(struct binaries *binaries, size_t index)
{
    pthread_mutex_lock(&binaries->lock);
    struct binary *binary = binaries->all.at[index];
    pthread_mutex_unlock(&binaries->lock);
    return binary;
}

void binaries_expect(struct binaries *binaries, const char *path, const struct build_id *id)
{
    pthread_mutex_lock(&binaries->lock);
    uint32_t index =
        intern(&binaries->expected_paths, text_starts_with(path, KERNEL_PATH) ? KERNEL_PATH : path);
    if (index == binaries->expected_ids.len)
        VEC_PUSH(&binaries->expected_ids, *id);
    pthread_mutex_unlock(&binaries->lock);
}

static struct build_id expected_id(struct binaries *binaries, const char *path)
{
    pthread_mutex_lock(&binaries->lock);
    uint32_t index = interner_find(&binaries->expected_paths, path, strlen(path));
    struct build_id id =
        index == NOT_INTERNED ? (struct build_id){0} : binaries->expected_ids.at[index];
    pthread_mutex_unlock(&binaries->lock);
    return id;
}

void binaries_follow_jit(struct binaries *binaries)
{
    jit_watch_look(binaries->watch);
}

size_t binary_index(const struct binary *binary)
{
    return binary->index;
}

const struct binary_key *binary_key(const struct binary *binary)
{
    return &binary->key;
}

bool binary_is(const struct binary *binary, unsigned traits)
{
    return binary->names->traits & traits;
}

const char *binary_name(const struct binary *binary)
{
    return binary->name;
}

struct image *binary_lock(struct binary *binary)
{
    pthread_mutex_lock(&binary->lock);
    if (!binary->image.build_id.size && !binary->image.file_tried)
        binary->image.build_id = expected_id(binary->owner, binary->key.path);
    if (!binary_is(binary, BINARY_IS_ELF))
        return NULL;
    image_check(&binary->image); /* a browser, too, stays open while programs are rebuilt */
    return &binary->image;
}

void binary_unlock(struct binary *binary)
{
    pthread_mutex_unlock(&binary->lock);
}

const char *binary_keep_text(struct binary *binary, const char *text)
{
    uint32_t id = intern(&binary->texts, text);
    return interned_text(&binary->texts, id);
}

struct build_id binary_build_id(struct binary *binary)
{
    struct image *image = binary_lock(binary);
    struct build_id id = binary->image.build_id;
    if (!id.size && image && (image_file(image) || image->file))
        id = image->file->build_id;
    else if (!id.size && binary->options->live && binary->names->running_build_id)
        id = binary->names->running_build_id(binary);
    binary_unlock(binary);
    return id;
}

const char *binary_absence(struct binary *binary)
{
    struct image *image = binary_lock(binary);
    const char *cause = NULL;
    if (binary_is(binary, BINARY_ON_DISK) && image->file_tried && !image_file(image) &&
        !binary->carried_source.is_given)
        cause = image->failure == IMAGE_MISSING       ? "the file is gone"
                : image->failure == IMAGE_OTHER_BUILD ? "the file is now another build"
                : image->failure == IMAGE_OVERWRITTEN ? "the file was overwritten"
                                                      : "the file cannot be read";
    binary_unlock(binary);
    return cause;
}

void binary_mapped_by(struct binary *binary, const struct file_user *user)
{
    if (!binary->options->live)
        return;
    pthread_mutex_lock(&binary->lock);
    image_used_by(&binary->image, user);
    pthread_mutex_unlock(&binary->lock);
}

void binary_put_away(struct binary *binary)
{
    pthread_mutex_lock(&binary->lock);
    source_index_free(binary->source);
    binary->source = NULL;
    name_tables_free(&binary->tables);
    binary->tables = (struct name_tables){0};
    image_close(&binary->image);
    pthread_mutex_unlock(&binary->lock);
}

void binary_anchor(struct binary *kernel, const char *symbol, uint64_t address)
{
    binary_lock(kernel);
    snprintf(kernel->anchor.name, sizeof kernel->anchor.name, "%s", symbol);
    kernel->anchor.address = *symbol ? address : 0;
    binary_unlock(kernel);
}
