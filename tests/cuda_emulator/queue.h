#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "counter.h"
#include "thread_pool.h"

namespace tutti::emulator {

using Task = std::function<void(ThreadPool&)>;

struct KernelTask {
  std::function<void()> kernel;
  unsigned blocks;
  unsigned threads;

  void operator()(ThreadPool& pool) const { pool.run(kernel, blocks, threads); }
};

/// A point in a queue. It has been passed once its count is 1.
using Marker = std::shared_ptr<const Counter>;

/// A thread that runs tasks in order. It takes no lock, so submitting a task does not order the submitter
/// after the tasks that happen to have finished.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  void submit(Task task);
  Marker mark();
  /// Holds back later tasks. A null marker holds back nothing.
  void wait_for(Marker marker);
  /// Holds back later tasks until those now in `other` have finished.
  void wait_for(Queue& other);

  /// Whether everything submitted so far has finished. If so, the caller sees its writes.
  bool idle() const { return completed_.has_reached(submitted_.peek()); }
  void drain() const { completed_.wait_for(submitted_.peek()); }

  /// The thread ends after the tasks submitted so far. None may follow.
  void close();
  /// Closed and idle. Orders nothing.
  bool retired() const;

 private:
  struct Node {
    /// Empty in the first node, and in the one that closes the queue.
    Task task;
    std::unique_ptr<Node> next;
  };

  void append(Task task);
  void run();

  /// Only submitters take this.
  std::mutex mutex_;
  bool started_ = false;
  /// Publishes nothing.
  std::atomic<bool> closed_ = false;
  /// The node that ran last. Once the thread has started, only it touches this.
  std::unique_ptr<Node> head_ = std::make_unique<Node>();
  Node* tail_ = head_.get();
  Counter submitted_;
  Counter completed_;
};

}  // namespace tutti::emulator
