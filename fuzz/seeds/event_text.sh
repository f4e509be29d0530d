#!/usr/bin/env bash
set -euo pipefail

seed "$(tacho list --raw-dump hardware software tool | paste -sd,)" \
    '{instructions,slots,cpu/topdown-fe-bound/}:u,r8000,L1-dcache-load-misses:kppD' \
    "cpu/event=0xc0,cmask=2,inv,name='a, b',period=1000/uP,cs/freq=99,call-graph=dwarf/" \
    'imc/reads,percore/,uncore_*/by_rank,umask=0x1234/,cpu/event=mem-loads,ldlat=30/' \
    'sched:*:k,mem:0x1000/8:w:u,mem:0x10:x/name=hit/,PAPI_TOT_CYC' \
    '{cpu_core/cycles/,cpu_atom/r3c/,topdown-retiring},named{faults,cycles:G}' \
    'uops_issued.any:u,spr::UOPS_ISSUED:ANY:c=1:i,cpu/ocr.demand_data_rd.any_response/' \
    '{cycles,replay_event:NBOGUS:L1_LD_MISS,uops_retired:NBOGUS:thr=3:cmpl:e,x87_fp_uop:TAG0:u}' \
    'perf_event:::perf::CS:u=1:k=0,PERF_COUNT_HW_CACHE_L1D:READ:MISS:period=9,perf_raw::r00c0' \
    'cpu/escr=0x4c000200,cccr=0x40000/'
