# Not one to measure: it is the tool's own code, and so is built like it.
add_executable(workload_metrics_on_counts metrics_on_counts.c)
tacho_internal(workload_metrics_on_counts)
target_link_libraries(workload_metrics_on_counts PRIVATE tacho_core)
set_target_properties(workload_metrics_on_counts PROPERTIES
  OUTPUT_NAME metrics_on_counts RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/workloads)
