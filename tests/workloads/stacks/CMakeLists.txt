# One program, linked and described in each of the ways that an unwinder meets.
function(stacks_workload name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMPILE;LINK")
  tacho_workload(${name} ${source})
  target_compile_options(workload_${name} PRIVATE -O2 -g
    -fno-optimize-sibling-calls -fno-stack-clash-protection ${arg_COMPILE})
  target_link_options(workload_${name} PRIVATE LINKER:-z,lazy ${arg_LINK})
  target_link_libraries(workload_${name} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

stacks_workload(chains chains.c)
stacks_workload(chains_static chains.c COMPILE -DSTATIC -fno-pie -fomit-frame-pointer LINK -static)
set(no_eh_frame -fno-asynchronous-unwind-tables -fno-unwind-tables)
stacks_workload(chains_debug_frame chains.c COMPILE ${no_eh_frame})
stacks_workload(chains_frame_pointer chains.c
  COMPILE ${no_eh_frame} -g0 -O0 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer)
stacks_workload(chains_no_rules chains.c COMPILE ${no_eh_frame} -g0 -fomit-frame-pointer)
stacks_workload(unusual unusual.c COMPILE -fno-omit-frame-pointer)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  stacks_workload(chains_protected chains.c COMPILE -mbranch-protection=pac-ret+leaf+bti)
else()
  stacks_workload(chains_protected chains.c COMPILE -fcf-protection LINK LINKER:-z,ibtplt)
endif()

include(CheckLinkerFlag)
check_linker_flag(C -fuse-ld=gold HAS_GOLD)
if(HAS_GOLD)
  stacks_workload(chains_gold chains.c LINK -fuse-ld=gold)
endif()

# One lld links for every target, but a cross compiler has to be shown where it is.
find_program(LLD ld.lld)
if(LLD)
  file(CREATE_LINK ${LLD} ${CMAKE_CURRENT_BINARY_DIR}/ld.lld SYMBOLIC)
  stacks_workload(chains_lld chains.c LINK -B${CMAKE_CURRENT_BINARY_DIR} -fuse-ld=lld)
endif()

foreach(size 200 400)
  add_library(workload_plugin_${size} MODULE plugin.c)
  tacho_warnings(workload_plugin_${size})
  target_compile_definitions(workload_plugin_${size} PRIVATE NAME=frame_of_${size} SIZE=${size})
  target_compile_options(workload_plugin_${size} PRIVATE -O2 -fno-optimize-sibling-calls)
  target_link_options(workload_plugin_${size} PRIVATE -nostartfiles)
  set_target_properties(workload_plugin_${size} PROPERTIES PREFIX "" OUTPUT_NAME plugin_${size}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/workloads)
endforeach()

stacks_workload(cpp_names names.cpp)
stacks_workload(cpp_names_dwarf4 names.cpp COMPILE -gdwarf-4 LINK -gz)
