foreach(name report_maze report_lines report_pieces report_regions annotate_miss)
  tacho_workload(${name} ${name}.c)
  target_compile_options(workload_${name} PRIVATE
    -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls)
endforeach()
target_link_libraries(workload_report_regions PRIVATE tacho_unsanitized)

tacho_workload(report_lines_bare report_lines.c)
target_compile_options(workload_report_lines_bare PRIVATE -O2 -g0)

tacho_workload(report_private report_private.cpp)
target_compile_options(workload_report_private PRIVATE -O2 -g)
