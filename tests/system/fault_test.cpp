// Faults in the results that collective libraries have shipped with. Each keeps its row number in a list of
// such faults, which resource_test.cpp continues.

#include <algorithm>
#include <cstdint>
#include <string>

#include "base/sizes.h"
#include "support/checker.h"
#include "support/effort.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"
#include "support/random.h"
#include "support/thresholds.h"

namespace tutti::test {
namespace {

class HugeCounts : public RankTest {
 protected:
  static void check_on_two_ranks(const Case& spec) {
    // A rank on a GPU has an image of its buffer too, and an emulated GPU keeps both in host memory.
    const std::size_t needed = Call::room_for(spec, 2) * (on_host() ? 2 : 4) + 1024 * MiB;
    if (available_memory() < needed) GTEST_SKIP() << "this test needs " << needed / MiB << " MiB of memory";
    run(2, [&](Crew& crew) { check_each(crew, Communicator(crew), {spec}); });
  }
};
TUTTI_ARRANGE(HugeCounts, any_memory, {Start::processes});

constexpr std::size_t two_to_the(int power) {
  return std::size_t{1} << power;
}

TEST_P(HugeCounts, Row01MoreThanTwoToThe31Elements) {
  check_on_two_ranks({.type = DataType::uint8, .count = two_to_the(31) + 11, .in_place = true});
}

TEST_P(HugeCounts, Row01BlocksFit31BitsButTheirTotalDoesNot) {
  check_on_two_ranks({.operation = Operation::reduce_scatter,
                      .type = DataType::int8,
                      .count = two_to_the(30) + 4099,
                      .in_place = true});
}

TEST_P(HugeCounts, Row01WideElementsOverFourGibibytes) {
  check_on_two_ranks({.type = DataType::uint64, .count = two_to_the(29) + 4099, .in_place = true});
}

TEST_P(HugeCounts, Row01BroadcastOfMoreThanOneSystemCallCopies) {
  check_on_two_ranks({.operation = Operation::bcast,
                      .type = DataType::uint8,
                      .count = two_to_the(31) + 4099,
                      .root = 1,
                      .in_place = true});
}

TUTTI_RANK_SUITE(Faults, any_memory, own_thread);

TEST_P(Faults, Row02CountersWrap) {
  run(3, [](Crew& crew) {
    const int messages = scaled(1500, 130);
    Cases cases;
    Random random{run_seed()};
    while (std::ssize(cases) < messages) {
      const std::size_t bytes = random.below(two_to_the(4 + random.below(14)));
      for (const Case& spec : each_operation(crew.size(), bytes)) cases.push_back(spec);
    }
    // Each counter, whichever calls advance it, passes the limit.
    for (const std::size_t limit : {two_to_the(31), two_to_the(32)}) {
      crew.set_environment("TUTTI_FIRST_STEP", std::to_string(limit - messages / 20).c_str());
      check_each(crew, Communicator(crew), with_new_data(cases, limit));
    }
  });
}

TEST_P(Faults, Row03EmptyMessagesStayInTheirRound) {
  run(4, [](Crew& crew) {
    const Communicator comm(crew);
    Cases rounds;
    for (std::uint64_t round = 0; round < 8; ++round) {
      // At most one element leaves most pairs with none.
      rounds.push_back({.operation = Operation::all_to_all_v, .count = round % 2, .shape_seed = round});
      rounds.push_back(
          {.operation = Operation::send_receive, .count = 0, .root = static_cast<int>(round % 4)});
      rounds.push_back(
          {.operation = Operation::send_receive, .count = 37, .root = static_cast<int>(round % 4)});
      rounds.push_back({.operation = Operation::all_to_all_v, .count = 37, .shape_seed = round});
    }
    Checker checker(crew, rounds);
    checker.check(comm, with_new_data(rounds, 0));

    // Rank 3 has nothing at all in a round, and so runs ahead into the next.
    const Cases next = {{.operation = Operation::send_receive, .count = 5, .root = 1}};
    checker.prepare(next);
    cudaStream_t stream = crew.ranks().front().stream.get();
    TUTTI_OK(ncclGroupStart());
    for (int peer = 0; peer < 3 && crew.rank() != 3; ++peer) {
      TUTTI_OK(ncclSend(nullptr, 0, ncclFloat, peer, comm.get(), stream));
      TUTTI_OK(ncclRecv(nullptr, 0, ncclFloat, peer, comm.get(), stream));
    }
    TUTTI_OK(ncclGroupEnd());
    checker.issue(comm);
    checker.verify();
  });
}

TEST_P(Faults, Row03AnEmptyCollectiveIsNotABarrier) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    Cases empty = cross_product(crew.size(), {0});
    std::erase_if(empty, [](const Case& spec) {
      return spec.operation >= Operation::all_to_all_v || spec.type != DataType::float32;
    });
    Checker checker(crew, empty);
    if (crew.rank() == 0) checker.check(comm, empty);
    crew.barrier();
    check_each(crew, comm, each_operation(crew.size(), 100));
  });
}

