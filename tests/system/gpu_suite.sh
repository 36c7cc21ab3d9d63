#!/bin/bash
# Runs the suite on a machine with a GPU. It needs only the built programs and libraries, wherever they now are.
set -uo pipefail

steps=(smoke doctor speed speed-mps speed-windows fused beside-gemm time-sliced threads mps buffers windows mixed staged hosts
  oracle sanitizer huge clients validate train kills)
# Runs only when named, since it takes minutes.
extra_steps=(full)

usage() {
  cat >&2 <<END
usage: gpu_suite.sh BUILD_FOLDER LOG_FOLDER [STEP...]

Steps, in their usual order: ${steps[*]}
Only when named:             ${extra_steps[*]}

TUTTI_TEST_EFFORT   percent of the usual sample (default 25)
TUTTI_TEST_SEED     which sample
TUTTI_TEST_NCCL     the libnccl.so.2 to compare with (default: PyTorch's, or the toolkit's)
PYTHON              the interpreter that the backend was built for, with pytest and CuPy (default python3)
STEP_LIMIT          seconds for each step (default 200)
END
  exit 2
}

(($# >= 2)) || usage
build=$(realpath "$1")
mkdir -p "$2" || exit 2
logs=$(realpath "$2")
shift 2
(($# == 0)) || {
  for step in "$@"; do [[ " ${steps[*]} ${extra_steps[*]} " == *" $step "* ]] || usage; done
  steps=("$@")
}

source=$(dirname "$(realpath "$0")")/../..
suite=$build/tests/system/system_test
[[ -x $suite ]] || { echo "gpu_suite.sh: $suite is missing" >&2; exit 2; }
limit=${STEP_LIMIT:-200}
export TUTTI_TEST_REQUIRE_GPU=1 TUTTI_TEST_EFFORT=${TUTTI_TEST_EFFORT:-25} TUTTI_TEST_PATIENCE=${TUTTI_TEST_PATIENCE:-25}

# What a step returns when the machine lacks what it needs.
readonly unavailable=77

# A GPU holds the waiting kernels of only so many ranks, and the rest have steps of their own.
readonly apart='ManyRanks.ThirtyThree*:ManyRanks.SixtyFour*:HugeCounts.*:Oracle.*:*Killed*:*Stopped*:*Row12*'
# What depends on how ranks wait and where they stage. Each test costs the second that its processes take to start CUDA.
readonly core='Matrix.TwoRanks Matrix.ThreeRanks Matrix.EightRanks Faults.Row02* Faults.Row09* Groups.* Streams.*
  Graphs.* Failures.* Api.* PreMulSum.*Factor Blame.The* Split.Orders* Revoke.* CudaMemory.* GroupRules.* Footprint.IsBoundedForLargeMessages'

readonly in_place='InPlace*/cuda_threads:InPlace*/cuda_one_thread:Engines*/cuda_threads:DeviceApi*/cuda_threads'

# core_tests ARRANGEMENT
core_tests() {
  local -a names
  read -r -d '' -a names <<<"$core"
  printf "%s/$1:" "${names[@]}"
}

limited() { timeout --kill-after=5 "$limit" "$@"; }
tests() { limited "$suite" --gtest_filter="$1"; }

# Runs a command under an MPS daemon of its own, which leaves the GPU's settings alone.
under_mps() (
  command -v nvidia-cuda-mps-control >/dev/null || { echo "nvidia-cuda-mps-control is missing"; exit $unavailable; }
  scratch=$(mktemp -d) || exit 1
  export CUDA_MPS_PIPE_DIRECTORY=$scratch/pipe CUDA_MPS_LOG_DIRECTORY=$scratch/log
  mkdir "$CUDA_MPS_PIPE_DIRECTORY" "$CUDA_MPS_LOG_DIRECTORY"
  trap 'echo quit | timeout 20 nvidia-cuda-mps-control; tail -n 5 "$scratch"/log/*; rm -rf "$scratch"' EXIT
  nvidia-cuda-mps-control -d && "$@"
)

find_nccl() {
  local candidate
  for candidate in "${TUTTI_TEST_NCCL:-}" \
    "$(python3 -c 'import nvidia.nccl as n; print(list(n.__path__)[0])' 2>/dev/null)/lib/libnccl.so.2" \
    /usr/local/cuda/lib{64,}/libnccl.so.2 /usr/lib/*/libnccl.so.2; do
    [[ -f $candidate ]] && { echo "$candidate"; return; }
  done
  return 1
}

bench() { limited "$build/bin/tutti" bench all_reduce --device cuda "$@"; }
# sweep NAME FLAG...
sweep() {
  limited python3 -B "$source/benchmarks/gpu.py" --build "$build" --nccl "$(find_nccl || echo none)" -o "$logs/$1.json" "${@:2}"
}

# Large calls on windows, then small ones alone and in groups.
time_windows_and_groups() {
  bench --ranks 2 -R 2 -b 256K -e 256M -f 4 --copy-floor && bench --ranks 4 -R 2 -b 256K -e 256M -f 4 --copy-floor &&
    bench --ranks 2 -b 16 -e 1M -f 4 -n 640 && bench --ranks 2 -b 16 -e 1M -f 4 -n 100 -m 64 &&
    limited "${PYTHON:-python3}" "$source/benchmarks/inspector_cost.py" --build "$build" --device cuda --sizes 1M --trials 3
}

# The example looks for the library where it was built.
fused() { LD_LIBRARY_PATH=$build/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} limited "$build/examples/fused_norm" "$1"; }

# registered MODE runs the core tests with small registered buffers standing for large ones.
registered() {
  TUTTI_TEST_REGISTER=$1 TUTTI_SINGLE_COPY=always tests "$(core_tests cuda_processes)-Footprint.*"
}

# validate NAME FLAG... passes unless a step has failed, other than those that judge the machine itself.
validate() {
  limited "$build/bin/tutti" validate --quick --device cuda -o "$logs/$1.json" "${@:2}" | tee "$logs/$1.txt"
  grep -Eq '^  counters +(passed|warned|failed)' "$logs/$1.txt" &&
    ! grep -Eq '^  (nodes|collectives|training|soak) +(failed|skipped +(no node|the library))' "$logs/$1.txt"
}

run_step() {
  case $1 in
    smoke) TUTTI_TEST_EFFORT=5 tests 'Matrix.TwoRanks/cuda_threads:Matrix.TwoRanks/cuda_processes:Failures.*MayLeave/cuda_processes' ;;
    time-sliced) TUTTI_TEST_PATH='waiting in streams' tests "*/cuda_processes:Matrix.ThreeRanks/cuda_mixed-$apart" ;;
    threads) tests "$(core_tests cuda_threads)$in_place:Launch*/cuda_threads:Matrix.FiveRanks/cuda_one_thread:S*/cuda_one_thread:B*/cuda_one_thread:InitAll.*/cuda_*" ;;
    mps) TUTTI_TEST_PATH='waiting in kernels' under_mps tests "*/cuda_processes-$apart" ;;
    buffers) registered buffers ;;
    windows) NCCL_CTA_POLICY=ZERO under_mps registered windows ;;
    mixed) NCCL_LAUNCH_ORDER_IMPLICIT=1 under_mps registered mixed ;;
    staged) NCCL_P2P_DISABLE=1 TUTTI_TEST_PATH='host memory' tests "$(core_tests cuda_processes)" ;;
    hosts) TUTTI_TEST_HOSTS=2 TUTTI_TEST_EFFORT=10 under_mps tests "$(core_tests cuda_processes)-*TheLogNamesThePath*" ;;
    oracle)
      local nccl
      nccl=$(find_nccl) || { echo "no libnccl.so.2 of NVIDIA's found"; return $unavailable; }
      echo "comparing with $nccl"
      TUTTI_TEST_NCCL=$nccl TUTTI_TEST_EFFORT=100 tests 'Oracle.*'
      ;;
    sanitizer)
      local sanitizer
      sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer) ||
        { echo "compute-sanitizer is missing"; return $unavailable; }
      # The library asks the driver about pointers and features, and "no" comes back as an error.
      TUTTI_TEST_EFFORT=10 TUTTI_TEST_PATIENCE=60 limited "$sanitizer" --tool memcheck --target-processes all \
        --report-api-errors no --error-exitcode 1 "$suite" \
        --gtest_filter='Matrix.TwoRanks/cuda_processes:Faults.Row04*/cuda_processes:Groups.Hold*Kind/cuda_processes:InPlace.*/cuda_processes'
      ;;
    doctor)
      # The machine may have faults of its own. What counts is that NVML has answered.
      limited "$build/bin/tutti" doctor -o "$logs/doctor.json" | tee "$logs/doctor.txt"
      grep -Eq '^  gpu-heat +(passed|warned|failed)' "$logs/doctor.txt"
      ;;
    validate)
      local nccl
      nccl=$(find_nccl) || { echo "no libnccl.so.2 of NVIDIA's found"; return $unavailable; }
      validate tutti --lib "$build/lib/tutti/libnccl.so.2" --soak 4s && validate nccl --lib "$nccl" --soak 4s
      ;;
    train)
      [[ -d $build/python/tutti/train ]] || { echo "the build has no Python package"; return $unavailable; }
      local nccl
      nccl=$(find_nccl) || { echo "no libnccl.so.2 of NVIDIA's found"; return $unavailable; }
      local flags=(--steps inventory --train --python "${PYTHON:-python3}" --keep-traces "$logs/traces")
      export PYTHONPATH=$build/python
      validate train-nccl --lib "$nccl" "${flags[@]}" &&
        validate train-tutti --lib "$build/lib/tutti/libnccl.so.2" "${flags[@]}"
      ;;
    speed) sweep speed --ranks 2 4 --trials 1 ;;
    speed-mps) under_mps sweep speed-mps ;;
    speed-windows) under_mps time_windows_and_groups ;;
    fused) fused 2 && fused 4 ;;
    beside-gemm)
      under_mps limited "$build/bin/tutti" run -n 2 -- "${PYTHON:-python3}" "$source/benchmarks/beside_gemm.py"
      ;;
    huge) TUTTI_TEST_PATIENCE=100 tests 'HugeCounts.*/cuda_*' ;;
    clients)
      compgen -G "$build/python/tutti/_backend.*" >/dev/null || { echo "the build has no backend"; return $unavailable; }
      unshare --net --pid --mount-proc --kill-child ip link set lo up ||
        { echo "a private network needs root and iproute2"; return $unavailable; }
      local python=${PYTHON:-python3} folder=$source/tests
      TEST_TUTTI=$build/bin/tutti TEST_PYTHON=$python PYTHONPATH=$folder/tools PYTHONDONTWRITEBYTECODE=1 \
        limited "$python" -m pytest -v -p no:cacheprovider "$folder/clients/test_gpu.py"
      ;;
    kills) tests '*Killed*/cuda_*:*Stopped*/cuda_*:*Row12*/cuda_*' ;;
    full) TUTTI_TEST_FULL=1 under_mps tests 'Matrix.*/cuda_processes' ;;
  esac
}

table=
status=0
for step in "${steps[@]}"; do
  echo "gpu_suite.sh: $step" >&2
  start=$SECONDS
  run_step "$step" >"$logs/$step.log" 2>&1
  case $? in
    0) verdict=passed ;;
    "$unavailable") verdict=skipped ;;
    124 | 137) verdict='timed out' status=1 ;;
    *) verdict=FAILED status=1 ;;
  esac
  table+=$(printf '%-14s %-10s %7d %7d %7d' "$step" "$verdict" $((SECONDS - start)) \
    "$(grep -Ec '^\[       OK \]|::.* PASSED ' "$logs/$step.log")" \
    "$(grep -Ec '^\[  FAILED  \].* ms\)$|::.* FAILED ' "$logs/$step.log")")$'\n'
  # Each later step would fail too, and wait for its limit to say so.
  [[ $step == smoke && $status != 0 ]] && break
done

printf '\n%-14s %-10s %7s %7s %7s\n%s\nLogs are in %s\n' step verdict seconds passed failed "$table" "$logs"
exit $status
