#!/usr/bin/env bash
set -euo pipefail

format='
field:int pid; offset:0; size:4; signed:1;
field:char comm[16]; offset:4; size:16; signed:0;
field:__data_loc char[] path; offset:20; size:4; signed:0;
field:const char * name; offset:24; size:8; signed:0;
field:u8 address[4]; offset:32; size:4; signed:0;'

seed "pid >= -1 && !(comm ~ \"k*\" || path != '/tmp' || name & 0x10)$format" \
    "name.ustring == \"a\" || cpu & CPUS{0-3} || name.function == schedule$format"
