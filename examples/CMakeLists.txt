# This folder is also a project of its own, which builds against an installed Tutti.
cmake_minimum_required(VERSION 3.22)
project(TuttiExamples LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(Tutti REQUIRED)
endif()

foreach(example data_parallel resilient_training)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Tutti::tutti)
endforeach()

# docs/device.md has the line that builds this one by hand.
if(TUTTI_WITH_CUDA AND NOT TUTTI_SANITIZE)
  add_custom_command(OUTPUT fused_norm
    COMMAND ${TUTTI_NVCC} -std=c++20 -O2 -arch=sm_80 -ccbin ${CMAKE_CXX_COMPILER} -I${CMAKE_CURRENT_SOURCE_DIR}/../include
            ${CMAKE_CURRENT_SOURCE_DIR}/fused_norm.cu -MD -MF fused_norm.d -o fused_norm
            -L$<TARGET_FILE_DIR:tutti> -ltutti -Xlinker=-rpath,$<TARGET_FILE_DIR:tutti>
    DEPENDS fused_norm.cu DEPFILE fused_norm.d VERBATIM)
  add_custom_target(example_fused_norm ALL DEPENDS fused_norm)
  add_dependencies(example_fused_norm tutti)
endif()
