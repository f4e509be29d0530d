/* The program, its libraries and its memory. */
#include <link.h>
#include <unistd.h>

#include "errors.h"
#include "facts.h"

static void find_segments(const struct dl_phdr_info *object, PAPI_address_map_t *map)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        char *start = (char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            map->text_start = map->text_start ?: start;
            map->text_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            map->data_start = map->data_start ?: start;
            map->bss_start = map->data_end = start + segment->p_filesz;
            map->bss_end = start + segment->p_memsz;
        }
    }
}

static int take_program(struct dl_phdr_info *object, size_t size UNUSED, void *map)
{
    find_segments(object, map);
    return 1; /* it comes first */
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
    static PAPI_exe_info_t program;
    if (!library_level)
        return NULL;
    PAPI_address_map_t map = {0};
    dl_iterate_phdr(take_program, &map);
    library_lock();
    if (!*program.fullname &&
        readlink("/proc/self/exe", program.fullname, sizeof program.fullname - 1) > 0) {
        SET_TEXT(map.name, basename(program.fullname));
        program.address_info = map;
    }
    library_unlock();
    return &program;
}

static int take_library(struct dl_phdr_info *object, size_t size UNUSED, void *data)
{
    PAPI_shlib_info_t *libraries = data;
    PAPI_address_map_t map = {0};
    find_segments(object, &map);
    if (!strchr(object->dlpi_name, '/') || !map.text_start)
        return 0;
    SET_TEXT(map.name, object->dlpi_name);
    PAPI_address_map_t *grown =
        reallocarray(libraries->map, (size_t)libraries->count + 1, sizeof map);
    if (!grown)
        return 1;
    libraries->map = grown;
    grown[libraries->count++] = map;
    return 0;
}

const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void)
{
    static PAPI_shlib_info_t libraries;
    PAPI_shlib_info_t now = {0};
    if (!library_level)
        return NULL;
    dl_iterate_phdr(take_library, &now);
    library_lock();
    free(libraries.map);
    libraries = now;
    library_unlock();
    return &libraries;
}

static long long kilobytes(const char *key)
{
    return fact_number(fact_named("/proc/self/status", key));
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *memory)
{
    if (!memory)
        return fail(PAPI_EINVAL);
    *memory = (PAPI_dmem_info_t){.peak = kilobytes("VmPeak"),
                                 .size = kilobytes("VmSize"),
                                 .resident = kilobytes("VmRSS"),
                                 .high_water_mark = kilobytes("VmHWM"),
                                 .shared = kilobytes("RssFile") + kilobytes("RssShmem"),
                                 .text = kilobytes("VmExe"),
                                 .library = kilobytes("VmLib"),
                                 .heap = kilobytes("VmData"),
                                 .locked = kilobytes("VmLck"),
                                 .stack = kilobytes("VmStk"),
                                 .pagesize = getpagesize(),
                                 .pte = kilobytes("VmPTE")};
    return memory->size ? PAPI_OK : fail(PAPI_ESYS);
}
