# What the manual's commands need of a cluster, on this machine. $SMALL and the like shrink the work.

gridhorn() {
  case "$*" in
    grid*--mode=eval*) command python -m launch "$@" ;;
    grid*--network*) command python -m launch "$@" $SMALL $SMALL_NETWORK ;;
    grid*) command python -m launch "$@" $SMALL ;;
    horn*) command python -m launch "$@" $SMALL_HORN ;;
    review*) open_page "${@/--port=*/--port=0}" ;;
    *) command python -m launch "$@" ;;
  esac
}

open_page() {
  coproc SERVER { exec python -m launch "$@"; }
  local server=$SERVER_PID status=0 address
  read -r address <&"${SERVER[0]}"
  command python -c 'import sys, urllib.request as u
assert b"Suspect" in u.build_opener(u.ProxyHandler({})).open(sys.argv[1]).read()' "$address" || status=$?
  kill "$server"
  wait "$server" || true
  return $status
}

python() {
  case "$*" in
    "-m launch."*) gridhorn "${2#launch.}" "${@:3}" ;;
    "-m pytest") ;;  # It is running.
    *) command python "$@" ;;
  esac
}

# test_install.py installs. This checks the extras.
pip() {
  for extra in $(sed -n 's/.*\[\(.*\)\]/\1/p' <<<"$*" | tr , ' '); do
    grep -q "^$extra = " "$PYTHONPATH/pyproject.toml"
  done
}

sbatch() { SLURM_CPUS_PER_TASK=1 source "$1"; }

srun() {
  while [[ $1 == --* ]]; do shift; done
  "$@" --coordinator="127.0.0.1:$PORT" --num_processes=1 --process_id=0
}

ssh() {
  while [[ $1 != gridhorn ]]; do shift; done
  "$@"
}
