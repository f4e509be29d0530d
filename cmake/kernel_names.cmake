# The names of system calls and errors, from the kernel's installed headers. Each table becomes
# kernel_names/TABLE.inc, with a {number, "name"} on each line. One whose header is missing is empty.
set(kernel_names_dir ${PROJECT_BINARY_DIR}/kernel_names)

function(tacho_kernel_names table header pattern)
  set(source ${kernel_names_dir}/${table}.c)
  set(rows "")
  if(header)
    file(WRITE ${source} "#include <${header}>\n")
    execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM ${ARGN} ${source} OUTPUT_VARIABLE macros)
    string(REGEX MATCHALL "#define ${pattern}" macros "${macros}")
    list(FILTER macros EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall) ") # a count and a base
    list(SORT macros)
    foreach(macro ${macros})
      string(REGEX REPLACE "#define ((__NR_)?([^ ]+)) .*" "row {\\1, \"\\3\"},\n" row ${macro})
      file(APPEND ${source} ${row})
    endforeach()
    execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P ${ARGN} ${source} OUTPUT_VARIABLE rows)
    string(REPLACE "row {" "{" rows "${rows}")
  endif()
  file(GENERATE OUTPUT ${kernel_names_dir}/${table}.inc CONTENT "${rows}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(x86_headers asm)
else()
  find_path(X86_HEADERS unistd_64.h NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
    PATHS /usr/include/x86_64-linux-gnu/asm /usr/x86_64-linux-gnu/include/asm)
  set(x86_headers ${X86_HEADERS})
endif()
if(x86_headers)
  set(x86_64_header ${x86_headers}/unistd_64.h)
  set(i386_header ${x86_headers}/unistd_32.h)
endif()
find_file(ARM_HEADER unistd-eabi.h NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  PATHS /usr/include/arm-linux-gnueabihf/asm /usr/arm-linux-gnueabihf/include/asm)

set(syscall "__NR_[a-z0-9_]+ ")
tacho_kernel_names(x86_64 "${x86_64_header}" "${syscall}")
tacho_kernel_names(i386 "${i386_header}" "${syscall}")
tacho_kernel_names(arm "${ARM_HEADER}" "${syscall}" -D__NR_SYSCALL_BASE=0)
# arm64 has the generic table, which every machine has installed, with these optional calls.
tacho_kernel_names(arm64 asm-generic/unistd.h "${syscall}"
  -D__ARCH_WANT_RENAMEAT -D__ARCH_WANT_NEW_STAT -D__ARCH_WANT_SET_GET_RLIMIT
  -D__ARCH_WANT_SYS_CLONE3 -D__ARCH_WANT_MEMFD_SECRET)
tacho_kernel_names(errors asm-generic/errno.h "E[A-Z0-9]+ [0-9]")
set_property(SOURCE src/syscall/names.c PROPERTY INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR})
