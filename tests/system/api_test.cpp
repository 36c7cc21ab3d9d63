// The C++ API.

#include <future>
#include <numeric>

#include <gmock/gmock.h>
#include <tutti/tutti.h>

#include "support/elements.h"
#include "support/fixture.h"
#include "support/matrix.h"
#include "support/process.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;
using World = tutti::Communicator;
using Ints = std::vector<int>;

/// Too many for the library to hold while their receiver does nothing.
constexpr std::size_t many = 2'000'003;

static_assert(!std::is_constructible_v<Output, const Ints&> && !std::is_constructible_v<Input, Ints> &&
              !std::is_constructible_v<Input, std::vector<std::string>&> &&
              !std::is_constructible_v<Output, Input>);

World join(Crew& crew, Options options = {}) {
  const auto id =
      crew.share(std::bit_cast<ncclUniqueId>(crew.rank() == 0 ? UniqueId::generate() : UniqueId()));
  if (crew.memory() == Memory::cuda) options.gpu = crew.ranks().front().device;
  return {std::bit_cast<UniqueId>(id), crew.rank(), crew.size(), options};
}

Ints series(int first, std::size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Runs one operation at a time on the crew's kind of memory.
class Bench {
 public:
  explicit Bench(Crew& crew)
      : crew_(crew), input_(crew, 220'000), output_(crew, 220'000), world_(join(crew)) {}
  Bench(const Bench&) = delete;
  ~Bench() { crew_.barrier(); }

  Ints result_of(const Ints& input, std::size_t outputs,
                 const std::function<tutti::Operation(Input, Output)>& make) {
    world_.run(make({input_.set(input), input.size(), crew_.memory()},
                    {output_.set(Ints(outputs + 1, -1)), outputs, crew_.memory()}),
               crew_.ranks().front().stream.get());
    Ints result = output_.get(outputs + 1);
    EXPECT_EQ(result.back(), -1);
    result.pop_back();
    return result;
  }

 private:
  Crew& crew_;
  Elements<int> input_;
  Elements<int> output_;
  World world_;
};

TUTTI_RANK_SUITE(Api, any_memory, own_thread);

TEST_P(Api, DoesEachCollective) {
  run(3, [](Crew& crew) {
    Bench bench(crew);
    const int rank = crew.rank();
    const Ints own = series(10 * rank, 3);
    const Ints untouched(3, -1);
    const int factor = rank + 1;
    EXPECT_EQ(bench.result_of(own, 3, [](Input in, Output out) { return op::all_reduce(in, out); }),
              (Ints{30, 33, 36}));
    EXPECT_EQ(bench.result_of(own, 3,
                              [&](Input in, Output out) {
                                return op::all_reduce(in, out, Reduction::scaled_sum({&factor, 1}));
                              }),
              (Ints{80, 86, 92}));
    EXPECT_EQ(
        bench.result_of(own, 3, [](Input in, Output out) { return op::reduce(in, out, 1, ReduceOp::avg); }),
        rank == 1 ? series(10, 3) : untouched);
    EXPECT_EQ(bench.result_of(
                  own, 1, [](Input in, Output out) { return op::reduce_scatter(in, out, ReduceOp::max); }),
              Ints{20 + rank});
    EXPECT_EQ(bench.result_of({rank}, 3, op::all_gather), series(0, 3));
    EXPECT_EQ(bench.result_of({rank}, 3, [](Input in, Output out) { return op::gather(in, out, 2); }),
              rank == 2 ? series(0, 3) : untouched);
    EXPECT_EQ(
        bench.result_of(own, 1,
                        [&](Input in, Output out) { return op::scatter(rank == 1 ? in : Input(), out, 1); }),
        Ints{10 + rank});
    EXPECT_EQ(bench.result_of(own, 3, op::all_to_all), (Ints{rank, 10 + rank, 20 + rank}));
  });
}

TEST_P(Api, DoesEachCollectiveWithVariableCounts) {
  run(3, [](Crew& crew) {
    Bench bench(crew);
    const int rank = crew.rank();
    const Counts counts{70'001, 0, 2};
    const std::size_t total = 70'003;
    const Ints own = series(rank == 0 ? 0 : 70'001, counts[rank]);
    const Ints all = series(0, total);
    EXPECT_EQ(
        bench.result_of(own, total, [&](Input in, Output out) { return op::all_gather_v(in, out, counts); }),
        all);
    for (const int root : {0, 1}) {
      const Counts roots_counts = rank == root ? counts : Counts();
      EXPECT_EQ(
          bench.result_of(own, total,
                          [&](Input in, Output out) { return op::gather_v(in, out, roots_counts, root); }),
          rank == root ? all : Ints(total, -1));
      EXPECT_EQ(
          bench.result_of(all, own.size(),
                          [&](Input in, Output out) { return op::scatter_v(in, roots_counts, out, root); }),
          own);
    }
    EXPECT_EQ(bench.result_of(
                  series(rank - 1, total), own.size(),
                  [&](Input in, Output out) { return op::reduce_scatter_v(in, counts, out, ReduceOp::avg); }),
              own);

    Ints thrice;
    for (int peer = 0; peer < 3; ++peer) {
      for (const int value : own) thrice.push_back(value + peer);
    }
    EXPECT_EQ(bench.result_of(series(rank, total), thrice.size(),
                              [&](Input in, Output out) {
                                return op::all_to_all_v(in, counts, out, Counts(3, own.size()));
                              }),
              thrice);
  });
}

template <typename T>
void check_bitwise(Crew& crew, World& world, const Elements<std::byte>& data, std::size_t count) {
  const auto value = [](int rank, std::size_t index) {
    return static_cast<T>((index + 1) * 0x9e3779b97f4a7c15 >> rank);
  };
  for (const ReduceOp how : {ReduceOp::bit_and, ReduceOp::bit_or, ReduceOp::bit_xor}) {
    std::vector<std::byte> own(count * sizeof(T));
    std::vector<std::byte> expected(own.size());
    for (std::size_t index = 0; index < count; ++index) {
      T total = value(0, index);
      for (int rank = 1; rank < crew.size(); ++rank) {
        const T next = value(rank, index);
        total = how == ReduceOp::bit_and  ? total & next
                : how == ReduceOp::bit_or ? total | next
                                          : total ^ next;
      }
      const T mine = value(crew.rank(), index);
      std::memcpy(&own[index * sizeof(T)], &mine, sizeof(T));
      std::memcpy(&expected[index * sizeof(T)], &total, sizeof(T));
    }
    world.run(op::all_reduce({reinterpret_cast<T*>(data.set(own)), count, crew.memory()}, how),
              crew.ranks().front().stream.get());
    EXPECT_TRUE(data.get(own.size()) == expected)
        << count << " x " << sizeof(T) << " bytes, " << name_of(how);
  }
}

TEST_P(Api, ReducesBitwise) {
  run(3, [](Crew& crew) {
    const Elements<std::byte> data(crew, 100'000);
    for_each_algorithm(crew, [&](std::uint64_t) {
      World world = join(crew);
      for (const std::size_t count : {1, 10'007}) {
        check_bitwise<std::int8_t>(crew, world, data, count);
        check_bitwise<std::uint32_t>(crew, world, data, count);
        check_bitwise<std::int64_t>(crew, world, data, count);
      }
      crew.barrier();
    });
  });
}

TEST_P(Api, ARequestGoesOnByItselfAndReportsAFailure) {
  run(2, [](Crew& crew) {
    const Elements<int> data(crew, many);
    const Output span(data.set(Ints(many, 2)), many, crew.memory());
    Stream stream = crew.ranks().front().stream.get();
    World world = join(crew, {.name = "requests"});
    std::optional<Request> request;
    if (crew.rank() == 0) {
      request = world.start(op::all_reduce(span), stream);
      EXPECT_FALSE(request->wait_for(1ms));
    }
    crew.barrier();
    if (crew.rank() == 1) world.run(op::all_reduce(span), stream);
    crew.barrier();
    if (request) request->wait();
    EXPECT_TRUE(data.get(many) == Ints(many, 4));
    crew.barrier();

    if (crew.rank() == 1) world.abort();
    crew.barrier();
    if (crew.rank() == 1) {
      EXPECT_THROW(world.run(op::all_reduce(span), stream), Aborted);
    } else {
      const auto names_it =
          ThrowsMessage<RemoteError>(AllOf(HasSubstr("rank 1 ("), HasSubstr("\"requests\"")));
      EXPECT_THAT([&] { world.start(op::all_reduce(span), stream).wait(); }, names_it);
      EXPECT_THAT([&] { world.check(); }, names_it);
    }
    crew.barrier();
  });
}

TEST_P(Api, ARequestThatAShrinkCutShortFailsWhenItsCommunicatorHasGone) {
  run(2, [](Crew& crew) {
    const Elements<int> data(crew, 1);
    World world = join(crew);
    std::optional<Request> request;
    if (crew.rank() == 0)
      request =
          world.start(op::all_reduce({data.set({1}), 1, crew.memory()}), crew.ranks().front().stream.get());
    crew.barrier();
    world = world.shrink_to_survivors();
    if (request) {
      EXPECT_THROW(request->wait(), tutti::Error);
    }
    crew.barrier();
  });
}

TEST_P(Api, MessagesOnTheHostPassThoseOnTheGpu) {
  run(2, [](Crew& crew) {
    const Elements<int> data(crew, 1);
    const Output span(data.set({crew.rank()}), 1, crew.memory());
    Stream stream = crew.ranks().front().stream.get();
    const int tag = crew.memory() == Memory::cuda ? 0 : 1;
    World world = join(crew);
    Ints message = series(crew.rank(), many);
    if (crew.rank() == 0) {
      const std::array requests{world.start(op::receive(message, 1)),
                                world.start(op::receive(span, 1, tag), stream)};
      crew.barrier();
      for (const Request& request : requests) request.wait();
    } else {
      crew.barrier();
      world.run(op::send(message, 0));
      world.run(op::send(span, 0, tag), stream);
    }
    EXPECT_TRUE(message == series(1, many) && data.get(1) == Ints{1});
    crew.barrier();
  });
}

TUTTI_RANK_SUITE(HostApi, {Memory::host}, own_thread);

TEST_P(HostApi, RequestsDoNotHoldEachOtherUp) {
  run(3, [](Crew& crew) {
    World world = join(crew);
    const int next = (crew.rank() + 1) % 3;
    const int before = (crew.rank() + 2) % 3;
    const Ints sent = series(crew.rank(), many);
    Ints received(many);
    std::vector<Ints> sums(200, Ints(50, 1));
    std::vector<Request> requests{world.start(op::send(sent, next))};
    for (Ints& sum : sums) requests.push_back(world.start(op::all_reduce(sum)));
    world.barrier();
    world.run(op::receive(received, before));
    for (const Request& request : requests) request.wait();
    EXPECT_TRUE(received == series(before, many));
    EXPECT_EQ(sums, std::vector<Ints>(200, Ints(50, 3)));
  });
}

TEST_P(HostApi, ThreadsMayShareIt) {
  run(2, [](Crew& crew) {
    World world = join(crew);
    const auto converse = [&](int tag) {
      for (int round = 0; round < scaled(200, 20); ++round) {
        const Ints sent = series(tag + round, round * 37);
        Ints received(sent.size());
        const int peer = 1 - crew.rank();
        const Request request = world.start(op::receive(received, peer, tag));
        world.run(op::send(sent, peer, tag));
        request.wait();
        ASSERT_EQ(received, sent);
        if (tag == 0) world.barrier();
      }
    };
    const std::array others{std::async(std::launch::async, converse, 1),
                            std::async(std::launch::async, converse, 2)};
    converse(0);
  });
}

TEST_P(HostApi, AThreadInACollectiveHoldsNoOtherUp) {
  run(2, [](Crew& crew) {
    World world = join(crew);
    for (Ints round{0}; round[0] < scaled(100, 10); ++round[0]) {
      if (crew.rank() == 0) {
        auto sent = std::async(std::launch::async, [&] { world.run(op::send(round, 1)); });
        world.barrier();
        sent.get();
      } else {
        Ints received{-1};
        world.run(op::receive(received, 0));
        EXPECT_EQ(received, round);
        world.barrier();
      }
    }
  });
}

TEST_P(HostApi, AReceiveTakesTheEarliestMessageWithItsTag) {
  run(2, [](Crew& crew) {
    World world = join(crew);
    std::vector<Ints> messages{series(1, many), series(2, 3), {}, series(4, 3), series(5, 3)};
    const Ints tags{7, 8, 9, 8, 0};
    if (crew.rank() == 1) {
      for (int index = 0; index < 5; ++index) world.run(op::send(messages[index], 0, tags[index]));
    } else {
      for (const int index : {4, 1, 3, 2, 0}) {
        Ints received(messages[index].size());
        world.run(op::receive(received, 1, tags[index]));
        EXPECT_TRUE(received == messages[index]) << index;
      }
    }
    world.barrier();

    if (crew.rank() == 1) world.run({op::send(messages[1], 0, 1), op::send(messages[1], 0, 2)});
    if (crew.rank() == 0) {
      Ints longer(4);
      world.run(op::receive(messages[1], 1, 2));
      EXPECT_THAT(
          [&] { world.run(op::receive(longer, 1, 1)); },
          ThrowsMessage<InvalidUsage>(AllOf(HasSubstr("count 3 to send"), HasSubstr("count 4 to recv"))));
    }
    crew.barrier();
  });
}

TEST_P(HostApi, CollectivesThatRunTogetherMayFeedEachOther) {
  run(3, [](Crew& crew) {
    World world = join(crew);
    Ints first{crew.rank(), 1};
    Ints second{10};
    Ints gathered(6);
    Ints last{crew.rank()};
    const Request request = world.start({op::all_reduce(first), op::all_reduce(second),
                                         op::all_gather(first, gathered), op::all_reduce(second)});
    world.run(op::all_reduce(last));
    request.wait();
    EXPECT_EQ(gathered, (Ints{3, 3, 3, 3, 3, 3}));
    EXPECT_EQ(second, Ints{90});
    EXPECT_EQ(last, Ints{3});
  });
}

TEST_P(HostApi, AReceiveFromAnySourceOutlastsRanksThatLeave) {
  run(4, [](Crew& crew) {
    std::optional<World> world = join(crew);
    Ints value{crew.rank()};
    for (const int sender : {2, 1, 3}) {
      if (crew.rank() == sender) {
        world->run(op::send(value, 0, 5));
        world.reset();
      } else if (crew.rank() == 0) {
        const Request request = world->start(op::receive(value, any_source, 5));
        request.wait();
        EXPECT_EQ(request.source(), sender);
        EXPECT_EQ(value, Ints{sender});
      }
      crew.barrier();
    }
    if (crew.rank() == 0) {
      EXPECT_THROW(world->run(op::receive(value, any_source)), RemoteError);
    }
  });
}

TEST_P(HostApi, ACallbackMayMakeCalls) {
  run(2, [](Crew& crew) {
    World world = join(crew);
    Ints value{1};
    std::promise<void> promise;
    world.start(op::all_reduce(value)).then([&](const std::exception_ptr& failure) {
      EXPECT_EQ(failure, nullptr);
      EXPECT_TRUE(world.start(op::all_reduce(value)).wait_for(1h));
      promise.set_value();
    });
    promise.get_future().wait();
    EXPECT_EQ(value, Ints{4});
  });
}

TEST_P(HostApi, ACallbackRunsWhileOtherWorkWaitsAndBeforeDestruction) {
  run(2, [](Crew& crew) {
    Ints value{1};
    Ints reply{0};
    {
      World world = join(crew);
      const int peer = 1 - crew.rank();
      const Request receipt = world.start(op::receive(reply, peer));
      const Request ended = world.start(op::barrier());
      ended.wait();
      ended.then([&](const std::exception_ptr&) { world.run(op::send(value, peer)); });
      receipt.wait();
      ended.then([&](const std::exception_ptr&) { (void)world.start(op::all_reduce(value)); });
    }
    EXPECT_EQ(reply, Ints{1});
    EXPECT_EQ(value, Ints{2});
  });
}

TEST_P(HostApi, DestructionFinishesTheWorkButAwaitsNoMessage) {
  run(2, [](Crew& crew) {
    Ints sum(many, 1);
    Ints never(1);
    std::vector<Request> requests;
    {
      World world = join(crew);
      requests = {world.start(op::all_reduce(sum))};
      if (crew.rank() == 0) requests.push_back(world.start(op::receive(never, 1)));
      if (crew.rank() == 1) crew.barrier();
    }
    if (crew.rank() == 0) crew.barrier();
    EXPECT_TRUE(requests.front().test() && sum == Ints(many, 2));
    if (crew.rank() == 0) {
      EXPECT_THROW(requests.back().wait(), Aborted);
    }
  });
}

TEST_P(HostApi, AnExceptionAbortsAndTheSurvivorsGoOn) {
  run(3, [](Crew& crew) {
    try {
      World world = join(crew);
      const std::optional<World> odd = world.split(crew.rank() == 1 ? -1 : 4, -crew.rank());
      EXPECT_EQ(odd ? odd->rank() : -1, (Ints{1, -1, 0}[crew.rank()]));
      crew.barrier();
      if (crew.rank() == 1) throw std::logic_error("the program's own");
      EXPECT_THAT([&] { world.barrier(); }, ThrowsMessage<RemoteError>(HasSubstr("aborted")));
      Ints old_ranks;
      World rest = world.shrink_to_survivors(&old_ranks);
      EXPECT_EQ(old_ranks, (Ints{0, 2}));
      Ints value{crew.rank()};
      rest.run(op::broadcast(value, 1));
      EXPECT_EQ(value, Ints{2});
    } catch (const std::logic_error&) {
      EXPECT_EQ(crew.rank(), 1);
    }
  });
}

TEST_P(HostApi, ItsOwnTimeoutNamesALateRank) {
  run(2, [](Crew& crew) {
    World world = join(crew, {.timeout = 1h});
    world.set_timeout(200ms);
    try {
      if (crew.rank() == 0) world.barrier();
      EXPECT_EQ(crew.rank(), 1);
    } catch (const Timeout& error) {
      EXPECT_EQ(error.culprit(), 1);
      EXPECT_THAT(error.what(), HasSubstr("the timeout that the program has set"));
    }
    crew.barrier();
  });
}

TEST_P(HostApi, BadArgumentsAreNamedAndDoNoHarm) {
  run(2, [](Crew& crew) {
    World world = join(crew);
    Ints three(3);
    Ints four(4);
    std::vector<float> floats(3);
    const auto expect_refusal = [&](Operations operations, const std::string& words) {
      EXPECT_THAT([&] { world.run(operations); }, ThrowsMessage<InvalidArgument>(HasSubstr(words)));
    };
    expect_refusal(op::all_reduce(three, four), "all_reduce: the output has 4 elements, and needs 3");
    expect_refusal(op::all_reduce(three, floats), "the input is int32 and the output is float32");
    expect_refusal(op::all_reduce(three, on_gpu(four.data(), 3)), "host memory and the output is CUDA");
    expect_refusal(op::all_reduce({static_cast<int*>(nullptr), 3}), "the input is null");
    expect_refusal(op::all_reduce({three.data(), ~std::size_t{0}}), "larger than memory");
    expect_refusal(op::all_reduce(floats, ReduceOp::bit_or), "needs integers");
    expect_refusal(op::all_reduce(floats, ReduceOp::scaled_sum), "the factor");
    expect_refusal(op::all_to_all(three, three), "equal blocks");
    expect_refusal(op::broadcast(three, 2), "the root is 2");
    expect_refusal(op::send(three, any_source), "the peer is -1");
    expect_refusal(op::send(three, 0, -1), "the tag");
    expect_refusal(op::receive(on_gpu(four.data(), 3), any_source), "needs a named peer");
    expect_refusal(op::all_gather_v(three, four, {4}), "1 counts, for 2 ranks");
    expect_refusal(op::all_gather_v(three, four, {2, 2}), "the input has 3 elements, and needs 2");
    expect_refusal(op::all_gather_v(three, four, {~std::size_t{0}, 5}), "larger than memory");
    expect_refusal({op::barrier(), op::all_reduce(on_gpu(four.data(), 3))}, "issued together");
    EXPECT_THROW(world.run(op::send(three, crew.rank())), InvalidUsage);
    EXPECT_THROW(world.enqueue(op::barrier(), nullptr), InvalidArgument);
    EXPECT_THROW(World(UniqueId(), 0, 1), InvalidArgument);
    EXPECT_THROW(World(UniqueId::generate(), 1, 1), InvalidArgument);

    World moved = std::move(world);
    moved.run(std::vector<tutti::Operation>());
    moved.barrier();
  });
}

}  // namespace
}  // namespace tutti::test