TEST_P(Faults, Row04UnalignedBuffersAndOddLengths) {
  run(3, [](Crew& crew) {
    for_each_algorithm(crew, [&](std::uint64_t choice) {
      Cases cases;
      for (Case spec : cross_product(crew.size(), {3, 127, 8209})) {
        if (spec.op != ReduceOp::sum || spec.root > 1) continue;
        for (const Placement placement :
             {Placement::element_shift, Placement::byte_shift, Placement::region_end}) {
          spec.placement = placement;
          spec.shape_seed = spec.data_seed = cases.size();
          if (placement != Placement::byte_shift || on_host()) cases.push_back(spec);
        }
      }
      check_each(crew, Communicator(crew), all_or_sample(cases, crew.size(), 400, choice));
    });
  });
}

TEST_P(Faults, Row05OneRankWritesTheTail) {
  run(1, [](Crew& crew) {
    Cases cases;
    for (const Operation operation : {Operation::all_reduce, Operation::reduce, Operation::reduce_scatter}) {
      for (const DataType type : all_types()) {
        for (int power = 4; power <= 20; power += 2) {
          cases.push_back(
              {.operation = operation, .type = type, .op = ReduceOp::avg, .count = two_to_the(power) + 1});
        }
      }
    }
    check_each(crew, Communicator(crew), with_new_data(all_or_sample(cases, 1, 300, 0), 0));
  });
}

TEST_P(Faults, Row06InPlaceWithEveryRoot) {
  run(3, [](Crew& crew) {
    for_each_algorithm(crew, [&](std::uint64_t choice) {
      Cases cases = cross_product(crew.size(), {5, 40009});
      std::erase_if(cases, [](const Case& spec) {
        return !spec.in_place || spec.type != DataType::int32 || spec.op != ReduceOp::sum;
      });
      check_each(crew, Communicator(crew), diversified(cases, crew.memory(), choice));
    });
  });
}

/// All-reduce, reduce and reduce-scatter of one value from each rank.
void add_constant_cases(Cases& cases, DataType type, ReduceOp op, const std::vector<double>& constants,
                        double result) {
  for (const Operation operation : {Operation::all_reduce, Operation::reduce, Operation::reduce_scatter}) {
    cases.push_back({.operation = operation,
                     .type = type,
                     .op = op,
                     .count = 131,
                     .values = Values::constant,
                     .constants = constants,
                     .constant_result = result});
  }
}

void check_on_each_algorithm(Crew& crew, const Cases& cases, bool same_bits) {
  for_each_algorithm(
      crew, [&](std::uint64_t) { check_each(crew, Communicator(crew), cases); }, same_bits);
}

/// One rank has 256 and the others 1, which bf16 arithmetic would lose.
void add_large_among_ones(Cases& cases, int ranks, int place) {
  std::vector<double> constants(ranks, 1);
  constants[place] = 256;
  add_constant_cases(cases, DataType::bfloat16, ReduceOp::sum, constants, 255 + ranks);
}

