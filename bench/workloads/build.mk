# A parallel build of many short processes: make, sh, gcc, cc1, as and ld.
UNITS := $(shell seq 24)

library.so: $(UNITS:%=unit%.o)
	gcc -shared $^ -o $@

unit%.o:
	gcc -O1 -fPIC -Dmain=main$* -Dscale=scale$* -Dscale_again=scale_again$* -c unit.c -o $@
