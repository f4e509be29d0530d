include(CMakePackageConfigHelpers)
find_path(PFM_INCLUDE_DIR perfmon/pfmlib.h REQUIRED) # the library is loaded at run time

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS lib/*.c)
add_library(tacho_objects OBJECT ${library_sources})
tacho_internal(tacho_objects)
set_target_properties(tacho_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(tacho_objects PUBLIC ${CMAKE_DL_LIBS} Threads::Threads)

function(tacho_library target kind exported_name)
  add_library(${target} ${kind} ${ARGN})
  add_library(tacho::${exported_name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME tacho EXPORT_NAME ${exported_name} LINKER_LANGUAGE C)
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} pthread)
  if(TACHO_SANITIZE)
    target_link_options(${target} PUBLIC -fsanitize=${TACHO_SANITIZE})
  endif()
endfunction()

# It stays loaded after dlclose: threads and exit() still have its handlers to run.
set(version_script ${PROJECT_SOURCE_DIR}/abi/libtacho.map)
tacho_library(tacho_shared SHARED tacho $<TARGET_OBJECTS:tacho_objects>)
set_target_properties(tacho_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script})
target_link_options(tacho_shared PRIVATE
  LINKER:--version-script=${version_script},-z,relro,-z,now,-z,nodelete)

# The archive holds one object whose inner names are local, so that none clashes with a program's.
set(whole_library ${PROJECT_BINARY_DIR}/libtacho.o)
add_custom_command(OUTPUT ${whole_library}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${whole_library} $<TARGET_OBJECTS:tacho_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${whole_library}
  DEPENDS tacho_objects $<TARGET_OBJECTS:tacho_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
target_compile_options(tacho_objects PRIVATE -fno-lto) # objcopy cannot see into LTO objects
tacho_library(tacho_static STATIC static ${whole_library})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tacho)
install(TARGETS tacho_shared tacho_static EXPORT tacho)
install(EXPORT tacho NAMESPACE tacho:: FILE tacho-config.cmake DESTINATION ${package_folder})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tacho TYPE INCLUDE)
write_basic_package_version_file(tacho-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tacho-config-version.cmake DESTINATION ${package_folder})

# Relative to the file itself, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH pkgconfig_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/cmake/tacho.pc.in tacho.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tacho.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# For programs that tests measure: a sanitizer's own page faults would change their known answers.
if(TACHO_SANITIZE)
  add_library(tacho_unsanitized STATIC EXCLUDE_FROM_ALL ${library_sources})
  target_compile_definitions(tacho_unsanitized PRIVATE
    $<TARGET_PROPERTY:tacho_objects,COMPILE_DEFINITIONS>)
  target_include_directories(tacho_unsanitized PRIVATE lib PUBLIC include)
  target_link_libraries(tacho_unsanitized PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
else()
  add_library(tacho_unsanitized ALIAS tacho_static)
endif()
