// Groups, point-to-point order, and the ways of making several ranks at once.

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <vector>

#include "base/sizes.h"
#include "base/text.h"
#include "support/checker.h"
#include "support/effort.h"
#include "support/failure.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/random.h"
#include "support/region.h"

namespace tutti::test {
namespace {

// More than any ring or staging area between two ranks holds.
constexpr std::size_t blocking_count = 26 * MiB / sizeof(float);

Case shift(int distance, std::size_t count, std::uint64_t seed) {
  return {.operation = Operation::send_receive,
          .count = count,
          .root = distance,
          .data_seed = seed,
          .shape_seed = seed};
}

/// Collectives of every kind, type and root. Most are small enough to be fused, and come in long runs.
Cases mostly_small_collectives(int ranks, int number, std::uint64_t salt) {
  const Cases kinds = each_operation(ranks, 0);
  const std::vector<DataType> types = all_types();
  const std::vector<ReduceOp> ops = all_reduce_ops();
  constexpr std::array<std::size_t, 4> longest = {4, 30, 200, 1200};
  Random random{run_seed(), salt};
  Cases cases;
  while (std::ssize(cases) < number) {
    Case spec = kinds[random.below(static_cast<int>(Operation::all_to_all) + 1)];
    spec.type = types[random.below(types.size())];
    if (reduces(spec.operation)) spec.op = ops[random.below(ops.size())];
    if (has_root(spec.operation)) spec.root = static_cast<int>(random.below(ranks));
    if (const bool in_place = random.below(2) == 0; allows(spec.operation, in_place))
      spec.in_place = in_place;
    spec.count = cases.size() % 90 == 80
                     ? 40009
                     : 1 + random.below(longest.at(random.below(4)) * 4 / size_of(spec.type));
    spec.data_seed = random.next();
    spec.shape_seed = random.next();
    cases.push_back(spec);
  }
  return cases;
}

TUTTI_RANK_SUITE(Groups, any_memory, any_start);

TEST_P(Groups, HoldCallsOfEveryKind) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    check_in_one_group(crew, comm, each_operation(crew.size(), 40));
    check_in_one_group(crew, comm, each_operation(crew.size(), 100 * KiB));
  });
}

TEST_P(Groups, GiveSmallCallsTheBitsOfLoneOnes) {
  run(4, [](Crew& crew) {
    if (crew.spans_hosts()) crew.set_deterministic(true);
    check_in_one_group(crew, Communicator(crew), mostly_small_collectives(crew.size(), scaled(200, 70), 0));
  });
}

TEST_P(Groups, HoldSeveralCommunicators) {
  run(3, [](Crew& crew) {
    const std::array<Communicator, 3> comms = {Communicator(crew), Communicator(crew), Communicator(crew)};
    const Cases cases = each_operation(crew.size(), 70 * KiB);
    Checker checker(crew, cases);
    checker.prepare(cases);
    TUTTI_OK(ncclGroupStart());
    for (std::size_t index = 0; index < cases.size(); ++index)
      checker.issue(comms.at(index % comms.size()), index);
    TUTTI_OK(ncclGroupEnd());
    checker.verify();
  });
}

TEST_P(Groups, KeepHundredsOfMessagesInOrder) {
  run(3, [](Crew& crew) {
    // Most messages are alike but for their data, so that only their order can match them.
    Cases cases;
    for (int message = 0; message < 330; ++message) {
      cases.push_back(shift(message % 11 == 0 ? message % 3 : 1, message % 50 == 7 ? 30011 : 19, message));
    }
    check_in_one_group(crew, Communicator(crew), cases);
  });
}

TEST_P(Groups, SendToSelf) {
  run(2, [](Crew& crew) {
    check_in_one_group(crew, Communicator(crew),
                       {shift(0, 1, 1), shift(0, 0, 2), shift(0, 100003, 3), shift(0, 1, 4)});
  });
}

TUTTI_RANK_SUITE(GroupRules, any_memory, own_thread);

