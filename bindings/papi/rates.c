#include "rates.h"

#include "counting.h"

enum { RATE_EVENTS_MAX = 3 };

struct interval {
    float real_seconds, cpu_seconds;
    long long counts[RATE_EVENTS_MAX];
};

static __thread struct {
    struct event_set set;
    int codes[RATE_EVENTS_MAX]; /* as asked for; all 0 while there is no set */
    long long counts[RATE_EVENTS_MAX], real_ns, cpu_ns;
} rates;

void rates_end(void)
{
    if (rates.codes[0])
        set_clear(&rates.set);
    memset(&rates, 0, sizeof rates);
}

/* Past the first `needed`, an event that cannot be counted reads as 0, as in PAPI. */
static int begin(const int codes[RATE_EVENTS_MAX], int needed)
{
    rates_end();
    int result = PAPI_library_init(VERSION_BUILT_FOR);
    result = result == VERSION_BUILT_FOR ? PAPI_OK : result;
    rates.set = SET_EMPTY;
    memcpy(rates.codes, codes, sizeof rates.codes);
    for (int i = 0; result == PAPI_OK && i < RATE_EVENTS_MAX && codes[i]; i++) {
        int added = set_find_event(&rates.set, codes[i]) ? PAPI_OK : set_add(&rates.set, codes[i]);
        result = i < needed ? added : PAPI_OK;
    }
    rates.real_ns = PAPI_get_real_nsec();
    rates.cpu_ns = PAPI_get_virt_nsec();
    if ((result = result ?: set_start(&rates.set)) != PAPI_OK)
        rates_end();
    return result;
}

static int measure(const int codes[RATE_EVENTS_MAX], int needed, struct interval *interval)
{
    *interval = (struct interval){0};
    if (memcmp(codes, rates.codes, sizeof rates.codes) != 0 || rates.set.opener != this_thread)
        return begin(codes, needed);
    long long counts[RATE_EVENTS_MAX] = {0};
    int result = set_read(&rates.set, counts);
    if (result != PAPI_OK)
        return result;
    long long real_ns = PAPI_get_real_nsec(), cpu_ns = PAPI_get_virt_nsec();
    interval->real_seconds = (float)(real_ns - rates.real_ns) / 1e9F;
    interval->cpu_seconds = (float)(cpu_ns - rates.cpu_ns) / 1e9F;
    for (int i = 0; i < RATE_EVENTS_MAX; i++) {
        const struct set_event *event = set_find_event(&rates.set, codes[i]);
        if (event)
            interval->counts[i] =
                counts[event - rates.set.events] - rates.counts[event - rates.set.events];
    }
    memcpy(rates.counts, counts, sizeof counts);
    rates.real_ns = real_ns;
    rates.cpu_ns = cpu_ns;
    return PAPI_OK;
}

static float ratio(long long count, float per)
{
    return per > 0 ? (float)count / per : 0;
}

static int millions_a_second(int code, float *rtime, float *ptime, long long *count, float *rate)
{
    struct interval interval;
    if (!rtime || !ptime || !count || !rate)
        return fail(PAPI_EINVAL);
    int result = measure((int[RATE_EVENTS_MAX]){code}, 1, &interval);
    *rtime = interval.real_seconds;
    *ptime = interval.cpu_seconds;
    *count = interval.counts[0];
    *rate = ratio(*count, *ptime * 1e6F);
    return result;
}

int PAPI_flips_rate(int event, float *rtime, float *ptime, long long *flpins, float *mflips)
{
    if (event != PAPI_FP_INS && event != PAPI_VEC_SP && event != PAPI_VEC_DP)
        return fail(PAPI_ENOEVNT);
    return millions_a_second(event, rtime, ptime, flpins, mflips);
}

int PAPI_flops_rate(int event, float *rtime, float *ptime, long long *flpops, float *mflops)
{
    if (event != PAPI_FP_OPS && event != PAPI_SP_OPS && event != PAPI_DP_OPS)
        return fail(PAPI_ENOEVNT);
    return millions_a_second(event, rtime, ptime, flpops, mflops);
}

int PAPI_ipc(float *rtime, float *ptime, long long *ins, float *ipc)
{
    struct interval interval;
    if (!rtime || !ptime || !ins || !ipc)
        return fail(PAPI_EINVAL);
    int result = measure((int[RATE_EVENTS_MAX]){PAPI_TOT_INS, PAPI_TOT_CYC}, 2, &interval);
    *rtime = interval.real_seconds;
    *ptime = interval.cpu_seconds;
    *ins = interval.counts[0];
    *ipc = ratio(*ins, (float)interval.counts[1]);
    return result;
}

int PAPI_epc(int event, float *rtime, float *ptime, long long *ref, long long *core, long long *evt,
             float *epc)
{
    struct interval interval;
    if (!rtime || !ptime || !ref || !core || !evt || !epc)
        return fail(PAPI_EINVAL);
    int result = measure((int[]){event ?: PAPI_TOT_INS, PAPI_TOT_CYC, PAPI_REF_CYC}, 2, &interval);
    *rtime = interval.real_seconds;
    *ptime = interval.cpu_seconds;
    *evt = interval.counts[0];
    *core = interval.counts[1];
    *ref = interval.counts[2];
    *epc = ratio(*evt, (float)*core);
    return result;
}

int PAPI_rate_stop(void)
{
    int result = rates.codes[0] ? PAPI_OK : fail(PAPI_ENOEVNT);
    rates_end();
    return result;
}
