/* Failed opens on this machine, each with its true cause. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "event/open.h"
#include "event/parse.h"
#include "inspect/doctor.h"
#include "machines.h"
#include "testing.h"

enum { NOBODY = 65534 };

struct outcome {
    int code;
    unsigned changes;
    struct perf_event_attr attr;
    struct tacho_error error;
};

/* Opens the events one by one, in a child that `prepare` may change, and tells of the last. */
static struct outcome open_in_child(const char *text, struct event_site site, void (*prepare)(void))
{
    struct machine *machine;
    struct event_list list = {0};
    assert_int_equal(machine_open(&machine, NULL, NULL), 0);
    if (getuid() != 0 && machine_paranoid(machine) > 2)
        skip_because("only root can measure here");
    assert_int_equal(events_parse(&list, text, machine, NULL, NULL), 0);
    struct outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        if (prepare)
            prepare();
        VEC_EACH(event, &list.events) {
            shared->code =
                event_open(machine, event->encodings, &site, -1, &shared->changes, &shared->error);
            shared->attr = event->encodings[0].attr;
        }
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    struct outcome outcome = *shared;
    munmap(shared, sizeof *shared);
    event_list_free(&list);
    machine_close(machine);
    return outcome;
}

static void assert_refused(struct outcome outcome, int code, const char *cause, const char *remedy)
{
    assert_contains(outcome.error.message, cause);
    assert_contains(outcome.error.remedy, remedy);
    assert_int_equal(outcome.code, code);
}

static void drop_privilege(void)
{
    if (getuid() == 0 && (setresuid(NOBODY, NOBODY, NOBODY) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0))
        _exit(1);
}

static void need_default_paranoid(void)
{
    struct machine *machine;
    assert_int_equal(machine_open(&machine, NULL, NULL), 0);
    int level = machine_paranoid(machine);
    machine_close(machine);
    if (level != 2)
        skip_because("kernel.perf_event_paranoid is not 2");
}

TEST(without_privilege_the_kernel_is_left_out_and_that_is_told)
{
    need_default_paranoid();
    struct outcome outcome = open_in_child("page-faults", EVENT_SITE_SELF, drop_privilege);
    assert_true(outcome.code >= 0 && outcome.attr.exclude_kernel);
    assert_int_equal(outcome.changes, OPENED_USER_ONLY);
}

TEST(what_needs_privilege_names_the_level)
{
    need_default_paranoid();
    struct outcome outcome = open_in_child("page-faults:uk", EVENT_SITE_SELF, drop_privilege);
    assert_refused(outcome, -EACCES, "perf_event_paranoid is 2", "perf_event_paranoid=1");
    assert_int_equal(event_failure_status(outcome.code), TACHO_DENIED);
    assert_false(outcome.attr.exclude_kernel);
    struct event_site cpu = {.tid = -1, .cgroup_fd = -1};
    assert_refused(open_in_child("page-faults", cpu, drop_privilege), -EACCES, "whole CPUs",
                   "perf_event_paranoid=0");
}

TEST(another_users_task_is_named)
{
    need_default_paranoid();
    if (getuid() != 0)
        skip_because("it needs two users");
    struct event_site parent = {.tid = getpid(), .cpu = -1, .cgroup_fd = -1};
    assert_refused(open_in_child("page-faults", parent, drop_privilege), -EACCES, "may not inspect",
                   "CAP_PERFMON");
}

static void forbid_the_system_call(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        _exit(1);
}

TEST(a_containers_filter_is_told_from_the_paranoid_level)
{
    assert_refused(open_in_child("task-clock", EVENT_SITE_SELF, forbid_the_system_call), -EPERM,
                   "seccomp", "--cap-add PERFMON");
    assert_refused(open_in_child("cycles", EVENT_SITE_SELF, forbid_the_system_call), -EPERM,
                   "seccomp", "--cap-add PERFMON");
}

static void allow_no_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
}

TEST(running_out_of_descriptors_is_fatal)
{
    struct outcome outcome = open_in_child("page-faults:u", EVENT_SITE_SELF, allow_no_descriptors);
    assert_refused(outcome, -EMFILE, "file descriptors", "ulimit -n");
    assert_true(event_failure_is_fatal(outcome.code));
}

