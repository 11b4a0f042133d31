#include "cli/arguments.h"
#include "job/defaults.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Extended-Infomax ICA for EEG and MEG, on an NVIDIA GPU or the CPU.\n"
    "\n"
    "Usage: cudaica clean RUN...|BIDS -o DIR  remove artefacts from a session's runs, or a study\n"
    "       cudaica RECORDING... [OPTION]...  decompose .set, .edf, .bdf or .vhdr files, as one\n"
    "       cudaica -f SCRIPT [OPTION]...     run a script, with cudaica's conventions\n"
    "       cudaica [OPTION]... < SCRIPT      run a script, with binica's conventions\n"
    "       cudaica --KEY VALUE...            run without a script\n"
    "       cudaica batch FILE... [OPTION]... run many recordings and scripts, several at a time\n"
    "       cudaica apply STEM [RECORDING]... [--remove LIST] -o OUT   remove components\n"
    "       cudaica compare A B [RECORDING] [--json]   pair the components of two results\n"
    "       cudaica doctor [-d DEVICE] [--bench] [--json]   test the GPUs; --bench times one\n"
    "\n"
    "Options:\n"
    "  -f SCRIPT      the script: one 'KEY VALUE' per line\n"
    "  -o STEM        write a recording's results to STEM.wts, .sph, .winv, .json and .html\n"
    "  --force        replace files there that are not this recording's earlier results\n"
    "  -d DEVICE      a GPU's number, gpu, cpu or auto (the GPU with most free memory)\n"
    "  -s FILE        append all messages to FILE, and ignore hang-ups\n"
    "  --KEY VALUE    set any key, overriding the script\n"
    "  -h, --help     show this help\n"
    "  --version      show the version\n"
    "\n"
    "Options of clean, which also takes a batch's:\n"
    "  --remove LIST  labels, each with a threshold unless 0.9, as in eye,heart:0.8; default\n"
    "                 " CLEAN_USUAL_REMOVAL "\n"
    "  --reference average    write the runs in the average reference\n"
    "  --format brainvision   write them so, and not as EEGLAB sets\n"
    "  --participant_label LABEL...   only these participants of a BIDS study\n"
    "\n"
    "Options of apply, where STEM names the results of a decomposition:\n"
    "  --remove LIST  subtract these components, such as 1,4 or 1-3, or by labels as clean does\n"
    "  -o OUT         a .set with the decomposition attached, a BrainVision .vhdr, an .fdt of raw\n"
    "                 floats, or a folder, where each recording (by default STEM's) keeps its "
    "name\n"
    "  --format NAME  set, brainvision or fdt, for the files in a folder\n"
    "  --result ID    refuse unless STEM still holds the result whose page gave this ID\n"
    "  --force        allow poor results or another recording's, and replace any file at OUT\n"
    "\n"
    "Options of a batch (cudaica-slurm runs one on a cluster):\n"
    "  --list FILE    add the files that FILE names, one job per line; - is standard input\n"
    "  -o DIR         the folder for the recordings' results and for the summary\n"
    "  --jobs N       run at most N jobs at a time\n"
    "  --force        redo jobs that are already done\n"
    "  --checkpoint   give each job a CheckpointFile, so that a rerun resumes it\n"
    "  --shard I/N    run only jobs I, I+N, I+2N... of the list, with I from 1\n"
    "  --merge        run nothing, and write the summary of earlier runs or shards\n"
    "  --dry-run      run nothing, check the list and print it\n"
    "\n"
    "Keys, in any letter case:\n";

static const char statuses[] =
    "\n"
    "Exit status: 0 success, 1 system failure, 2 bad script or options, 3 bad data,\n"
    "4 GPU failure, 5 training failed, 6 an output cannot be written,\n"
    "7 some jobs of a batch failed, 8 interrupted.\n"
    "For the manual, see 'man cudaica', or the folder doc of a download.\n";

static void print_other_default(const char *text, const char *usual, const char *where) {
    if (text && strcmp(text, usual) != 0)
        printf(" (%s %s)", text, where);
}

static void print_defaults(const struct key *key) {
    const char *usual = key_default(key, DIALECT_NO_SCRIPT, THIS_RELEASE);
    const char *script = key_default(key, DIALECT_CUDAICA, THIS_RELEASE);
    if (!usual)
        return;
    printf("; default %s", usual);
    print_other_default(script, usual, "in a script");
    print_other_default(key_default(key, DIALECT_BINICA, THIS_RELEASE), script,
                        "on standard input");
    print_other_default(key_default(key, DIALECT_MATLAB, THIS_RELEASE), usual, "in cudaica.m");
    print_other_default(key_default_for_recording(key, true, THIS_RELEASE), usual,
                        "for EDF, BDF and BrainVision");
    print_other_default(key_default_for_recording(key, false, THIS_RELEASE), usual, "for a set");
    print_other_default(key_default_for_cleaning(key), usual, "in clean");
}

/* scripts/manual_keys.py makes the manual's tables from this. */
static void print_key(const struct key *key) {
    char buffer[SETTING_PHRASE_BYTES];
    if (key->heading)
        printf("\n%s:\n", key->heading);
    printf("  %-16s %s\n  %-16s %s", key->names[0], key_help(key), "", key_values(key, buffer));
    if (key->required)
        printf("; required%s", key->told_by_file ? " for raw floats" : "");
    print_defaults(key);
    for (const char *const *alias = key->names + 1; *alias; alias++)
        printf("%s%s", alias == key->names + 1 ? "; also named " : ", ", *alias);
    putchar('\n');
}

void print_help(void) {
    fputs(usage, stdout);
    for (int k = 0; k < job_key_count; k++)
        print_key(&job_keys[k]);
    fputs(statuses, stdout);
}

void print_version(void) {
    puts("cudaica " PACKAGE_VERSION);
#ifdef HAVE_CUDA
    puts("CUDA architectures: " CUDAICA_CUDA_ARCHS);
#else
    puts("built without CUDA");
#endif
}
