add_executable(phases phases.c)
tacho_warnings(phases)

foreach(example counters server sorting)
  add_executable(${example} ${example}.c)
  tacho_warnings(${example})
  target_link_libraries(${example} PRIVATE tacho_unsanitized)
endforeach()

configure_file(words.py words.py COPYONLY)

if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  add_executable(heat heat.f90)
  target_compile_options(heat PRIVATE -fopenmp)
  target_link_libraries(heat PRIVATE tacho_fortran tacho_unsanitized -fopenmp)
endif()
