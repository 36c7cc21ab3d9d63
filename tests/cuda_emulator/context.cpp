#include "context.h"

#include <deque>
#include <map>

#include "address_space.h"

namespace tutti::emulator {
namespace {

class Primaries {
 public:
  Context& retain(Device& device) {
    const std::lock_guard lock(mutex_);
    Primary& primary = primaries_[&device];
    if (primary.users++ == 0) primary.context = &contexts_.emplace_back(device);
    return *primary.context;
  }

  /// The context, if this was its last user.
  Context* release(Device& device) {
    const std::lock_guard lock(mutex_);
    Primary& primary = primaries_[&device];
    require(primary.users > 0, CUDA_ERROR_INVALID_CONTEXT);
    return --primary.users == 0 ? primary.context : nullptr;
  }

  Context& find(CUcontext handle) {
    const std::shared_lock lock(mutex_);
    for (Context& context : contexts_) {
      if (context.handle() == handle) return context;
    }
    throw Refusal{CUDA_ERROR_INVALID_CONTEXT};
  }

 private:
  struct Primary {
    Context* context = nullptr;
    int users = 0;
  };

  std::shared_mutex mutex_;
  std::deque<Context> contexts_;
  std::map<Device*, Primary> primaries_;
};

/// It has no destructor, since clients call the driver from exit handlers, which run after a thread's
/// destructors.
class ContextStack {
 public:
  Context* top() const { return depth_ == 0 ? nullptr : contexts_[depth_ - 1]; }

  void push(Context& context) {
    require(depth_ < std::size(contexts_), CUDA_ERROR_NOT_SUPPORTED);
    contexts_[depth_++] = &context;
  }

  Context* pop() { return depth_ == 0 ? nullptr : contexts_[--depth_]; }

 private:
  Context* contexts_[16] = {};
  std::size_t depth_ = 0;
};

constinit thread_local ContextStack stack;

}  // namespace

void Context::require_alive() const {
  require(alive_.load(std::memory_order_relaxed), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

std::shared_ptr<Queue> Context::create_queue(bool blocking) {
  const std::lock_guard lock(mutex_);
  // Whoever drains the context later is owed the writes of the queues that are dropped here. idle() collects
  // them, and the lock hands them on.
  std::erase_if(members_,
                [](const Member& member) { return member.queue->retired() && member.queue->idle(); });
  return members_.emplace_back(Member{std::make_shared<Queue>(), blocking}).queue;
}

std::vector<Context::Member> Context::members() {
  const std::shared_lock lock(mutex_);
  return members_;
}

std::vector<std::shared_ptr<Queue>> Context::blocking_queues() {
  const std::shared_lock lock(mutex_);
  std::vector<std::shared_ptr<Queue>> queues;
  for (const Member& member : members_) {
    if (member.blocking) queues.push_back(member.queue);
  }
  return queues;
}

void Context::drain() {
  for (const Member& member : members()) member.queue->drain();
}

bool Context::enable_peer_access(const Context& peer) {
  const std::lock_guard lock(mutex_);
  return peers_.insert(&peer).second;
}

void Context::destroy() {
  alive_.store(false, std::memory_order_relaxed);
  for (const Member& member : members()) member.queue->close();
  drain();
  global<AddressSpace>().remove_all_of(*this);
}

Context& current_context() {
  require(stack.top() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  stack.top()->require_alive();
  return *stack.top();
}

}  // namespace tutti::emulator

using namespace tutti::emulator;

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver_call([&] {
    CUcontext& retained = output(context);
    retained = global<Primaries>().retain(find_device(device)).handle();
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return driver_call([&] {
    if (Context* unused = global<Primaries>().release(find_device(device))) unused->destroy();
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return driver_call([&] { output(context) = stack.top() == nullptr ? nullptr : stack.top()->handle(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return driver_call([&] { output(device) = current_context().device().ordinal; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return driver_call([&] { stack.push(global<Primaries>().find(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return driver_call([&] {
    Context* popped = stack.pop();
    require(popped != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    if (context != nullptr) *context = popped->handle();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return driver_call([&] {
    Context* next = context == nullptr ? nullptr : &global<Primaries>().find(context);
    stack.pop();
    if (next != nullptr) stack.push(*next);
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer_handle, unsigned flags) {
  return driver_call([&] {
    Context& context = current_context();
    const Context& peer = global<Primaries>().find(peer_handle);
    peer.require_alive();
    require(flags == 0);
    require(&peer != &context && global<Machine>().peer_access, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(context.enable_peer_access(peer), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  });
}
