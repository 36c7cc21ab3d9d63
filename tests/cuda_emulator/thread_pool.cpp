#include "thread_pool.h"

#include "kernel_thread.h"

namespace tutti::emulator {

ThreadPool::~ThreadPool() {
  kernel_ = nullptr;
  for (Worker& worker : workers_) worker.launches.advance();
  for (Worker& worker : workers_) worker.thread.join();
}

void ThreadPool::run(const std::function<void()>& kernel, unsigned blocks, unsigned threads_per_block) {
  const unsigned threads = blocks * threads_per_block;
  while (blocks_.size() < blocks) blocks_.emplace_back();
  while (workers_.size() + 1 < threads) {
    Worker& worker = workers_.emplace_back();
    worker.thread = std::thread(&ThreadPool::serve, this, std::cref(worker.launches), workers_.size());
  }

  kernel_ = &kernel;
  grid_size_ = blocks;
  block_size_ = threads_per_block;
  for (unsigned block = 0; block < blocks; ++block) blocks_[block].reset(threads_per_block);
  running_.store(threads, std::memory_order_relaxed);
  const std::uint32_t launch = finished_.peek() + 1;

  for (unsigned worker = 0; worker + 1 < threads; ++worker) workers_[worker].launches.advance();
  play(0);
  finished_.wait_for(launch);
  running_.load(std::memory_order_acquire);
}

void ThreadPool::serve(const Counter& launches, unsigned index) {
  for (std::uint32_t launch = 1;; ++launch) {
    launches.wait_for(launch);
    if (kernel_ == nullptr) return;
    play(index);
  }
}

void ThreadPool::play(unsigned index) {
  Block& block = blocks_[index / block_size_];
  kernel_thread = {
      {index % block_size_}, {index / block_size_}, {block_size_, 1, 1}, {grid_size_, 1, 1}, &block};
  (*kernel_)();
  block.leave();
  if (running_.fetch_sub(1, std::memory_order_release) == 1) finished_.advance();
}

}  // namespace tutti::emulator
