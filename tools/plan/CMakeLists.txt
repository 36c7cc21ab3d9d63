# Its headers are included as "plan_command/x.h", since "plan/" is the library's.
tutti_module(plan_command UNITY
  SOURCES command.cpp forecast.cpp options.cpp table.cpp
  USES tutti_base tutti_plan tutti_result tutti_bench)
