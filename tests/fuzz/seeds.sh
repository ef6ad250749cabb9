#!/usr/bin/env bash
# seeds.sh BUILD: fills seeds/TARGET in the current folder, and leaves the last program there
# as ./program, which the seed of gmon.out is of.
# Nothing here depends on the time or on chance, so that a seeded run repeats itself.
set -euo pipefail
build=$1
here=$(dirname "${BASH_SOURCE[0]}")
rm -rf seeds
mkdir -p seeds/{binary,excerpt,import,line_table,stream,tar,unwind}

# each TARGET TEXT...: one seed for each text, in which backslash escapes count.
each() {
    local target=$1 number=0 text
    mkdir -p "seeds/$target"
    for text in "${@:2}"; do
        number=$((number + 1))
        printf '%b' "$text" >"seeds/$target/text$number"
    done
}

# program NAME FLAG...
program() {
    clang -x c - <"$here/../workloads/frame_shapes.c" -O2 -fPIC -shared -nostdlib \
        -fdebug-compilation-dir=/build \
        -Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro,--build-id "${@:2}" -o "seeds/binary/$1"
    objcopy --strip-all --keep-section=.debug_frame "seeds/binary/$1" "seeds/unwind/$1"
    objcopy --dump-section ".debug_line=seeds/line_table/$1" "seeds/binary/$1" program
}

program narrow -gdwarf-3 -m32
program dwarf5 -gdwarf-5 -ffunction-sections
program dwarf4 -gdwarf-4 -ffunction-sections -fno-asynchronous-unwind-tables
program dwarf64 -gdwarf-5 -gdwarf64 -fcf-protection -fno-omit-frame-pointer
cp seeds/binary/dwarf5 seeds/excerpt/
printf '\200\040\0\010\004code' >seeds/excerpt/pieces
objcopy --compress-debug-sections=zlib seeds/binary/dwarf5 seeds/binary/zlib
objcopy --compress-debug-sections=zlib-gnu seeds/binary/dwarf4 seeds/binary/zlib-gnu
objcopy --remove-section='.eh_frame*' seeds/unwind/dwarf5 seeds/unwind/no-tables
objcopy --remove-section=.eh_frame_hdr seeds/unwind/dwarf5 seeds/unwind/no-index
# As in a stripped static program, a stub leads to an indirect function and nothing has a name.
clang -x c - -O2 -fPIC -shared -nostdlib -s -fvisibility=hidden -o seeds/binary/nameless \
    -Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro <<'END'
void *choose(void) { return 0; }
void chosen(void) __attribute__((ifunc("choose")));
void call(void) { chosen(); }
END

for description in "$here"/seeds/*.txt; do
    name=$(basename "$description" .txt)
    "$build/tests/tools/synthesize" -o - "$description" >"seeds/import/$name"
    for choices in '\0\0' '\04\0' '\010\0' '\014\0' '\020\0' '\022\01' '\043\02' '\0135\07'; do
        { printf '%b' "$choices"; "$build/tests/fuzz/spread_stream" <"seeds/import/$name"; } \
            >"seeds/stream/$name${choices//\\/-}"
    done
done

zeros='\0\0\0\0\0\0'
each import \
    'main;parse 30\nmain;save;fsync_[k] 2\n' \
    'main;parse 3.5 4\nmain;_ZN1a1bEv 0 2\n' \
    'app 7 U 900 cpu_atom/cycles/P:\n\t 4f10 f (/app)\n  a.c:4\n insn: 90\napp 7 U 3 page-faults:u:\n' \
    '\x0a\x04\x08\x01\x10\x02\x12\x04\x08\x01\x10\x09\x1a\x04\x08\x01\x28\x03\x22\x0a\x08\x01\x10\x01\x22\x04\x08\x01\x10\x07\x2a\x06\x08\x01\x10\x03\x20\x03\x32\0\x32\x03cpu\x32\x02ns\x32\x02/f' \
    '\xff\xfem\0;\0f\0 \x001\0\r\0\n\0' \
    '# cmdline : perf record\napp 10/11 [001] 5.000100: 250000 cpu-clock:u:\n\t 4f10 memcpy+0x10 (/lib/libc.so.6)\n\t 1139 parse (inlined)\n\tffffffff81000000 [unknown] ([kernel.kallsyms])\n\n' \
    '   my app 11 5.000100:  1000 cycles:  1139 main+0x4 (/app)\n   my app 11 5.000200:  1000 cycles:  1140 f(int) (/app)\n' \
    "gmon\x01\0\0\0$zeros$zeros\0\0\x03$zeros\x10\x03$zeros\x02\0\0\0\x64\0\0\0seconds$zeros\0\0s\x05\0\x07\0\x01\x04\x03$zeros\x08\x03$zeros\x09\0\0\0"

each journal \
    'label load\tstart 1000000\tcomment a\\x09b\nlabel load\tstop 5000000\n torn\t!\nlabel req\tstart 5 k\tstop 9 k\n' \
    'label a\tinterval 0 3000000 100 101\tinterval 5 9000000 0 0\nadjust 8 1 2\nremove 8\nrestore 8\nlabel a\trename b\nlabel b\tdelete\nrestore 8\n' \
    'label a\tstart 7\nadjust 8 3 9223372036854775807\nlabel A\tstop 4611686018427387903\n'

each log \
    '1start,duration_ms\n1.5,20\n1.6,"1,350.5"\n' \
    '0Title\r\n\r\nlabel;Start (utc);stop;comment;pid;tid\r\nreq;2026-01-01T00:00:01,5Z;01.01.2026 00:00:03;"a ""b"" \xe9";1;2\r\n' \
    '1begin\tend\telapsed (s)\n1767225601000\t1767225602000\t1e0\n# note\n' \
    '1start|duration\n01/Jan/2026:01:00:05 +0100|1m30s\n1/1/2026 12:00:09 AM|PT1.5S\n' \
    '1{"time":"2026-01-01T00:00:02Z","level":"info","took_ms":1.5,"sql":"select \x27a\x27, \x24x\x24b\x24x\x24 in (1, -2)"}\n' \
    '1{"data":[{"spans":[{"startTime":1767225601000000,"duration":5,"operationName":"http://u:p@h/a?b"}]}]}' \
    '1::1 - - [01/Jan/2026:00:00:05 +0000] "GET /a?b HTTP/1.1" 200 1 "-" "c" 40000 <7>\n' \
    '1::1 - - [01/Jan/2026:00:00:05 +0000] "GET / HTTP/1.1" 200 1 rt=0.250 1767225605.125\n' \
    '12026-01-01 00:00:03.250 UTC [7] LOG:  duration: 1.5 ms  bind s: select 1 -- a\n\t/* b */\n' \
    '1# ninja log v5\n1\t9\t1767225601000000000\ta.o\tff\n0\t5\t1767225609000000000\tb.o\tee\n' \
    '10 1 2211 0 1767225602 811498\n' '11767225601000000000,200,5,0,2,,,a,0,GET,/\n' \
    'Aresponse-time,offset\n0.5,2.25\n' '\x811.5;20\n' '\xc100:01.5 GET /a 20ms\n' \
    '1start stop\n@-5 @\n1:02.5 01:10:00\n' \
    '1\xff\xfes\0t\0a\0r\0t\0,\0e\0n\0d\0\n\x001\0,\x002\0'

