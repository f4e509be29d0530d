#!/usr/bin/env bash
set -euo pipefail

# shellcheck disable=SC2016 # the dollar is the assembler's
seed '-4@%edi 8@-16(%rbp) 1@%al 2@%r10w 8@$5 -4@4+count(%rip) 8@(%rax,%rdx,8) 8f@%xmm0' \
    '8@x0 -4@w30 4@[sp, 12] 8@[x1] -4@5'