TEST_P(GroupRules, OnlyTheOutermostEndRuns) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = {{.count = 9}, {.count = 50021, .data_seed = 1}};
    Checker checker(crew, cases);
    checker.prepare(cases);
    if (crew.rank() == 1) crew.barrier();
    TUTTI_OK(ncclGroupStart());
    for (std::size_t index = 0; index < cases.size(); ++index) {
      TUTTI_OK(ncclGroupStart());
      checker.issue(comm, index);
      TUTTI_OK(ncclGroupEnd());
    }
    // Rank 1 has not begun, so rank 0 gets past this only if its inner ends have started nothing.
    if (crew.rank() == 0) {
      EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
      crew.barrier();
    }
    TUTTI_OK(ncclGroupEnd());
    checker.verify();
  });
}

TEST_P(GroupRules, PeersDoNotBlockOneAnother) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    const std::size_t bytes = blocking_count * sizeof(float);
    const Region region(crew.plain_storage(), Buffer::room_for(bytes) + 64);
    cudaStream_t stream = crew.ranks().front().stream.get();
    const Pattern message = Pattern::input({.count = blocking_count}, 0, 0);
    Buffer buffer(region, Buffer::guard_bytes, bytes);
    std::byte* const token = buffer.data() + bytes + Buffer::guard_bytes;
    if (crew.rank() == 0) buffer.set_block(0, bytes, message);
    buffer.write(stream);
    buffer.set_block(0, bytes, message);
    crew.barrier();

    // Rank 0 sends to rank 1 and then to rank 2, but rank 1 receives only once rank 2 has its whole message.
    if (crew.rank() == 0) {
      TUTTI_OK(ncclGroupStart());
      TUTTI_OK(ncclSend(buffer.data(), blocking_count, ncclFloat, 1, comm.get(), stream));
      TUTTI_OK(ncclSend(buffer.data(), blocking_count, ncclFloat, 2, comm.get(), stream));
      TUTTI_OK(ncclGroupEnd());
    }
    if (crew.rank() == 1) TUTTI_OK(ncclRecv(token, 1, ncclInt8, 2, comm.get(), stream));
    if (crew.rank() != 0) TUTTI_OK(ncclRecv(buffer.data(), blocking_count, ncclFloat, 0, comm.get(), stream));
    if (crew.rank() == 2) TUTTI_OK(ncclSend(token, 1, ncclInt8, 1, comm.get(), stream));
    buffer.read(stream);
    EXPECT_EQ(buffer.find_fault(sizeof(float)), "");
    crew.barrier();
  });
}

TEST_P(GroupRules, ABadCallFailsItselfAndTheOutermostEnd) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = {{.count = 9}};
    Checker checker(crew, cases);
    checker.prepare(cases);
    TUTTI_OK(ncclGroupStart());
    checker.issue(comm);
    TUTTI_OK(ncclGroupStart());
    EXPECT_TRUE(
        fails_with(ncclSend(nullptr, 0, ncclFloat, 2, comm.get(), nullptr), ncclInvalidArgument, {"peer"}));
    ncclGroupEnd();
    EXPECT_TRUE(fails_with(ncclGroupEnd(), ncclInvalidArgument));

    // Nothing of that group is left: no error, no depth and no call.
    EXPECT_EQ(checker.call(crew.ranks().front()).find_stray_write(), "");
    crew.barrier();
    EXPECT_TRUE(fails_with(ncclGroupEnd(), ncclInvalidUsage));
    EXPECT_TRUE(succeeds(async_error_of(comm.get())));
    checker.check(comm, with_new_data(cases, 1));
  });
}

