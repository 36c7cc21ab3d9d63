tutti_module(mesh SOURCES connection.cpp mesh.cpp USES tutti_transport)
