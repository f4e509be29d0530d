# Without Open MPI, the test that runs this skips.
pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET ompi-c)
if(OPEN_MPI_FOUND AND NOT CMAKE_CROSSCOMPILING)
  foreach(name mpi_uneven mpi_waits)
    tacho_workload(${name} ${name}.c)
    target_link_libraries(workload_${name} PRIVATE tacho_unsanitized PkgConfig::OPEN_MPI)
  endforeach()
endif()
