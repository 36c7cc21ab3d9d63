cmake_minimum_required(VERSION 3.22)

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # The first two let it cache what uses a precompiled header, and the last lets build folders share.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_BASEDIR=${CMAKE_CURRENT_SOURCE_DIR} ${CCACHE})
endif()

project(Tutti VERSION 0.1.0 DESCRIPTION "Collective communication with NCCL's C ABI" LANGUAGES CXX)

option(TUTTI_BUILD_TOOLS "Build the tutti command" ON)
option(TUTTI_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TUTTI_CUDA "Include the CUDA path if nvcc is found" ON)
option(TUTTI_WERROR "Treat compiler warnings as errors" OFF)
set(TUTTI_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize= takes them")
set(TUTTI_PYTHON "${Python_EXECUTABLE}" CACHE FILEPATH "The interpreter whose PyTorch gets a backend, if any")

include(cmake/Compiler.cmake)
include(cmake/Cuda.cmake)
include(cmake/Module.cmake)

add_subdirectory(src)
if(TUTTI_PYTHON)
  add_subdirectory(python)
endif()
if(TUTTI_BUILD_TOOLS)
  add_subdirectory(tools)
  add_subdirectory(benchmarks)
endif()
if(TUTTI_BUILD_TESTS)
  add_subdirectory(examples)
  enable_testing()
  # A user who only builds or installs has neither. `make test` installs them, and fails if there are no tests.
  find_package(GTest QUIET)
  find_program(TUTTI_PYTEST NAMES pytest-3 pytest)
  if(TARGET GTest::gmock AND (TUTTI_PYTEST OR NOT TUTTI_BUILD_TOOLS))
    add_subdirectory(tests)
  else()
    message(NOTICE "The tests are left out: they need GoogleTest with GoogleMock, and pytest")
  endif()
endif()
include(cmake/Install.cmake)
