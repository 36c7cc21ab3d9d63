# Finds nvcc and sets TUTTI_WITH_CUDA. nvcc compiles only the kernels; the host side is plain C++ on the driver API.

set(TUTTI_WITH_CUDA OFF)
if(TUTTI_CUDA)
  find_program(TUTTI_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(TUTTI_CUDA AND TUTTI_NVCC)
  file(REAL_PATH ${TUTTI_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH nvcc_folder)
  find_path(TUTTI_CUDA_INCLUDE cuda.h HINTS ${nvcc_folder}/../include REQUIRED)
  set(TUTTI_WITH_CUDA ON)
endif()
message(STATUS "CUDA path: ${TUTTI_WITH_CUDA}")
add_compile_definitions(TUTTI_WITH_CUDA=$<BOOL:${TUTTI_WITH_CUDA}>)

set(TUTTI_CUDA_ARCHITECTURES "75-virtual;80;90;100" CACHE STRING
  "Compute capabilities to compile for; the driver compiles one marked -virtual for that GPU or any later one")

# Compiles `source` into <name>.fatbin, and gives `target` its bytes as the array `name`.
function(tutti_embed_kernels target name source)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  execute_process(COMMAND ${TUTTI_NVCC} --list-gpu-arch OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  set(targets "")
  foreach(architecture IN LISTS TUTTI_CUDA_ARCHITECTURES)
    string(REPLACE "-virtual" "" number ${architecture})
    if(NOT known MATCHES "compute_${number}\n")
      message(STATUS "This nvcc cannot compile for compute capability ${number}")
    elseif(architecture STREQUAL number)
      list(APPEND targets --generate-code=arch=compute_${number},code=sm_${number})
    else()
      list(APPEND targets --generate-code=arch=compute_${number},code=compute_${number})
    endif()
  endforeach()

  # Without fused multiply-add, and with the exact division and denormals that are nvcc's default, the GPU rounds as
  # the host does.
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${TUTTI_NVCC} --fatbin -std=c++20 --fmad=false ${targets} --threads 0 -Xfatbin=--compress-all
            $<$<BOOL:${TUTTI_WERROR}>:--Werror=all-warnings> -ccbin ${CMAKE_CXX_COMPILER}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -MD -MF ${image}.d ${source} -o ${image}
    DEPENDS ${source}
    DEPFILE ${image}.d
    COMMENT "Compiling the CUDA kernels"
    COMMAND_EXPAND_LISTS VERBATIM)

  set(wrapper ${PROJECT_SOURCE_DIR}/cmake/kernel_image.cpp)
  set_source_files_properties(${wrapper} PROPERTIES OBJECT_DEPENDS ${image})
  add_library(${name} OBJECT ${wrapper})
  target_compile_definitions(${name} PRIVATE TUTTI_IMAGE_NAME="${name}" TUTTI_IMAGE_FILE="${image}")
  # A compiler cache does not see the file that the assembler includes, and would bring back old kernels.
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()
