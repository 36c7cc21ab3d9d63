tutti_test_program(plan_test
  SOURCES checker_test.cpp node_test.cpp pieces_test.cpp plan_test.cpp proof_test.cpp selector_test.cpp
  USES tutti_plan_check tutti_support)

set(large "*.LargeAndLopsidedNodes/*:*.UpTo130Nodes/*:*.AThousandNodes/*")
gtest_discover_tests(plan_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-${large}")
gtest_discover_tests(plan_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "${large}" PROPERTIES LABELS slow)
