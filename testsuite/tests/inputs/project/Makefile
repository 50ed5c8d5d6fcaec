CFLAGS = -O2 -g -Wall -Wextra -std=gnu11 -fstack-protector-strong -fvisibility=hidden -pthread -MMD -MP
CPPFLAGS = -Iinclude -DFIRST_CALL=40 -D_FORTIFY_SOURCE=2
LIBRARY = src/tally.o src/classify.o

all: with_static with_shared

$(LIBRARY): CFLAGS += -fPIC

libtally.a: $(LIBRARY)
	$(AR) rcs $@ $^

libtally.so: $(LIBRARY)
	$(CC) -shared -Wl,-soname,$@ -Wl,-z,defs,-z,text -o $@ $^

with_static: src/main.o libtally.a
	$(CC) -static -pthread -o $@ $^

with_shared: src/main.o libtally.so
	$(CC) -pthread -o $@ $< -L. -ltally '-Wl,-rpath,$$ORIGIN'

-include $(wildcard src/*.d)
