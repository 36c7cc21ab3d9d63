# A thin front for the CMake presets. Variables:
#   PREFIX       where `make install` puts Tutti
#   CMAKE_FLAGS  more options for configuring, such as -DTUTTI_CUDA=OFF
#   CTEST_FLAGS  more options for running tests, such as --tests-regex Chaos
#   PYTHON       an interpreter with PyTorch, for the slow tests, the linters and the benchmarks
#   BENCH_FLAGS  options for benchmarks/compare.py

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
export BENCH_FLAGS PYTHON

# It installs one if there is none.
with_pytorch = -DTUTTI_PYTHON="$$(scripts/find-pytorch || echo none)"

# $(call build,PRESET,TARGETS,OPTIONS)
build = cmake --preset $(1) $(CMAKE_FLAGS) $(3) --log-level=WARNING >/dev/null && \
        cmake --build --preset $(1) --parallel $(JOBS) $(if $(2),--target $(2))

.PHONY: all demo test test-slow test-asan test-tsan test-full lint format bench install deb clean
.NOTPARALLEL:

# This and `install` go on without the packages, since the user may have their contents from elsewhere.
all:
	@scripts/install-packages build || true
	@$(call build,release)

demo:
	@scripts/install-packages build
	@$(call build,release,tutti_cli tutti_nccl)
	build/bin/tutti bench all_reduce --ranks 2 --device cpu -b 8 -e 64M -f 4

test:
	@scripts/install-packages build test
	@$(call build,release)
	ctest --preset release --label-exclude slow $(CTEST_FLAGS)

test-asan test-tsan: test-%:
	@scripts/install-packages build test
	@$(call build,$*)
	ctest --preset $* --label-exclude slow $(CTEST_FLAGS)

test-slow:
	@scripts/install-packages build test slow deb
	@$(call build,release,,$(with_pytorch))
	ctest --preset release --label-regex slow $(CTEST_FLAGS)

test-full: test-asan test-tsan
	TUTTI_TEST_FULL=1 $(MAKE) test test-slow

lint:
	@scripts/install-packages build test lint bench
	@cmake --preset release $(CMAKE_FLAGS) $(with_pytorch) --log-level=WARNING >/dev/null
	scripts/lint

format:
	scripts/lint --format

bench:
	@scripts/install-packages build bench
	@scripts/install-peers
	@$(call build,release,bench,$(with_pytorch))

install:
	@scripts/install-packages build || true
	@$(call build,release,tutti tutti_cli tutti_nccl)
	cmake --install build --prefix "$(PREFIX)"

deb:
	@scripts/install-packages build deb
	@$(call build,release,tutti tutti_cli tutti_nccl)
	cd build && cpack

clean:
	rm -rf build
