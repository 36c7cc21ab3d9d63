# shellcheck shell=bash disable=SC2154,SC2016,SC2317,SC2086
silence=30
work=$(mktemp -d) || exit 1
ssh="ssh -F /dev/null -p $ssh_port -o BatchMode=yes -o LogLevel=ERROR"
ssh+=" -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
agent=${OMPI_MCA_plm_rsh_agent:-$ssh} # The operator for kubeflow.org/v1 has one of its own.
trap 'exit 1' TERM INT

# One worker that is out of reach would keep mpirun from starting any.
find_address() {
  until timeout 30 $agent "$1" printenv POD_IP >"$work/$1" 2>"$work/$1.log" </dev/null; do
    ((SECONDS < wait)) || { : >"$work/$1"; return; }
    sleep 1
  done
}
mapfile -t workers < <(cut -d ' ' -f 1 "${OMPI_MCA_orte_default_hostfile:-/etc/mpi/hostfile}")
for worker in "${workers[@]}"; do find_address "$worker" & done
wait
processes=0
for worker in "${workers[@]}"; do
  if address=$(tail -n 1 "$work/$worker") && [[ $address ]]; then
    [[ $address != *:* ]] || address=[$address]
    master=${master:-$address:$master_port}
    echo "$worker slots=$slots" >>"$work/hostfile"
    ((processes += slots))
  else
    echo "tutti job: $worker did not answer within $wait s: $(tail -n 1 "$work/$worker.log")" >&2
  fi
done
((processes > 0)) || { echo "tutti job: there is no worker to run on" >&2; exit 1; }

# Runs on the workers. An mpirun that keeps going drops the exit statuses, and waits for ever for a lost node,
# so each process reports on standard error that it is alive, and how it ended.
rank() {
  local size=$1 volume=$2 folder=$3 pid
  shift 3
  unset WORLD_SIZE
  export OMPI_COMM_WORLD_SIZE=$size # So the workers that were left out count as missing.
  trap '' USR1
  { [[ -z $volume ]] || { cd "$volume" && mkdir -p "$folder"; } && exec "$@"; } &
  pid=$!
  while kill -0 $pid 2>/dev/null && echo '<tutti job:alive>' >&2; do sleep 2 >/dev/null 2>&1; done &
  trap 'trap "" USR1; kill -TERM $pid' USR1
  wait $pid # This one ends early at the signal.
  wait $pid
  echo "<tutti job:$?>" >&2
  kill $! 2>/dev/null || true
}

size=$((nodes * slots))
((size == 1)) || command+=(--master "$master")
command+=("${arguments[@]}")
[[ -z $volume ]] || echo "tutti job: the results go to $folder on the volume" >&2
TUTTI_SECRET=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
export TUTTI_SECRET OMPI_MCA_plm_rsh_agent=$agent PRTE_MCA_plm_ssh_agent=$agent
unset OMPI_MCA_orte_default_hostfile
if [[ $(mpirun --version) == *') '[1-4].* ]]; then
  keep_going=(--enable-recovery --mca orte_abort_on_non_zero_status 0
    --mca plm_rsh_no_tree_spawn 1 --mca routed direct)
else
  keep_going=(--runtime-options 'recoverable,error-nonzero-status=false' --prtemca plm_ssh_no_tree_spawn 1
    --prtemca prte_keep_fqdn_hostnames 1)
fi
mkfifo "$work/errors"
mpirun --allow-run-as-root --hostfile "$work/hostfile" -n $processes --bind-to none "${keep_going[@]}" \
  -x TUTTI_SECRET bash -c "$(declare -f rank); rank $size ${volume@Q} ${folder@Q} ${command[*]@Q}" \
  2>"$work/errors" &
mpirun=$!
exec <"$work/errors"
# mpirun passes this one on. At SIGTERM it would give the ranks one second to write their verdict.
trap 'kill -USR1 $mpirun' TERM INT

status=0 ended=0 patience=$((wait + silence))
while IFS= read -r -t $patience line; do
  if [[ $line =~ ^(.*)'<tutti job:'(alive|[0-9]+)'>'$ ]]; then
    printf %s "${BASH_REMATCH[1]}" >&2
    patience=$silence
    case ${BASH_REMATCH[2]} in
      alive) continue ;;
      0) ;;
      2) status=2 ;;
      *) ((status == 2)) || status=1 ;;
    esac
    ((++ended))
  else
    printf '%s\n' "$line" >&2
  fi
done
kill -KILL $mpirun 2>/dev/null
if ((ended < size)); then
  echo "tutti job: $((size - ended)) of $size processes were lost or did not start" >&2
  ((status == 2)) || status=1
fi
exit $status
