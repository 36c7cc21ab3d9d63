# Parsing these is nearly half of a build. `make lint` compiles without them, and so finds a missing include.
set(TUTTI_COMMON_HEADERS
  <algorithm> <array> <atomic> <bit> <chrono> <condition_variable> <cstring> <deque> <filesystem> <functional> <list>
  <map> <memory> <mutex> <optional> <set> <span> <string> <thread> <variant> <vector>)

# tutti_precompile(<target> <more headers>...) makes a target whose precompiled header others reuse.
function(tutti_precompile target)
  set(empty ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  file(CONFIGURE OUTPUT ${empty} CONTENT "")
  add_library(${target} OBJECT ${empty})
  target_precompile_headers(${target} PRIVATE ${TUTTI_COMMON_HEADERS} ${ARGN})
endfunction()
tutti_precompile(tutti_common_headers)

# tutti_unite(<variable>) replaces a list of sources by one for each subfolder, which includes them. CMake's own unity
# build would name them by absolute paths, and so keep ccache from sharing between checkouts.
function(tutti_unite sources)
  set(place ${CMAKE_CURRENT_BINARY_DIR}/Unity)
  file(RELATIVE_PATH way_back ${place} ${CMAKE_CURRENT_SOURCE_DIR})
  set(units)
  foreach(source IN LISTS ${sources})
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR}/${source} DIRECTORY)
    get_filename_component(unit ${folder} NAME)
    list(APPEND units ${unit})
    string(APPEND text_of_${unit} "#include \"${way_back}/${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    file(CONFIGURE OUTPUT ${place}/${unit}.cxx CONTENT "${text_of_${unit}}")
  endforeach()
  list(TRANSFORM units REPLACE ".+" "${place}/\\0.cxx")
  # Clang looks for unused constants only in the file that it was given.
  set_source_files_properties(${units} PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wunused-const-variable=2>)
  set(${sources} ${units} PARENT_SCOPE)
endfunction()

# tutti_module(<folder name> [TARGET <target>] [UNITY] SOURCES <files> [USES <targets>])
#
# Makes the current folder a static library, by default tutti_<folder name>. Its headers are included as
# "<folder name>/x.h", through a link in a directory of their own, so a target sees only the folders that it links
# to and the build enforces the layering.
#
# With UNITY, the files of a folder are compiled and linted in one piece, since they parse the same headers and
# instantiate much the same templates. Their private names must then differ.
function(tutti_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "UNITY" "TARGET" "SOURCES;USES")
  if(NOT module_TARGET)
    set(module_TARGET tutti_${name})
  endif()
  if(module_UNITY)
    tutti_unite(module_SOURCES)
  endif()
  set(headers ${PROJECT_BINARY_DIR}/include/tutti_${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${headers}/${name} SYMBOLIC)

  add_library(${module_TARGET} STATIC ${module_SOURCES})
  target_include_directories(${module_TARGET} PUBLIC ${headers})
  target_link_libraries(${module_TARGET} PUBLIC ${module_USES})
  target_precompile_headers(${module_TARGET} REUSE_FROM tutti_common_headers)
endfunction()
