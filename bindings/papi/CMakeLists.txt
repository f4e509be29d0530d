# A libpapi that is tacho underneath. The installed papi.h decides its soname and its layouts.
find_path(PAPI_INCLUDE_DIR papi.h)
set(papi_version "")
if(PAPI_INCLUDE_DIR)
  file(STRINGS ${PAPI_INCLUDE_DIR}/papi.h line REGEX "^#define[ \t]+PAPI_VERSION[ \t]")
  string(REGEX REPLACE ".*\\( *([0-9]+), *([0-9]+),.*" "\\1.\\2" papi_version "${line}")
endif()
if(NOT papi_version MATCHES "^7\\.")
  message(STATUS "No papi.h of version 7: libpapi is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(tacho_papi SHARED ${sources})
tacho_warnings(tacho_papi)
tacho_hardened(tacho_papi)
target_include_directories(tacho_papi SYSTEM PRIVATE ${PAPI_INCLUDE_DIR})
target_link_libraries(tacho_papi PRIVATE tacho_shared Threads::Threads)
# It stays loaded after dlclose, as libtacho does and for the same reason.
target_link_options(tacho_papi PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions)
set_target_properties(tacho_papi PROPERTIES
  OUTPUT_NAME papi SOVERSION ${papi_version} C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins INSTALL_RPATH $ORIGIN/..)
install(TARGETS tacho_papi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/tacho)
