tutti_module(net_plugin UNITY SOURCES link.cpp plugin.cpp steward.cpp USES tutti_plugin tutti_transport)
