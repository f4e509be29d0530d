#include "symbol/jit_map.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/memory.h"
#include "symbol/lines.h"

enum { FINGERPRINT_SIZE = 512 };

/* A file's time may be that of the last timer tick. */
#define FILE_TIME_ERROR_NS (10 * NS_PER_MS)

/* Of both ends of what has been read, which appending leaves alone. */
static uint64_t fingerprint(const struct jit_map *map)
{
    char ends[2][FINGERPRINT_SIZE] = {0};
    size_t size = MIN(map->position, FINGERPRINT_SIZE);
    if (pread(map->file.fd, ends[0], size, 0) < 0 ||
        pread(map->file.fd, ends[1], size, (off_t)(map->position - size)) < 0)
        return 0;
    return hash_bytes(ends, sizeof ends);
}

/* The file's last write, on the samples' clock. */
static uint64_t time_of_write(const struct stat *status, uint64_t now)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    double age = difftime(wall.tv_sec, status->st_mtim.tv_sec) * (double)NS_PER_S +
                 (double)(wall.tv_nsec - status->st_mtim.tv_nsec);
    return age <= 0 ? now : age >= (double)now ? 0 : now - (uint64_t)age;
}

/* New lines were written between the last look and the file's time, the last of them just then.
 * The others get the earlier time: code is announced before it runs, and what it replaces has
 * seldom run until the last moment. So each entry is held back until it is known to be not last. */
struct map_reading {
    struct jit_map *map;
    struct jit_code *code;
    struct jit_entry held;
    char *name;        /* of that */
    uint64_t position; /* as the last line was visited, or all ones if it was no entry */
};

static void add_held(struct map_reading *reading, uint64_t time)
{
    struct jit_map *map = reading->map;
    if (!reading->name)
        return;
    /* A line that has grown takes the very place of its beginning. */
    reading->held.time = map->has_unended_line ? map->unended_time : time;
    reading->held.name = reading->name;
    map->has_unended_line = false;
    jit_code_add(reading->code, reading->held);
    free(reading->name);
}

static bool take_line(void *context, char *line)
{
    struct map_reading *reading = context;
    uint64_t start, size;
    reading->position = UINT64_MAX;
    if (!line_take_hex(&line, &start) || !line_take_hex(&line, &size))
        return true;
    add_held(reading, reading->map->looked_at);
    reading->held = (struct jit_entry){.start = start, .end = start + size};
    reading->name = text_copy(line);
    reading->position = reading->map->position;
    return true;
}

static void read_new_lines(struct jit_map *map, struct jit_code *code)
{
    struct map_reading reading = {map, code, .position = UINT64_MAX};
    lines_visit(map->file.fd, &map->position, take_line, &reading);
    add_held(&reading, MAX(map->written_at, map->looked_at));
    map->has_unended_line = reading.position == map->position;
    map->unended_time = reading.held.time;
}

static void withdraw_from(struct jit_code *code, size_t first)
{
    for (size_t i = first; i < code->entries.len; i++)
        if (!code->entries.at[i].is_from_dump)
            jit_code_withdraw(code, &code->entries.at[i]);
}

static void read_changes(struct jit_map *map, struct jit_code *code, const struct stat *status,
                         uint64_t now)
{
    bool is_anew = map->position && fingerprint(map) != map->fingerprint;
    if (!is_anew && status->st_size == map->size)
        return;
    if (is_anew && map->written_at + FILE_TIME_ERROR_NS < map->program_started_at)
        withdraw_from(code, 0); /* an earlier program had left them */
    map->written_at = time_of_write(status, now);
    if (is_anew || !map->editions.len) {
        VEC_PUSH(&map->editions, {code->entries.len, map->written_at, now});
        map->position = 0;
        map->has_unended_line = false;
    }
    read_new_lines(map, code);
    map->size = status->st_size;
    map->fingerprint = fingerprint(map);
}

void jit_map_follow(struct jit_map *map, struct jit_code *code, uint64_t now)
{
    struct stat status;
    if (map->file.fd >= 0 && fstat(map->file.fd, &status) == 0) {
        if (status.st_size > JIT_MAP_SIZE_MAX)
            map->file.failure = -EFBIG;
        else
            read_changes(map, code, &status, now);
    }
    map->looked_at = now;
}

void jit_map_hand_over(const struct jit_map *map, struct jit_code *code, uint64_t time)
{
    VEC_EACH(edition, &map->editions)
        if (edition->seen_at >= time && edition->written_at + FILE_TIME_ERROR_NS >= time)
            withdraw_from(code, edition->first_entry);
}

void jit_map_free(struct jit_map *map)
{
    jit_file_free(&map->file);
    VEC_FREE(&map->editions);
}
