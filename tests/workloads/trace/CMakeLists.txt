tacho_workload(trace_calls trace_calls.c)

tacho_workload(trace_probed trace_probed.c)
target_compile_options(workload_trace_probed PRIVATE
  -O2 -fno-builtin -fno-optimize-sibling-calls)
