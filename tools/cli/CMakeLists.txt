find_package(CLI11 REQUIRED)

tutti_module(cli TARGET tutti_commands UNITY
  SOURCES bench.cpp diagnosis.cpp job.cpp jobs.cpp trace.cpp validate.cpp
  USES tutti_bench tutti_doctor tutti_explain tutti_job tutti_plan_command tutti_report tutti_run tutti_status
       tutti_trace tutti_validate CLI11::CLI11)
target_compile_definitions(tutti_commands PRIVATE TUTTI_COMMAND_VERSION="${PROJECT_VERSION}")

# CLI11 is most of this file, runs once, and takes twice as long to compile with optimisation.
target_sources(tutti_commands PRIVATE parser.cpp)
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE" SKIP_PRECOMPILE_HEADERS ON)

add_executable(tutti_cli main.cpp)
target_link_libraries(tutti_cli PRIVATE tutti_commands)
set_target_properties(tutti_cli PROPERTIES OUTPUT_NAME tutti RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(tutti_cli tutti_nccl)
