#!/bin/sh
# Debian's own tools, as one more test of the suite. They need hardware counters.
set -ex
./papi_avail -a | grep '^PAPI_TOT_INS'
./papi_command_line PAPI_TOT_INS PAPI_TOT_CYC | grep 'PAPI_TOT_INS :.*[1-9][0-9]\{6\}'
./papi_cost -t 200 | grep -A 3 'Total cost for PAPI_read ' | grep mean
echo PASSED