TEST_P(GroupRules, ASendToSelfNeedsItsReceiveInTheGroup) {
  run(1, [](Crew& crew) {
    const Region region(crew.plain_storage(), 64);
    cudaStream_t stream = crew.ranks().front().stream.get();
    EXPECT_TRUE(fails_with(ncclSend(region.data(), 4, ncclFloat, 0, Communicator(crew).get(), stream),
                           ncclInvalidUsage));
    EXPECT_TRUE(fails_with(ncclRecv(region.data(), 4, ncclFloat, 0, Communicator(crew).get(), stream),
                           ncclInvalidUsage));

    const Communicator comm(crew);
    Buffer buffer(region, 16, 16);
    buffer.set_block(0, 16, Pattern::input({.count = 4}, 0, 0));
    buffer.write(stream);
    TUTTI_OK(ncclGroupStart());
    TUTTI_OK(ncclRecv(buffer.data(), 4, ncclFloat, 0, comm.get(), stream));
    TUTTI_OK(ncclSend(buffer.data(), 4, ncclFloat, 0, comm.get(), stream));
    TUTTI_OK(ncclGroupEnd());
    buffer.read(stream);
    EXPECT_EQ(buffer.find_fault(sizeof(float)), "") << "with equal pointers";
  });
}

TEST_P(GroupRules, SeveralCommunicatorsStartInOneGroup) {
  run(3, [](Crew& crew) {
    const std::array ids = {shared_id(crew), shared_id(crew)};
    std::array<ncclComm_t, 2> handles{};
    TUTTI_OK(ncclGroupStart());
    for (std::size_t index = 0; index < ids.size(); ++index) {
      TUTTI_OK(ncclCommInitRank(&handles.at(index), crew.size(), ids.at(index), crew.rank()));
    }
    TUTTI_OK(ncclGroupEnd());
    for (ncclComm_t handle : handles)
      check_each(crew, Communicator(crew, {handle}), each_operation(crew.size(), 100));
  });
}

TEST_P(GroupRules, ARootRunsFarAheadOfASlowReceiver) {
  run(3, [](Crew& crew) {
    for_each_algorithm(crew, [&](std::uint64_t choice) {
      const Communicator comm(crew);
      // Many more calls, and bytes, than the library can hold for the receivers. On a GPU the calls wait in
      // the stream, whose queue must not fill.
      Cases cases;
      for (int call = 0; call < (on_host() ? scaled(3000, 300) : scaled(100, 20)); ++call) {
        cases.push_back({.operation = call % 3 == 0 ? Operation::scatter : Operation::broadcast,
                         .count = call % 16 == 15 ? 9001U : 5U});
      }
      cases = with_new_data(cases, choice);
      Checker checker(crew, cases);
      checker.prepare(cases);
      crew.barrier();
      // The root falls asleep when it can get no further, or has made all its calls.
      if (crew.rank() == 2) crew.await_sleep_of(0);
      checker.issue(comm);
      crew.barrier();
      checker.verify();
    });
  });
}

TEST_P(GroupRules, RanksMayGroupTheSameCallsDifferently) {
  run(4, [](Crew& crew) {
    for_each_algorithm(crew, [&](std::uint64_t choice) {
      const Communicator comm(crew);
      const Cases cases = mostly_small_collectives(crew.size(), on_host() ? 150 : scaled(100, 24), choice);
      const std::array<std::size_t, 4> lengths = {cases.size(), 1, 7, 64};
      const std::size_t length = lengths.at((crew.rank() + choice) % lengths.size());
      Checker checker(crew, cases);
      checker.prepare(cases);
      for (std::size_t first = 0; first < cases.size(); first += length) {
        if (length > 1) TUTTI_OK(ncclGroupStart());
        for (std::size_t index = first; index < std::min(first + length, cases.size()); ++index)
          checker.issue(comm, index);
        if (length > 1) TUTTI_OK(ncclGroupEnd());
      }
      checker.verify();
    });
  });
}

/// Calls whose buffers lie anywhere in one stretch of words, and so read and overwrite those of earlier
/// calls. Each rank has other places. It keeps what all ranks must hold if the calls are done one by one.
class Tangle {
 public:
  using Words = std::vector<std::uint32_t>;

  Tangle(int ranks, std::size_t words) : random_{run_seed(), words}, memories_(ranks, Words(words)) {
    for (Words& memory : memories_) {
      for (std::uint32_t& word : memory) word = static_cast<std::uint32_t>(random_.next());
    }
  }

