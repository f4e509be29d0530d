/* The Fortran calls. Each takes its arguments by reference, its result last, and after that the
 * length of each of its texts. */
#include "devices.h"
#include "errors.h"
#include "hardware.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a type or a declared name cannot be in parentheses */
#define EXPORTED __attribute__((visibility("default")))
#define ALIAS(other, name) \
    EXPORTED __typeof__(papif_##name) other __attribute__((alias("papif_" #name)))

/* Under the four names that compilers may give it. */
#define FORTRAN(name, NAME, ...)             \
    EXPORTED void papif_##name(__VA_ARGS__); \
    ALIAS(papif_##name##_, name);            \
    ALIAS(papif_##name##__, name);           \
    ALIAS(PAPIF_##NAME, name);               \
    void papif_##name(__VA_ARGS__)

/* Most only pass their arguments on. */
#define OF_NOTHING(name, NAME, type)  \
    FORTRAN(name, NAME, type *result) \
    {                                 \
        *result = PAPI_##name();      \
    }
#define OF_INT(name, NAME)                             \
    FORTRAN(name, NAME, const int *value, int *result) \
    {                                                  \
        *result = PAPI_##name(*value);                 \
    }
#define OF_TWO_INTS(name, NAME)                                        \
    FORTRAN(name, NAME, const int *one, const int *other, int *result) \
    {                                                                  \
        *result = PAPI_##name(*one, *other);                           \
    }
#define OF_HANDLE(name, NAME)                     \
    FORTRAN(name, NAME, int *handle, int *result) \
    {                                             \
        *result = PAPI_##name(handle);            \
    }
#define OF_SET_AND(name, NAME, type)                               \
    FORTRAN(name, NAME, const int *set, type *values, int *result) \
    {                                                              \
        *result = PAPI_##name(*set, values);                       \
    }
#define OF_SET_AND_CODES(name, NAME)                                                \
    FORTRAN(name, NAME, const int *set, int *codes, const int *number, int *result) \
    {                                                                               \
        *result = PAPI_##name(*set, codes, *number);                                \
    }
#define OF_TEXT(name, NAME)                                        \
    FORTRAN(name, NAME, const char *text, int *result, int length) \
    {                                                              \
        *result = PAPI_##name(take(text, length).text);            \
    }
#define OF_SET_AND_TEXT(name, NAME)                                                \
    FORTRAN(name, NAME, const int *set, const char *text, int *result, int length) \
    {                                                                              \
        *result = PAPI_##name(*set, take(text, length).text);                      \
    }
#define OF_RATE(name, NAME)                                                             \
    FORTRAN(name, NAME, const int *event, float *rtime, float *ptime, long long *count, \
            float *rate, int *result)                                                   \
    {                                                                                   \
        *result = PAPI_##name(*event, rtime, ptime, count, rate);                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

struct c_text {
    char text[PAPI_HUGE_STR_LEN + 1];
};

/* Fortran's texts are padded with blanks, and have no end mark. */
static struct c_text take(const char *text, int length)
{
    struct c_text taken;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    snprintf(taken.text, sizeof taken.text, "%.*s", length, text);
    return taken;
}

static void give(char *room, int length, const char *text)
{
    for (int i = 0; i < length; i++)
        room[i] = (char)(*text ? *text++ : ' ');
}

/* clang-format off */
OF_NOTHING(get_real_cyc, GET_REAL_CYC, long long)
OF_NOTHING(get_real_nsec, GET_REAL_NSEC, long long)
OF_NOTHING(get_real_usec, GET_REAL_USEC, long long)
OF_NOTHING(get_virt_cyc, GET_VIRT_CYC, long long)
OF_NOTHING(get_virt_usec, GET_VIRT_USEC, long long)
OF_NOTHING(hl_stop, HL_STOP, int)
OF_NOTHING(is_initialized, IS_INITIALIZED, int)
OF_NOTHING(multiplex_init, MULTIPLEX_INIT, int)
OF_NOTHING(num_hwctrs, NUM_HWCTRS, int)
OF_NOTHING(rate_stop, RATE_STOP, int)
OF_NOTHING(register_thread, REGISTER_THREAD, int)
OF_NOTHING(thread_id, THREAD_ID, unsigned long)
OF_NOTHING(unregister_thread, UNREGISTER_THREAD, int)
OF_INT(cleanup_eventset, CLEANUP_EVENTSET)
OF_INT(get_multiplex, GET_MULTIPLEX)
OF_INT(lock, LOCK)
OF_INT(num_cmp_hwctrs, NUM_CMP_HWCTRS)
OF_INT(num_events, NUM_EVENTS)
OF_INT(query_event, QUERY_EVENT)
OF_INT(reset, RESET)
OF_INT(set_debug, SET_DEBUG)
OF_INT(set_domain, SET_DOMAIN)
OF_INT(set_granularity, SET_GRANULARITY)
OF_INT(set_multiplex, SET_MULTIPLEX)
OF_INT(start, START)
OF_INT(unlock, UNLOCK)
OF_TWO_INTS(add_event, ADD_EVENT)
OF_TWO_INTS(assign_eventset_component, ASSIGN_EVENTSET_COMPONENT)
OF_TWO_INTS(remove_event, REMOVE_EVENT)
OF_TWO_INTS(set_cmp_domain, SET_CMP_DOMAIN)
OF_TWO_INTS(set_cmp_granularity, SET_CMP_GRANULARITY)
OF_HANDLE(create_eventset, CREATE_EVENTSET)
OF_HANDLE(destroy_eventset, DESTROY_EVENTSET)
OF_SET_AND(accum, ACCUM, long long)
OF_SET_AND(read, READ, long long)
OF_SET_AND(state, STATE, int)
OF_SET_AND(stop, STOP, long long)
OF_SET_AND(write, WRITE, long long)
OF_SET_AND_CODES(add_events, ADD_EVENTS)
OF_SET_AND_CODES(remove_events, REMOVE_EVENTS)
OF_TEXT(hl_read, HL_READ)
OF_TEXT(hl_region_begin, HL_REGION_BEGIN)
OF_TEXT(hl_region_end, HL_REGION_END)
OF_TEXT(query_named_event, QUERY_NAMED_EVENT)
OF_SET_AND_TEXT(add_named_event, ADD_NAMED_EVENT)
OF_SET_AND_TEXT(remove_named_event, REMOVE_NAMED_EVENT)
OF_RATE(flips_rate, FLIPS_RATE)
OF_RATE(flops_rate, FLOPS_RATE)

/* PAPI exports these too. */
ALIAS(PAPIF_num_cmp_hwctrs, num_cmp_hwctrs);
ALIAS(PAPIF_num_hwctrs, num_hwctrs);
ALIAS(PAPIF_unlock, unlock);
/* clang-format on */

FORTRAN(unregster_thread, UNREGSTER_THREAD, int *result)
{
    *result = PAPI_unregister_thread();
}

FORTRAN(library_init, LIBRARY_INIT, int *version)
{
    *version = PAPI_library_init(*version);
}

FORTRAN(shutdown, SHUTDOWN, void)
{
    PAPI_shutdown();
}

FORTRAN(thread_init, THREAD_INIT, unsigned long (*id_function)(void), int *result)
{
    *result = PAPI_thread_init(id_function);
}

FORTRAN(perror, PERROR, const char *message, int length)
{
    PAPI_perror(take(message, length).text);
}

FORTRAN(read_ts, READ_TS, const int *set, long long *values, long long *cycles, int *result)
{
    *result = PAPI_read_ts(*set, values, cycles);
}

FORTRAN(list_events, LIST_EVENTS, const int *set, int *codes, int *number, int *result)
{
    *result = PAPI_list_events(*set, codes, number);
}

FORTRAN(enum_event, ENUM_EVENT, int *code, const int *modifier, int *result)
{
    *result = PAPI_enum_event(code, *modifier);
}

FORTRAN(event_name_to_code, EVENT_NAME_TO_CODE, const char *name, int *code, int *result,
        int length)
{
    *result = PAPI_event_name_to_code(take(name, length).text, code);
}

FORTRAN(event_code_to_name, EVENT_CODE_TO_NAME, const int *code, char *name, int *result,
        int length)
{
    char text[PAPI_MAX_STR_LEN] = "";
    *result = PAPI_event_code_to_name(*code, text);
    give(name, length, text);
}

FORTRAN(get_event_info, GET_EVENT_INFO, const int *code, char *symbol, char *long_description,
        char *short_description, int *count, char *note, int *flags, int *result, int symbol_length,
        int long_length, int short_length, int note_length)
{
    PAPI_event_info_t info;
    if ((*result = PAPI_get_event_info(*code, &info)) != PAPI_OK)
        return;
    give(symbol, symbol_length, info.symbol);
    give(long_description, long_length, info.long_descr);
    give(short_description, short_length, info.short_descr);
    give(note, note_length, info.note);
    *count = (int)info.count;
    *flags = info.count > 1 ? PAPI_DERIVED : 0;
}

FORTRAN(ipc, IPC, float *rtime, float *ptime, long long *instructions, float *ipc, int *result)
{
    *result = PAPI_ipc(rtime, ptime, instructions, ipc);
}

FORTRAN(epc, EPC, const int *event, float *rtime, float *ptime, long long *reference,
        long long *core, long long *count, float *epc, int *result)
{
    *result = PAPI_epc(*event, rtime, ptime, reference, core, count, epc);
}

FORTRAN(get_clockrate, GET_CLOCKRATE, int *mhz)
{
    *mhz = PAPI_get_opt(PAPI_CLOCKRATE, NULL);
}

FORTRAN(get_preload, GET_PRELOAD, char *variable, int *result, int length)
{
    PAPI_option_t option;
    if ((*result = PAPI_get_opt(PAPI_PRELOAD, &option)) == PAPI_OK)
        give(variable, length, option.preload.lib_preload_env);
}

/* `mode` asks for the set's own, or for the default. Domains and granularities are laid out alike.
 */
static int get_setting(int set, int *value, int mode, int own_mode, int default_mode)
{
    if (mode != own_mode && mode != default_mode)
        return fail(PAPI_EINVAL);
    PAPI_option_t option = {.domain.eventset = set};
    int result = PAPI_get_opt(mode, &option);
    *value = mode == own_mode ? option.domain.domain : result;
    return result < 0 ? result : PAPI_OK;
}

FORTRAN(get_domain, GET_DOMAIN, const int *set, int *domain, const int *mode, int *result)
{
    *result = get_setting(*set, domain, *mode, PAPI_DOMAIN, PAPI_DEFDOM);
}

FORTRAN(get_granularity, GET_GRANULARITY, const int *set, int *granularity, const int *mode,
        int *result)
{
    *result = get_setting(*set, granularity, *mode, PAPI_GRANUL, PAPI_DEFGRN);
}

FORTRAN(set_event_domain, SET_EVENT_DOMAIN, const int *set, const int *domain, int *result)
{
    *result = PAPI_set_opt(PAPI_DOMAIN,
                           &(PAPI_option_t){.domain = {.eventset = *set, .domain = *domain}});
}

/* It names no set, so it is for the first that was made. */
FORTRAN(set_inherit, SET_INHERIT, const int *inherit, int *result)
{
    *result = PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {0, *inherit}});
}

FORTRAN(get_dmem_info, GET_DMEM_INFO, PAPI_dmem_info_t *memory, int *result)
{
    *result = PAPI_get_dmem_info(memory);
}

FORTRAN(get_exe_info, GET_EXE_INFO, char *path, char *name, vptr_t *text_start, vptr_t *text_end,
        vptr_t *data_start, vptr_t *data_end, vptr_t *bss_start, vptr_t *bss_end, int *result,
        int path_length, int name_length)
{
    const PAPI_exe_info_t *program = PAPI_get_executable_info();
    if ((*result = program ? PAPI_OK : fail(PAPI_ENOINIT)) != PAPI_OK)
        return;
    const PAPI_address_map_t *map = &program->address_info;
    give(path, path_length, program->fullname);
    give(name, name_length, map->name);
    *text_start = map->text_start;
    *text_end = map->text_end;
    *data_start = map->data_start;
    *data_end = map->data_end;
    *bss_start = map->bss_start;
    *bss_end = map->bss_end;
}

FORTRAN(get_hardware_info, GET_HARDWARE_INFO, int *ncpu, int *nnodes, int *totalcpus, int *vendor,
        char *vendor_name, int *model, char *model_name, float *revision, float *mhz,
        int vendor_length, int model_length)
{
    const PAPI_hw_info_t *info = hardware();
    *ncpu = info->ncpu;
    *nnodes = info->nnodes;
    *totalcpus = info->totalcpus;
    *vendor = info->vendor;
    *model = info->model;
    *revision = info->revision;
    *mhz = info->mhz;
    give(vendor_name, vendor_length, info->vendor_string);
    give(model_name, model_length, info->model_string);
}

FORTRAN(enum_dev_type, ENUM_DEV_TYPE, const int *modifier, int *handle, int *result)
{
    void *type;
    *result = PAPI_enum_dev_type(*modifier, &type);
    *handle = 0;
}

FORTRAN(get_dev_type_attr, GET_DEV_TYPE_ATTR, const int *handle UNUSED, const int *attribute,
        int *value, char *text, int *result, int length)
{
    const char *found = "";
    bool is_text = *attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME ||
                   *attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS;
    *result = PAPI_get_dev_type_attr(&cpu_type, *attribute, is_text ? (void *)&found : value);
    give(text, is_text ? length : 0, found);
}

FORTRAN(get_dev_attr, GET_DEV_ATTR, const int *handle UNUSED, const int *id, const int *attribute,
        int *value, char *text, int *result, int length)
{
    const char *found = "";
    bool is_text = *attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME;
    *result = PAPI_get_dev_attr(&cpu_type, *id, *attribute, is_text ? (void *)&found : value);
    give(text, is_text ? length : 0, found);
}
