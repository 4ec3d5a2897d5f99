# Notes what it was given. The first run to find `hold` waits to be killed, and every run with a `fail-N` fails.
printf '%s|%s|%s\n' "$1" "$2" "$NOTE" >> runs
if rm hold 2> /dev/null; then
  echo "$$ $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID" > held.new && mv held.new held
  while test -e held && ! test -e release; do sleep 0.1; done
fi
if test -e "fail-$1"; then
  echo "cannot do $1" >&2
  exit 3
fi
exec ./fill "$1"
