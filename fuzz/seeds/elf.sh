#!/usr/bin/env bash
set -euo pipefail

# Small files, so that most changes fall where something is parsed.
cat >a.c <<'END'
int puts(const char *);
static inline __attribute__((always_inline)) int inner(int n) { return n > 3 ? puts("a") : n * n; }
int outer(int n) { int sum = 0; while (n--) sum += inner(n); return sum; }
int other(void) { return outer(9) + 1; }
END
small=(-O2 -fPIC -shared -nostdlib '-Wl,-z,noseparate-code' '-Wl,-z,max-page-size=4096')
cc "${small[@]}" -g a.c -o dwarf5
cc "${small[@]}" -gdwarf-4 -gz -fno-asynchronous-unwind-tables a.c -o debug-frame
cc "${small[@]}" -s -fno-asynchronous-unwind-tables a.c -o no-rules
cc "${small[@]}" -m32 a.c -o i386 || true
objcopy --rename-section .eh_frame_hdr=.note.bolt_info dwarf5 bolt
xz <no-rules >packed && objcopy --add-section .gnu_debugdata=packed no-rules mini-debug

# A binary that is its own package.
for version in 4 5; do
    clang -O2 -fPIC "-gdwarf-$version" -gsplit-dwarf -c a.c
    cc "${small[@]}" a.o -o "split-$version"
    llvm-dwp a.dwo -o a.dwp
    for name in $(readelf -SW a.dwp | grep -oE '\.debug_[a-z_.]+'); do
        llvm-objcopy --dump-section "$name=part" a.dwp
        llvm-objcopy --add-section "$name=part" "split-$version"
    done
done
rm a.c a.o a.dwo a.dwp part packed
