add_library(probe_plugin SHARED probe_plugin.c)
tacho_warnings(probe_plugin)
set_target_properties(probe_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/workloads)

tacho_workload(probe_calls probe_calls.c)
target_link_libraries(workload_probe_calls PRIVATE probe_plugin)
set_target_properties(workload_probe_calls PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
tacho_workload(probe_server probe_server.c)
target_link_options(workload_probe_server PRIVATE -static) # for a chroot
tacho_workload(probe_throws probe_throws.cpp)
if(CMAKE_CROSSCOMPILING) # the emulated machine has no C++ library
  target_link_options(workload_probe_throws PRIVATE -static-libstdc++ -static-libgcc)
endif()
