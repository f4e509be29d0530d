# A compiled module serves only the compiler that made it. Any other takes the source.
install(FILES tacho.f90 DESTINATION ${CMAKE_INSTALL_DATADIR}/tacho)
if(NOT CMAKE_Fortran_COMPILER_LOADED)
  return()
endif()

set(module_folder ${CMAKE_INSTALL_LIBDIR}/fortran/tacho)
add_library(tacho_fortran STATIC tacho.f90)
set_target_properties(tacho_fortran PROPERTIES EXPORT_NAME fortran POSITION_INDEPENDENT_CODE ON
  Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# Or the dynamic linker would bind the end of the first region inside it.
target_compile_options(tacho_fortran PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-fno-plt>)
target_include_directories(tacho_fortran INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}> $<INSTALL_INTERFACE:${module_folder}>)
target_link_libraries(tacho_fortran INTERFACE $<INSTALL_INTERFACE:tacho::tacho>)

install(TARGETS tacho_fortran EXPORT tacho)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tacho.mod DESTINATION ${module_folder})
configure_file(tacho-fortran.pc.in tacho-fortran.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tacho-fortran.pc
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