TEST(a_missing_pmu_is_the_cause_whatever_the_privilege)
{
    if (open_in_child("cycles:u", EVENT_SITE_SELF, NULL).code >= 0)
        skip_because("this machine has hardware counters");
    need_default_paranoid();
    struct outcome outcome = open_in_child("cycles:k", EVENT_SITE_SELF, drop_privilege);
    assert_refused(outcome, -ENOENT, "no hardware counters", "virtual PMU");
    assert_int_equal(event_failure_status(outcome.code), TACHO_UNSUPPORTED);
    assert_false(event_failure_is_fatal(outcome.code));
}

TEST(breakpoints_say_what_the_cpu_lacks)
{
#ifndef __x86_64__
    skip_because("it counts on x86's four registers");
#endif
    const char *five = "mem:0x1000:u,mem:0x1008:u,mem:0x1010:u,mem:0x1018:u,mem:0x1020:u";
    assert_refused(open_in_child(five, EVENT_SITE_SELF, NULL), -ENOSPC, "registers are all in use",
                   "fewer");
    assert_refused(open_in_child("mem:0x1000:r:u", EVENT_SITE_SELF, NULL), -EINVAL, "reads alone",
                   ":rw");
    assert_refused(open_in_child("mem:0x1001/8:w:u", EVENT_SITE_SELF, NULL), -EINVAL,
                   "8 bytes at 0x1001", "divides");
}

TEST(limits_of_the_kernel_are_named)
{
    assert_refused(open_in_child("cpu-clock/freq=1000000000/u", EVENT_SITE_SELF, NULL), -EINVAL,
                   "above the kernel's limit", "perf_event_max_sample_rate");
    struct event_site nowhere = {.cpu = CPUS_MAX - 1, .cgroup_fd = -1};
    assert_refused(open_in_child("page-faults:u", nowhere, NULL), -EINVAL,
                   "offline or does not exist", "online");
}

/* Stands for a PMU that has one level of precision and no guest filter. */
static int open_on_plain_pmu(struct event_opener *self UNUSED, struct perf_event_attr *attr,
                             const struct event_site *site UNUSED, int group_fd UNUSED)
{
    return attr->precise_ip > 1 || attr->exclude_guest ? -EOPNOTSUPP : 100;
}

TEST(only_what_the_user_left_open_is_given_up)
{
    struct event_opener opener = {open_on_plain_pmu};
    struct event_site site = {.cpu = -1, .cgroup_fd = -1, .opener = &opener};
    struct outcome outcome = open_in_child("cycles:P", site, NULL);
    assert_int_equal(outcome.code, 100);
    assert_int_equal(outcome.attr.precise_ip, 1);
    assert_int_equal(outcome.changes, OPENED_LESS_PRECISE | OPENED_ALL_MODES);
    assert_int_equal(open_in_child("cycles:pp", site, NULL).code, -EOPNOTSUPP);
    assert_int_equal(open_in_child("cycles:H", site, NULL).code, -EOPNOTSUPP);
}

TEST(doctor_calls_user_reads_on_only_if_the_page_has_a_clock)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1};
    int fd = event_site_open(&EVENT_SITE_SELF, &attr, -1);
    if (fd < 0)
        skip_because("only root can measure here");
    size_t size = (size_t)getpagesize();
    struct perf_event_mmap_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    assert_ptr_not_equal(page, MAP_FAILED);

    struct made_machine made = make_machine(SERVER, (const char *[]){PMUS "cpu/rdpmc", "1", NULL});
    struct doctor_report doctor;
    doctor_examine(&doctor, made.machine, NULL);
    const char *finding = "";
    VEC_EACH(check, &doctor.checks)
        if (text_equal(check->name, "user-space-reads"))
            finding = check->finding;
    if (page->cap_user_time)
        assert_string_equal(finding, "on");
    else
        assert_contains(finding, "cannot read the kernel's clock");
    doctor_report_free(&doctor);
    remove_machine(&made);
    munmap(page, size);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_privilege_the_kernel_is_left_out_and_that_is_told),
        cmocka_unit_test(what_needs_privilege_names_the_level),
        cmocka_unit_test(another_users_task_is_named),
        cmocka_unit_test(a_containers_filter_is_told_from_the_paranoid_level),
        cmocka_unit_test(running_out_of_descriptors_is_fatal),
        cmocka_unit_test(a_missing_pmu_is_the_cause_whatever_the_privilege),
        cmocka_unit_test(breakpoints_say_what_the_cpu_lacks),
        cmocka_unit_test(limits_of_the_kernel_are_named),
        cmocka_unit_test(only_what_the_user_left_open_is_given_up),
        cmocka_unit_test(doctor_calls_user_reads_on_only_if_the_page_has_a_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
