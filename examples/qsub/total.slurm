#!/bin/bash
#SBATCH --job-name=total
#SBATCH --mem=100M --time=5
#SBATCH --output=result.txt
srun awk '{ sum += $1 } END { print sum }' square.*
