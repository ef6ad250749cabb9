import java.io.File;
import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

/** Has its methods compiled, writes their names to a perf map, and then spends its time in them. */
public class Chain {
    static long leaf(long value, int turns) {
        for (int turn = 0; turn < turns; turn++)
            value = value * 31 + (value >> 3);
        return value;
    }

    static long middle(long value, int turns) {
        long half = value / 2, third = value / 3;
        return leaf(value, turns) + half + third;
    }

    static long outer(long value, int turns) {
        return middle(value, turns) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        long value = 1;
        for (int call = 0; call < 50000; call++)
            value = outer(value, call % 200);
        ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerPerfmap", null, null);
        new File("/tmp/perf-" + ProcessHandle.current().pid() + ".map").deleteOnExit();
        for (int call = 0; call < 8000; call++)
            value = outer(value, 100000);
        System.out.println(value);
        System.in.read();
    }
}