TEST_P(Faults, Row07NarrowFloatsAccumulateInFloat32) {
  run(9, [](Crew& crew) {
    Cases cases;
    add_large_among_ones(cases, 9, 0);
    add_large_among_ones(cases, 9, 4);
    check_on_each_algorithm(crew, std::exchange(cases, {}), /*same_bits=*/true);
    add_constant_cases(cases, DataType::float16, ReduceOp::avg, std::vector<double>(9, 60000), 60000);
    add_constant_cases(cases, DataType::float8_e4m3, ReduceOp::avg, std::vector<double>(9, 448), 448);
    check_on_each_algorithm(crew, cases, /*same_bits=*/false);
  });
}

TEST_P(Faults, Row07Bfloat16Gives260WhereverThe256Is) {
  run(5, [](Crew& crew) {
    Cases cases;
    for (int place = 0; place < 5; ++place) add_large_among_ones(cases, 5, place);
    check_on_each_algorithm(crew, cases, /*same_bits=*/true);
  });
}

TEST_P(Faults, Row08EveryOperatorOnEveryAlgorithm) {
  run(3, [](Crew& crew) {
    Cases cases;
    for (const DataType type : all_types()) {
      // Each result differs from the others, and is exact in each type.
      add_constant_cases(cases, type, ReduceOp::sum, {1, 8, 3}, 12);
      add_constant_cases(cases, type, ReduceOp::prod, {1, 8, 3}, 24);
      add_constant_cases(cases, type, ReduceOp::max, {1, 8, 3}, 8);
      add_constant_cases(cases, type, ReduceOp::min, {3, 1, 8}, 1);
      add_constant_cases(cases, type, ReduceOp::avg, {1, 8, 3}, 4);
    }
    cases = all_or_sample(cases, crew.size(), 180, 0);
    // An integer average rounds toward zero, after a sum that wraps.
    add_constant_cases(cases, DataType::int32, ReduceOp::avg, {-1, -8, -2}, -3);
    add_constant_cases(cases, DataType::int8, ReduceOp::avg, {100, 100, 100}, 14);
    check_on_each_algorithm(crew, cases, /*same_bits=*/false);
  });
}

/// Adds the first elements in plain C++, so that the promise rests on more than the reference.
void expect_rank_order_sum(const Case& spec, int ranks, std::span<const std::byte> output) {
  std::vector<float> sums(std::min<std::size_t>(spec.count, Pattern::tile_elements));
  std::vector<float> terms(sums.size());
  for (int rank = 0; rank < ranks; ++rank) {
    Pattern::input(spec, rank, 0)
        .write(reinterpret_cast<std::byte*>(terms.data()), terms.size() * sizeof(float));
    for (std::size_t index = 0; index < sums.size(); ++index) {
      sums[index] = rank == 0 ? terms[index] : sums[index] + terms[index];
    }
  }
  const auto expected = std::as_bytes(std::span(sums));
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), output.begin())) << describe(spec);
}

TEST_P(Faults, Row09SameBitsAtEverySize) {
  run(5, [](Crew& crew) {
    // The data seed is the same throughout, so each buffer starts with the same floats.
    Cases cases = {{.count = 1}, {.count = 17}};
    for (const std::size_t threshold : thresholds(crew)) {
      for (const std::size_t count : counts_around(threshold, DataType::float32))
        cases.push_back({.count = count});
    }
    const auto check = [&](std::uint64_t choice) {
      const Communicator comm(crew);
      const Cases chosen = all_or_sample(cases, crew.size(), 60, choice);
      Checker checker(crew, chosen, Checker::Pace::one_at_a_time);
      for (const Case& spec : chosen) {
        checker.check(comm, {spec});
        if (!crew.spans_hosts())
          expect_rank_order_sum(spec, crew.size(), checker.call(crew.ranks().front()).output());
      }
    };
    for_each_algorithm(crew, check, /*same_bits=*/true);
  });
}

}  // namespace
}  // namespace tutti::test
