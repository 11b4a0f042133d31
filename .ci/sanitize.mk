# Read before the Makefile of the sanitize stage. Checks of pointers and scopes keep the sums of the
# vector loops out of registers, which more than doubles the tests' time. Every address that these
# loops touch, and their integers, are still checked.
src/cpu/%.o src/base/vectors.o src/solvers/amica/density_loss.o: CFLAGS += \
	-fno-sanitize-address-use-after-scope -fno-sanitize=pointer-overflow,object-size,null,alignment
