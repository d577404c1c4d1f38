#!/bin/bash
# A job array. Each task runs a share of every point's replicates, and a dependent job then merges them and reports.
#
#   sbatch [--array=1-N] array.sbatch X.toml [R.h5] [options of skerry run]
#
# The experiment needs a seed. The parts go into R.parts/, the report of `compare` into R.html, and that of `analyze`
# into R.analysis.html. After a failure, submit the same line again: parts that are complete are left alone.
#
# Submit it from a shell in which `skerry` runs. Fill in the next two lines and take one # off each, or give them to
# sbatch, as you may any of the others.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --job-name=skerry
#SBATCH --array=1-8
#SBATCH --ntasks=1
#SBATCH --time=01:00:00
# Slurm warns so many seconds before the time limit. Allow more than one evaluation of the fitness function takes.
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
trap : USR1 # The warning is for the ranks, and must not end this script.

# With --export=NONE a job lacks the environment of the shell that submitted it. Load any modules that it needs here.
installed='' # The folder of the `skerry` command. `skerry slurm` fills it in.
PATH=$PATH${installed:+:$installed}
export SLURM_EXPORT_ENV=ALL # Otherwise srun inherits --export, and keeps this script's environment from the ranks.

# The dependent job is this script again. An argument tells it so, since a variable may not be exported to it.
merging=''
if [[ ${1:-} == --merge=* ]]; then merging=${1#--merge=} && shift; fi

experiment=${1:?usage: sbatch [--array=1-N] array.sbatch X.toml [R.h5] [options of skerry run]}
shift
results=$(basename "$experiment" .toml).h5
if [[ $# -gt 0 && $1 != -* ]]; then results=$1 && shift; fi
previous=''
for word; do # The results file may also be named among the options.
    if [[ $previous == -o || $previous == --output ]]; then results=$word; fi
    if [[ $word == --output=* ]]; then results=${word#--output=}; fi
    previous=$word
done
stem=${results%.h5}

if [[ -n $merging ]]; then
    # A task that refused its part leaves that of an earlier experiment, which is complete and would merge.
    unfinished=("$stem.parts"/*-of-"$merging".unfinished)
    if [[ -e ${unfinished[0]} ]]; then
        echo "Nothing is merged, since these tasks did not finish. Their logs say why." >&2
        printf '  %s\n' "${unfinished[@]%.unfinished}" >&2
        exit 2
    fi
    skerry merge "$stem.parts"/*-of-"$merging".h5 -o "$results"
    skerry show "$results"
    # Codes up to 3 are verdicts, or mean that the command does not apply. They are no failure of the job.
    # The results file is new, so any report beside it is out of date.
    report() { skerry "$@" --overwrite || (($? <= 3)); }
    report compare "$results" --report "$stem.html"
    report analyze "$results" --report "$stem.analysis.html"
    exit
fi

parts=${SLURM_ARRAY_TASK_COUNT:?submit this script with sbatch}
part=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
if ((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1 != parts)); then
    echo "The array's numbers must have no gaps, as in --array=1-$parts." >&2
    exit 2
fi
merger=skerry-merge-$SLURM_ARRAY_JOB_ID
if [[ $part == 1 && -z $(squeue --noheader --name="$merger") ]]; then
    # A job does not inherit the options of the one that submits it, so these are passed on.
    options=()
    pass_on() { if [[ -n $2 && $2 != '(null)' ]]; then options+=("--$1=$2"); fi; }
    this_task() { squeue --noheader --jobs="${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID" --format="$1"; }
    pass_on partition "$SLURM_JOB_PARTITION"
    pass_on account "${SLURM_JOB_ACCOUNT:-}"
    pass_on qos "${SLURM_JOB_QOS:-}"
    pass_on reservation "${SLURM_JOB_RESERVATION:-}"
    pass_on mem "${SLURM_MEM_PER_NODE:-}"
    pass_on mem-per-cpu "${SLURM_MEM_PER_CPU:-}"
    pass_on cpus-per-task "${SLURM_CPUS_PER_TASK:-}"
    pass_on time "$(this_task %l)"
    pass_on constraint "$(this_task %f)"
    pass_on exclude "$(this_task %x)"
    # It runs after failures too, so that it can name the parts that are missing.
    sbatch --job-name="$merger" --array=0 --dependency="afterany:$SLURM_ARRAY_JOB_ID" --nodes=1 --ntasks=1 \
        --export=ALL "${options[@]}" "$0" --merge="$parts" "$experiment" "$results"
fi

mkdir -p "$stem.parts"
output=$stem.parts/$part-of-$parts.h5
marker=$stem.parts/$part-of-$parts.unfinished
touch "$marker"
status=0
# See run.sbatch for these options.
srun --mpi="${SLURM_MPI_TYPE:-$(skerry slurm --mpi)}" --kill-on-bad-exit=0 --wait=30 \
    skerry run "$experiment" "$@" --part "$part/$parts" -o "$output" --resume || status=$?
skerry requeue "$output" "$status"
rm "$marker"
