#!/bin/sh
# Prints each test's name and exit status, and leaves its output in $OUT. In a guest or on the host.
#
#     run_each.sh TESTS_FOLDER FIRST_ON_PATH NAME...
folder=$1
export PATH="${2:+$2:}$PATH" LC_ALL=C
shift 2
for name; do
    timeout 900 "$folder/$name.sh" >"$OUT/$name.log" 2>&1 </dev/null
    echo "$name $?"
done
