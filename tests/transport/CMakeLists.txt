tutti_unit_test(transport SOURCES ring_test.cpp trays_test.cpp USES tutti_transport)
