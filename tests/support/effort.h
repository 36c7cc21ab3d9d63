#pragma once

#include <chrono>
#include <cstdint>

/// How much work the tests do, as the environment chooses it.
namespace tutti::test {

/// TUTTI_TEST_FULL=1: the whole matrix instead of a sample.
bool full_run();

/// TUTTI_TEST_SEED: decides the sample, the data and the alignments.
std::uint64_t run_seed();

/// TUTTI_TEST_EFFORT percent (default 100) of `usual`, but no less than `least`.
int scaled(int usual, int least = 1);

/// TUTTI_TEST_PATIENCE seconds (default 120): how long ranks may show no progress before they count as hung.
std::chrono::seconds patience();

/// TUTTI_TEST_HOSTS (default 1): how many hosts a job has unless its test says.
int usual_hosts();

/// TUTTI_TEST_REGISTER: how a Checker registers its memory. With `mixed`, each region of each rank draws one
/// of the other three.
enum class Registering : std::uint8_t { nothing, buffers, windows, mixed };
Registering usual_registering();

/// TUTTI_TEST_REQUIRE_GPU=1: a missing GPU fails a test instead of skipping it.
bool gpu_required();

}  // namespace tutti::test
