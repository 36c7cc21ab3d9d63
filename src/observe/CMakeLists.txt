tutti_module(observe UNITY
  SOURCES advisor.cpp folder.cpp inspector.cpp lines.cpp metrics.cpp observer.cpp
  USES tutti_plan tutti_plugin)
target_compile_definitions(tutti_observe PRIVATE TUTTI_VERSION="${PROJECT_VERSION}")
