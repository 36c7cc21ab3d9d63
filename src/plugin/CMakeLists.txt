tutti_module(plugin SOURCES library.cpp logger.cpp USES tutti_base ${CMAKE_DL_LIBS})
