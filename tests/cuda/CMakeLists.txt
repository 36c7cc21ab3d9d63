tutti_unit_test(cuda SOURCES planning_test.cpp USES tutti_cuda)
target_compile_definitions(cuda_test PRIVATE TUTTI_KERNEL_IMAGE="${PROJECT_BINARY_DIR}/src/cuda/tutti_kernel_image.fatbin")
