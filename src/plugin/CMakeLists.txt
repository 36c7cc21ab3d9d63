tutti_module(plugin UNITY SOURCES library.cpp logger.cpp profiler.cpp tuner.cpp USES tutti_base ${CMAKE_DL_LIBS})