  const Words& memory_of(int rank) const { return memories_[rank]; }

  /// Draws a call, and makes it on the rank's real `memory`.
  void call(const Rank& rank, ncclComm_t comm, std::uint32_t* memory) {
    draw();
    const Places& own = places_[rank.index];
    const std::uint32_t* input = memory + own.input;
    std::uint32_t* output = memory + own.output;
    cudaStream_t stream = rank.stream.get();
    ncclRedOp_t op = ncclSum;
    if (kind_ == Kind::scaled_sum)
      TUTTI_OK(ncclRedOpCreatePreMulSum(&op, memory + own.factor, ncclUint32, ncclScalarDevice, comm));
    TUTTI_OK(kind_ == Kind::all_gather ? ncclAllGather(input, output, count_, ncclUint32, comm, stream)
             : kind_ == Kind::reduce_scatter
                 ? ncclReduceScatter(input, output, count_, ncclUint32, op, comm, stream)
                 : ncclAllReduce(input, output, count_, ncclUint32, op, comm, stream));
    if (kind_ == Kind::scaled_sum) TUTTI_OK(ncclRedOpDestroy(op, comm));
    apply();
  }

 private:
  enum class Kind : std::uint8_t { sum, scaled_sum, all_gather, reduce_scatter };
  struct Places {
    std::size_t input;
    std::size_t output;
    std::size_t factor;
  };

  std::size_t words_for(Kind with_blocks) const {
    return count_ * (kind_ == with_blocks ? memories_.size() : 1);
  }

  void draw() {
    kind_ = static_cast<Kind>(random_.below(4));
    count_ = 1 + random_.below(20);
    const std::size_t inputs = words_for(Kind::reduce_scatter);
    const std::size_t outputs = words_for(Kind::all_gather);
    const auto place = [&](std::size_t words) { return random_.below(memories_[0].size() - words); };
    places_.clear();
    while (places_.size() < memories_.size()) {
      const Places drawn{place(inputs), place(outputs), place(1)};
      const auto spares = [&](std::size_t first, std::size_t words) {
        return first + words <= drawn.output || first >= drawn.output + outputs;
      };
      if (spares(drawn.input, inputs) && spares(drawn.factor, 1)) places_.push_back(drawn);
    }
  }

  void apply() {
    const std::size_t ranks = memories_.size();
    Words result(count_ * ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const Words& memory = memories_[rank];
      const std::uint32_t factor = kind_ == Kind::scaled_sum ? memory[places_[rank].factor] : 1;
      const std::size_t first = kind_ == Kind::all_gather ? rank * count_ : 0;
      for (std::size_t index = 0; index < words_for(Kind::reduce_scatter); ++index)
        result[first + index] += factor * memory[places_[rank].input + index];
    }
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      std::copy_n(&result[kind_ == Kind::reduce_scatter ? rank * count_ : 0], words_for(Kind::all_gather),
                  &memories_[rank][places_[rank].output]);
    }
  }

  Random random_;
  std::vector<Words> memories_;
  Kind kind_ = Kind::sum;
  std::size_t count_ = 0;
  std::vector<Places> places_;
};

TEST_P(GroupRules, ACallSeesThoseBeforeItFinished) {
  run(3, [](Crew& crew) {
    const Communicator comm(crew);
    const Rank& rank = crew.ranks().front();
    constexpr std::size_t most_words = 3000;
    const Region region(crew.plain_storage(), most_words * sizeof(std::uint32_t));
    crew.barrier();
    // Nearly every call meets the one before it, and then only a few do.
    for (const std::size_t words : {std::size_t{200}, std::size_t{700}, most_words}) {
      const std::size_t bytes = words * sizeof(std::uint32_t);
      Tangle tangle(crew.size(), words);
      std::memcpy(region.image(), tangle.memory_of(rank.index).data(), bytes);
      region.upload(0, bytes, rank.stream.get());
      TUTTI_OK(ncclGroupStart());
      for (int call = 0; call < (on_host() ? 200 : 40); ++call)
        tangle.call(rank, comm.get(), reinterpret_cast<std::uint32_t*>(region.data()));
      TUTTI_OK(ncclGroupEnd());
      region.download(0, bytes, rank.stream.get());
      region.await(rank.stream.get());
      EXPECT_EQ(std::memcmp(region.image(), tangle.memory_of(rank.index).data(), bytes), 0)
          << "in " << words << " words of rank " << rank.index;
    }
    crew.barrier();
  });
}

