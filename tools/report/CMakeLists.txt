tutti_module(report
  SOURCES baseline.cpp command.cpp csv_reader.cpp inspection.cpp inspector_reader.cpp json_reader.cpp json_results.cpp
          pairs.cpp peers.cpp reader.cpp reading.cpp records.cpp runs.cpp scores.cpp table_reader.cpp training.cpp
          training_baseline.cpp
  USES tutti_input)
