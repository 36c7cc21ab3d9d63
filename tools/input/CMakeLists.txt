find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED re2)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)

tutti_module(input UNITY
  SOURCES files.cpp json.cpp line.cpp lines.cpp pattern.cpp setting.cpp stream.cpp words.cpp yaml.cpp
  USES tutti_result nlohmann_json::nlohmann_json)
target_link_libraries(tutti_input PRIVATE ZLIB::ZLIB PkgConfig::YAML ${RE2_LINK_LIBRARIES})
# Its other flags would spoil the precompiled header.
target_include_directories(tutti_input SYSTEM PRIVATE ${RE2_INCLUDE_DIRS})
