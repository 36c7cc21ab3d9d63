find_package(PkgConfig REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)

# The scripts go into the command as text, without the first line, which is for shellcheck.
foreach(script batch launcher worker)
  file(READ ${script}.sh text)
  string(REGEX REPLACE "^# shellcheck[^\n]*\n(.*)" "\\1" ${script} "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script}.sh)
endforeach()
configure_file(scripts.cpp.in scripts.cpp @ONLY)

tutti_module(job UNITY
  SOURCES kubernetes.cpp names.cpp options.cpp pods.cpp shell.cpp slurm.cpp yaml.cpp
  USES tutti_base tutti_input)
target_sources(tutti_job PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/scripts.cpp)
target_link_libraries(tutti_job PRIVATE PkgConfig::YAML)
