// costly() is the hot spot. modest() spends its time in the class library.
import java.util.HashMap;

public class Costly {
    static long costly(int n) {
        long total = 0;
        for (int i = 0; i < n; i++)
            total = (total + (long) i * i) % 1000003;
        return total;
    }

    static int modest() {
        HashMap<Integer, String> names = new HashMap<>();
        for (int i = 0; i < 2000; i++)
            names.put(i, Integer.toString(i));
        return names.size();
    }

    public static void main(String[] arguments) {
        long total = 0;
        for (int i = 0; i < 1000; i++)
            total += costly(200000) + modest();
        System.out.println(total);
    }
}
