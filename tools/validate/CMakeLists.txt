tutti_module(validate UNITY
  SOURCES baseline.cpp command.cpp conductor.cpp inquiry.cpp progress.cpp standards.cpp
          crew/agent.cpp crew/assignment.cpp crew/cluster.cpp crew/crew.cpp crew/hello.cpp crew/line.cpp
          crew/protocol.cpp crew/shift.cpp crew/signals.cpp
          probes/bodies.cpp probes/examine.cpp probes/gemm.cpp probes/nearness.cpp probes/outfit.cpp probes/pair.cpp
          probes/probes.cpp probes/rdma.cpp probes/reach.cpp probes/session.cpp probes/soak.cpp probes/speeds.cpp
          probes/sweep.cpp probes/tcp.cpp probes/timing.cpp probes/train.cpp probes/wire.cpp
          steps/collectives.cpp steps/instruments.cpp steps/inventory.cpp steps/jobs.cpp steps/link_findings.cpp
          steps/link_tables.cpp steps/nodes.cpp steps/outfits.cpp steps/pairs.cpp steps/rails.cpp steps/scaling.cpp
          steps/soak.cpp steps/standings.cpp steps/sweeps.cpp steps/training.cpp steps/troubles.cpp
          survey/bisection.cpp survey/schedule.cpp survey/survey.cpp survey/yardstick.cpp
          verdict/hosts.cpp verdict/losses.cpp verdict/playbook.cpp verdict/verdict.cpp
  USES tutti_bench tutti_doctor tutti_launch tutti_report tutti_trace tutti_verbs)
target_compile_definitions(tutti_validate PRIVATE TUTTI_COMMAND_VERSION="${PROJECT_VERSION}")

# Nearly every file here reads or writes JSON.
tutti_precompile(tutti_json_headers <nlohmann/json.hpp>)
target_link_libraries(tutti_json_headers PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(tutti_validate PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM tutti_json_headers)
