#!/bin/sh
# What scripts/test-pmu runs in a guest.
#
#     guest.sh BUILD_FOLDER tests NAME[:PATTERN]...
#     guest.sh BUILD_FOLDER run COMMAND...
build=$1 mode=$2
shift 2
export PATH="$build:$PATH:$build/tests/workloads"

# Undoes what a test may have changed. An emulated interrupt can seem to last long enough for the
# kernel to lower its limit on the sample rate, so it is told not to; that also locks the limit.
reset_settings() {
    sysctl -eqw kernel.perf_event_paranoid=2 kernel.perf_user_access=1 \
        kernel.perf_cpu_time_max_percent=25 kernel.perf_event_max_sample_rate=100000 \
        kernel.perf_cpu_time_max_percent=0
    [ "$TACHO_PMU_VM" = arm64 ] || sysctl -qw kernel.nmi_watchdog=1
}

# Emulated CPUs share one clock, so a test gets a second CPU only if its name ends in _smp, or if
# the model is nothing without it.
choose_cpus() {
    case $1:$TACHO_PMU_VM in
    *_smp:* | *:alderlake | *:pentium4*) online=1 ;;
    *) online=0 ;;
    esac
    switch=/sys/devices/system/cpu/cpu1/online
    [ ! -e $switch ] || echo $online >$switch
}

if [ "$mode" = run ]; then
    reset_settings
    exec "$@"
fi

# What the kernel does meanwhile on the other CPU slows a test down. Writeback does most.
sysctl -qw vm.dirty_writeback_centisecs=360000 vm.dirty_expire_centisecs=360000
sync

failed=
for test; do
    name=${test%%:*}
    case $test in *:*) pattern=${test#*:} ;; *) pattern='*' ;; esac
    choose_cpus "$name"
    reset_settings
    TACHO_TEST_FILTER=$pattern "$build/tests/pmu/test_$name" >/dev/shm/said 2>&1 ||
        failed="$failed $name"
    cat /dev/shm/said # only now: relaying it keeps the other CPU busy
done
[ -z "$failed" ] || echo "failed:$failed"
[ -z "$failed" ]