each filter \
    'load && !req[slowest 5%] || timer:query[2..3]' 'not (req[>2ms] and query[fastest 1]) or load' \
    'time in 0.001..1:30 && thread ~ "^wor(k|d)+[a-z]{1,2}"' 'pid == 100 && tid != 101 && cpu in 0..3' \
    'stack ~ main && leaf ~ memcpy && object !~ libc && file ~ c && rank < 2' \
    '02:10:05.5' '20ms' '1.5GiB' 'start=@-1:30' 'slowest 5%' '<=20ms' '-17' "label a -C 'b c' \"d\\\\\"\""

each text \
    '1000 20 JS:*run a.js:1\n0x1010 0x40 other\n' 'ffffffff81000000 T schedule\nffffffff81000100 t poll\t[module]\n' \
    '55d0-55f0 r-xp 00001000 fe:01 1234   /a b\\012c (deleted)\n' '7 0x1 0x2 0x3 0x4 0x5 0x6 0x7ffc0 0x4f10\n' \
    '_ZN2ns3BoxIiE3getEPKc.isra.0' '_ZZ4mainENKUlvE_clEv' '_ZN4core3fmt5write17h0123456789abcdefE' \
    'void ns::Box<map<int, T>>::operator<<(int (*)()) const' '_RNvCs1_5crate4main' '__shapes_MOD_area' 'memcpy@@GLIBC_2.14' '1000,address,token' \
    '0-3,8' 'finding\0a\x001\0b\0\0binary\0/a\0ff\x001\x002\0samplers\x001\x001\0\0\0'

each hotspot '\x00\x01\x21\x22\x23\x24' '\x01\x00\x20\x40\x41\x42' '\x02\x03\x60\x61\x10\x11'

each go '\x00\x90\x01\x00\x00\x00\x00\x00' '\x00\x88\x01\x00\x00\x00\x00\x00\x92\x88\x88\x80\x00\x00\x00\x00\x88\x00\x81\xf0\x00\x00\x00\x00\x00\xa0\x01\x92'
each python '\x00\x08\x01\x01\x08\x10\x03\x02\x01\x00\x01\x02\x03\x04\x05\x06'

each ring '\x09\0\x03\0\x01\x01\0\0\x07\0\x02\0\0\0\x07\x0f\x01\0\0\0\x04\x03\x05\0\0\0\x0a\x02\x02\x01\0\0\0\x05\0\x01\0\0\0\x0a'

mkdir -p packed.er/streams/a
printf 'hotspan experiment 1\nzero_monotonic_ns 1\nzero_wall_ns 2\nboot_id b\njob j\nend\n' \
    >packed.er/experiment
echo block >packed.er/streams/a/0
tar --format=ustar --blocking-factor=1 --mtime=@0 --owner=0 --group=0 --mode=600 --numeric-owner \
    -cf seeds/tar/plain packed.er/experiment packed.er/streams/a/0

# x86-64's futex and poll; then sock_diag's answers about a Unix socket and a TCP one.
eight="$zeros\0\0"
each wait "\xca\0\xc0\x80\x02\xd0\0\0\x02\0\0\0\0\0\0\0\x01\0\0\0\x01\0\0\0$eight$eight" \
    "\x07\0\xc0\x02\0\0\0\0$eight\x01\0\0\0\0\0\0\0" \
    "\x30\0\0\0\x14\0\0\0$eight$eight$eight\x08\0\0\0/run\x08\0\x02\0\x02\0\0\0" \
    "\x58\0\0\0\x14\0\0\0$eight\x02\x01\0\0\0\x50\0\x50$eight$eight$eight$eight$eight$eight$eight\0\0\0\0\x01\0\0\0"
