tutti_module(topology UNITY SOURCES interfaces.cpp site.cpp USES tutti_net)
