set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

include(CheckPIESupported)
check_pie_supported(LANGUAGES C)
set(branch_protection_x86_64 -fcf-protection)
set(branch_protection_aarch64 -mbranch-protection=standard)

# What every C file of the project is compiled with, measured workloads included.
function(tacho_warnings target)
  target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wpointer-arith -Wwrite-strings
    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes -Wmissing-prototypes>
    $<$<BOOL:${TACHO_WERROR}>:-Werror>)
endfunction()

# For all code that is installed.
function(tacho_hardened target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(TACHO_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${TACHO_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${TACHO_SANITIZE})
  else()
    target_compile_options(${target} PRIVATE -fstack-protector-strong -fstack-clash-protection
      ${branch_protection_${CMAKE_SYSTEM_PROCESSOR}}
      $<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2>)
    target_link_options(${target} PRIVATE LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed)
  endif()
endfunction()

# For tacho's own code and the tests that link it.
function(tacho_internal target)
  tacho_warnings(${target})
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE TACHO_VERSION_TEXT="${PROJECT_VERSION}")
  tacho_hardened(${target})
endfunction()
