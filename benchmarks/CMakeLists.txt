# The target `bench` compares Tutti with each MPI that is installed. Nothing here is in the default build.

add_custom_target(bench_programs)

# FindMPI serves one MPI for a whole project, so each compiler wrapper is asked directly.
foreach(mpi openmpi mpich)
  find_program(TUTTI_MPICC_${mpi} mpicc.${mpi})
  find_program(TUTTI_MPIRUN_${mpi} mpirun.${mpi})
  set(status 1)
  if(TUTTI_MPICC_${mpi} AND TUTTI_MPIRUN_${mpi})
    execute_process(COMMAND ${TUTTI_MPICC_${mpi}} -show OUTPUT_VARIABLE flags RESULT_VARIABLE status ERROR_QUIET)
  endif()
  string(REGEX MATCHALL " -I[^ \n]+" includes "${flags}")
  list(TRANSFORM includes REPLACE "^ -I" "")
  find_file(TUTTI_MPI_HEADER_${mpi} mpi.h PATHS ${includes} NO_DEFAULT_PATH NO_CACHE)
  if(NOT status EQUAL 0 OR NOT TUTTI_MPI_HEADER_${mpi})
    message(STATUS "Comparison with ${mpi}: skipped, as lib${mpi}-dev or mpirun.${mpi} is not installed")
    continue()
  endif()
  string(REGEX MATCHALL " -[Ll][^ \n]+" libraries "${flags}")
  list(TRANSFORM libraries STRIP)

  add_executable(beside_${mpi} EXCLUDE_FROM_ALL beside_mpi.cpp)
  target_compile_definitions(beside_${mpi} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_include_directories(beside_${mpi} SYSTEM PRIVATE ${includes})
  target_link_libraries(beside_${mpi} PRIVATE tutti tutti_headers ${libraries})
  set_target_properties(beside_${mpi} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(bench_programs beside_${mpi})
endforeach()

set(compare ${CMAKE_CURRENT_SOURCE_DIR}/compare.py ${PROJECT_BINARY_DIR})
if(TARGET tutti_torch)
  set(beside_gloo COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
                          ${TUTTI_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/beside_gloo.py)
  add_dependencies(bench_programs tutti_torch)
endif()
# The shell expands BENCH_FLAGS when the target runs, so changing it needs no new configuration.
add_custom_target(bench
  COMMAND sh -c [[exec python3 "$0" --build "$1" $BENCH_FLAGS]] ${compare}
  COMMAND sh -c [[exec python3 "$0" --build "$1" --tcp $BENCH_FLAGS]] ${compare}
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cluster.py --build ${PROJECT_BINARY_DIR}
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/inspector_cost.py --build ${PROJECT_BINARY_DIR}
  ${beside_gloo}
  USES_TERMINAL VERBATIM)
add_dependencies(bench bench_programs tutti_cli)
