# shellcheck shell=bash disable=SC2034,SC2154
packages+=(slurmctld=slurmctld slurmd=slurmd sbatch=slurm-client munged=munge)

stage_slurm() {
    build_for_cpu
    make --silent -C "$cpu_build" install prefix="$build_dir/installed"
    CUDAICA=$build_dir/installed/bin/cudaica run_pytest "$root/tests/batch/on_slurm.py"
}
