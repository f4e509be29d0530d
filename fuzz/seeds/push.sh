#!/usr/bin/env bash
set -euo pipefail

seed 'region = eu-west' 'service_name=a{b},c' $'user:password\r\n' \
    /system.slice/getty@tty1.service "/system.slice/docker-$(printf '%064d' 7).scope"
