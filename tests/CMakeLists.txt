pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_subdirectory(workloads)

# unit/ runs anywhere. pmu/ needs hardware counters, and is what `./dev test-pmu` runs in a VM.
foreach(kind unit pmu)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/test_*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${kind}_${name} ${source})
    tacho_internal(${kind}_${name})
    target_include_directories(${kind}_${name} PRIVATE .)
    target_compile_definitions(${kind}_${name} PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}")
    target_link_libraries(${kind}_${name} PRIVATE tacho_core PkgConfig::CMOCKA)
    set_target_properties(${kind}_${name} PROPERTIES
      OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${kind})
    add_test(NAME ${kind}/${name} COMMAND ${kind}_${name})
    set_tests_properties(${kind}/${name} PROPERTIES TIMEOUT 300)
  endforeach()
endforeach()

# scripts/pmu-vm builds QEMU's plugin by itself. This gives it the project's warnings and lint.
file(GLOB sources CONFIGURE_DEPENDS vm/*.c)
add_library(vm_plugin OBJECT ${sources})
tacho_warnings(vm_plugin)
target_include_directories(vm_plugin PRIVATE ${PROJECT_SOURCE_DIR}/lib)

# cli/ drives the built program as a user would.
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS cli/test_*.py)
function(add_cli_test name script marks)
  add_test(NAME cli/${name} COMMAND ${PYTEST} -m ${marks} ${script})
  set_tests_properties(cli/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "TACHO_BUILD_DIR=${PROJECT_BINARY_DIR};TACHO_SANITIZE=${TACHO_SANITIZE};PYTHONDONTWRITEBYTECODE=1")
  # Long files start first, so that none is left to run by itself at the end.
  file(SIZE ${script} size)
  set_tests_properties(cli/${name} PROPERTIES COST ${size})
endfunction()

# The tests of a file that are marked "alone" depend on load, and run while no other does.
foreach(script ${scripts})
  get_filename_component(name ${script} NAME_WE)
  add_cli_test(${name} ${script} "not alone")
  file(STRINGS ${script} alone REGEX "pytest\\.mark\\.alone")
  if(alone)
    add_cli_test(${name}/alone ${script} alone)
    set_tests_properties(cli/${name}/alone PROPERTIES RUN_SERIAL ON LABELS alone COST 0)
  endif()
endforeach()
