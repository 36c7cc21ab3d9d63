if(NOT TUTTI_WITH_CUDA)
  tutti_module(cuda SOURCES absent.cpp USES tutti_health tutti_plan)
  return()
endif()

tutti_module(cuda UNITY
  SOURCES agenda.cpp collectives.cpp direct.cpp engine_submission.cpp engines.cpp exports.cpp ferry_path.cpp gpus.cpp
          holdings.cpp imports.cpp lap_reader.cpp launches.cpp module.cpp orders.cpp path.cpp registrations.cpp sequence.cpp setup.cpp
          situation.cpp stream_order.cpp submission.cpp traffic.cpp transfers.cpp virtual_memory.cpp watch.cpp
  USES tutti_cuda_driver tutti_health tutti_plan)
tutti_embed_kernels(tutti_cuda tutti_kernel_image ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu)
