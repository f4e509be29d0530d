#!/usr/bin/env bash
set -euo pipefail

seed $'app;_start;main;a\\x3bb;[inferred];leaf_[i];read_[k] 12\napp;[truncated];work 3\n' \
    $'\xef\xbb\xbf# a remark\r\n<module> (x.py:3);solve (x.py:12) 1.25\r\n 7\r\n' \
    $'main;work 10 12\nmain 3 4\n'
