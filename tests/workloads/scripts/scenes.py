"""Usage: scenes.py SCENE SECONDS, beside libleaves.so. SECONDS are of CPU time."""

import asyncio
import ctypes
import os
import sys
import threading
import time
import zlib

native = ctypes.PyDLL(os.path.join(os.path.dirname(os.path.abspath(__file__)), "libleaves.so"))
TURNS = 12000  # some 5 microseconds


class Cart:
    def total(self):
        native.native_method(TURNS)


def générer():
    while True:
        native.native_generator(TURNS)
        yield


async def coroutine():
    for _ in range(3):
        native.native_coroutine(TURNS)
        await asyncio.sleep(0)


def callback(_):
    return native.native_callback(TURNS)


def turn(generator):
    for _ in range(30):
        Cart().total()
        next(generator)
        sorted([1], key=callback)


async def turns(seconds):
    generator, end = générer(), time.thread_time() + seconds
    while time.thread_time() < end:
        turn(generator)
        await asyncio.gather(*(coroutine() for _ in range(10)))


def mixed(seconds):
    asyncio.run(turns(seconds))


def workers(seconds):
    child = os.fork()
    threads = [threading.Thread(target=mixed, args=[seconds / 4]) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if child:
        os.wait()


def burn(seconds):
    began = time.thread_time()
    while time.thread_time() < began + seconds:
        for _ in range(2000):
            pass
    return time.thread_time() - began


def three_quarters():
    return burn(0.0051)


def one_quarter():
    return burn(0.0017)


def nap():
    time.sleep(0.004)


def bursts(seconds):
    major = minor = 0
    while major + minor < seconds:
        major += three_quarters()
        minor += one_quarter()
        nap()
    print(major / (major + minor))


def compress(seconds):
    text, end = os.urandom(50000), time.thread_time() + seconds
    while time.thread_time() < end:
        zlib.compress(text)


def short_lived(seconds):
    """Each function is freed before the next is made, mostly at the same address."""
    end, kinds = time.thread_time() + seconds, ["method", "callback"]
    while time.thread_time() < end:
        kinds.reverse()
        exec("def only_{0}():\n native.native_{0}(TURNS * 100)\nonly_{0}()".format(kinds[0]),
             globals(), {})


def ask_status():
    for _ in range(3):
        os.stat("/usr/lib")


def read_zeros(zeros, into):
    zeros.readinto(into)


def doze():
    time.sleep(0.001)


def system_calls(seconds):
    end, into = time.thread_time() + seconds, bytearray(1 << 18)
    with open("/dev/zero", "rb", buffering=0) as zeros:
        while time.thread_time() < end:
            for _ in range(300):
                ask_status()
                read_zeros(zeros, into)
            doze()
            nap()


def obedient(seconds):
    print("ready", flush=True)
    sys.stdin.readline()
    mixed(seconds)


globals()[sys.argv[1]](float(sys.argv[2]))
