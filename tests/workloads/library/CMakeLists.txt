tacho_workload(regions regions.c)
target_link_libraries(workload_regions PRIVATE tacho_unsanitized)
tacho_workload(own_counts own_counts.c)
target_link_libraries(workload_own_counts PRIVATE tacho_unsanitized)
tacho_workload(team team.c)
target_link_libraries(workload_team PRIVATE tacho_unsanitized)

# The same program and the library under ThreadSanitizer, which goes with no other sanitizer.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
check_c_source_compiles("int main(void) { return 0; }" HAS_THREAD_SANITIZER)
if(HAS_THREAD_SANITIZER AND NOT TACHO_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  file(GLOB_RECURSE racing_sources CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/lib/count/*.c ${PROJECT_SOURCE_DIR}/lib/region/*.c)
  tacho_workload(regions_tsan regions.c ${racing_sources})
  target_include_directories(workload_regions_tsan PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib)
  target_compile_definitions(workload_regions_tsan PRIVATE TACHO_VERSION_TEXT="${PROJECT_VERSION}")
  target_compile_options(workload_regions_tsan PRIVATE -fsanitize=thread)
  target_link_options(workload_regions_tsan PRIVATE -fsanitize=thread)
  target_link_libraries(workload_regions_tsan PRIVATE tacho_core)
endif()
