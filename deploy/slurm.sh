#!/bin/bash
# Runs one shard of a benchmark in each task of a Slurm array. The arguments go to context-bench:
#
#   sbatch --wait --array=0-7 deploy/slurm.sh --config bench.yaml
#   context-bench report shards/*.json
#
# A task can be run again alone, and resumes: SHARDS=8 sbatch --array=3 deploy/slurm.sh --config bench.yaml
#
#SBATCH --job-name=context-bench
#SBATCH --array=0-3
set -euo pipefail

shard=$SLURM_ARRAY_TASK_ID
mkdir -p shards
# Each shard has its own store, since SQLite cannot be shared between machines over a network file system.
exec context-bench "$@" --shard "$shard/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" \
  --cache-dir "shards/store-$shard" --save "shards/$shard.json"
