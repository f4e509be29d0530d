/* The perf.data container, as perf and simpleperf write it. The kernel's own records are in
 * <linux/perf_event.h>. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERFDATA_MAGIC UINT64_C(0x32454c4946524550)    /* "PERFILE2" */
#define PERFDATA_MAGIC_V1 UINT64_C(0x454c494646524550) /* "PERFFILE" */

enum {
    RECORD_SIZE_MAX = UINT16_MAX,
    FEATURE_BITS = 256,
    HEADER_STRING_ALIGN = 64, /* a string is its padded length as a u32, then its bytes */
};

struct file_section {
    uint64_t offset, size;
};

/* A pipe has only this. Its attributes and features follow as records. */
struct pipe_header {
    uint64_t magic, size;
};

/* A file_section for each feature, in the order of their bits, follows the data. */
struct file_header {
    uint64_t magic, size;
    uint64_t attr_entry_size; /* an attr, then the file_section of its u64 ids */
    struct file_section attrs, data, event_types;
    uint64_t features[FEATURE_BITS / 64];
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_NRCPUS = 7,
    FEATURE_CPUDESC = 8,
    FEATURE_CPUID = 9,
    FEATURE_TOTAL_MEM = 10,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_CPU_TOPOLOGY = 13,
    FEATURE_NUMA_TOPOLOGY = 14,
    FEATURE_BRANCHES = 15, /* its bit says it all, as does that of FEATURE_STAT */
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_GROUP_DESC = 17, /* u32 count, then for each: a string, u32 leader, u32 events */
    FEATURE_AUXTRACE = 18,
    FEATURE_STAT = 19,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_CLOCKID = 23,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_BPF_PROGRAMS = 25,
    FEATURE_BPF_TYPES = 26,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_SIMPLEPERF_FILE = 128,
    FEATURE_SIMPLEPERF_META = 129,
    FEATURE_SIMPLEPERF_FILE2 = 132,
};

/* Records that tools add to the kernel's. They have no sample_id trailer. */
enum tool_record {
    RECORD_TOOL_FIRST = 64,
    RECORD_ATTR = 64,         /* an attr, then its u64 ids */
    RECORD_EVENT_TYPE = 65,   /* u64 config, then a name */
    RECORD_TRACING_DATA = 66, /* u32 size of a payload that follows the record */
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,   /* u64 size of a payload that follows the record */
    RECORD_THREAD_MAP = 73, /* this and the next four: see stat/recording/format.h */
    RECORD_CPU_MAP = 74,
    RECORD_STAT_CONFIG = 75,
    RECORD_STAT = 76,
    RECORD_STAT_ROUND = 77,
    RECORD_EVENT_UPDATE = 78,               /* u64 kind, u64 id, then the value */
    RECORD_FEATURE = 80,                    /* u64 feature, then what its section would hold */
    RECORD_COMPRESSED = 81,                 /* the next bytes of one zstd stream of records */
    RECORD_COMPRESSED2 = 83,                /* the same after their u64 size, and padded */
    RECORD_SIMPLEPERF_FIRST = 32768,        /* from here on, misc is the upper half of the size */
    RECORD_SIMPLEPERF_EVENT_ID = 32774,     /* u64 count, then for each: u64 event index, id */
    RECORD_SIMPLEPERF_TRACING_DATA = 32777, /* u32 size, then that data */
    RECORD_TYPE_END = 65536,
};

#define UNNAMED_GROUP "{anon_group}"

enum { EVENT_UPDATE_UNIT, EVENT_UPDATE_SCALE, EVENT_UPDATE_NAME };

/* RECORD_BUILD_ID, and each entry of FEATURE_BUILD_ID. A padded path follows. */
struct build_id_entry {
    struct perf_event_header header;
    int32_t pid;
    uint8_t bytes[20];
    uint8_t size; /* if header.misc has MISC_BUILD_ID_SIZE */
    uint8_t reserved[3];
};

enum { MISC_BUILD_ID_SIZE = 1 << 15 };

/* FEATURE_COMPRESSED */
struct compression_feature {
    uint32_t version, type, level, ratio;
    uint32_t buffer_size; /* perf needs each record to decompress to no more than this */
};

enum { COMPRESSION_ZSTD = 1 };
