# Only libibverbs' header is needed here. The library is loaded at run time.
option(TUTTI_RDMA "Include the RDMA transport if libibverbs' header is found" ON)
find_path(TUTTI_VERBS_INCLUDE infiniband/verbs.h)

if(TUTTI_RDMA AND TUTTI_VERBS_INCLUDE)
  tutti_module(verbs
    SOURCES buffer.cpp causes.cpp endpoint.cpp fabric.cpp gid.cpp greeting.cpp handshake.cpp hardware.cpp hca_filter.cpp
            library.cpp loans.cpp options.cpp path.cpp port.cpp pump.cpp queue_pair.cpp region.cpp ring_link.cpp
    USES tutti_transport ${CMAKE_DL_LIBS})
  target_include_directories(tutti_verbs SYSTEM PUBLIC ${TUTTI_VERBS_INCLUDE})
else()
  message(STATUS "Building without RDMA, which needs libibverbs-dev")
  tutti_module(verbs SOURCES absent.cpp hardware.cpp hca_filter.cpp USES tutti_transport)
endif()
