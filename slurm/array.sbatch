#!/bin/bash
# A job array. Each task runs a share of every point's replicates, and a dependent job then merges and compares them.
#
#   sbatch [--array=1-N] array.sbatch X.toml [R.h5] [options of skerry run]
#
# The experiment needs a seed. The parts go into R.parts/, and the report into R.html. After a failure, submit the same
# line again: parts that are complete are left alone.
#
# Submit it from a shell in which `skerry` runs. Fill in the next two lines and take one # off each, or give them to
# sbatch, as you may any of the others.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --job-name=skerry
#SBATCH --array=1-8
#SBATCH --ntasks=1
#SBATCH --time=01:00:00
# The warning must be longer than one evaluation of the fitness function.
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
trap : USR1 # The warning is for the ranks, and must not end this script.

experiment=${1:?usage: sbatch [--array=1-N] array.sbatch X.toml [R.h5] [options of skerry run]}
shift
results=$(basename "$experiment" .toml).h5
if [[ ${1:-} == -o ]]; then shift; fi
if [[ $# -gt 0 && $1 != -* ]]; then results=$1 && shift; fi
stem=${results%.h5}

# The dependent job is this script again, told how many parts there are.
if [[ -n ${SKERRY_PARTS:-} ]]; then
    skerry merge "$stem.parts"/*-of-"$SKERRY_PARTS".h5 -o "$results"
    status=0
    skerry compare "$results" --report "$stem.html" || status=$?
    if [[ $status == 2 ]]; then exec skerry show "$results"; fi # No model applies, which is no failure.
    exit "$status"
fi

parts=${SLURM_ARRAY_TASK_COUNT:?submit this script with sbatch}
part=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != parts)); then
    echo "The array's numbers must have no gaps, as in --array=1-$parts." >&2
    exit 2
fi
merger=skerry-merge-$SLURM_ARRAY_JOB_ID
if [[ $part == 1 && -z $(squeue --noheader --name="$merger") ]]; then
    # It runs after failures too, so that it can name the parts that are missing.
    SKERRY_PARTS=$parts sbatch --job-name="$merger" --array=0 --dependency="afterany:$SLURM_ARRAY_JOB_ID" \
        --nodes=1 --ntasks=1 --partition="$SLURM_JOB_PARTITION" ${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"} \
        "$0" "$experiment" "$results"
fi

mkdir -p "$stem.parts"
output=$stem.parts/$part-of-$parts.h5
status=0
# See run.sbatch for these options.
srun --mpi="${SLURM_MPI_TYPE:-$(skerry slurm --mpi)}" --kill-on-bad-exit=0 --wait=30 \
    skerry run "$experiment" "$@" --part "$part/$parts" -o "$output" --resume || status=$?
skerry requeue "$output" "$status"
