tacho_workload(jit_phases phases.c)
target_compile_options(workload_jit_phases PRIVATE -O2 -fno-optimize-sibling-calls)
