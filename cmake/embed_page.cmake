# Joins web/ into one page, and writes that as a C array.
# usage: cmake -DWEB=FOLDER -DOUTPUT=FILE -P embed_page.cmake
cmake_minimum_required(VERSION 3.16)

# The modules become one script, with main.js last: only it runs anything as it loads.
file(GLOB modules ${WEB}/*.js)
list(REMOVE_ITEM modules ${WEB}/main.js)
foreach(module ${modules} ${WEB}/main.js)
  file(READ ${module} text)
  string(APPEND SCRIPT "\n${text}")
endforeach()
string(REGEX REPLACE "\nimport [^;]*;" "" SCRIPT "${SCRIPT}")
string(REPLACE "\nexport " "\n" SCRIPT "${SCRIPT}")

# A browser decodes a large page much faster if it is all ASCII.
foreach(pair µ=00b5 ·=00b7 Δ=0394 –=2013 “=201c ”=201d …=2026 →=2192 −=2212)
  string(REGEX MATCH "(.*)=(.*)" pair ${pair})
  string(REPLACE ${CMAKE_MATCH_1} "\\u${CMAKE_MATCH_2}" SCRIPT "${SCRIPT}")
endforeach()

file(READ ${WEB}/page.css STYLE)
configure_file(${WEB}/index.html ${OUTPUT}.html @ONLY)

file(READ ${OUTPUT}.html bytes HEX)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "const unsigned char page_template[] = {\n${bytes}0};\n")
