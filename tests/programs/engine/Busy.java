import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;

/** Compiled code, threads, garbage collection, and the faults that the JVM takes on purpose. */
public class Busy {
    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException e) {
            return -1;
        }
    }

    static int bottomless(int depth) {
        return bottomless(depth + 1) + 1;
    }

    public static void main(String[] arguments) {
        var counts = new ConcurrentHashMap<Integer, Long>();
        IntStream.range(0, 1_000_000).parallel().forEach(
            i -> counts.merge(length(i % 50_000 == 0 ? null : "x" + i), 1L, Long::sum));
        try {
            bottomless(0);
        } catch (StackOverflowError e) {
            System.out.println(counts);
        }
    }
}
