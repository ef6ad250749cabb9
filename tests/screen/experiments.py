"""The fixed experiments that the screens are compared on."""

# Twelve seconds of a server: it warms up, serves 200 requests of which every tenth is slow, and
# has one burst of compaction on a second thread, from 7 s to 8 s.
SERVER = """
stream command="./server --port 80" traits=states,kernel
thread 100 server
run 1500ms main;load_config;parse_file;libc.so.6!strtod
run 500ms main;load_config;parse_file;libc.so.6!read;[kernel]!copy_page
repeat 20
    repeat 9
        begin request
        run 4ms main;serve;parse_request
        run 2ms main;serve;parse_request;libc.so.6!memcpy
        begin lookup
        run 12ms main;serve;handle;hash_lookup
        end lookup
        end request
        block 28ms main;serve;libc.so.6!epoll_wait
    done
    begin request
    run 4ms main;serve;parse_request
    run 2ms main;serve;parse_request;libc.so.6!memcpy
    begin lookup
    run 12ms main;serve;handle;hash_lookup
    run 16ms main;serve;handle;rehash
    end lookup
    block 30ms main;serve;handle;save_page;libc.so.6!fsync
    end request
    probe reply 4096 units=bytes
    block 22ms main;serve;libc.so.6!epoll_wait
done
thread 101 compactor
block 6500ms worker;libc.so.6!pthread_cond_wait
preempt 500ms
run 700ms worker;compact;merge_runs
run 300ms worker;compact;libc.so.6!memcpy
block 4s worker;libc.so.6!pthread_cond_wait
label warmup 0 2 comment="reading the configuration"
label load 3 6
label load 9 11.5
"""

_ARGUMENT = "std::pair<std::basic_string<char, std::char_traits<char>, std::allocator<char> >, int>"
LONG_NAME = (f"storage::Index<{', '.join([_ARGUMENT] * 12)}>"
             f"::insert_or_assign({', '.join([_ARGUMENT] * 12)}) const")

AWKWARD_NAMES = f"""
stream command="./app \\x1b]0;owned\\x07 \\xff"
thread 100 "线程\\x1b[2J"
run 400ms "main;{LONG_NAME}"
run 300ms main;計算する関数の名前がとても長いので画面の幅に収まらないことがあります_e\u0301
run 200ms "main;red\\x1b[31m\\nline"
run 100ms "main;bad\\xff\\xfebytes"
label notes 0 0.5 comment="日本語\\x1b[5m"
""".replace("]0;owned", "]0 owned")
