/* Formats that people bring and no reader takes, known by their names. */
#include "formats/reader.h"

#include <fnmatch.h>
#include <string.h>

#define WITH_EEGLAB "import it in EEGLAB and save it as a set"
#define WITH_EITHER WITH_EEGLAB ", or " CONVERT_WITH_MNE
#define AS_FLOATS "give raw floats as --DataFile, with --chans and --frames"

static const struct {
    const char *pattern, *kind, *cure;
} formats[] = {
    {"*.fif", "a FIF file", CONVERT_WITH_MNE},
    {"*.fif.gz", "a FIF file", CONVERT_WITH_MNE},
    {"*.cnt", "a Neuroscan or ANT CNT file", WITH_EITHER},
    {"*.cdt", "a Curry file", WITH_EITHER},
    {"*.mff", "an EGI MFF recording", WITH_EITHER},
    {"*.mff/", "an EGI MFF recording", WITH_EITHER},
    {"*.ds", "a CTF recording", CONVERT_WITH_MNE},
    {"*.ds/", "a CTF recording", CONVERT_WITH_MNE},
    {"*.sqd", "a KIT file", CONVERT_WITH_MNE},
    {"*.con", "a KIT file", CONVERT_WITH_MNE},
    {"*.gdf", "a GDF file", WITH_EITHER},
    {"*.nxe", "an eXimia file", CONVERT_WITH_MNE},
    {"*.lay", "a Persyst file", CONVERT_WITH_MNE},
    {"*.ahdr", "a protected BrainVision header", CONVERT_WITH_MNE},
    {"*.xdf", "an XDF file", WITH_EEGLAB},
    {"*.xdfz", "an XDF file", WITH_EEGLAB},
    {"*.trc", "a Micromed file", WITH_EEGLAB},
    {"*.nwb", "an NWB file", WITH_EEGLAB},
    {"*.mat", "a MATLAB file", WITH_EEGLAB},
    {"*.[ct]sv", "a table of text", WITH_EEGLAB},
    {"*.npy", "a NumPy file", "write the array with x.T.astype('<f4').tofile(), and " AS_FLOATS},
    {"*.vmrk", "BrainVision's marker file", "give the .vhdr file instead"},
    {"*.eeg", "BrainVision's file of samples, or a Nihon Kohden file",
     "give BrainVision's .vhdr file instead; for Nihon Kohden, " CONVERT_WITH_MNE},
    {"*.fdt", "a file of raw floats", "give its .set file instead, or " AS_FLOATS},
    {"*.gz", "compressed", "unpack it first"},
    {"*.zip", "compressed", "unpack it first"},
};

const char *recording_advice_on_format(struct context *cx, const char *path) {
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (fnmatch(formats[i].pattern, path, FNM_CASEFOLD) == 0)
            return context_format(cx, "by its name %s is %s, which cudaica does not open: %s", path,
                                  formats[i].kind, formats[i].cure);
    return NULL;
}
