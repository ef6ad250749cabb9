package com.shop;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.Deflater;

/** Says that it is ready, and then plays each scene that a line of its input names: SCENE SECONDS. */
public class Scenes {
    static volatile long sink;
    static long deadline;

    static boolean goesOn() {
        return System.nanoTime() < deadline;
    }

    interface Price {
        long of(long value);
    }

    static class Cart implements Price {
        public long of(long value) {
            return total(value, 3000);
        }

        static long total(long value, long turns) {
            for (long turn = 0; turn < turns; turn++) value = value * 31 + (value >> 3); // hot line
            return value;
        }
    }

    static long descend(long value, int depth) {
        return depth < 2 ? value + depth : descend(value, depth - 1) + descend(value + 1, depth - 2);
    }

    static long index(long value) {
        Map<String, Long> map = new HashMap<>();
        for (int key = 0; key < 30; key++)
            map.merge("key" + (value + key) % 7, value, Long::sum);
        return map.size();
    }

    static void mixed() {
        Price[] prices = {new Cart(), value -> descend(value, 13), Scenes::index};
        for (int turn = 0; turn % 64 != 0 || goesOn(); turn++)
            sink = prices[turn % prices.length].of(turn);
    }

    static synchronized void lockedMethod() throws InterruptedException {
        if (goesOn() && ++sink % 2000 == 0)
            Thread.sleep(20);
    }

    static void lockedBlock() throws InterruptedException {
        synchronized (Scenes.class) { // contended line
            if (goesOn() && ++sink % 2000 == 0)
                Thread.sleep(20);
        }
    }

    static void contend(boolean inBlock) {
        try {
            while (goesOn()) {
                if (inBlock)
                    lockedBlock();
                else
                    lockedMethod();
            }
        } catch (InterruptedException ignored) {
        }
    }

    static void contended() throws InterruptedException {
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            boolean inBlock = i % 2 == 0;
            threads[i] = new Thread(() -> contend(inBlock));
            threads[i].start();
        }
        for (Thread thread : threads)
            thread.join();
    }

    static void garbage() {
        List<int[]> kept = new ArrayList<>();
        while (goesOn()) {
            for (int i = 0; i < 100000; i++)
                kept.add(new int[4]);
            System.gc();
            kept.subList(0, kept.size() / 2).clear();
        }
    }

    static void compress() {
        byte[] input = new byte[1 << 16], output = new byte[1 << 17];
        new java.util.Random(1).nextBytes(input);
        for (Deflater deflater = new Deflater(); goesOn(); deflater.reset()) {
            deflater.setInput(input);
            deflater.finish();
            sink = deflater.deflate(output);
        }
    }

    public static void main(String[] arguments) throws Exception {
        var input = new java.io.BufferedReader(new java.io.InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            String[] words = line.split(" ");
            deadline = System.nanoTime() + (long) (Double.parseDouble(words[1]) * 1e9);
            switch (words[0]) {
                case "mixed" -> mixed();
                case "contended" -> contended();
                case "garbage" -> garbage();
                default -> compress();
            }
        }
    }
}
