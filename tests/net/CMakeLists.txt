tutti_unit_test(net SOURCES channel_test.cpp interfaces_test.cpp socket_test.cpp USES tutti_topology)
# A program of its own, since it replaces operator new.
tutti_unit_test(offspring SOURCES offspring_test.cpp USES tutti_topology)
