# The library through its C ABI, on real processes and threads. A test's name ends in its arrangement, such as
# host_processes or cuda_threads. support/effort.h has the variables that choose how much work is done.
if(NOT TARGET tutti_support)
  return()
endif()

tutti_test_program(system_test
  SOURCES api_test.cpp argument_test.cpp blame_test.cpp canary_test.cpp chaos_test.cpp cluster_test.cpp extras_test.cpp
          failure_test.cpp fault_test.cpp group_test.cpp matrix_test.cpp net_plugin_test.cpp network_test.cpp
          partition_test.cpp rdma_in_place_test.cpp rdma_test.cpp regroup_test.cpp resource_test.cpp
          single_copy_test.cpp start_up_test.cpp
  # The C ABI comes from the first of the two libraries, and the C++ API from the second.
  USES tutti_nccl tutti tutti_net tutti_support)
if(TUTTI_WITH_CUDA)
  target_sources(system_test PRIVATE
    cuda_memory_test.cpp device_api_test.cpp in_place_test.cpp launch_test.cpp oracle_test.cpp stream_test.cpp)
  tutti_embed_kernels(system_test tutti_test_kernel_image ${PROJECT_SOURCE_DIR}/tests/support/device_kernels.cu)
endif()

# A tuner and a profiler, in a library for each version of their interfaces, and in one that has all.
add_library(test_plugins OBJECT plugins.cpp)
target_link_libraries(test_plugins PRIVATE tutti_plugin)
target_compile_options(test_plugins PRIVATE -O0)
foreach(version v1 v2 v3 v4 v5 v6 all)
  string(REPLACE all "v*" exported "nccl*_${version}")
  file(CONFIGURE OUTPUT ${version}.map CONTENT "{ global: ${exported}; local: *; };\n")
  add_library(test-plugin-${version} MODULE $<TARGET_OBJECTS:test_plugins>)
  target_link_options(test-plugin-${version} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${version}.map)
  set_target_properties(test-plugin-${version} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(system_test test-plugin-${version})
endforeach()
target_sources(system_test PRIVATE observer_test.cpp)
set(plugins NCCL_TUNER_PLUGIN=$<TARGET_FILE:test-plugin-all> NCCL_PROFILER_PLUGIN=$<TARGET_FILE:test-plugin-all>
    TUTTI_TEST_ADVICE=mixed)

# system_run(<name> <GoogleTest filter> [LABEL <label>] [ENVIRONMENT <NAME=value>...] [HOSTS <with-hosts' arguments>...])
# registers one run of many tests.
function(system_run name filter)
  cmake_parse_arguments(PARSE_ARGV 2 run "" "LABEL" "ENVIRONMENT;HOSTS")
  if(run_HOSTS)
    list(PREPEND run_HOSTS ${PROJECT_SOURCE_DIR}/tests/support/with-hosts)
  endif()
  add_test(NAME ${name} COMMAND ${run_HOSTS} $<TARGET_FILE:system_test> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
    LABELS "${run_LABEL}" ENVIRONMENT "${run_ENVIRONMENT}" FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

# ---- Host memory ----

set(huge "HugeCounts.*")
set(networked "Hosts.*:Cluster.*:Rdma.*:Partition.*:LongWait.*:NetPlugin.*")
if(TUTTI_SANITIZE)
  # A sanitizer's shadow memory would be counted as the library's.
  set(unsuited "${huge}:Footprint.*")
  set(host_tests "*/host_*")
  if(TUTTI_SANITIZE STREQUAL "thread")
    set(host_tests "*/host_threads:*/host_one_thread")
  endif()
  gtest_discover_tests(system_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    TEST_FILTER "${host_tests}-${unsuited}:${networked}" PROPERTIES ENVIRONMENT TUTTI_TEST_EFFORT=15)
else()
  set(quick_huge "HugeCounts.Row01MoreThanTwoToThe31Elements")
  gtest_discover_tests(system_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "*/host_*-${huge}:${networked}")
  system_run(${quick_huge}/host_processes "${quick_huge}/host_*")
  system_run(HugeCounts.Row01Others/host_processes "${huge}/host_*-${quick_huge}/*" LABEL slow)
  set_tests_properties(${quick_huge}/host_processes HugeCounts.Row01Others/host_processes
    PROPERTIES RESOURCE_LOCK gigabytes SKIP_REGULAR_EXPRESSION "this test needs")
endif()

# ---- Host memory, across hosts ----

# These need GPUs that reach each other's memory.
set(reaching "InPlace*:Engines*:DeviceApi*")
# These have one rank, or are about what happens inside a node.
set(one_node "${reaching}:Launches*:*ShareOneCore*:Leftovers.*:SingleCopy.*:StartUp.*:Config.*:InitAll.*:*OneRank*:*TheLogNamesThePath*")
set(across "${huge}:${networked}:${one_node}:ManyRanks.SixtyFour*:Footprint.*")
if(TUTTI_SANITIZE STREQUAL "thread")
  system_run(Network.Threads "*/host_threads-${across}:ManyRanks.*" ENVIRONMENT TUTTI_TEST_HOSTS=2 TUTTI_TEST_EFFORT=3)
  # It takes as long as all the others together, so it starts first.
  set_tests_properties(Network.Threads PROPERTIES COST 100)
elseif(TUTTI_SANITIZE)
  system_run(Network.Hosts "Hosts.*" HOSTS 3 --rails 2)
  system_run(Network.ThreeHosts "*/host_processes-${across}:ManyRanks.*" HOSTS 3 ENVIRONMENT TUTTI_TEST_EFFORT=3)
else()
  system_run(Network.Hosts "Hosts.*" HOSTS 3 --rails 2)
  system_run(Network.Cluster "Cluster.*" HOSTS 32)
  system_run(Network.Partition "Partition.*" HOSTS 3 LABEL slow)
  system_run(LongWait "LongWait.*" LABEL slow)
  # Trials mostly wait, so the shards run side by side, each on hosts of its own.
  add_test(NAME Chaos COMMAND sh -c "seq 0 7 | xargs -P 8 -I SHARD \"$0\" 5 \"$1\" --gtest_filter='Chaos.*/SHARD'"
                              ${PROJECT_SOURCE_DIR}/tests/support/with-hosts $<TARGET_FILE:system_test>)
  set_tests_properties(Chaos PROPERTIES LABELS slow FAIL_REGULAR_EXPRESSION "Running 0 tests")
  system_run(Network.ThreeHosts "*/host_processes-${across}" HOSTS 3 ENVIRONMENT TUTTI_TEST_EFFORT=20)
  system_run(Network.TwoHosts "*/host_processes:*/host_mixed-${across}" HOSTS 2 --rails 2 LABEL slow
    ENVIRONMENT TUTTI_TEST_EFFORT=20)
  system_run(Network.FiveHosts "*/host_processes-${across}" HOSTS 5 LABEL slow ENVIRONMENT TUTTI_TEST_EFFORT=20)
  system_run(Network.OneThread "*/host_one_thread-${across}:ManyRanks.*" LABEL slow
    ENVIRONMENT TUTTI_TEST_HOSTS=2 TUTTI_TEST_FULL=0 TUTTI_TEST_EFFORT=20)
  system_run(Network.Large "${quick_huge}/host_*:Footprint.*/host_processes" HOSTS 2 LABEL slow)
  if(COMMAND tutti_in_softroce_guest)
    # Soft-RoCE would retry for ever at the default count.
    set(rdma NCCL_IB_DISABLE=0 NCCL_NET=IB NCCL_IB_RETRY_CNT=6 TUTTI_TEST_HOSTS=3 TUTTI_TEST_EFFORT=2)
    list(JOIN rdma " " rdma)
    # The guest is emulated, and too slow for tests that set a timeout.
    set(too_slow "${across}:ManyRanks.*:*Timeout*")
    string(REPLACE ":Rdma.*" "" too_slow "${too_slow}")
    tutti_in_softroce_guest("env ${rdma} $<TARGET_FILE:system_test> --gtest_filter='*/host_processes-${too_slow}'")
    set(sample "Matrix.Three*/host_processes:*Killed*/host_processes-${too_slow}")
    tutti_in_softroce_guest("env ${rdma} TUTTI_TEST_REGISTER=mixed $<TARGET_FILE:system_test> --gtest_filter='${sample}'")
    if(TARGET tutti_cuda_emulator)
      string(APPEND rdma " LD_LIBRARY_PATH=$<TARGET_FILE_DIR:tutti_cuda_emulator>")
    endif()
    tutti_in_softroce_guest("env ${rdma} $<TARGET_FILE:system_test> --gtest_filter='*/in_guest'")
  endif()
  set_tests_properties(Network.Large PROPERTIES RESOURCE_LOCK gigabytes)
endif()

# ---- Host memory, with a tuner and a profiler ----

if(NOT TUTTI_SANITIZE)
  set(advised "Matrix.Three*/host_processes:Matrix.Two*/host_one_thread:Group*/host_processes:Api*/host_threads")
  system_run(Plugins.OneNode "${advised}" ENVIRONMENT ${plugins} TUTTI_TEST_EFFORT=10)
  system_run(Plugins.ThreeHosts "Matrix.Five*/host_processes:Group*/host_processes" ENVIRONMENT ${plugins} TUTTI_TEST_HOSTS=3 TUTTI_TEST_EFFORT=10)
  set_tests_properties(Plugins.OneNode Plugins.ThreeHosts PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests;WARN the .* plugin")
endif()

# ---- Host memory, through a network plugin ----

add_dependencies(system_test net_plugin_libraries)

# through_plugin(<as system_run>...) finds libnccl-net.so, the loopback plugin.
function(through_plugin name)
  system_run(NetPlugin.${name} ${ARGN})
  set_property(TEST NetPlugin.${name} APPEND PROPERTY
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:nccl-net-v11>)
endfunction()

set(on_plugin NCCL_NET=Loopback TUTTI_TEST_HOSTS=3 TUTTI_TEST_FULL=0)
if(TUTTI_SANITIZE)
  through_plugin(Threads "Matrix.Three*/host_threads" ENVIRONMENT ${on_plugin} TUTTI_TEST_EFFORT=1)
else()
  through_plugin(Choices "NetPlugin.*")
  set(waiting "*Late*:*Timeout*:*Deadlock*:*Stopped*:*NeverComes*")
  # Nothing gets through this plugin from a process that is stopped.
  set(left_out "${waiting}:ManyRanks.*:Matrix.Eight*:InstructionSets.*:PreMulSum.*:*BeforeTheFirstIsAnswered*")
  through_plugin(Suite "*/host_processes-${across}:${left_out}"
    ENVIRONMENT ${on_plugin} TUTTI_TEST_EFFORT=2)
  through_plugin(Eager "Matrix.Three*/host_*:ProcessFailures.*:Blame.*-${across}:${waiting}" LABEL slow
    ENVIRONMENT ${on_plugin} TUTTI_TEST_EFFORT=2 NCCL_NET_PLUGIN=v6 NCCL_NET=OldLoopback TUTTI_TEST_PLUGIN=eager)
endif()

# ---- The examples ----

# It forks beside the thread of its id, which the sanitizers do not follow.
if(NOT TUTTI_SANITIZE)
  add_test(NAME Example.ResilientTraining COMMAND resilient_training)
  set_tests_properties(Example.ResilientTraining PROPERTIES ENVIRONMENT NCCL_SOCKET_IFNAME=lo
    PASS_REGULAR_EXPRESSION "rank 0 .* was killed.*3 ranks finished 200 steps: y = 3.0000 x . 2.0000")
  if(TUTTI_BUILD_TOOLS)
    add_test(NAME Example.DataParallel COMMAND tutti_cli run -n 3 -- $<TARGET_FILE:data_parallel>)
    set_tests_properties(Example.DataParallel PROPERTIES PASS_REGULAR_EXPRESSION "^3 ranks: y = 3.0000 x . 2.0000\n$")
  endif()
endif()

# ---- The suite itself ----

function(canary name message)
  add_test(NAME Canary.${name} COMMAND system_test --gtest_also_run_disabled_tests --gtest_filter=*Canary.${name})
  set_tests_properties(Canary.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "${message}.*1 FAILED TEST" ENVIRONMENT "${ARGN}")
endfunction()
canary(Crash "ended by the signal")
canary(Exit "exited in the middle")
canary(Hang "made no progress" TUTTI_TEST_PATIENCE=1)
canary(WrongOutput "in the output, element 0 of 5")
canary(StrayWrite "byte 8 was overwritten")

# ---- The ABI ----

if(NOT TUTTI_SANITIZE)
  add_test(NAME Abi.TheDropInBringsOnlyItsApi
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_drop_in.sh $<TARGET_FILE:tutti_nccl>
            ${PROJECT_SOURCE_DIR}/include/tutti/compat/nccl.h ${PROJECT_SOURCE_DIR}/docs/compatibility.md
            ${TUTTI_CUDA_INCLUDE}/../lib/libnccl.so.2)

  # The C++ compiler's driver compiles C too, so the project need not enable a second language.
  add_custom_command(OUTPUT plain_client
    COMMAND ${CMAKE_CXX_COMPILER} -x c -std=c89 -pedantic -Wall -Wextra -Werror -I${PROJECT_SOURCE_DIR}/include
            ${CMAKE_CURRENT_SOURCE_DIR}/plain_client.c -x none $<TARGET_FILE:tutti_nccl>
            -Wl,-rpath,$<TARGET_FILE_DIR:tutti_nccl> -o plain_client
    DEPENDS plain_client.c tutti_nccl ${PROJECT_SOURCE_DIR}/include/tutti/compat/nccl.h VERBATIM)
  add_custom_target(system_plain_client ALL DEPENDS plain_client)
  add_test(NAME Abi.ACProgramUsesTheHeader COMMAND ${CMAKE_CURRENT_BINARY_DIR}/plain_client)

  add_library(system_plugin_facts OBJECT plugin_facts.cpp)
  target_link_libraries(system_plugin_facts PRIVATE tutti_plugin)
  if(TUTTI_NCCL_SOURCE)
    target_compile_definitions(system_plugin_facts PRIVATE TUTTI_HAS_NCCL_SOURCE)
    target_include_directories(system_plugin_facts SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/include/tutti/compat
      ${TUTTI_NCCL_SOURCE}/src/include ${TUTTI_NCCL_SOURCE}/src/include/plugin)
  endif()

  # Other versions of NCCL have other fields and functions.
  set(nvidia_header ${TUTTI_CUDA_INCLUDE}/nccl.h)
  if(TUTTI_WITH_CUDA AND EXISTS ${nvidia_header})
    file(STRINGS ${nvidia_header} same_version REGEX "^#define NCCL_MINOR 28$")
  endif()
  if(same_version)
    add_library(system_abi_facts OBJECT abi_facts.cpp)
    target_link_libraries(system_abi_facts PRIVATE tutti_headers)
    target_compile_definitions(system_abi_facts PRIVATE TUTTI_STATES_FACTS)
    add_executable(system_abi_check abi_facts.cpp $<TARGET_OBJECTS:system_abi_facts>)
    target_include_directories(system_abi_check SYSTEM PRIVATE ${TUTTI_CUDA_INCLUDE})
  endif()
endif()

if(NOT TUTTI_WITH_CUDA)
  return()
endif()

# ---- CUDA memory, on the emulator ----

# A GPU holds the waiting kernels of only so many ranks.
set(crowds "ManyRanks.ThirtyThree*:ManyRanks.SixtyFour*")
set(special "${huge}:${crowds}:Oracle.*")

# emulated(<name> <GoogleTest filter> <effort> [LABEL <label>] [ENVIRONMENT <NAME=value>...])
function(emulated name filter effort)
  cmake_parse_arguments(PARSE_ARGV 3 run "" "LABEL" "ENVIRONMENT")
  system_run(Emulator.${name} "${filter}" LABEL "${run_LABEL}"
    ENVIRONMENT TUTTI_TEST_REQUIRE_GPU=1 TUTTI_TEST_FULL=0 TUTTI_TEST_EFFORT=${effort} ${run_ENVIRONMENT})
  set_tests_properties(Emulator.${name} PROPERTIES
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:tutti_cuda_emulator>
    FAIL_REGULAR_EXPRESSION "Running 0 tests;\\[  SKIPPED \\]")
endfunction()

# emulated_machine(<name> <arrangements> <NAME=value>...) registers a quick sample and a thorough one.
function(emulated_machine name arrangements)
  if(TUTTI_SANITIZE STREQUAL "thread" AND NOT arrangements MATCHES "thread")
    return()
  endif()
  if(ARGN MATCHES "host memory")
    string(APPEND special ":${reaching}")
  endif()
  if(TUTTI_SANITIZE)
    emulated(${name} "${arrangements}-${special}:Footprint.*" 2 ENVIRONMENT ${ARGN})
  else()
    emulated(${name} "${arrangements}-${special}:Footprint.*" 4 ENVIRONMENT ${ARGN})
    emulated(${name}.Thorough "${arrangements}-${special}" 12 LABEL slow ENVIRONMENT ${ARGN})
  endif()
endfunction()

if(TARGET tutti_cuda_emulator)
  add_dependencies(system_test tutti_cuda_emulator tutti)
  emulated_machine(Threads "*/cuda_threads" "TUTTI_TEST_PATH=waiting in kernels")
  emulated_machine(OneThread "*/cuda_one_thread")
  emulated_machine(TimeSliced "*/cuda_processes:*/cuda_mixed" "TUTTI_TEST_PATH=waiting in streams")
  emulated_machine(Mps "*/cuda_processes" CUDA_EMULATOR_MPS=1 "TUTTI_TEST_PATH=waiting in kernels")
  emulated_machine(Staged "*/cuda_processes" NCCL_P2P_DISABLE=1 "TUTTI_TEST_PATH=host memory")
  emulated_machine(TwoDevices "*/cuda_processes" CUDA_EMULATOR_DEVICES=2 "TUTTI_TEST_PATH=device memory")
  emulated_machine(TwoDevicesApart "*/cuda_threads" CUDA_EMULATOR_DEVICES=2 CUDA_EMULATOR_PEER_ACCESS=0
    "TUTTI_TEST_PATH=host memory")
  if(NOT TUTTI_SANITIZE)
    # The whole suite again, with small registered buffers standing for large ones.
    set(registered "*/cuda_processes-${special}:${reaching}:Launch*:Footprint.*")
    emulated(Buffers ${registered} 3 LABEL slow ENVIRONMENT TUTTI_TEST_REGISTER=buffers TUTTI_SINGLE_COPY=always)
    emulated(Windows ${registered} 3 LABEL slow
      ENVIRONMENT TUTTI_TEST_REGISTER=windows TUTTI_SINGLE_COPY=always NCCL_CTA_POLICY=ZERO CUDA_EMULATOR_MPS=1)
    emulated(Mixed ${registered} 3 LABEL slow
      ENVIRONMENT TUTTI_TEST_REGISTER=mixed TUTTI_SINGLE_COPY=always NCCL_CTA_POLICY=ZERO NCCL_LAUNCH_ORDER_IMPLICIT=1)
  endif()
  if(TUTTI_SANITIZE)
    emulated(Network "*/cuda_threads-${special}:${one_node}:ManyRanks.*:Footprint.*:Matrix.Eight*:Faults.*" 1
      ENVIRONMENT TUTTI_TEST_HOSTS=2)
  else()
    emulated(Network "*/cuda_processes:*/cuda_one_thread-${special}:${one_node}:Footprint.*" 2 LABEL slow
      ENVIRONMENT TUTTI_TEST_HOSTS=2)
  endif()
  if(NOT TUTTI_SANITIZE)
    through_plugin(Emulator "Matrix.Three*/cuda_processes:Graphs.*/cuda_processes" LABEL slow
      ENVIRONMENT ${on_plugin} TUTTI_TEST_EFFORT=2 TUTTI_TEST_REQUIRE_GPU=1)
    set_property(TEST NetPlugin.Emulator APPEND PROPERTY
      ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:tutti_cuda_emulator>)
  endif()
  # AddressSanitizer refuses the deep binding that keeps two libraries apart.
  if(NOT TUTTI_SANITIZE)
    add_custom_command(OUTPUT libsecond.so COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tutti> libsecond.so DEPENDS tutti)
    add_custom_target(system_second_library ALL DEPENDS libsecond.so)
    emulated(Oracle "Oracle.*" 4 ENVIRONMENT TUTTI_TEST_NCCL=${CMAKE_CURRENT_BINARY_DIR}/libsecond.so)
    emulated(Plugins "Matrix.Three*/cuda_threads:Group*/cuda_threads:Graphs.*/cuda_threads" 2 ENVIRONMENT ${plugins})
    emulated(Crowds "ManyRanks.*/cuda_threads" 4 LABEL slow ENVIRONMENT CUDA_EMULATOR_SMS=64)
    emulated(HugeCounts "${quick_huge}/cuda_*" 4 LABEL slow ENVIRONMENT CUDA_EMULATOR_MPS=1)
    set_tests_properties(Emulator.HugeCounts PROPERTIES
      RESOURCE_LOCK gigabytes FAIL_REGULAR_EXPRESSION "Running 0 tests" SKIP_REGULAR_EXPRESSION "this test needs")
  endif()
endif()

# ---- CUDA memory, on a GPU. gpu_suite.sh adds MPS, compute-sanitizer and real NCCL. ----

if(NOT TUTTI_SANITIZE)
  system_run(Gpu.Threads "*/cuda_threads:*/cuda_one_thread-${special}" LABEL gpu)
  system_run(Gpu.Processes "*/cuda_processes:*/cuda_mixed-${special}:*Killed*" LABEL gpu)
  system_run(Gpu.Staged "*/cuda_processes-${special}:${reaching}:*Killed*" LABEL gpu ENVIRONMENT NCCL_P2P_DISABLE=1)
  system_run(Gpu.HugeCounts "${huge}/cuda_*" LABEL gpu)
  # Under MPS, a client that is killed breaks those that come after it.
  system_run(Gpu.Kills "*Killed*/cuda_*" LABEL gpu)
  set_tests_properties(Gpu.Threads Gpu.Processes Gpu.Staged Gpu.HugeCounts Gpu.Kills
    PROPERTIES RESOURCE_LOCK gpu SKIP_REGULAR_EXPRESSION "this machine has no GPU")
endif()
