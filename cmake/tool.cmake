find_package(PkgConfig REQUIRED)
pkg_check_modules(TOOL_DEPS REQUIRED IMPORTED_TARGET
  libdw libelf libzstd zlib liblzma jansson libtraceevent)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED) # the library is loaded on first use

# The disassemblers are loaded on first use, by the names that go with their headers.
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(CAPSTONE_LIBRARY capstone REQUIRED)
get_filename_component(zydis_file ${ZYDIS_LIBRARY} REALPATH)
get_filename_component(capstone_file ${CAPSTONE_LIBRARY} REALPATH)
string(REGEX REPLACE ".*\\.so\\.([0-9]+\\.[0-9]+).*" "\\1" ZYDIS_ABI ${zydis_file})
string(REGEX REPLACE ".*\\.so\\.([0-9]+).*" "\\1" CAPSTONE_ABI ${capstone_file})
file(GLOB disasm_sources CONFIGURE_DEPENDS src/disasm/*.c)
set_property(SOURCE ${disasm_sources} PROPERTY COMPILE_DEFINITIONS
  ZYDIS_SONAME="libZydis.so.${ZYDIS_ABI}" CAPSTONE_SONAME="libcapstone.so.${CAPSTONE_ABI}")

include(${CMAKE_CURRENT_LIST_DIR}/kernel_names.cmake)

file(GLOB page_sources CONFIGURE_DEPENDS web/*.js web/*.css web/*.html)
add_custom_command(OUTPUT page_template.c
  COMMAND ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/web
    -DOUTPUT=${PROJECT_BINARY_DIR}/page_template.c -P ${CMAKE_CURRENT_LIST_DIR}/embed_page.cmake
  DEPENDS ${page_sources} ${CMAKE_CURRENT_LIST_DIR}/embed_page.cmake
  VERBATIM)

# Everything below the command line, as an archive, so that tests link what the tool links.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM core_sources ${cli_sources})
add_library(tacho_core STATIC ${core_sources} page_template.c $<TARGET_OBJECTS:tacho_objects>)
tacho_internal(tacho_core)
target_link_libraries(tacho_core PUBLIC
  PkgConfig::TOOL_DEPS ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)

list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(tacho_commands OBJECT ${cli_sources})
tacho_internal(tacho_commands)
target_link_libraries(tacho_commands PRIVATE tacho_core)

add_executable(tacho_tool src/cli/main.c)
tacho_internal(tacho_tool)
set_target_properties(tacho_tool PROPERTIES OUTPUT_NAME tacho)
target_link_libraries(tacho_tool PRIVATE tacho_commands tacho_core)
install(TARGETS tacho_tool)

# Called by this link, the program behaves as perf. Both links are relative, so a tree can be moved.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
file(CREATE_LINK ../tacho ${PROJECT_BINARY_DIR}/stand-ins/perf SYMBOLIC)
file(RELATIVE_PATH installed_tool ${CMAKE_INSTALL_FULL_LIBDIR}/tacho ${CMAKE_INSTALL_FULL_BINDIR}/tacho)
file(CREATE_LINK ${installed_tool} ${PROJECT_BINARY_DIR}/CMakeFiles/perf SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/CMakeFiles/perf DESTINATION ${CMAKE_INSTALL_LIBDIR}/tacho)
