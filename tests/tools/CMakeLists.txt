tutti_unit_test(tools
  SOURCES launch_test.cpp layout_test.cpp options_test.cpp pattern_test.cpp table_test.cpp
  USES tutti_bench)
tutti_unit_test(validate SOURCES playbook_test.cpp survey_test.cpp USES tutti_support tutti_validate)
tutti_unit_test(input SOURCES setting_test.cpp USES tutti_input)
tutti_unit_test(profile SOURCES profile_test.cpp USES tutti_trace)
target_compile_definitions(profile_test PRIVATE SEEDS="${PROJECT_SOURCE_DIR}/tests/fuzz/seeds/traces")

# Two libraries in front of the drop-in: one that passes for Tutti, and one that does not.
foreach(shim faulty_library foreign_library)
  add_library(${shim} MODULE faulty_library.cpp)
  target_link_libraries(${shim} PRIVATE tutti_headers ${CMAKE_DL_LIBS})
  target_compile_definitions(${shim} PRIVATE DROP_IN="${PROJECT_BINARY_DIR}/lib/tutti/libnccl.so.2")
  set_target_properties(${shim} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_compile_definitions(faulty_library PRIVATE PASS_FOR_TUTTI)

add_library(pretend_nvml MODULE pretend_nvml.cpp)
set_target_properties(pretend_nvml PROPERTIES
  OUTPUT_NAME nvidia-ml SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml CXX_VISIBILITY_PRESET default)

add_executable(parse_only parse_only.cpp)
target_link_libraries(parse_only PRIVATE tutti_commands)

add_subdirectory(gpus)

set(environment PYTHONDONTWRITEBYTECODE=1 TEST_TUTTI=$<TARGET_FILE:tutti_cli>)
if(TUTTI_WITH_CUDA)
  list(APPEND environment TEST_CUDA_EMULATOR=${PROJECT_BINARY_DIR}/tests/cuda_emulator)
endif()

# A sanitized library can be preloaded into a plain program only behind the sanitizer's runtime.
foreach(pair "address;asan" "thread;tsan")
  list(GET pair 0 sanitizer)
  list(GET pair 1 runtime)
  if(TUTTI_SANITIZE MATCHES ${sanitizer})
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${runtime}.so
                    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND environment TEST_SANITIZER_RUNTIME=${runtime})
  endif()
endforeach()

find_program(TUTTI_PYTEST NAMES pytest-3 pytest REQUIRED)
function(pytest_run name file)
  add_test(NAME ${name} COMMAND ${TUTTI_PYTEST} -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${ARGN}")
endfunction()

foreach(subject bench bench_cuda bench_failures compare corpus doctor explain inputs join plan report run status)
  pytest_run(tools.${subject} test_${subject}.py)
endforeach()
pytest_run(tools.plugins test_plugins.py)
pytest_run(tools.inspector test_inspector.py)
pytest_run(tools.trace test_trace.py)
pytest_run(tools.bench_hip test_bench_hip.py)
pytest_run(tools.validate test_validate.py)
pytest_run(tools.job test_job.py)
pytest_run(tools.manual test_manual.py)
foreach(system pods polyaxon slurm)
  pytest_run(tools.job_${system} test_job_${system}.py slow)
endforeach()
pytest_run(tools.launchers test_launchers.py slow)
pytest_run(tools.pages test_pages.py slow)
if(COMMAND tutti_in_softroce_guest)
  foreach(command validate doctor)
    tutti_in_softroce_guest("bash ${CMAKE_CURRENT_SOURCE_DIR}/${command}_in_guest.sh $<TARGET_FILE:tutti_cli>")
  endforeach()
endif()

if(TARGET tutti_torch)
  list(APPEND environment PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} TEST_PYTHON=${TUTTI_PYTHON}
       TEST_CXX=${CMAKE_CXX_COMPILER} TEST_WERROR=${TUTTI_WERROR})
  pytest_run(tools.torchrun test_torchrun.py slow)
  pytest_run(clients.backend ../clients/test_backend.py slow)
  pytest_run(clients.example ../clients/test_example.py slow)
  pytest_run(clients.installation ../clients/test_installation.py slow)
  pytest_run(clients.train ../clients/test_train.py slow)
  set_tests_properties(clients.backend clients.installation clients.train PROPERTIES PROCESSORS 2)
endif()
pytest_run(tools.validate_cluster test_validate_cluster.py slow)
