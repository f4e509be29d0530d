# What is installed beside the program, and the packages of it all.

install(FILES ../README.md ../CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY ../docs ../examples DESTINATION ${CMAKE_INSTALL_DOCDIR}
        PATTERN CMakeLists.txt EXCLUDE)
install(FILES tacho-push.service DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)

# The manual is written by a program that holds the commands' tables, so that program must run here.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  add_executable(write_manual manual.c man_page.c completion.c)
  tacho_internal(write_manual)
  target_compile_definitions(write_manual PRIVATE DOC_DIR="${CMAKE_INSTALL_FULL_DOCDIR}")
  target_link_libraries(write_manual PRIVATE tacho_commands tacho_core)

  add_custom_command(OUTPUT tacho.bash _tacho
    COMMAND ${CMAKE_COMMAND} -E remove_directory man1
    COMMAND ${CMAKE_COMMAND} -E make_directory man1
    COMMAND write_manual
    COMMAND gzip --best --no-name --recursive man1
    COMMAND cat ${CMAKE_CURRENT_SOURCE_DIR}/complete.bash tables.bash > tacho.bash
    DEPENDS write_manual complete.bash
    VERBATIM)
  add_custom_target(manual ALL DEPENDS tacho.bash _tacho)

  # Debian's zsh looks in a folder of its own for what packages install.
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()
  install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 DESTINATION ${CMAKE_INSTALL_MANDIR})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tacho.bash
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME tacho)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_tacho
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${zsh_folder})
endif()

set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tacho authors" CACHE STRING
  "Who maintains the package")
set(CPACK_PACKAGE_DESCRIPTION
  "tacho counts and samples performance events on Linux, for a whole program or
for one region, function or phase of it, and reports on its own recordings and
on perf's. This package holds the command, libtacho with its headers, Fortran
module and Python package, and a perf and a libpapi for programs that are told
to use them.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded on first use, so shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "libcapstone${CAPSTONE_ABI}, libcurl4t64 | libcurl4, libncursesw6, libpfm4, libzydis${ZYDIS_ABI}")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME ${PROJECT_NAME}-${PROJECT_VERSION})
string(REGEX REPLACE "[][.+*?^$()|]" "\\\\\\0" root "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES
  "^${root}/(build|build-[^/]*|\\.git|\\.cache|\\.mypy_cache|perf\\.data[^/]*)(/|$)"
  "^${root}/.*/(node_modules|__pycache__)(/|$)")
include(CPack)
