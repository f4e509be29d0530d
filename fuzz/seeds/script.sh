#!/usr/bin/env bash
set -euo pipefail

script() {
    tacho record -e page-faults:u -c 20 -o - report_lines | tacho script -i - "$@"
}
script --header >usual.txt
script -F +pid,+srcline --show-mmap-events --show-task-events >full.txt
script -G -F comm,tid,period,ip,sym,dso >flat.txt
