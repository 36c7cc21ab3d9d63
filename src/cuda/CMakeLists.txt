if(NOT TUTTI_WITH_CUDA)
  tutti_module(cuda SOURCES absent.cpp USES tutti_health tutti_plan)
  return()
endif()

set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
tutti_compile_kernels(${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu ${image})
set_source_files_properties(image.cpp PROPERTIES OBJECT_DEPENDS ${image})
add_library(tutti_cuda_image OBJECT image.cpp)
target_compile_definitions(tutti_cuda_image PRIVATE TUTTI_KERNEL_IMAGE="${image}")
# A compiler cache does not see the file that the assembler includes, and would bring back old kernels.
set_target_properties(tutti_cuda_image PROPERTIES CXX_COMPILER_LAUNCHER "")

tutti_module(cuda
  SOURCES ferry_path.cpp gpus.cpp holdings.cpp launches.cpp module.cpp orders.cpp path.cpp setup.cpp
          situation.cpp stream_order.cpp submission.cpp watch.cpp $<TARGET_OBJECTS:tutti_cuda_image>
  USES tutti_cuda_driver tutti_health tutti_plan)
