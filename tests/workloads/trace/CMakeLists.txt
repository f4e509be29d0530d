tacho_workload(trace_calls trace_calls.c)

# The host's <sys/sdt.h> serves a cross build too: it is the same on every architecture.
tacho_workload(trace_probed trace_probed.c)
target_compile_options(workload_trace_probed PRIVATE
  -O2 -fno-builtin -fno-optimize-sibling-calls
  -idirafter/usr/include/${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu -idirafter/usr/include)
