#!/bin/sh
# Runs every bundle of this kit on the GPU, and prints a table of verdicts and times. It needs only an NVIDIA driver.

usage() {
  cat <<'END'
usage: run.sh [--sanitize[=TOOL]] [--repeats N] [--seconds N] [WORD]
       run.sh --bench [--repeats N] [--seconds N]

  --bench      time four large programs beside nvcc's code, cuBLAS and a copy; status 1 if a target is missed
  --sanitize   run under compute-sanitizer; TOOL is memcheck (the default), racecheck, initcheck or synccheck
  --repeats    time at most N runs of each program (200)
  --seconds    give up on a program after N seconds (60)
  WORD         run only the programs whose names contain it

Exit status: 0 if every program that fits this GPU is right, 1 if one is not, 2 for a bad option, 3 without a GPU.
END
}

kit=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
tool='' repeats=200 seconds=60 word='' bench=''
while [ $# -gt 0 ]; do
  case $1 in
    --bench) bench=yes ;;
    --sanitize) tool=memcheck ;;
    --sanitize=*) tool=${1#*=} ;;
    --repeats | --seconds)
      [ $# -gt 1 ] || { usage >&2; exit 2; }
      if [ "$1" = --repeats ]; then repeats=$2; else seconds=$2; fi
      shift ;;
    -h | --help) usage; exit 0 ;;
    -*) usage >&2; exit 2 ;;
    *) word=$1 ;;
  esac
  shift
done

if [ -n "$bench" ]; then
  [ -z "$tool$word" ] || { usage >&2; exit 2; }
  exec "$kit/stepwell-run" --seconds "$seconds" --repeats "$repeats" --bench "$kit/bench"
fi

# From here on the arguments are the command that runs one bundle.
set -- "$kit/stepwell-run" --seconds "$seconds"
if [ -n "$tool" ]; then
  PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
  if ! command -v compute-sanitizer >/dev/null; then
    echo "run.sh: compute-sanitizer is not on the PATH; it comes with the CUDA Toolkit" >&2
    exit 3
  fi
  echo "Under compute-sanitizer ($tool): the times are not those of a plain run."
  set -- compute-sanitizer --tool "$tool" --error-exitcode 1 "$@" --repeats 0
else
  set -- "$@" --repeats "$repeats"
fi

"$kit/stepwell-run" --devices || exit 3
echo

right=0 failed='' skipped='' heading=''
for bundle in "$kit"/bundles/*"$word"*.bundle; do
  [ -f "$bundle" ] || { echo "run.sh: no bundle matches '$word'" >&2; exit 2; }
  "$@" ${heading:+"$heading"} "$bundle" </dev/null
  case $? in
    0) right=$((right + 1)) ;;
    5) skipped="$skipped $(basename "$bundle" .bundle)" ;;
    *) failed="$failed $(basename "$bundle" .bundle)" ;;
  esac
  heading=--no-heading
done

echo
echo "$right right"
[ -z "$skipped" ] || echo "too large for this GPU:$skipped"
[ -z "$failed" ] || echo "FAILED:$failed"
[ -z "$failed" ] && [ "$right" -gt 0 ]
