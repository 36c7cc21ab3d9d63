tutti_module(transport
  SOURCES shm/peer_memory.cpp shm/pipe.cpp shm/ring.cpp striped_link.cpp tcp/switchboard.cpp
  USES tutti_health)
add_subdirectory(verbs)
add_subdirectory(net_plugin)
add_subdirectory(mesh)
