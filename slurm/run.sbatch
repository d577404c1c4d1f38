#!/bin/bash
# One MPI job over several nodes. It saves before its time limit, and requeues itself until the results are complete.
#
#   sbatch run.sbatch X.toml [R.h5] [options of skerry run]
#
# Submit it from a shell in which `skerry` runs. Fill in the next two lines and take one # off each, or give them to
# sbatch, as you may any of the others.
##SBATCH --account=ACCOUNT
##SBATCH --partition=PARTITION
#SBATCH --job-name=skerry
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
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

experiment=${1:?usage: sbatch run.sbatch X.toml [R.h5] [options of skerry run]}
shift
results=$(basename "$experiment" .toml).h5
if [[ $# -gt 0 && $1 != -* ]]; then results=$1 && shift; fi
previous=''
for word; do # The results file may also be named among the options.
    if [[ $previous == -o || $previous == --output ]]; then results=$word; fi
    if [[ $word == --output=* ]]; then results=${word#--output=}; fi
    previous=$word
done

# MPICH needs pmi2 and Open MPI needs pmix. Set SLURM_MPI_TYPE if your site has another.
mpi=${SLURM_MPI_TYPE:-$(skerry slurm --mpi)}
status=0
# Ranks that have saved exit 75, which is no reason to kill the rest. But if one dies, the rest must not wait for ever.
srun --mpi="$mpi" --kill-on-bad-exit=0 --wait=30 \
    skerry run "$experiment" "$@" -o "$results" --resume || status=$?
skerry requeue "$results" "$status"
