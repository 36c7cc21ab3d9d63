tutti_module(doctor UNITY
  SOURCES affinity.cpp check_counters.cpp check_gpus.cpp check_ip.cpp check_limits.cpp check_pci.cpp check_rdma.cpp
          check_saved.cpp check_settings.cpp checks.cpp command.cpp facts.cpp gpu_matrix.cpp inventory.cpp live.cpp
          load.cpp nvml.cpp pci.cpp saved.cpp settings.cpp sysfs.cpp system.cpp tree.cpp variables.cpp
  USES tutti_input tutti_topology tutti_verbs ${CMAKE_DL_LIBS})
