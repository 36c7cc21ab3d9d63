tutti_module(result UNITY
  SOURCES csv.cpp document.cpp environment.cpp escape.cpp heat_map.cpp html.cpp json.cpp junit.cpp output.cpp
          overview.cpp phrases.cpp plot.cpp text.cpp time_bars.cpp trace_views.cpp
  USES tutti_base)
target_link_libraries(tutti_result PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(tutti_result PRIVATE TUTTI_COMMAND_VERSION="${PROJECT_VERSION}")
