#!/bin/sh
# Runs programs of PAPI's suite, here or in a guest, and prints what each said between two marks.
#
#     run_each.sh SUITE_FOLDER LIBRARY_FOLDER SECONDS FOLDER/PROGRAM...
suite=$1 limit=$3
export LD_LIBRARY_PATH="$2" OMP_NUM_THREADS=2
shift 3
PAPI_OUTPUT_DIRECTORY=$(mktemp -d)
export PAPI_OUTPUT_DIRECTORY
said=$PAPI_OUTPUT_DIRECTORY/said
for test; do
    echo "@begin $test"
    # A guest's clock leaps ahead while it waits for its disk, so the limit could pass in no time.
    LD_TRACE_LOADED_OBJECTS=1 "$suite/$test" </dev/null | grep -o '/[^ ]*' |
        xargs cat "$suite/$test" >/dev/null
    (cd "$suite/${test%/*}" && exec setsid timeout -s KILL "$limit" "./${test#*/}" TESTS_QUIET) \
        </dev/null >"$said" 2>&1 &
    wait $!
    status=$?
    kill -KILL -$! 2>/dev/null # the children that it left, in its own group
    tail -n 30 "$said"
    printf '\n@end %s\n' $status
done 2>/dev/null
rm -r "$PAPI_OUTPUT_DIRECTORY"