TEST_P(GroupRules, ADisagreementAmongSmallCallsIsNamed) {
  run(3, [](Crew& crew) {
    constexpr std::size_t disputed = 11;
    const Cases usual = with_new_data(Cases(20, {.count = 50}), 0);
    for (const auto& [odd, words] :
         {std::pair(Case{.count = 77}, "passed count 77"), std::pair(Case{.count = 3}, "passed count 3"),
          std::pair(Case{.op = ReduceOp::max, .count = 50}, "passed operator max")}) {
      const Communicator comm(crew);
      Cases cases = usual;
      if (crew.rank() == 1) cases[disputed] = odd;
      Checker checker(crew, cases);
      checker.prepare(cases);
      crew.barrier();
      TUTTI_OK(ncclGroupStart());
      checker.issue(comm);
      const ncclResult_t result = ncclGroupEnd();
      for (std::size_t index = 0; index < cases.size(); ++index)
        EXPECT_EQ(checker.call(crew.ranks().front(), index).find_stray_write(), "");
      EXPECT_NE(result == ncclSuccess ? async_error_of(comm.get()) : result, ncclSuccess);
      // A rank that was still in an earlier call has failed in that one, but its state has the verdict's.
      EXPECT_TRUE(fails_with(await_failure(comm.get()), ncclInvalidUsage,
                             {text("all_reduce #{} on ", disputed + 1), words}));
      EXPECT_TRUE(last_cause().starts_with("rank 1 ")) << last_cause();
      crew.barrier();
    }
  });
}

TUTTI_RANK_SUITE(HostGroups, {Memory::host}, {Start::processes});

TEST_P(HostGroups, SendAllSmallCallsBeforeTheFirstIsAnswered) {
  run(2, [](Crew& crew) {
    const Communicator comm(crew);
    const Cases cases = with_new_data(Cases(64, {.count = 40}), 0);
    Checker checker(crew, cases);
    // This makes the links.
    checker.check(comm, {cases.front()});
    checker.prepare(cases);
    crew.barrier();
    if (crew.rank() == 0) {
      checker.issue_in_one_group(comm);
    } else {
      crew.await_sleep_of(0);
      crew.signal(0, SIGSTOP);
      checker.issue(comm);
      crew.signal(0, SIGCONT);
    }
    checker.verify();
  });
}

TUTTI_RANK_SUITE(InitAll, any_memory, {Start::one_thread});

TEST_P(InitAll, MakesAllRanksOfOneThread) {
  run(4, [](Crew& crew) {
    std::vector<int> devices;
    for (const Rank& rank : crew.ranks()) devices.push_back(rank.device);
    if (on_host()) crew.set_environment("CUDA_VISIBLE_DEVICES", "");
    std::vector<ncclComm_t> handles(crew.size());
    TUTTI_OK(ncclCommInitAll(handles.data(), crew.size(), on_host() ? nullptr : devices.data()));
    const Communicator comm(crew, handles);
    for (const Rank& rank : crew.ranks()) {
      std::array<int, 3> answers{};
      TUTTI_OK(ncclCommCount(comm.of(rank), &answers[0]));
      TUTTI_OK(ncclCommUserRank(comm.of(rank), &answers[1]));
      TUTTI_OK(ncclCommCuDevice(comm.of(rank), &answers[2]));
      EXPECT_EQ(answers, (std::array{crew.size(), rank.index, rank.device}));
    }
    check_each(crew, comm, each_operation(crew.size(), 3 * KiB));
  });
}

}  // namespace
}  // namespace tutti::test
