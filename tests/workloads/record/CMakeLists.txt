tacho_workload(record_work record_work.c)
target_compile_options(workload_record_work PRIVATE
  -O2 -fomit-frame-pointer -fno-optimize-sibling-calls)

# Also stands for a rebuild of the first: its functions have other names and places.
tacho_workload(record_work_fp record_work.c)
target_compile_options(workload_record_work_fp PRIVATE -O0 -fno-omit-frame-pointer)
target_compile_definitions(workload_record_work_fp PRIVATE burn=burn_again)

tacho_workload(record_leaf record_leaf.c)
target_compile_options(workload_record_leaf PRIVATE
  -O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer)
