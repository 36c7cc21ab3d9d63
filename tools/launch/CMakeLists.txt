find_path(TUTTI_HWLOC_INCLUDE hwloc.h REQUIRED)
find_library(TUTTI_HWLOC_LIBRARY hwloc REQUIRED)

tutti_module(launch UNITY
  SOURCES admission.cpp children.cpp drop_in.cpp errand.cpp hex.cpp job.cpp lifeline.cpp link.cpp machine.cpp
          meeting.cpp node_list.cpp pmi.cpp pmix.cpp program.cpp seal.cpp seat.cpp venue.cpp wait.cpp
  USES tutti_base tutti_net tutti_topology tutti_result ${CMAKE_DL_LIBS})
target_include_directories(tutti_launch SYSTEM PRIVATE ${TUTTI_HWLOC_INCLUDE})
target_link_libraries(tutti_launch PRIVATE ${TUTTI_HWLOC_LIBRARY})
