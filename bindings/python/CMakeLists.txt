# Where this machine's Python looks under the prefix, if it does.
find_program(PYTHON_PROGRAM python3)
execute_process(COMMAND ${PYTHON_PROGRAM} -c "if True:
    import os, site, sys
    folders = (os.path.relpath(path, sys.argv[1]) for path in site.getsitepackages())
    print(next((folder for folder in folders if folder.startswith('lib')), ''), end='')"
  ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE folder ERROR_QUIET)
if(NOT folder)
  set(folder lib/python3/dist-packages)
endif()
set(TACHO_PYTHON_DIR "" CACHE STRING "Where the Python package goes, under the prefix")
if(TACHO_PYTHON_DIR)
  set(folder ${TACHO_PYTHON_DIR})
endif()

# With a link to the library, so that the package works wherever the tree is put.
get_filename_component(package ${folder}/tacho ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_library ${package} ${CMAKE_INSTALL_FULL_LIBDIR}/libtacho.so.0)
file(CREATE_LINK ${to_library} ${CMAKE_CURRENT_BINARY_DIR}/libtacho.so.0 SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS tacho/*.py tacho/py.typed)
install(FILES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/libtacho.so.0 DESTINATION ${folder}/tacho)

# The same in the build, for PYTHONPATH=build/python.
set(built ${PROJECT_BINARY_DIR}/python/tacho)
file(MAKE_DIRECTORY ${built})
file(CREATE_LINK ../../libtacho.so.0 ${built}/libtacho.so.0 SYMBOLIC)
foreach(source ${sources})
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${built}/${name} SYMBOLIC)
endforeach()
