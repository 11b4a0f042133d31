/* Usage: save-as-v73 FROM TO
 * Copies a MAT-file's variables into one of version 7.3, which is HDF5. */
#include <matio.h>

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    mat_t *from = Mat_Open(argv[1], MAT_ACC_RDONLY);
    mat_t *to = Mat_CreateVer(argv[2], NULL, MAT_FT_MAT73);
    int failed = !from || !to;
    for (matvar_t *variable; !failed && (variable = Mat_VarReadNext(from));) {
        failed = Mat_VarWrite(to, variable, MAT_COMPRESSION_ZLIB) != 0;
        Mat_VarFree(variable);
    }
    failed |= Mat_Close(from) != 0;
    failed |= Mat_Close(to) != 0;
    return failed;
}
