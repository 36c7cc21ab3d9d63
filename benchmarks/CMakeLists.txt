# The target `bench` compares Tutti with each peer that is installed. Nothing here is in the default build.

add_executable(start_up EXCLUDE_FROM_ALL start_up.cpp)
target_link_libraries(start_up PRIVATE tutti tutti_headers)
set_target_properties(start_up PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(bench_programs DEPENDS start_up)

# add_beside(<name> <compiler wrapper>...) makes beside_<name> for the MPI of the first wrapper that exists.
# FindMPI serves one MPI for a whole project, so the wrapper is asked directly.
function(add_beside name)
  find_program(wrapper NAMES ${ARGN} NO_CACHE)
  set(status 1)
  if(wrapper)
    execute_process(COMMAND ${wrapper} -show OUTPUT_VARIABLE flags RESULT_VARIABLE status ERROR_QUIET)
  endif()
  string(REGEX MATCHALL " -I[^ \n]+" includes "${flags}")
  list(TRANSFORM includes REPLACE "^ -I" "")
  find_file(header mpi.h PATHS ${includes} NO_DEFAULT_PATH NO_CACHE)
  if(NOT status EQUAL 0 OR NOT header)
    message(STATUS "Comparison with ${name}: skipped, as its mpicc or mpi.h is not installed")
    return()
  endif()
  string(REGEX MATCHALL " -L[^ \n]+" folders "${flags}")
  list(TRANSFORM folders REPLACE "^ -L" "")
  string(REGEX MATCHALL " -l[^ \n]+" libraries "${flags}")
  list(TRANSFORM libraries STRIP)

  set(sources floor gloo main mpi point tutti)
  list(TRANSFORM sources REPLACE ".+" "beside/\\0.cpp")
  add_executable(beside_${name} EXCLUDE_FROM_ALL ${sources})
  target_compile_definitions(beside_${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  # For the loops that write and check buffers, and for Gloo's sums, which are in its headers.
  target_compile_options(beside_${name} PRIVATE -O3)
  target_include_directories(beside_${name} SYSTEM PRIVATE ${includes})
  target_link_directories(beside_${name} PRIVATE ${folders})
  target_link_libraries(beside_${name} PRIVATE tutti tutti_headers ${libraries})
  set_target_properties(beside_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(bench_programs beside_${name})
endfunction()

foreach(mpi openmpi mpich)
  add_beside(${mpi} mpicc.${mpi})
  add_beside(conda_${mpi} ${PROJECT_BINARY_DIR}/peers/${mpi}/bin/mpicc)
endforeach()

find_library(gloo gloo NO_CACHE)
find_file(gloo_header gloo/allreduce.h NO_CACHE)
if(gloo AND gloo_header AND TARGET beside_openmpi)
  target_compile_definitions(beside_openmpi PRIVATE TUTTI_WITH_GLOO)
  target_link_libraries(beside_openmpi PRIVATE ${gloo})
  add_custom_command(TARGET beside_openmpi POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink beside_openmpi beside_gloo)
endif()

if(TARGET tutti_torch)
  set(beside_gloo COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
                          ${TUTTI_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/beside_gloo.py)
  add_dependencies(bench_programs tutti_torch)
endif()
# The shell expands BENCH_FLAGS when the target runs, so changing it needs no new configuration.
set(compare ${CMAKE_CURRENT_SOURCE_DIR}/compare.py ${PROJECT_BINARY_DIR})
add_custom_target(bench
  COMMAND sh -c [[exec python3 -B "$0" --build "$1" -o node.json $BENCH_FLAGS]] ${compare}
  COMMAND sh -c [[exec python3 -B "$0" --build "$1" -o tcp.json --tcp $BENCH_FLAGS]] ${compare}
  COMMAND start_up 8
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/narrow_types.py --build ${PROJECT_BINARY_DIR}
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/gpu.py --build ${PROJECT_BINARY_DIR} -o gpu.json
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cluster.py --build ${PROJECT_BINARY_DIR}
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/inspector_cost.py --build ${PROJECT_BINARY_DIR}
  ${beside_gloo}
  USES_TERMINAL VERBATIM)
add_dependencies(bench bench_programs tutti_cli)
